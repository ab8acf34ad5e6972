//! A scan along a split dimension: each device scans its shard, and adds the totals of those before it.

use shardwright_emit::axes_of;
use shardwright_ir::linalg_ext::{dimension, is_inclusive};
use shardwright_sharding::{Dim, Effort, FactorKind, Role};

use super::combining::combining_op;
use crate::builder::RuleBuilder;
use crate::local::{Local, Results};
use crate::totals::Running;

pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let (along, factors) = (dimension(body, op), rule.result_factors());
    let combiner = combining_op(body, op).and_then(|(_, combiner)| rule.combiner(0, combiner));
    let own = rule.info(factors[along]);
    (own.exact, own.contiguous) = (true, true);
    own.kind = match combiner {
        Some(_) if is_inclusive(body, op) => FactorKind::Reduction,
        _ => FactorKind::Fixed,
    };
    let others = factors.iter().copied().filter(|&factor| factor != factors[along]);
    rule.operand(0, factors.iter().copied())
        .operand(1, factors.iter().copied())
        .role(1, Role::Destination)
        .operand(2, others.clone())
        .result(1, others)
        .work(Effort::Light, 1);
    Some(())
}

pub(super) fn local(local: &mut Local) -> Option<Results> {
    let along = *local.reduced_dims(0).first()?;
    let combiner = combining_op(local.body, local.op)?.1.on(local.rule.ports[0].scalar?)?;
    let (own, axes) = (local.copy()[0], axes_of(local.layouts[0].splits.of(Dim::new(along))));
    let running = Running { along, is_forward: true, combiner };
    Some(running.finish(local.out, own, &axes)?.into())
}
