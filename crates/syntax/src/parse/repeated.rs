//! Regions of `linalg.generic` that repeat an earlier one, which are copied instead of read.
//!
//! The region of any other op has arguments or a terminator that the text around it gives.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{OpKind, Pooled, RegionId, Stretch, ValueId, id_at};

use super::Parser;
use super::pattern::{CANDIDATES, LONGEST};
use super::region::Entry;
use super::scope::{Mention, ValueKey};
use crate::error::Parse;

#[derive(Default)]
pub(super) struct Regions {
    all: Vec<Known>,
    bindings: Vec<(ValueKey, Option<ValueId>)>,
    /// The newest region for each hash of the text up to the first `}`.
    by_hash: FxHashMap<u64, u32>,
}

/// A region that has been read.
struct Known {
    id: RegionId,
    /// With the braces.
    text: Range<usize>,
    depth: usize,
    stretch: Stretch,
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
        let Regions { all, by_hash, .. } = &self.regions;
        let newest = by_hash.get(&hash).map(|&index| &all[index as usize]);
        let rivals = std::iter::successors(newest, |it| Some(&all[it.rival? as usize]));
        if let Some(known) = rivals.take(CANDIDATES).find(|known| self.is_next(known)) {
            self.at += known.text.len();
            self.map.repeat(&known.stretch, start - known.text.start);
            return Ok((self.out.repeat(&known.stretch), Some(known.id)));
        }
        let mark = self.out.mark();
        let id = self.fresh_region(OpKind::LinalgGeneric, owner, Entry::default())?;
        let stretch = (self.at - start <= LONGEST).then(|| self.out.stretch_since(mark)).flatten();
        let Some(stretch) = stretch else { return Ok((id, None)) };
        let bindings = self.bindings_of(&stretch);
        let rival = self.regions.by_hash.insert(hash, self.regions.all.len() as u32);
        let (text, depth) = (start..self.at, self.depth);
        self.regions.all.push(Known { id, text, depth, stretch, bindings, rival });
        Ok((id, Some(id)))
    }

    #[inline]
    fn is_next(&self, known: &Known) -> bool {
        let mut bindings = known.bindings.of(&self.regions.bindings).iter();
        self.bytes.recurs(known.text.clone(), self.at)
            && known.depth == self.depth
            && bindings.all(|(key, value)| self.scope.value(key) == *value)
    }

    fn bindings_of(&mut self, stretch: &Stretch) -> Pooled {
        let first = self.regions.bindings.len();
        let captures: smallvec::SmallVec<[ValueId; 4]> = self.out.captures(stretch).collect();
        let own = stretch.values().map(|index| (id_at(index), None));
        for (value, binding) in own.chain(captures.into_iter().map(|it| (it, Some(it)))) {
            let key = self.key(Mention::new(self.map.value(value), self.out.name(value).member));
            self.regions.bindings.push((key, binding));
        }
        Pooled::between(first, self.regions.bindings.len())
    }
}
