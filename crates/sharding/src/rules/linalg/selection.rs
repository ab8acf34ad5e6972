//! Reductions that pick one candidate, such as argmax.
//!
//! Such a body only compares and selects, so what it does depends on nothing but the order of its
//! values. Three levels of each show every order of three candidates, and so it can be checked by
//! trying them all that devices may reduce their own parts first.

use std::cmp::Ordering;

use shardwright_ir::structured::inputs_and_inits;
use shardwright_ir::{Body, FloatPredicate, IntPredicate, Key, OpId, OpKind, TypeId, ValueId};
use smallvec::SmallVec;

use super::dataflow::Dataflow;
use super::unwrapped;
use crate::Facts;

const MOST_RESULTS: usize = 3;
const MOST_OPS: usize = 32;
const LEVELS: usize = 3;

/// The part of a body that compares a candidate with the best one so far. Values are [`unwrapped`].
#[derive(Clone, Debug)]
pub struct Selection {
    /// For each result, the block argument with the best one so far.
    pub accumulators: SmallVec<[ValueId; 2]>,
    /// For each result, what this iteration offers.
    pub candidates: SmallVec<[ValueId; 2]>,
    /// The ops from those to the yielded values, in order.
    pub ops: SmallVec<[OpId; 8]>,
    /// The yielded values.
    pub yielded: SmallVec<[ValueId; 2]>,
}

/// A level of the values of one result, or a truth value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Abstract {
    Level { result: usize, level: usize },
    Truth(bool),
}

impl Selection {
    /// The selection that the structured op `op` is, if its parts may be reduced separately.
    pub fn of(body: &Body, facts: &Facts, op: OpId) -> Option<Selection> {
        let dataflow = Dataflow::of(body, facts, op)?;
        let count = Some(body.results(op).len()).filter(|&count| count <= MOST_RESULTS)?;
        let accumulators = SmallVec::from_slice(
            body.arguments(body.region_entry(op, 0)?).get(inputs_and_inits(body, op).0.len()..)?,
        );
        let yielded = (0..count).map(|result| dataflow.yielded(result)).collect();
        let mut selection =
            Selection { accumulators, candidates: SmallVec::new(), ops: SmallVec::new(), yielded };
        (selection.accumulators.len() == count).then_some(())?;
        for result in 0..count {
            let mut candidates = SmallVec::<[ValueId; 2]>::new();
            sources(body, &dataflow, selection.yielded[result], &mut candidates, MOST_OPS / 4)?;
            selection.candidates.push(*candidates.first()?);
        }
        for value in selection.yielded.clone() {
            selection.collect(body, value, MOST_OPS)?;
        }
        selection.is_separable(body)?.then_some(selection)
    }

    fn collect(&mut self, body: &Body, value: ValueId, depth: usize) -> Option<()> {
        if self.accumulators.contains(&value) || self.candidates.contains(&value) {
            return Some(());
        }
        let op = body
            .defining_op(value)
            .filter(|_| self.ops.len() < MOST_OPS && body.tensor(value).is_none())?;
        if !self.ops.contains(&op) {
            body.operands(op).iter().try_for_each(|&operand| {
                self.collect(body, unwrapped(body, operand), depth.checked_sub(1)?)
            })?;
            self.ops.push(op);
        }
        Some(())
    }

    /// Whether the choice is associative, and meeting the init once more changes nothing.
    fn is_separable(&self, body: &Body) -> Option<bool> {
        let states = LEVELS.pow(self.yielded.len() as u32);
        let table: Vec<usize> = (0..states * states)
            .map(|pair| self.choose(body, pair / states, pair % states))
            .collect::<Option<_>>()?;
        let choose = |best: usize, next: usize| table[best * states + next];
        let holds = |a: usize, b: usize| {
            let both = choose(a, b);
            choose(a, a) == a
                && choose(both, a) == both
                && (0..states).all(|c| choose(both, c) == choose(a, choose(b, c)))
        };
        Some((0..states * states).all(|pair| holds(pair / states, pair % states)))
    }

    /// Runs the body on two states, each of which has one level per result as its digits.
    fn choose(&self, body: &Body, best: usize, next: usize) -> Option<usize> {
        let mut known = SmallVec::<[(ValueId, Abstract); 16]>::new();
        for (values, state) in [(&self.accumulators, best), (&self.candidates, next)] {
            let level = |result: usize| Abstract::Level {
                result,
                level: state / LEVELS.pow(result as u32) % LEVELS,
            };
            known.extend(values.iter().enumerate().map(|(result, &value)| (value, level(result))));
        }
        let find = |known: &[(ValueId, Abstract)], value| {
            known.iter().find(|entry| entry.0 == unwrapped(body, value)).map(|entry| entry.1)
        };
        for &op in &self.ops {
            let operands: SmallVec<[Abstract; 3]> = body
                .operands(op)
                .iter()
                .map(|&operand| find(&known, operand))
                .collect::<Option<_>>()?;
            known.push((body.result(op), apply(body, op, &operands)?));
        }
        self.yielded.iter().enumerate().try_fold(0, |state, (own, &value)| {
            match find(&known, value)? {
                Abstract::Level { result, level } if result == own => {
                    Some(state + level * LEVELS.pow(own as u32))
                }
                _ => None,
            }
        })
    }
}

/// Adds the values that `value` may be a copy of, and that depend on no accumulator.
fn sources(
    body: &Body,
    dataflow: &Dataflow,
    value: ValueId,
    found: &mut SmallVec<[ValueId; 2]>,
    depth: usize,
) -> Option<()> {
    if !dataflow.accumulates(value) {
        found.push(value);
        return (body.ty(value) != TypeId::BOOL).then_some(());
    }
    let Some(op) = body.defining_op(value) else { return Some(()) };
    let mut choices =
        body.operands(op).iter().skip(usize::from(body.kind(op) == OpKind::ArithSelect)).take(2);
    choices.try_for_each(|&choice| {
        sources(body, dataflow, unwrapped(body, choice), found, depth.checked_sub(1)?)
    })
}

fn apply(body: &Body, op: OpId, operands: &[Abstract]) -> Option<Abstract> {
    use {Abstract::*, OpKind::*};
    Some(match (body.kind(op), operands) {
        (ArithSelect, &[Truth(holds), left, right]) => {
            if holds {
                left
            } else {
                right
            }
        }
        (ArithAndi, &[Truth(left), Truth(right)]) => Truth(left && right),
        (ArithOri, &[Truth(left), Truth(right)]) => Truth(left || right),
        (kind, &[Level { result, level }, Level { result: same, level: other }])
            if result == same =>
        {
            match kind {
                ArithMaximumf | ArithMaxnumf | ArithMaxsi => {
                    Level { result, level: level.max(other) }
                }
                ArithMinimumf | ArithMinnumf | ArithMinsi => {
                    Level { result, level: level.min(other) }
                }
                ArithCmpf | ArithCmpi => {
                    Truth(compare(kind, body.int_attr(op, Key::PREDICATE)?, level.cmp(&other))?)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn compare(kind: OpKind, predicate: i64, order: Ordering) -> Option<bool> {
    let name = match kind {
        OpKind::ArithCmpf => &FloatPredicate::from_number(predicate)?.name()[1..],
        _ => IntPredicate::from_number(predicate)?.name().trim_start_matches('s'),
    };
    Some(match name {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => return None,
    })
}
