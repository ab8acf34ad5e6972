//! How often a `while` runs, and which of its values count the trips.

use rustc_hash::FxHashMap;
use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{Body, OpId, OpKind, Scalar, ValueId};

use crate::facts::Facts;
use crate::flow::counted_trips;

/// Sums of two numbers up to this size fit in 32 bits.
const LARGEST: i64 = 1 << 29;

/// The number of the carry that counts from one constant while it is below another, and the trips that this gives.
pub(crate) fn counter(body: &Body, facts: &Facts, op: OpId) -> Option<(usize, u32)> {
    let (condition, block) = (body.region_entry(op, 0)?, body.region_entry(op, 1)?);
    let (inits, arguments, yielded) =
        (body.operands(op), body.arguments(block), body.yielded(block));
    let test = body.defining_op(*body.yielded(condition).first()?)?;
    (ComparisonDirection::of(body, test)? == ComparisonDirection::Lt).then_some(())?;
    let carry = |value| {
        [body.arguments(condition), arguments]
            .iter()
            .find_map(|all| all.iter().position(|&it| it == value))
    };
    let constant = |value| {
        let kept = carry(value).filter(|&number| yielded[number] == arguments[number]);
        facts.int(body, kept.map_or(value, |number| inits[number]))
    };
    let (tested, end) = (carry(body.operands(test)[0])?, constant(body.operands(test)[1])?);
    let next =
        body.defining_op(yielded[tested]).filter(|&op| body.kind(op) == OpKind::StablehloAdd)?;
    let step = body.operands(next).iter().find(|&&operand| operand != arguments[tested])?;
    Some((tested, counted_trips(facts.int(body, inits[tested])?, end, constant(*step)?)?))
}

/// An integer that is `start + step * trip`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Count {
    start: i64,
    step: i64,
}

/// The counters of a loop that runs a known number of times.
pub(super) struct Counting {
    pub(super) trips: i64,
    /// The number of the carry that the condition tests.
    pub(super) tested: usize,
    /// For each carry that only grows by one, where it starts.
    pub(super) starts: Vec<Option<i64>>,
    counts: FxHashMap<ValueId, Count>,
}

impl Counting {
    pub(super) fn of(body: &Body, facts: &Facts, op: OpId) -> Option<Counting> {
        let ((tested, trips), block) = (counter(body, facts, op)?, body.region_entry(op, 1)?);
        let (arguments, yielded) = (body.arguments(block), body.yielded(block));
        let constant = |value| {
            let is_wide = matches!(body.table().scalar(body.ty(value)), Some(Scalar::Int(32 | 64)));
            facts.int(body, value).filter(|it| is_wide && (-LARGEST..=LARGEST).contains(it))
        };
        let start = |number: usize| {
            let next = body.defining_op(yielded[number])?;
            let &[left, right] = body.operands(next) else { return None };
            let grows = body.kind(next) == OpKind::StablehloAdd
                && body.shape(left).is_empty()
                && (left, constant(right)) == (arguments[number], Some(1));
            constant(body.operands(op)[number]).filter(|&start| grows && start >= 0)
        };
        let starts = Vec::from_iter((0..arguments.len()).map(start));
        let trips = i64::from(trips);
        (trips > 1 && starts[tested]? + trips <= LARGEST).then_some(())?;

        let counters = arguments.iter().zip(&starts);
        let counts =
            counters.filter_map(|(&it, &start)| Some((it, Count { start: start?, step: 1 })));
        let mut counting = Counting { trips, tested, counts: counts.collect(), starts };
        for &inner in body.ops(block).iter().filter(|&&it| body.results(it).len() == 1) {
            let count = match constant(body.result(inner)) {
                Some(start) => Some(Count { start, step: 0 }),
                None => counting.derive(body, inner),
            };
            counting.counts.extend(count.map(|count| (body.result(inner), count)));
        }
        Some(counting)
    }

    /// What all elements of the result of `op` are.
    fn derive(&self, body: &Body, op: OpId) -> Option<Count> {
        use OpKind::*;
        let operand = |op, number: usize| self.counts.get(body.operands(op).get(number)?).copied();
        matches!(body.table().scalar(body.ty(body.result(op)))?, Scalar::Int(32 | 64))
            .then_some(())?;
        let count = match body.kind(op) {
            StablehloConvert | StablehloReshape | StablehloBroadcastInDim => operand(op, 0)?,
            kind @ (StablehloAdd | StablehloSubtract) => {
                let (left, right) = (operand(op, 0)?, operand(op, 1)?);
                let sign = if kind == StablehloAdd { 1 } else { -1 };
                Count {
                    start: left.start + sign * right.start,
                    step: left.step + sign * right.step,
                }
            }
            // A negative index would count from the end.
            StablehloSelect => {
                let test = body.defining_op(body.operands(op)[0])?;
                let (index, least) = (operand(test, 0)?, operand(test, 1)?);
                let is_never_less = ComparisonDirection::of(body, test)? == ComparisonDirection::Lt
                    && least == Count { start: 0, step: 0 }
                    && index.start.min(index.start + index.step * (self.trips - 1)) >= 0;
                operand(op, 2).filter(|_| is_never_less)?
            }
            _ => return None,
        };
        (count.start.abs() <= LARGEST && count.step.abs() <= 1).then_some(count)
    }

    /// If `index` takes each value below `size` once, whether it rises.
    pub(super) fn direction(&self, index: ValueId, size: i64) -> Option<bool> {
        let Count { start, step } = *self.counts.get(&index).filter(|_| size == self.trips)?;
        [(0, 1), (size - 1, -1)].contains(&(start, step)).then_some(step > 0)
    }
}
