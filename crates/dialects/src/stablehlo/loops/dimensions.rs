//! Which dimensions in the body of a loop must be split alike. The rules of its ops tell.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use shardwright_ir::stablehlo::ScatterDimensions;
use shardwright_ir::{Body, Family, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Factor, FactorInfo, FactorKind, Rule};

use super::counting::Counting;
use crate::builder::RuleBuilder;
use crate::captures::captures;
use crate::entry::Entry;
use crate::facts::Facts;
use crate::stablehlo::{elementwise, indexing, moves};

/// The factor of the trips.
pub(super) const TRIPS: usize = 0;
/// The most factors of a loop.
const MOST_FACTORS: usize = 32;

/// An op of the body.
pub(super) struct Step {
    pub(super) op: OpId,
    pub(super) entry: Entry,
    pub(super) rule: Rule,
    /// The loop's factor for each of its own.
    pub(super) factors: Vec<Option<Factor>>,
    /// Its first member of [`Classes`].
    first: usize,
}

/// The factors of a loop.
pub(super) struct Dimensions {
    pub(super) steps: Vec<Step>,
    /// Each with its size. The first is [`TRIPS`].
    pub(super) factors: Vec<(FactorInfo, i64)>,
    /// How each carry and each captured tensor is indexed.
    pub(super) accesses: FxHashMap<ValueId, Vec<Access>>,
    /// Whether the trips go through the stacks from index 0.
    pub(super) is_forward: bool,
}

/// The dimensions of values and the factors of ops, joined where they are one.
struct Classes<'a> {
    body: &'a Body,
    sets: UnionFind<usize>,
    /// The member for the first dimension of each value.
    firsts: FxHashMap<ValueId, usize>,
    /// What some members ask of their classes.
    limits: Vec<(usize, FactorInfo)>,
    /// The members that their op could split only with collectives inside the loop.
    lost: Vec<usize>,
}

impl Classes<'_> {
    fn add(&mut self, count: usize) -> usize {
        let first = self.sets.len();
        (0..count).for_each(|_| _ = self.sets.new_set());
        first
    }

    fn dim(&mut self, value: ValueId, dim: usize) -> usize {
        if !self.firsts.contains_key(&value) {
            let first = self.add(self.body.shape(value).len());
            self.firsts.insert(value, first);
        }
        self.firsts[&value] + dim
    }

    fn join(&mut self, one: ValueId, other: ValueId) {
        for dim in 0..self.body.shape(one).len() {
            let members = (self.dim(one, dim), self.dim(other, dim));
            self.sets.union(members.0, members.1);
        }
    }

    /// `own` is the factor along which the op touches only the index of the trip.
    fn add_step(&mut self, step: &Step, own: Option<Factor>) {
        let (body, rule) = (self.body, &step.rule);
        let values = body.operands(step.op).iter().copied().chain(body.results(step.op));
        let of_factor = |factor: Factor| step.first + factor.index();
        for (port, value) in rule.ports.iter().zip(values) {
            for (dim, (&access, &size)) in port.dims.iter().zip(body.shape(value)).enumerate() {
                let member = self.dim(value, dim);
                match access {
                    _ if size == 1 => {}
                    Access::Whole => self.limits.push((member, FactorInfo::new(FactorKind::Fixed))),
                    Access::Factor(factor) if rule.size(factor) == size => {
                        self.sets.union(member, of_factor(factor));
                    }
                    _ => {
                        self.lost.extend(access.factor().map(of_factor).into_iter().chain([member]))
                    }
                }
            }
        }
        for (factor, &info) in (0..).map(Factor::new).zip(&rule.factors) {
            let member = of_factor(factor);
            match info.kind {
                FactorKind::Fixed => self.limits.push((member, info)),
                _ if own == Some(factor) => _ = self.sets.union(TRIPS, member),
                FactorKind::Parallel if info.unit == 1 => self.limits.push((member, info)),
                _ => self.lost.push(member),
            }
        }
    }

    /// What all members of `class` allow. `None` if the loop's ops would do better as nodes of their own.
    fn info(&self, class: usize) -> Option<FactorInfo> {
        let is_member = |member: usize| self.sets.equiv(member, class);
        (!self.lost.iter().any(|&it| is_member(it))).then_some(())?;
        let mut info = FactorInfo::new(FactorKind::Parallel);
        for (_, limit) in self.limits.iter().filter(|it| is_member(it.0)) {
            (info.exact, info.contiguous) =
                (info.exact | limit.exact, info.contiguous | limit.contiguous);
            if limit.kind == FactorKind::Fixed {
                info.kind = FactorKind::Fixed;
            }
        }
        Some(info)
    }
}

impl Dimensions {
    /// `None` unless each trip touches its own index of some stacks, and every other split that the ops allow
    /// needs no collective.
    pub(super) fn of(
        body: &Body,
        facts: &Facts,
        op: OpId,
        counting: &Counting,
    ) -> Option<Dimensions> {
        let block = body.region_entry(op, 1)?;
        let (arguments, yielded) = (body.arguments(block), body.yielded(block));
        let (sets, firsts) = (UnionFind::new(TRIPS + 1), FxHashMap::default());
        let mut classes = Classes { body, sets, firsts, limits: Vec::new(), lost: Vec::new() };
        let (mut steps, mut directions) = (Vec::new(), Vec::new());
        for &op in body.ops(block).split_last()?.1 {
            let (entry, mut rule) = (entry(body.kind(op))?, RuleBuilder::new(body, facts, op, &[]));
            (entry.describe)(&mut rule).filter(|()| captures(body, op).is_empty())?;
            let rule = rule.finish();
            let step = Step {
                op,
                entry,
                first: classes.add(rule.factors.len()),
                rule,
                factors: Vec::new(),
            };
            let own = own_index(body, op, counting);
            classes.add_step(&step, own.and_then(|own| step.rule.ports[0].dims[own.0].factor()));
            directions.extend(own.map(|own| own.1));
            steps.push(step);
        }
        let is_forward =
            *directions.first().filter(|_| directions.windows(2).all(|it| it[0] == it[1]))?;
        let changed = Vec::from_iter(arguments.iter().zip(yielded).filter(|it| it.0 != it.1));
        for (number, &(&old, &new)) in changed.iter().enumerate() {
            classes.join(old, new);
            // Buffers of one shape, such as keys and values, can then have one axis.
            let alike = changed[..number].iter().find(|it| body.shape(*it.0) == body.shape(old));
            alike.inspect(|alike| classes.join(old, *alike.0));
        }

        let mut known = vec![(classes.sets.find(TRIPS), counting.trips)];
        let mut accesses = FxHashMap::default();
        for value in arguments.iter().copied().chain(captures(body, op).iter().map(|it| it.tensor))
        {
            let mut access = |(dim, &size): (usize, &i64)| {
                let member = classes.dim(value, dim);
                let class = Some((classes.sets.find(member), size)).filter(|_| size > 1)?;
                let number = known.iter().position(|&it| it == class).unwrap_or(known.len());
                known.extend(Some(class).filter(|_| number == known.len()));
                Some(Factor::new(number).into())
            };
            let dims = body.shape(value).iter().enumerate();
            accesses.insert(value, dims.map(|it| access(it).unwrap_or(Access::Whole)).collect());
            (known.len() <= MOST_FACTORS).then_some(())?;
        }
        for step in &mut steps {
            for member in (step.first..).take(step.rule.factors.len()) {
                let class = classes.sets.find(member);
                let factor = known.iter().position(|it| it.0 == class).map(Factor::new);
                // Two factors of an op cannot have one axis.
                (factor.is_none() || !step.factors.contains(&factor)).then_some(())?;
                step.factors.push(factor);
            }
        }
        // Any other op that follows the trips would see the indices of other trips.
        let has_limits = classes.limits.iter().any(|it| classes.sets.equiv(it.0, TRIPS));
        // Ops that share no factor may want one axis each.
        let has_all =
            |step: &Step| (1..known.len()).all(|it| step.factors.contains(&Some(Factor::new(it))));
        (!has_limits && steps.iter().any(has_all)).then_some(())?;
        let factors = known.iter().map(|&(class, size)| Some((classes.info(class)?, size)));
        Some(Dimensions { factors: factors.collect::<Option<_>>()?, steps, accesses, is_forward })
    }

    /// The dimension of a carry along which each trip has its own index.
    pub(super) fn stacked(&self, carry: ValueId) -> Option<usize> {
        self.accesses[&carry].iter().position(|&it| it == Factor::new(TRIPS).into())
    }
}

/// The entry of an op that only moves or changes elements.
pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    let is_plain = kind.family() == Family::HloElementwise
        || matches!(kind, OpKind::StablehloConstant | OpKind::StablehloIota);
    elementwise::entry(kind)
        .filter(|_| is_plain)
        .or_else(|| moves::entry(kind))
        .or_else(|| indexing::entry(kind))
}

/// The dimension of its first operand of which `op` touches only the trip's index, and whether that rises.
fn own_index(body: &Body, op: OpId, counting: &Counting) -> Option<(usize, bool)> {
    let operands = body.operands(op);
    let at =
        |dim: usize, index| Some((dim, counting.direction(index, body.shape(operands[0])[dim])?));
    let (part, starts) = match body.kind(op) {
        OpKind::StablehloDynamicSlice => (body.result(op), &operands[1..]),
        OpKind::StablehloDynamicUpdateSlice => (operands[1], &operands[2..]),
        OpKind::StablehloScatter if operands.len() == 3 => {
            let dims = ScatterDimensions::of(body, op)?.as_gather();
            let (map, count) = (&dims.start_index_map, |it| body.tensor(it)?.element_count());
            (count(operands[1])? as usize == map.len()).then_some(())?;
            let joined = body
                .defining_op(operands[1])
                .filter(|&it| body.kind(it) == OpKind::StablehloConcatenate);
            let starts = joined.map_or(&operands[1..2], |it| body.operands(it));
            starts.iter().all(|&it| count(it) == Some(1)).then_some(())?;
            let mut single =
                map.iter().zip(starts).filter(|it| dims.collapsed_slice_dims.contains(it.0));
            return single.find_map(|(&dim, &index)| at(dim, index));
        }
        _ => return None,
    };
    let mut single = starts.iter().enumerate().filter(|it| body.shape(part)[it.0] == 1);
    single.find_map(|(dim, &index)| at(dim, index))
}
