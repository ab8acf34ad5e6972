//! Making a pattern of a statement that has been read afresh.

use std::ops::Range;

use shardwright_ir::{OpId, Pooled, TypeId};
use smallvec::SmallVec;

use super::{Ending, Hole, LONGEST, MOST, Novel, Pattern, Slot, Text, VARIABLES};
use crate::parse::Parser;
use crate::parse::operands::Operand;
use crate::parse::statement::Draft;
use crate::parse::types::TENSOR;

/// Holes with their places in the source.
type Holes = SmallVec<[(Range<usize>, Hole); MOST]>;

impl<'a> Parser<'a> {
    /// Makes a pattern of the statement that ends here and became `op`, if it can be one.
    pub(in crate::parse) fn learn(&mut self, novel: Novel, draft: &Draft<'a>, op: OpId) {
        let (mut end, mut ending) = match (draft.head_end, self.follower()) {
            (Some(end), _) => (end, Ending::Region),
            (None, Some(follower)) => (self.at, Ending::Follower(follower)),
            (None, None) => return,
        };
        if end - novel.start > LONGEST
            || draft.operands.len().max(draft.results.len()) > MOST
            || !draft.operands.is_sorted_by_key(|operand| operand.mention.at)
        {
            return;
        }
        let (mut holes, variables) = self.type_holes(draft, novel.written, end);
        holes.extend(draft.operands.iter().map(|&Operand { mention, .. }| {
            (mention.at + 1..mention.span().end, Hole::Operand { member: mention.member })
        }));
        holes.sort_unstable_by_key(|hole| hole.0.start);

        let tail = holes.last().map_or(novel.start, |hole| hole.0.end);
        if let Ending::Follower(follower) = ending
            && let Some(comment) = self.final_comment(tail..end)
        {
            (end, ending) = (comment, Ending::Comment(follower));
        }

        let mut at = novel.start;
        let holes = holes.iter().map(|(range, hole)| {
            (Text::of(std::mem::replace(&mut at, range.end)..range.start), *hole)
        });
        let (out, patterns) = (&*self.out, &mut self.patterns);
        let slot = |value| match variables.iter().position(|&ty| ty == out.ty(value)) {
            Some(variable) => Slot::Variable(variable as u8),
            None => Slot::Fixed(out.ty(value)),
        };
        let pattern = Pattern {
            op,
            depth: self.depth as u32,
            name_len: draft.span.len() as u32,
            holes: Pooled::append(&mut patterns.holes, holes),
            tail: Text::of(tail..end + ending.len()),
            ending,
            operands: Pooled::append(
                &mut patterns.slots,
                out.operands(op).iter().map(|&it| slot(it)),
            ),
            results: Pooled::append(&mut patterns.slots, out.results(op).map(slot)),
            rival: patterns.by_outline.insert(novel.outline, patterns.all.len() as u32),
        };
        patterns.forecast.observe(patterns.all.len() as u32);
        patterns.all.push(pattern);
    }

    /// Where the comment starts that is the last thing in `range`, if that is plain to see.
    fn final_comment(&self, range: Range<usize>) -> Option<usize> {
        let text = &self.bytes[range.clone()];
        // In a string or in angle brackets, `//` starts no comment.
        let start = memchr::memchr3(b'/', b'"', b'<', text)?;
        let comment = text[start..].strip_prefix(b"//")?;
        let line_end = memchr::memchr2(b'\n', b'\r', comment)?;
        comment[line_end..].trim_ascii().is_empty().then_some(range.start + start)
    }

    /// The holes for the types that are written from number `first` on and before `end`, and the type
    /// that each variable had.
    fn type_holes(
        &self,
        draft: &Draft,
        first: usize,
        end: usize,
    ) -> (Holes, SmallVec<[TypeId; VARIABLES]>) {
        let (mut holes, mut variables) = (Holes::new(), SmallVec::new());
        let written = self.patterns.written[first..].iter().filter(|it| it.0.end <= end);
        // A tensor type that the form implies, such as that of a comparison, has a written one's shape.
        let is_implied = |&ty: &TypeId| {
            written.clone().all(|it| it.1 != ty) && self.out.table().tensor(ty).is_some()
        };
        if draft.head_end.is_none() && draft.results.iter().any(is_implied) {
            return (holes, variables);
        }
        for (range, ty) in written {
            let Some(tensor) = self.out.table().tensor(*ty) else { continue };
            let known = variables.iter().position(|other| other == ty);
            // An alias stays text, and its type must not follow a variable that is equal by chance.
            if !self.bytes[range.clone()].starts_with(TENSOR.as_bytes()) {
                return Default::default();
            }
            let hole = match known {
                Some(variable) => Hole::Same(variable as u8),
                None if variables.len() == VARIABLES => continue,
                None => {
                    variables.push(*ty);
                    Hole::Tensor { element: tensor.element }
                }
            };
            holes.push((range.start + TENSOR.len()..range.end, hole));
        }
        (holes, variables)
    }
}
