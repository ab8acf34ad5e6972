//! The rule of a loop whose trips the devices share.

use shardwright_ir::{Body, OpId, OpKind};
use shardwright_sharding::{Effort, Factor, FactorInfo, FactorKind};

use super::carries::{self, Carried};
use super::counting::Counting;
use super::dimensions::{Dimensions, TRIPS, entry};
use crate::builder::RuleBuilder;
use crate::facts::Facts;
use crate::traits::has_dialect_attrs;

/// The most carries of such a loop, and the most ops in each of its regions.
const LONGEST: usize = 512;

/// A loop whose trips the devices can share.
pub(super) struct Loop {
    pub(super) counting: Counting,
    pub(super) dimensions: Dimensions,
    pub(super) carries: Vec<Carried>,
}

impl Loop {
    pub(super) fn of(body: &Body, facts: &Facts, op: OpId) -> Option<Loop> {
        let is_plain = |&op: &OpId| {
            (body.kind(op) == OpKind::StablehloReturn || entry(body.kind(op)).is_some())
                && !has_dialect_attrs(body, op)
        };
        (body.kind(op) == OpKind::StablehloWhile && body.operands(op).len() <= LONGEST)
            .then_some(())?;
        for region in 0..2 {
            let ops = body.ops(body.region_entry(op, region)?);
            (ops.len() <= LONGEST && ops.iter().all(is_plain)).then_some(())?;
        }
        let mut is_simple = !facts.op_varies(body, op);
        body.walk(op, &mut |inner| {
            let mut values = body.operands(inner).iter().copied().chain(body.results(inner));
            let is_sized =
                |it| body.tensor(it).and_then(|it| it.element_count()).is_some_and(|it| it > 0);
            is_simple &= is_plain(&inner) && values.all(is_sized);
        });
        let counting = is_simple.then(|| Counting::of(body, facts, op))??;
        let dimensions = Dimensions::of(body, facts, op, &counting)?;
        let carries = carries::of(body, facts, op, &counting, &dimensions)?;
        Some(Loop { counting, dimensions, carries })
    }
}

/// Whether `op` is a loop whose trips the devices can share.
pub(crate) fn is_one_op(body: &Body, facts: &Facts, op: OpId) -> bool {
    Loop::of(body, facts, op).is_some()
}

pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let Loop { dimensions, carries, .. } = Loop::of(body, rule.facts, op)?;
    for &(info, size) in &dimensions.factors {
        let factor = rule.sized_factor(info.kind, size);
        // A trip works on all of the operands that it combines or stores, but only looks into a buffer.
        let is_in_row = dimensions.steps.iter().any(|step| {
            let accesses = step.rule.operands().iter().skip(1).flat_map(|port| &port.dims);
            accesses.filter_map(|it| it.factor()).any(|it| step.factors[it.index()] == Some(factor))
        });
        *rule.info(factor) =
            FactorInfo { is_lookup: factor.index() != TRIPS && !is_in_row, ..info };
    }
    let trips = rule.info(Factor::new(TRIPS));
    trips.contiguous = true;
    if carries.iter().any(|it| matches!(it, Carried::Total(_) | Carried::Running { .. })) {
        trips.kind = FactorKind::Reduction;
    }
    let arguments = body.arguments(body.region_entry(op, 1)?);
    for (number, (carried, argument)) in carries.iter().zip(arguments).enumerate() {
        let accesses = dimensions.accesses[argument].iter().copied();
        rule.operand(number, accesses.clone()).result(number, accesses);
        if let Carried::Total(combiner) = *carried {
            rule.combine(number, combiner, Some(number));
        }
    }
    for (port, capture) in (arguments.len()..).zip(rule.captures) {
        rule.operand(port, dimensions.accesses[&capture.tensor].iter().copied());
    }
    rule.work(Effort::Light, 1);
    Some(())
}
