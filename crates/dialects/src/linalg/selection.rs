//! Reductions that pick one candidate, such as argmax.
//!
//! Such a body only compares and selects, so what it does depends on nothing but the order of its
//! values. A few levels of each show every order of three candidates, with both zeros and NaN. So it can be
//! checked by trying them all that devices may reduce their own parts first.

use std::cmp::Ordering;

use shardwright_ir::structured::inputs_and_inits;
use shardwright_ir::{
    Body, FloatPredicate, IntPredicate, Key, OpId, OpKind, Scalar, TypeId, ValueId,
};
use smallvec::SmallVec;

use super::dataflow::{Dataflow, unwrapped};
use crate::facts::Facts;

const MOST_RESULTS: usize = 3;
const MOST_OPS: usize = 32;
const INTS: &[f64] = &[-1.0, 0.0, 1.0];
const FLOATS: &[f64] = &[-1.0, -0.0, 0.0, 1.0, f64::NAN];
/// The level of NaN among [`FLOATS`].
const NAN: usize = 4;

/// The part of a body that compares a candidate with the best one so far. Values are [`unwrapped`].
#[derive(Clone, Debug)]
pub(super) struct Selection {
    /// For each result, the block argument with the best one so far.
    pub(super) accumulators: SmallVec<[ValueId; 2]>,
    /// For each result, what this iteration offers.
    pub(super) candidates: SmallVec<[ValueId; 2]>,
    /// The ops from those to the yielded values, in order.
    pub(super) ops: SmallVec<[OpId; 8]>,
    /// The yielded values.
    pub(super) yielded: SmallVec<[ValueId; 2]>,
    /// The result whose first NaN ends the choice and changes no other result, as in PyTorch's argmax.
    /// A device must then also offer the value that this result had before.
    pub(super) stops_at_nan: Option<usize>,
    /// The levels of each result.
    levels: SmallVec<[&'static [f64]; 2]>,
}

/// A level for each result.
type State = [usize; MOST_RESULTS];

/// A level of the values of one result, or a truth value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Abstract {
    Level { result: usize, level: usize },
    Truth(bool),
}

impl Selection {
    /// The selection that the structured op `op` is, if its parts may be reduced separately.
    pub(super) fn of(body: &Body, facts: &Facts, op: OpId) -> Option<Selection> {
        let dataflow = Dataflow::of(body, facts, op)?;
        let count = Some(body.results(op).len()).filter(|&count| count <= MOST_RESULTS)?;
        let accumulators = SmallVec::from_slice(
            body.arguments(body.region_entry(op, 0)?).get(inputs_and_inits(body, op).0.len()..)?,
        );
        let yielded: SmallVec<[ValueId; 2]> =
            (0..count).map(|result| dataflow.yielded(result)).collect();
        let is_float =
            |&value: &ValueId| body.table().scalar(body.ty(value)).is_some_and(Scalar::is_float);
        let mut selection = Selection {
            accumulators,
            candidates: SmallVec::new(),
            ops: SmallVec::new(),
            levels: yielded
                .iter()
                .map(|value| if is_float(value) { FLOATS } else { INTS })
                .collect(),
            yielded,
            stops_at_nan: None,
        };

        (selection.accumulators.len() == count).then_some(())?;
        for result in 0..count {
            let mut candidates = SmallVec::<[ValueId; 2]>::new();
            sources(body, &dataflow, selection.yielded[result], &mut candidates, MOST_OPS / 4)?;
            selection.candidates.push(*candidates.first()?);
        }
        for value in selection.yielded.clone() {
            selection.collect(body, value, MOST_OPS)?;
        }
        let inits = inputs_and_inits(body, op).1.iter().map(|&init| {
            let scalar = body.table().scalar(body.ty(init)).filter(|scalar| scalar.is_float())?;
            Some(scalar.float_value(facts.splat(body, init)?))
        });
        selection.separable(body, &Vec::from_iter(inits))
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

    /// This selection, if its choice is associative and meeting the init once more changes nothing.
    /// `inits` has the value of each init that is a known float.
    fn separable(mut self, body: &Body, inits: &[Option<f64>]) -> Option<Selection> {
        let states = self.levels.iter().enumerate().fold(
            vec![State::default()],
            |states, (result, levels)| {
                let with = |mut state: State, level| {
                    state[result] = level;
                    state
                };
                states
                    .into_iter()
                    .flat_map(|it| (0..levels.len()).map(move |level| with(it, level)))
                    .collect()
            },
        );
        let pairs = states.iter().flat_map(|&best| states.iter().map(move |&next| (best, next)));
        let mut choice = Choice::of(&self, body)?;
        let number = |(best, next)| states.binary_search(&choice.between(best, next)?).ok();
        let table: Vec<usize> = pairs.map(number).collect::<Option<_>>()?;
        let choose = |best: usize, next: usize| table[best * states.len() + next];
        let may_start = |&state: &usize| {
            inits.iter().zip(states[state]).all(|(init, level)| match *init {
                Some(init) if init.is_nan() => level == NAN,
                Some(init) if init == 0.0 => FLOATS[level].to_bits() == init.to_bits(),
                Some(init) if init.is_infinite() => FLOATS[level] == init.signum(),
                Some(_) => FLOATS[level].abs() == 1.0,
                None => true,
            })
        };
        let holds_among = |some: &[usize]| {
            let forgets = |a: usize| {
                choose(a, a) == a && some.iter().all(|&b| choose(choose(a, b), a) == choose(a, b))
            };
            let associates = |a: usize, b: usize| {
                some.iter().all(|&c| choose(choose(a, b), c) == choose(a, choose(b, c)))
            };
            some.iter().copied().filter(may_start).all(forgets)
                && some.iter().all(|&a| some.iter().all(|&b| associates(a, b)))
        };
        let all = Vec::from_iter(0..states.len());
        if holds_among(&all) {
            return Some(self);
        }
        let stops = |&result: &usize| {
            let (nans, numbers): (Vec<usize>, Vec<usize>) =
                all.iter().partition(|&&it| states[it][result] == NAN);
            let ends = |best: usize, nan: usize| {
                let mut ended = states[best];
                ended[result] = NAN;
                states[choose(best, nan)] == ended && choose(nan, best) == nan
            };
            all.iter().all(|&it| choose(it, it) == it && nans.iter().all(|&nan| ends(it, nan)))
                && holds_among(&numbers)
        };
        self.stops_at_nan = Some((0..self.levels.len()).find(stops)?);
        Some(self)
    }
}

/// The ops of a selection, ready to run on levels. A value is a position among the accumulators, the
/// candidates and the results of the ops.
struct Choice<'a> {
    levels: &'a [&'static [f64]],
    steps: Vec<(Operation, SmallVec<[usize; 3]>)>,
    yielded: SmallVec<[usize; 2]>,
    /// Room for the values.
    known: Vec<Abstract>,
}

#[derive(Clone, Copy)]
enum Operation {
    Plain(OpKind),
    /// What it gives for less, equal, greater and unordered.
    Comparison([bool; 4]),
}

impl<'a> Choice<'a> {
    fn of(selection: &'a Selection, body: &Body) -> Option<Self> {
        let given = selection.accumulators.iter().chain(&selection.candidates).copied();
        let values = Vec::from_iter(given.chain(selection.ops.iter().map(|&op| body.result(op))));
        let position =
            |&value: &ValueId| values.iter().position(|&it| it == unwrapped(body, value));
        let step = |&op: &OpId| {
            let operation = match body.kind(op) {
                kind @ (OpKind::ArithCmpf | OpKind::ArithCmpi) => {
                    Operation::Comparison(truths(kind, body.int_attr(op, Key::PREDICATE)?)?)
                }
                kind => Operation::Plain(kind),
            };
            Some((operation, body.operands(op).iter().map(position).collect::<Option<_>>()?))
        };
        Some(Choice {
            levels: &selection.levels,
            steps: selection.ops.iter().map(step).collect::<Option<_>>()?,
            yielded: selection.yielded.iter().map(position).collect::<Option<_>>()?,
            known: Vec::with_capacity(values.len()),
        })
    }

    /// Runs the ops on two states.
    fn between(&mut self, best: State, next: State) -> Option<State> {
        self.known.clear();
        for state in [best, next] {
            let level = |result| Abstract::Level { result, level: state[result] };
            self.known.extend((0..self.levels.len()).map(level));
        }
        for (operation, operands) in &self.steps {
            self.known.push(self.apply(*operation, operands)?);
        }
        let mut state = State::default();
        for (own, &value) in self.yielded.iter().enumerate() {
            match self.known[value] {
                Abstract::Level { result, level } if result == own => state[own] = level,
                _ => return None,
            }
        }
        Some(state)
    }

    fn apply(&self, operation: Operation, operands: &[usize]) -> Option<Abstract> {
        use {Abstract::*, OpKind::*, Operation::*};
        let pair = match (operation, operands) {
            (Plain(ArithSelect), &[condition, left, right]) => {
                let Truth(holds) = self.known[condition] else { return None };
                return Some(self.known[if holds { left } else { right }]);
            }
            (_, &[left, right]) => [self.known[left], self.known[right]],
            _ => return None,
        };
        Some(match (operation, pair) {
            (Plain(ArithAndi), [Truth(left), Truth(right)]) => Truth(left && right),
            (Plain(ArithOri), [Truth(left), Truth(right)]) => Truth(left || right),
            (_, [Level { result, level }, Level { result: same, level: other }])
                if result == same =>
            {
                let (low, high) = (level.min(other), level.max(other));
                let level = match operation {
                    Plain(ArithMaxnumf) if high == NAN => low,
                    Plain(ArithMinimumf) if high == NAN => high,
                    Plain(ArithMaximumf | ArithMaxnumf | ArithMaxsi) => high,
                    Plain(ArithMinimumf | ArithMinnumf | ArithMinsi) => low,
                    Plain(_) => return None,
                    Comparison([less, equal, greater, unordered]) => {
                        let levels = self.levels[result];
                        return Some(Truth(match levels[level].partial_cmp(&levels[other]) {
                            Some(Ordering::Less) => less,
                            Some(Ordering::Equal) => equal,
                            Some(Ordering::Greater) => greater,
                            None => unordered,
                        }));
                    }
                };
                Level { result, level }
            }
            _ => return None,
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

/// What a comparison gives for less, equal, greater and unordered.
fn truths(kind: OpKind, predicate: i64) -> Option<[bool; 4]> {
    let (name, unordered) = match kind {
        OpKind::ArithCmpf => match FloatPredicate::from_number(predicate)? {
            FloatPredicate::Ord => return Some([true, true, true, false]),
            FloatPredicate::Uno => return Some([false, false, false, true]),
            FloatPredicate::True | FloatPredicate::False => return None,
            other => (&other.name()[1..], other.name().starts_with('u')),
        },
        _ => (IntPredicate::from_number(predicate)?.name().trim_start_matches('s'), false),
    };
    Some(match name {
        "eq" => [false, true, false, unordered],
        "ne" => [true, false, true, unordered],
        "lt" => [true, false, false, unordered],
        "le" => [true, true, false, unordered],
        "gt" => [false, false, true, unordered],
        "ge" => [false, true, true, unordered],
        _ => return None,
    })
}
