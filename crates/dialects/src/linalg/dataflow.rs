//! How the values in the body of a structured op depend on its operands.

use shardwright_ir::structured::inputs_and_inits;
use shardwright_ir::{BlockId, Body, Family, OpId, OpKind, ValueId, index_of};
use shardwright_sharding::Combiner;
use smallvec::SmallVec;

use crate::arith::{can_trap, combiner_of};
use crate::facts::Facts;

/// The bit of every operand from this number on. Nothing is linear in those.
const SHARED_BIT: usize = 31;
/// The most sets of operands in which one value is known to be linear.
const MOST_WAYS: usize = 4;

/// Sets of operands, one bit each. Any after the first [`MOST_WAYS`] are dropped.
#[derive(Clone, Copy, Default)]
struct Ways {
    sets: [u32; MOST_WAYS],
    len: u8,
}

impl Ways {
    fn iter(self) -> impl Iterator<Item = u32> {
        (0..usize::from(self.len)).map(move |index| self.sets[index])
    }
}

impl FromIterator<u32> for Ways {
    fn from_iter<I: IntoIterator<Item = u32>>(sets: I) -> Ways {
        let mut ways = Ways::default();
        sets.into_iter().for_each(|set| {
            if let Some(slot) = ways.sets.get_mut(usize::from(ways.len)) {
                (*slot, ways.len) = (set, ways.len + 1);
            }
        });
        ways
    }
}

#[derive(Clone, Copy, Default)]
struct Flow {
    /// The operands that it depends on.
    depends: u32,
    /// The sets in which it is linear under a sum. Zero is linear in the empty set.
    ways: Ways,
}

pub(super) struct Dataflow<'a> {
    body: &'a Body,
    facts: &'a Facts,
    op: OpId,
    block: BlockId,
    first_init: usize,
    /// The values of a region are numbered consecutively, from here.
    first_value: usize,
    flows: Vec<Flow>,
    /// The operands that any op uses, and those that a region or an op that can fail does.
    read: u32,
    inspected: u32,
}

/// `value` without the tensors of rank 0 in which the StableHLO converter wraps scalars.
pub(super) fn unwrapped(body: &Body, mut value: ValueId) -> ValueId {
    while let Some(op) = body.defining_op(value)
        && let &[inner] = body.operands(op)
        && match body.kind(op) {
            OpKind::TensorFromElements => body.shape(value).is_empty(),
            OpKind::TensorExtract => body
                .defining_op(inner)
                .is_some_and(|wrapper| body.kind(wrapper) == OpKind::TensorFromElements),
            _ => false,
        }
    {
        value = inner;
    }
    value
}

fn bit(operand: usize) -> u32 {
    1 << operand.min(SHARED_BIT)
}

impl<'a> Dataflow<'a> {
    /// `None` if the op has no region or no result.
    pub(super) fn of(body: &'a Body, facts: &'a Facts, op: OpId) -> Option<Self> {
        let block = body.region_entry(op, 0).filter(|_| body.results(op).len() > 0)?;
        let arguments = body.arguments(block);
        let first_value = arguments.first().map_or(usize::MAX, |&first| index_of(first));
        let last = body.ops(block).iter().rev().find_map(|&inner| body.results(inner).last());
        let end = last.or(arguments.last().copied()).map_or(0, |last| index_of(last) + 1);
        let first_init = inputs_and_inits(body, op).0.len();
        let flows = vec![Flow::default(); end.saturating_sub(first_value)];
        let mut dataflow = Dataflow {
            body,
            facts,
            op,
            block,
            first_init,
            first_value,
            flows,
            read: 0,
            inspected: 0,
        };
        for (operand, &argument) in arguments.iter().enumerate() {
            let ways = (operand < SHARED_BIT).then(|| bit(operand)).into_iter().collect();
            dataflow.set(argument, Flow { depends: bit(operand), ways });
        }
        body.ops(block).iter().for_each(|&inner| dataflow.visit(inner));
        Some(dataflow)
    }

    /// Whether the body uses the element of operand number `operand`.
    pub(super) fn reads(&self, operand: usize) -> bool {
        self.read & bit(operand) != 0
    }

    /// Whether `value` depends on an init.
    pub(super) fn accumulates(&self, value: ValueId) -> bool {
        self.depends(value) & self.accumulators() != 0
    }

    pub(super) fn asserts_on_accumulator(&self) -> bool {
        self.inspected & self.accumulators() != 0
    }

    /// The combiner with which `result` adds a term to its own accumulator, if that is all it does.
    pub(super) fn combiner(&self, result: usize) -> Option<Combiner> {
        let accumulator = *self.body.arguments(self.block).get(self.first_init + result)?;
        let op = self.body.defining_op(self.yielded(result))?;
        let operands: SmallVec<[ValueId; 3]> =
            self.body.operands(op).iter().map(|&operand| unwrapped(self.body, operand)).collect();
        let position = operands.iter().position(|&operand| operand == accumulator)?;
        (operands.iter().filter(|&&operand| self.accumulates(operand)).count() == 1)
            .then_some(())?;
        // These skip NaNs, so from a number as their init they never give one to a collective.
        let init = self.body.operands(self.op)[self.first_init + result];
        let starts_from_number = || {
            Some(
                !self
                    .body
                    .table()
                    .scalar(self.body.ty(init))?
                    .float_value(self.facts.splat(self.body, init)?)
                    .is_nan(),
            )
        };
        match self.body.kind(op) {
            OpKind::MathFma if position == 2 => Some(Combiner::Sum),
            OpKind::ArithMaxnumf if starts_from_number()? => Some(Combiner::Max),
            OpKind::ArithMinnumf if starts_from_number()? => Some(Combiner::Min),
            kind => combiner_of(kind),
        }
    }

    /// Whether the body is one op on the element of `operand` and that of the only init.
    pub(super) fn only_combines(&self, operand: usize) -> bool {
        let (body, arguments) = (self.body, self.body.arguments(self.block));
        let pair = [arguments[operand], arguments[self.first_init]];
        let is_plain = |op: OpId| {
            let takes = |wanted: &ValueId| {
                body.operands(op).iter().any(|&it| unwrapped(body, it) == *wanted)
            };
            body.operands(op).len() == 2 && pair.iter().all(takes)
        };
        let only_wraps = |op: &OpId| {
            matches!(
                body.kind(*op),
                OpKind::TensorFromElements | OpKind::TensorExtract | OpKind::LinalgYield
            )
        };
        let mut others = body.ops(self.block).iter().copied().filter(|op| !only_wraps(op));
        others.next().is_some_and(is_plain) && others.next().is_none()
    }

    /// The input whose element the body yields unchanged.
    pub(super) fn copied_operand(&self) -> Option<usize> {
        self.input_of(self.yielded(0)).filter(|_| self.inspected == 0)
    }

    /// The sets of operands in which the first result is linear.
    pub(super) fn sum_ways(&self) -> impl Iterator<Item = u32> {
        self.ways(self.yielded(0)).iter().filter(|way| way & self.inspected == 0)
    }

    /// The combiner other than a sum with which the body joins two inputs, if that is all it does.
    pub(super) fn pairwise(&self) -> Option<(Combiner, [usize; 2])> {
        let op = self.body.defining_op(self.yielded(0)).filter(|_| self.inspected == 0)?;
        let combiner =
            combiner_of(self.body.kind(op)).filter(|&combiner| combiner != Combiner::Sum)?;
        let [left, right] =
            [0, 1].map(|side| self.input_of(unwrapped(self.body, self.body.operands(op)[side])));
        Some((combiner, [left?, right?]))
    }

    pub(super) fn yielded(&self, result: usize) -> ValueId {
        unwrapped(self.body, self.body.yielded(self.block)[result])
    }

    fn input_of(&self, value: ValueId) -> Option<usize> {
        self.body
            .arguments(self.block)
            .iter()
            .take(self.first_init)
            .position(|&argument| argument == value)
    }

    fn accumulators(&self) -> u32 {
        !(bit(self.first_init) - 1)
    }

    fn get(&self, value: ValueId) -> Option<&Flow> {
        self.flows.get(index_of(value).checked_sub(self.first_value)?)
    }

    fn set(&mut self, value: ValueId, flow: Flow) {
        if let Some(slot) = index_of(value)
            .checked_sub(self.first_value)
            .and_then(|index| self.flows.get_mut(index))
        {
            *slot = flow;
        }
    }

    fn depends(&self, value: ValueId) -> u32 {
        self.get(value).map_or(0, |flow| flow.depends)
    }

    fn ways(&self, value: ValueId) -> Ways {
        match self.get(value) {
            Some(flow) if flow.depends != 0 => flow.ways,
            _ if self.facts.splat(self.body, value) == Some(0) => Ways::from_iter([0]),
            _ => Ways::default(),
        }
    }

    fn visit(&mut self, op: OpId) {
        let (body, kind) = (self.body, self.body.kind(op));
        let of_operands = |op: OpId| {
            body.operands(op).iter().fold(0, |all, &operand| all | self.depends(operand))
        };
        let mut depends = of_operands(op);
        body.walk(op, &mut |inner| depends |= of_operands(inner));
        self.read |= depends;
        let is_lookup = kind == OpKind::TensorExtract && body.operands(op).len() > 1;
        if kind.has_effect() && kind.family() != Family::Terminator
            || kind.family() == Family::Control
            || can_trap(kind)
            || is_lookup
        {
            self.inspected |= depends;
        }
        let ways = if depends == 0 { Ways::default() } else { self.linear_ways(op) };
        body.results(op).for_each(|result| self.set(result, Flow { depends, ways }));
    }

    /// Floats are linear only where they are added or chosen.
    fn linear_ways(&self, op: OpId) -> Ways {
        use OpKind::*;
        let operands = self.body.operands(op);
        let scaled = |value: ValueId, by: ValueId| {
            self.ways(value).iter().filter(move |way| way & self.depends(by) == 0)
        };
        // Each side may use an operand that the other takes as partial only in the same way.
        let joined = |left: ValueId, right: ValueId| {
            let pairs = self
                .ways(left)
                .iter()
                .flat_map(move |one| self.ways(right).iter().map(move |other| (one, other)));
            let agree = move |&(one, other): &(u32, u32)| {
                (other & !one) & self.depends(left) == 0
                    && (one & !other) & self.depends(right) == 0
            };
            pairs.filter(agree).map(|(one, other)| one | other)
        };
        match (self.body.kind(op), operands) {
            (ArithAddf | ArithAddi | ArithSubi, &[left, right]) => joined(left, right).collect(),
            (ArithMuli, &[left, right]) => scaled(left, right).chain(scaled(right, left)).collect(),

            (ArithSelect, &[condition, left, right]) => {
                joined(left, right).filter(|way| way & self.depends(condition) == 0).collect()
            }
            (TensorFromElements | TensorExtract, &[value]) => self.ways(value),
            _ => Ways::default(),
        }
    }
}
