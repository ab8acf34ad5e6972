//! Statements that differ from an earlier one only in the names of their results and operands.
//!
//! A model repeats its layers, so most statements are such. One is read by comparing its text with the
//! earlier one's. The body, the source map and the errors are exactly those of reading it afresh.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use shardwright_ir::{OpId, Pooled, Stretch, TypeId, ValueId, id_at};
use smallvec::SmallVec;

use super::Parser;
use super::cursor::name_end;
use super::scope::{Mention, ValueKey};
use super::statement::Draft;
use crate::error::Parse;

/// Longer statements seldom repeat.
const LONGEST: usize = 2048;
/// How many patterns with one first line are tried.
const CANDIDATES: usize = 12;
/// What a pattern may end with. After any other token, a statement might go on in another way.
const FOLLOWERS: [&str; 3] = ["%", "}", "loc("];

#[derive(Default)]
pub(super) struct Patterns<'a> {
    all: Vec<Pattern<'a>>,
    holes: Vec<Hole<'a>>,
    regions: Vec<Region>,
    bindings: Vec<(ValueKey<'a>, Option<ValueId>)>,
    /// The newest pattern for each [outline](outline).
    by_outline: FxHashMap<u64, u32>,
    /// That of the statement before.
    previous: Option<u32>,
}

/// A statement's text, with a hole for each name of a result or an operand.
#[derive(Clone, Copy)]
struct Pattern<'a> {
    /// The op that was made of it.
    op: OpId,
    depth: u8,
    /// How many of the holes are results. They come first.
    results: u8,
    holes: Pooled,
    /// The text after the last hole, up to and with one of [`FOLLOWERS`].
    tail: &'a [u8],
    /// Where the tail was, and the length of its follower.
    tail_start: usize,
    follower: u8,
    /// Where the op's name is, from the end of the last result's name.
    name: Pooled,
    region: Option<u32>,
    /// An older pattern with the same outline.
    rival: Option<u32>,
    /// The pattern that came after this one last time.
    next: Option<u32>,
}

#[derive(Clone, Copy)]
struct Hole<'a> {
    before: &'a [u8],
    /// How many results the name stands for, or which of them an operand is.
    number: u32,
}

/// A region that lies in the tail of a pattern.
struct Region {
    stretch: Stretch,
    /// What names must stand for: those that it defines for nothing, and the others for its captures.
    bindings: Pooled,
}

/// What is known of a statement that no pattern fits, before it is read.
#[derive(Clone, Copy)]
pub(super) struct Novel {
    start: usize,
    outline: u64,
    previous: Option<u32>,
}

type Names<'a> = SmallVec<[Mention<'a>; 8]>;

impl Patterns<'_> {
    pub(super) fn reserve(&mut self, ops: usize) {
        const MOST: usize = 256;
        let patterns = ops.min(MOST);
        self.all.reserve(patterns);
        self.holes.reserve(3 * patterns);
        self.by_outline.reserve(patterns);
    }

    #[inline]
    fn follow(&mut self, previous: Option<u32>, pattern: u32) {
        if let Some(previous) = previous {
            self.all[previous as usize].next = Some(pattern);
        }
        self.previous = Some(pattern);
    }
}

/// A hash of the first line of `text` without the names of values.
fn outline(text: &[u8]) -> u64 {
    let mut rest = &text[..text.len().min(LONGEST / 4)];
    let mut hasher = FxHasher::default();
    loop {
        if rest.first() == Some(&b'%') {
            rest = &rest[name_end(rest, 1)..];
        }
        let end = memchr::memchr2(b'%', b'\n', rest).unwrap_or(rest.len());
        hasher.write(&rest[..end]);
        rest = &rest[end..];
        if rest.first() != Some(&b'%') {
            return hasher.finish();
        }
    }
}

impl<'a> Parser<'a> {
    /// Reads the next statement, up to its location, if a pattern fits it.
    pub(super) fn known_statement(&mut self) -> Parse<Result<OpId, Novel>> {
        let (start, previous) = (self.start(), self.patterns.previous.take());
        let mut names = Names::new();
        let expected = previous.and_then(|previous| self.patterns.all[previous as usize].next);
        let (index, tail) = match expected.and_then(|index| self.fit(index, &mut names)) {
            Some(found) => found,
            None => {
                let outline = outline(self.rest());
                let newest = self.patterns.by_outline.get(&outline).copied();
                let rivals =
                    std::iter::successors(newest, |&it| self.patterns.all[it as usize].rival);
                match rivals.take(CANDIDATES).find_map(|index| self.fit(index, &mut names)) {
                    Some(found) => found,
                    None => return Ok(Err(Novel { start, outline, previous })),
                }
            }
        };
        self.patterns.follow(previous, index);
        self.instantiate(index, &names, tail).map(Ok)
    }

    /// `index` and where the tail starts, if that pattern fits. Its holes are then `names`.
    #[inline]
    fn fit(&self, index: u32, names: &mut Names<'a>) -> Option<(u32, usize)> {
        let (pattern, bytes) = (&self.patterns.all[index as usize], self.text.as_bytes());
        let mut at = self.at;
        names.clear();
        for hole in pattern.holes.of(&self.patterns.holes) {
            let start = at + hole.before.len();
            if bytes.get(start) != Some(&b'%') || bytes[at..start] != *hole.before {
                return None;
            }
            at = Some(name_end(bytes, start + 1)).filter(|&end| end > start + 1)?;
            names.push(Mention { name: &self.text[start..at], member: hole.number, at: start });
        }
        let fits = bytes[at..].starts_with(pattern.tail)
            && usize::from(pattern.depth) == self.depth
            && pattern.region.is_none_or(|region| {
                let bindings = self.patterns.regions[region as usize].bindings;
                let mut bindings = bindings.of(&self.patterns.bindings).iter();
                bindings.all(|(key, value)| self.scope.value(key) == *value)
            });
        fits.then_some((index, at))
    }

    #[inline]
    fn instantiate(&mut self, index: u32, names: &[Mention<'a>], tail: usize) -> Parse<OpId> {
        let pattern = &self.patterns.all[index as usize];
        let (model, name) = (pattern.op, pattern.name.range());
        let (results, mentions) = names.split_at(pattern.results.into());
        let anchor = results.last().map_or(self.at, |name| name.span().end);
        self.at = tail + pattern.tail.len() - usize::from(pattern.follower);
        let region = pattern.region.map(|region| {
            let stretch = &self.patterns.regions[region as usize].stretch;
            self.map.repeat(stretch, tail - pattern.tail_start);
            self.out.repeat(stretch)
        });
        let mut operands = SmallVec::<[ValueId; 8]>::new();
        for (position, &mention) in mentions.iter().enumerate() {
            let ty: TypeId = self.out.ty(self.out.operands(model)[position]);
            operands.push(self.resolve(mention, ty)?);
        }
        let op = self.out.op_like(model, &operands, region.as_slice());
        self.place(anchor + name.start..anchor + name.end);
        self.define_results(op, results.iter().map(|&name| (name, name.member)))?;
        Ok(op)
    }

    /// Makes a pattern of the statement that ends here and became `op`, if it can be one.
    pub(super) fn learn(
        &mut self,
        novel: Novel,
        draft: &Draft<'a>,
        op: OpId,
        region: Option<Stretch>,
    ) {
        let (bytes, next) = (self.text.as_bytes(), self.start());
        let Some(follower) = FOLLOWERS.iter().find(|it| bytes[next..].starts_with(it.as_bytes()))
        else {
            return;
        };
        let results = draft.names.iter().copied();
        let operands = draft.operands.iter().map(|it| (it.mention, it.mention.member));
        let names = results.chain(operands);
        if next - novel.start > LONGEST
            || draft.names.len() > u8::MAX.into()
            || !names.clone().is_sorted_by_key(|name| name.0.at)
        {
            return;
        }
        let mut at = novel.start;
        let holes = names.map(|(name, number)| {
            let before = &bytes[std::mem::replace(&mut at, name.span().end)..name.at];
            Hole { before, number }
        });
        let holes = Pooled::append(&mut self.patterns.holes, holes);
        let region = region.map(|stretch| self.learn_region(stretch));
        let anchor = draft.names.last().map_or(novel.start, |name| name.0.span().end);
        let index = self.patterns.all.len() as u32;
        self.patterns.all.push(Pattern {
            op,
            depth: self.depth as u8,
            results: draft.names.len() as u8,
            holes,
            tail: &bytes[at..next + follower.len()],
            tail_start: at,
            follower: follower.len() as u8,
            name: Pooled::between(draft.span.start - anchor, draft.span.end - anchor),
            region,
            rival: self.patterns.by_outline.insert(novel.outline, index),
            next: None,
        });
        self.patterns.follow(novel.previous, index);
    }

    fn learn_region(&mut self, stretch: Stretch) -> u32 {
        let key =
            |value| ValueKey::new(&self.text[self.map.value(value)], self.out.name(value).member);
        let own = stretch.values().map(|index| (key(id_at(index)), None));
        let captures = self.out.captures(&stretch).map(|value| (key(value), Some(value)));
        let bindings = Pooled::append(&mut self.patterns.bindings, own.chain(captures));
        self.patterns.regions.push(Region { stretch, bindings });
        self.patterns.regions.len() as u32 - 1
    }
}
