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
        let number = |(best, next)| states.binary_search(&self.choose(body, best, next)?).ok();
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

    /// Runs the body on two states.
    fn choose(&self, body: &Body, best: State, next: State) -> Option<State> {
        let mut known = SmallVec::<[(ValueId, Abstract); 16]>::new();
        for (values, state) in [(&self.accumulators, best), (&self.candidates, next)] {
            let level = |result: usize| Abstract::Level { result, level: state[result] };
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
            known.push((body.result(op), apply(body, op, &operands, &self.levels)?));
        }
        let mut state = State::default();
        for (own, &value) in self.yielded.iter().enumerate() {
            match find(&known, value)? {
                Abstract::Level { result, level } if result == own => state[own] = level,
                _ => return None,
            }
        }
        Some(state)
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

fn apply(body: &Body, op: OpId, operands: &[Abstract], levels: &[&[f64]]) -> Option<Abstract> {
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
            let (low, high) = (level.min(other), level.max(other));
            match kind {
                ArithMaxnumf if high == NAN => Level { result, level: low },
                ArithMinimumf if high == NAN => Level { result, level: high },
                ArithMaximumf | ArithMaxnumf | ArithMaxsi => Level { result, level: high },
                ArithMinimumf | ArithMinnumf | ArithMinsi => Level { result, level: low },
                ArithCmpf | ArithCmpi => {
                    let order = levels[result][level].partial_cmp(&levels[result][other]);
                    Truth(compare(kind, body.int_attr(op, Key::PREDICATE)?, order)?)
                }

                _ => return None,
            }
        }
        _ => return None,
    })
}

fn compare(kind: OpKind, predicate: i64, order: Option<Ordering>) -> Option<bool> {
    let (name, if_unordered) = match kind {
        OpKind::ArithCmpf => match FloatPredicate::from_number(predicate)? {
            FloatPredicate::Ord => return Some(order.is_some()),
            FloatPredicate::Uno => return Some(order.is_none()),
            FloatPredicate::True | FloatPredicate::False => return None,
            other => (&other.name()[1..], other.name().starts_with('u')),
        },
        _ => (IntPredicate::from_number(predicate)?.name().trim_start_matches('s'), false),
    };
    let Some(order) = order else { return Some(if_unordered) };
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
