//! Regions of `linalg.generic` that repeat an earlier one, but for the numbers of their constants.
//! They are copied instead of read, or at the top of a run of statements [shared](shardwright_ir::Body::can_share).
//!
//! The region of any other op has arguments or a terminator that the text around it gives.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{Attr, Key, OpKind, Pooled, RegionId, Scalar, Stretch, ValueId, id_at};
use smallvec::SmallVec;

use super::Parser;
use super::pattern::{CANDIDATES, LONGEST};
use super::region::Entry;
use super::scope::{Mention, ValueKey};
use crate::error::Parse;
use crate::lexical::is_name;

#[derive(Default)]
pub(super) struct Regions {
    all: Vec<Known>,
    bindings: Vec<(ValueKey, Option<ValueId>)>,
    /// The newest region for each hash of the text up to the first `}`.
    by_hash: FxHashMap<u64, u32>,
    /// The regions that were read afresh and have constants.
    variable: Vec<(u32, SmallVec<[Constant; 2]>)>,
}

/// An `arith.constant` that is written as a number and its type.
#[derive(Clone)]
struct Constant {
    /// Its position among the ops of the region's stretch.
    position: usize,
    /// Where the number is.
    text: Range<usize>,
    ty: Scalar,
    bits: u64,
}

/// A region that has been read.
struct Known {
    id: RegionId,
    /// With the braces.
    text: Range<usize>,
    depth: usize,
    stretch: Stretch,
    can_share: bool,
    /// What names must stand for: those that it defines for nothing, and the others for its captures.
    bindings: Pooled,
    /// An older region with the same hash.
    rival: Option<u32>,
}

impl Regions {
    pub(super) fn reserve(&mut self, regions: usize) {
        const MOST: usize = 28;
        self.all.reserve(regions.min(MOST));
        self.bindings.reserve(5 * regions.min(MOST));
        self.by_hash.reserve(regions.min(MOST));
    }
}

impl Parser<'_> {
    /// Reads the region of the `linalg.generic` whose name is at `owner`. Also returns its model: the
    /// first region that is the same, which may be itself, unless it cannot be repeated.
    pub(super) fn repeatable_region(
        &mut self,
        owner: Range<usize>,
    ) -> Parse<(RegionId, Option<RegionId>)> {
        let start = self.start();
        let window = &self.rest()[..self.rest().len().min(LONGEST)];
        let hash = FxBuildHasher.hash_one(&window[..memchr::memchr(b'}', window).unwrap_or(0)]);
        let mut candidate = self.regions.by_hash.get(&hash).copied();
        for _ in 0..CANDIDATES {
            let Some(known) = candidate.map(|index| &self.regions.all[index as usize]) else {
                break;
            };
            if self.bytes.recurs(known.text.clone(), start) && self.means_the_same(known) {
                self.at += known.text.len();
                if known.can_share && self.scope.is_at_open_top() {
                    return Ok((known.id, Some(known.id)));
                }
                let distance = start - known.text.start;
                self.map.repeat(&known.stretch, |at| at + distance);
                return Ok((self.out.repeat(&known.stretch), Some(known.id)));
            }
            candidate = known.rival;
        }
        let mark = self.out.mark();
        let (id, bindings) = match self.varied_region() {
            Some((id, bindings)) => (id, Some(bindings)),
            None => (self.fresh_region(OpKind::LinalgGeneric, owner, Entry::default())?, None),
        };
        let stretch = (self.at - start <= LONGEST).then(|| self.out.stretch_since(mark)).flatten();
        let Some(stretch) = stretch else { return Ok((id, None)) };
        let index = self.regions.all.len() as u32;
        let bindings = bindings.unwrap_or_else(|| {
            let constants = self.constants_of(&stretch);
            self.regions.variable.extend((!constants.is_empty()).then_some((index, constants)));
            self.bindings_of(&stretch)
        });
        let rival = self.regions.by_hash.insert(hash, index);
        let (text, depth, can_share) = (start..self.at, self.depth, self.out.can_share(id));
        self.regions.all.push(Known { id, text, depth, stretch, can_share, bindings, rival });
        Ok((id, Some(id)))
    }

    /// Reads the region that starts here if it differs from a recent one only in its constants.
    /// Also returns that one's bindings.
    fn varied_region(&mut self) -> Option<(RegionId, Pooled)> {
        let (start, mut candidates) =
            (self.at, (0..self.regions.variable.len()).rev().take(CANDIDATES));
        let found = candidates.find_map(|index| Some((index, self.other_constants(index, start)?)));
        let Some((index, new)) = found else {
            self.at = start;
            return None;
        };
        let (known, old) = &self.regions.variable[index];
        let known = &self.regions.all[*known as usize];
        self.map.repeat(&known.stretch, |at| {
            match old.iter().zip(&new).rfind(|(old, _)| old.text.end <= at) {
                Some((old, new)) => at - old.text.end + new.text.end,
                None => at - known.text.start + start,
            }
        });
        let table = self.out.table_mut();
        let attrs = new.iter().map(|&Constant { position, ty, bits, .. }| {
            let value = table.intern_attr(Attr::Number { bits, ty });
            (position, table.dictionary(&[(Key::VALUE, value)]))
        });
        let attrs: SmallVec<[_; 2]> = attrs.collect();
        Some((self.out.repeat_with(&known.stretch, &attrs), known.bindings))
    }

    /// The constants of the text at `start`, if it is otherwise the variable region number `index`.
    /// The parser is then at its end.
    fn other_constants(&mut self, index: usize, start: usize) -> Option<SmallVec<[Constant; 2]>> {
        let (known, count) = (self.regions.variable[index].0, self.regions.variable[index].1.len());
        let (mut from, mut constants) =
            (self.regions.all[known as usize].text.start, SmallVec::new());
        self.at = start;
        for number in 0..count {
            let old = self.regions.variable[index].1[number].clone();
            self.bytes.recurs(from..old.text.start, self.at).then_some(())?;
            self.at += old.text.start - from;
            let first = self.at;
            let literal = self.number_text().ok()?;
            let bits = self.bits(&literal, first..self.at, old.ty).ok()?;
            from = old.text.end;
            constants.push(Constant { text: first..self.at, bits, ..old });
        }
        let known = &self.regions.all[known as usize];
        (self.bytes.recurs(from..known.text.end, self.at) && self.means_the_same(known))
            .then_some(())?;
        self.at += known.text.end - from;
        Some(constants)
    }

    fn constants_of(&self, stretch: &Stretch) -> SmallVec<[Constant; 2]> {
        /// Each costs a step for every place of a copy.
        const MOST: usize = 8;
        let table = self.out.table();
        let constant = |(position, index)| {
            let op = Some(id_at(index)).filter(|&op| self.out.kind(op) == OpKind::ArithConstant)?;
            let &[(Key::VALUE, value)] = table.entries(self.out[op].attrs) else { return None };
            let Attr::Number { bits, ty } = table[value] else { return None };
            let name = self.map.op(op);
            let [b' ', b'-' | b'0'..=b'9', ..] = self.bytes[name.end..] else { return None };
            let end = self.end_of(name.end + 1, |byte| is_name(byte) || byte == b'+');
            let text = name.end + 1..end;
            self.bytes[end..].starts_with(b" : ").then_some(Constant { position, text, ty, bits })
        };
        stretch.ops().enumerate().filter_map(constant).take(MOST).collect()
    }

    /// Whether the text of `known` would mean here what it did there.
    #[inline]
    fn means_the_same(&self, known: &Known) -> bool {
        let mut bindings = known.bindings.of(&self.regions.bindings).iter();
        known.depth == self.depth && bindings.all(|(key, value)| self.scope.value(key) == *value)
    }

    fn bindings_of(&mut self, stretch: &Stretch) -> Pooled {
        let first = self.regions.bindings.len();
        let captures: SmallVec<[ValueId; 4]> = self.out.captures(stretch).collect();
        let own = stretch.values().map(|index| (id_at(index), None));
        for (value, binding) in own.chain(captures.into_iter().map(|it| (it, Some(it)))) {
            let key = self.key(Mention::new(self.map.value(value), self.out.name(value).member));
            self.regions.bindings.push((key, binding));
        }
        Pooled::between(first, self.regions.bindings.len())
    }
}
