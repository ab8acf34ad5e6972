//! Statements that differ from an earlier one only in the names of values and the shapes of tensors.
//!
//! A model repeats its layers, so most statements are such. One is read by comparing its text with the
//! earlier one's. The body, the source map and the errors are exactly those of reading it afresh.

mod learn;
mod template;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use shardwright_ir::{AttrId, OpId, TypeId, ValueId, id_at};
use smallvec::SmallVec;

use super::Parser;
use super::cursor::name_end;
use super::draft::check_names;
use super::scope::Mention;
use crate::chunk::{Chunk, Padded, mix, prefix};
use crate::error::Parse;
use template::{Ending, Filling, MOST, TYPES, Template};

/// Longer texts seldom repeat.
pub(super) const LONGEST: usize = 2048;
/// How many earlier texts with one hash are tried.
pub(super) const CANDIDATES: usize = 12;

#[derive(Default)]
pub(super) struct Patterns {
    /// Each with an older one that has the same outline.
    all: Vec<(Pattern, Option<u32>)>,
    /// The newest pattern for each [`outline`].
    by_outline: FxHashMap<u64, u32>,
    /// That of the template that was tried last.
    filling: Filling,
    /// The [types of values](Parser::value_type) in the statements that are being read.
    pub(super) written: Vec<(Range<usize>, TypeId)>,
}

/// A template, and the attributes of every op that fits it.
#[derive(Clone)]
struct Pattern {
    template: Rc<Template>,
    attrs: AttrId,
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
        const MOST_RESERVED: usize = 128;
        let patterns = (ops / 4).min(MOST_RESERVED);
        self.all.reserve(patterns);
        self.by_outline.reserve(patterns);
    }

    /// Adds the pattern of the statement that has just come.
    fn add(&mut self, outline: u64, pattern: Pattern) {
        let index = self.all.len() as u32;
        self.all.push((pattern, self.by_outline.insert(outline, index)));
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
    #[inline(always)]
    pub(super) fn known_statement(
        &mut self,
        names: &[(Mention, u32)],
    ) -> Parse<Result<OpId, Novel>> {
        let start = self.start();
        let outline = outline(&self.bytes, start);
        let mut candidate = self.patterns.by_outline.get(&outline).copied();
        for _ in 0..CANDIDATES {
            let Some(index) = candidate else { break };
            let (pattern, older) = self.patterns.all[index as usize].clone();
            if self.fit(&pattern.template, start).is_some() {
                return self.instantiate(&pattern, start, names).map(Ok);
            }
            candidate = older;
        }
        self.at = start;
        Ok(Err(Novel { start, outline, written: self.patterns.written.len() }))
    }

    #[inline(always)]
    fn instantiate(
        &mut self,
        Pattern { template, attrs }: &Pattern,
        start: usize,
        names: &[(Mention, u32)],
    ) -> Parse<OpId> {
        let (span, head) = (start..start + template.name_len, (template.kind, *attrs));
        let (count, mut types) = (usize::from(template.operands), [TypeId::INDEX; 2 * MOST]);
        let types = &mut types[..count + usize::from(template.results)];
        for (ty, &slot) in types.iter_mut().zip(&template.slots) {
            *ty = self.patterns.filling.types[slot as usize % TYPES];
        }
        let mut operands = [id_at(0); MOST];
        let operands = &mut operands[..count];
        let op = if template.ending == Ending::Region {
            let mentions = self.patterns.filling.operands;
            let (region, model) = self.repeatable_region(span.clone())?;
            let results = self.arrow_types()?;
            self.patterns.filling.operands = mentions;
            self.resolve_all(types, operands)?;
            check_names(names, results.len(), &span)?;
            match model {
                Some(model) => {
                    let mut types = SmallVec::<[_; MOST]>::from_slice(types);
                    results.iter().for_each(|&ty| types.push(ty));
                    self.repeatable_op(head, operands, &types, Some((region, model)))
                }
                None => self.out.op(head.0, operands, &results, head.1, &[region]),
            }
        } else {
            self.resolve_all(types, operands)?;
            check_names(names, template.results.into(), &span)?;
            self.repeatable_op(head, operands, types, None)
        };
        self.place_and_name(op, span, names)?;
        Ok(op)
    }

    /// Finds the `values` that the operands of the filling name, which must have these `types`.
    #[inline(always)]
    fn resolve_all(&mut self, types: &[TypeId], values: &mut [ValueId]) -> Parse {
        for (position, (value, &ty)) in values.iter_mut().zip(types).enumerate() {
            *value = self.resolve(self.patterns.filling.operands[position], ty)?;
        }
        Ok(())
    }
}
