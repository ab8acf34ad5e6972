//! Making a pattern of a statement that has been read afresh.

use std::ops::Range;
use std::rc::Rc;

use shardwright_ir::{OpId, TypeId};
use smallvec::SmallVec;

use super::template::{Ending, Hole, MOST, Step, TYPES, Template, VARIABLES};
use super::{LONGEST, Novel, Pattern};
use crate::chunk::Pair;
use crate::parse::Parser;
use crate::parse::draft::Draft;
use crate::parse::draft::Operand;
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
        for (position, &Operand { mention, .. }) in (0..).zip(&draft.operands) {
            let hole = Hole::Operand { position, member: mention.member };
            holes.push((mention.at + 1..mention.span().end, hole));
        }
        holes.sort_unstable_by_key(|hole| hole.0.start);

        let tail = holes.last().map_or(novel.start, |hole| hole.0.end);
        if let Ending::Follower(follower) = ending
            && let Some(comment) = self.final_comment(tail..end)
        {
            (end, ending) = (comment, Ending::Comment(follower));
        }
        holes.push((end + ending.len()..end + ending.len(), Hole::None));

        let results = if ending == Ending::Region { 0 } else { draft.results.len() };
        let Some((types, slots)) = self.slots(op, results, &variables) else { return };
        let template = Rc::new(Template {
            kind: draft.kind,
            depth: self.depth,
            name_len: draft.span.len(),
            steps: self.steps(novel.start, &holes),
            ending,
            types,
            slots,
            operands: draft.operands.len() as u8,
            results: results as u8,
        });
        self.patterns.add(novel.outline, Pattern { template, attrs: self.out[op].attrs });
    }

    /// The steps for the text from `at` to the last of `holes`.
    fn steps(&self, mut at: usize, holes: &Holes) -> Vec<Step> {
        let length = holes.last().map_or(0, |hole| hole.0.end - at);
        let mut steps = Vec::with_capacity(holes.len() + length / (2 * Pair::LEN));
        for &(ref place, hole) in holes {
            loop {
                let (text, len) = (Pair::new(self.bytes.window(at)), place.start - at);
                if len <= Pair::LEN {
                    steps.push(Step { text, len: len as u8, hole });
                    break;
                }
                steps.push(Step { text, len: Pair::LEN as u8, hole: Hole::None });
                at += Pair::LEN;
            }
            at = place.end;
        }
        steps
    }

    /// The [types](Template::types) and the [slots](Template::slots) for the operands and the first
    /// `results` of `op`, if there is room.
    fn slots(
        &self,
        op: OpId,
        results: usize,
        variables: &[TypeId],
    ) -> Option<([TypeId; TYPES], [u8; 2 * MOST])> {
        let (mut types, mut slots, mut next) = ([TypeId::INDEX; _], [0; _], VARIABLES);
        let values =
            self.out.operands(op).iter().copied().chain(self.out.results(op).take(results));
        for (slot, ty) in slots.iter_mut().zip(values.map(|value| self.out.ty(value))) {
            let variable = variables.iter().position(|&it| it == ty);
            let known =
                || Some(VARIABLES + types[VARIABLES..next].iter().position(|&it| it == ty)?);
            *slot = match variable.or_else(known) {
                Some(position) => position as u8,
                None => {
                    *types.get_mut(next)? = ty;
                    next += 1;
                    next as u8 - 1
                }
            };
        }
        Some((types, slots))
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
                    Hole::Tensor { variable: variables.len() as u8 - 1, element: tensor.element }
                }
            };
            holes.push((range.clone(), hole));
        }
        (holes, variables)
    }
}
