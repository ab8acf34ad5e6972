//! Statements that differ from an earlier one only in the names of values and the shapes of tensors.
//!
//! A model repeats its layers, so most statements are such. One is read by comparing its text with the
//! earlier one's. The body, the source map and the errors are exactly those of reading it afresh.

mod forecast;
mod learn;

use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{OpId, Pooled, TypeId, id_at};

use super::Parser;
use super::cursor::name_end;
use super::scope::Mention;
use super::statement::check_names;
use super::types::TENSOR;
use crate::chunk::{Chunk, Padded, mix, prefix};
use crate::error::Parse;
use forecast::Forecast;

/// Longer texts seldom repeat.
pub(super) const LONGEST: usize = 2048;
/// How many earlier texts with one hash are tried.
pub(super) const CANDIDATES: usize = 12;
/// The most operands and the most results of a pattern.
const MOST: usize = 8;
/// The most different tensor types that a pattern has holes for.
const VARIABLES: usize = 4;
/// What a pattern may end with. After any other token, a statement might go on in another way.
const FOLLOWERS: [&str; 3] = ["%", "}", "loc("];

#[derive(Default)]
pub(super) struct Patterns {
    all: Vec<Pattern>,
    holes: Vec<(Text, Hole)>,
    slots: Vec<Slot>,
    /// The newest pattern for each [outline](outline).
    by_outline: FxHashMap<u64, u32>,
    forecast: Forecast,
    /// The [types of values](Parser::value_type) in the statements that are being read.
    pub(super) written: Vec<(Range<usize>, TypeId)>,
}

/// A statement's text from the op's name on, with holes.
#[derive(Clone, Copy)]
struct Pattern {
    /// The op that was made of it.
    op: OpId,
    depth: u32,
    name_len: u32,
    /// Each with the text before it.
    holes: Pooled,
    /// The text after the last hole, with the token of its ending.
    tail: Text,
    ending: Ending,
    /// The slots for the types of the operands and of the results.
    operands: Pooled,
    results: Pooled,
    /// An older pattern with the same outline.
    rival: Option<u32>,
}

/// What shows that the text of a pattern is over.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// The one of [`FOLLOWERS`] at this position.
    Follower(u8),
    /// `//`, and after the comments that same follower. Another one might continue the statement.
    Comment(u8),
    /// The `{` after the head of a `linalg.generic`. A region and the result types are still to come.
    Region,
}

impl Ending {
    fn len(self) -> usize {
        match self {
            Ending::Follower(position) => FOLLOWERS[position as usize].len(),
            Ending::Comment(_) => "//".len(),
            Ending::Region => "{".len(),
        }
    }
}

/// A part of the source.
#[derive(Clone, Copy, Default)]
struct Text {
    start: usize,
    len: usize,
}

#[derive(Clone, Copy)]
enum Hole {
    /// The name of the next operand, after its `%`.
    Operand { member: u32 },
    /// A ranked tensor type, after [`TENSOR`], which becomes the next variable. Its element type is
    /// fixed, because the types that a form implies depend on that.
    Tensor { element: TypeId },
    /// The text of this variable again.
    Same(u8),
}

/// Where the type of an operand or a result comes from.
#[derive(Clone, Copy)]
enum Slot {
    Fixed(TypeId),
    Variable(u8),
}

/// What a statement has in the holes of a pattern.
struct Filling {
    operands: [Mention; MOST],
    types: [TypeId; VARIABLES],
    texts: [Text; VARIABLES],
}

/// What is known of a statement that no pattern fits, before it is read.
#[derive(Clone, Copy)]
pub(super) struct Novel {
    start: usize,
    outline: u64,
    /// Where its types start in [`Patterns::written`].
    written: usize,
}

impl Patterns {
    pub(super) fn reserve(&mut self, ops: usize) {
        const MOST_RESERVED: usize = 112;
        let patterns = ops.min(MOST_RESERVED);
        self.all.reserve(patterns);
        self.holes.reserve(3 * patterns);
        self.slots.reserve(3 * patterns);
        self.by_outline.reserve(patterns);
        self.written.reserve(patterns);
    }
}

impl Text {
    fn of(range: Range<usize>) -> Text {
        Text { start: range.start, len: range.end - range.start }
    }

    /// Where it ends, if it comes again at `at`.
    #[inline(always)]
    fn again(self, bytes: &Padded, at: usize) -> Option<usize> {
        bytes.recurs(self.start..self.start + self.len, at).then_some(at + self.len)
    }
}

/// A hash of the line from `at` up to its types, without the names of values.
#[inline(never)]
fn outline(bytes: &Padded, mut at: usize) -> u64 {
    let (mut hash, end) = (0, bytes.len().min(at + LONGEST / 4));
    while at < end {
        let window = bytes.window(at);
        let chunk = Chunk::new(window);
        let stops = chunk.is(b'%') | chunk.is(b':') | chunk.is(b'\n');
        if stops.bits() == 0 {
            hash = mix(hash, u128::from_le_bytes(*window));
            at += Chunk::LEN;
            continue;
        }
        let len = stops.first();
        hash = mix(hash, prefix(window, len));
        at = match bytes[..=at + len] {
            [.., b'%'] => name_end(bytes, at + len + 1),
            [.., b' ', b':'] | [.., b'\n'] => break,
            _ => at + len + 1,
        };
    }
    hash
}

impl Parser<'_> {
    /// Reads the statement that defines `names`, up to its location, if a pattern fits it.
    #[inline]
    pub(super) fn known_statement(
        &mut self,
        names: &[(Mention, u32)],
    ) -> Parse<Result<OpId, Novel>> {
        let start = self.start();
        let mut filling = Filling {
            operands: Default::default(),
            types: [TypeId::INDEX; VARIABLES],
            texts: Default::default(),
        };
        // The expected pattern is tried first, and then those with the statement's outline.
        let (mut candidate, mut hash) = (self.patterns.forecast.expected(), None);
        for _ in 0..=CANDIDATES {
            if let Some(index) = candidate {
                let pattern = self.patterns.all[index as usize];
                if self.fit(&pattern, start, &mut filling).is_some() {
                    self.patterns.forecast.observe(index);
                    return self.instantiate(&pattern, start, names, &filling).map(Ok);
                }
                candidate = pattern.rival;
            }
            if hash.is_none() {
                let outline = hash.insert(outline(&self.bytes, start));
                candidate = self.patterns.by_outline.get(outline).copied();
            }
            if candidate.is_none() {
                break;
            }
        }
        self.at = start;
        let (outline, written) = (hash.unwrap_or_default(), self.patterns.written.len());
        Ok(Err(Novel { start, outline, written }))
    }

    /// Goes to the end of `pattern`, if it fits the text at `at`.
    ///
    /// Even if it does not, the types that this adds to the table are those that come next anyway.
    #[inline]
    fn fit(&mut self, pattern: &Pattern, mut at: usize, filling: &mut Filling) -> Option<()> {
        let (mut operands, mut variables) = (0, 0);
        (pattern.depth as usize == self.depth).then_some(())?;
        for index in pattern.holes.range() {
            let (before, hole) = self.patterns.holes[index];
            let start = before.again(&self.bytes, at)?;
            match hole {
                Hole::Operand { member } => {
                    at = Some(name_end(&self.bytes, start)).filter(|&end| end > start)?;
                    filling.operands[operands] = Mention::new(start - 1..at, member);
                    operands += 1;
                }
                Hole::Tensor { element } => {
                    self.at = start - TENSOR.len();
                    let ty = self.bracketed_type().ok()?;
                    self.out.table().tensor(ty).filter(|tensor| tensor.element == element)?;
                    at = self.at;
                    (filling.types[variables], filling.texts[variables]) =
                        (ty, Text::of(start..at));
                    variables += 1;
                }
                Hole::Same(variable) => {
                    at = filling.texts[variable as usize].again(&self.bytes, start)?
                }
            }
        }
        self.at = pattern.tail.again(&self.bytes, at)? - pattern.ending.len();
        match pattern.ending {
            Ending::Comment(follower) => (self.follower() == Some(follower)).then_some(()),
            Ending::Follower(_) | Ending::Region => Some(()),
        }
    }

    /// Which of [`FOLLOWERS`] is next.
    fn follower(&mut self) -> Option<u8> {
        let next = self.start();
        FOLLOWERS
            .iter()
            .position(|it| self.bytes[next..].starts_with(it.as_bytes()))
            .map(|at| at as u8)
    }

    #[inline]
    fn instantiate(
        &mut self,
        pattern: &Pattern,
        start: usize,
        names: &[(Mention, u32)],
        filling: &Filling,
    ) -> Parse<OpId> {
        let span = start..start + pattern.name_len as usize;
        let type_in = |slot: Slot| match slot {
            Slot::Fixed(ty) => ty,
            Slot::Variable(variable) => filling.types[variable as usize],
        };
        let (region, mut listed, written);
        let results: &[TypeId] = if pattern.ending == Ending::Region {
            region = Some(self.repeatable_region(span.clone())?);
            written = self.arrow_types()?;
            &written
        } else {
            (region, listed) = (None, [TypeId::INDEX; MOST]);
            let slots = pattern.results.of(&self.patterns.slots);
            listed.iter_mut().zip(slots).for_each(|(ty, &slot)| *ty = type_in(slot));
            &listed[..slots.len()]
        };
        let mut operands = [id_at(0); MOST];
        let operands = &mut operands[..pattern.operands.range().len()];
        for (position, slot) in pattern.operands.range().enumerate() {
            let ty = type_in(self.patterns.slots[slot]);
            operands[position] = self.resolve(filling.operands[position], ty)?;
        }
        check_names(names, results.len(), &span)?;
        let (kind, attrs) = (self.out.kind(pattern.op), self.out[pattern.op].attrs);
        let op = match region {
            Some((region, None)) => self.out.op(kind, operands, results, attrs, &[region]),
            region => {
                let region = region.and_then(|(region, model)| Some((region, model?)));
                self.repeatable_op((kind, attrs), operands, results, region)
            }
        };
        self.place(span);
        self.define_results(op, names.iter().copied())?;
        Ok(op)
    }
}
