//! A scan along a split dimension: each device scans its shard, and adds the totals of those before it.

use shardwright_emit::axes_of;
use shardwright_emit::shard::Shorthands;
use shardwright_ir::linalg_ext::{dimension, is_inclusive};
use shardwright_ir::{AffineMap, IntPredicate, IteratorKind, Mixed, ValueId};
use shardwright_sharding::{Dim, Effort, FactorKind, Role};

use super::combining::combining_op;
use crate::builder::RuleBuilder;
use crate::local::{Local, Results};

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
    let (kind, combiner) = combining_op(local.body, local.op)?;
    let (scalar, own) = (local.rule.ports[0].scalar?, local.copy()[0]);
    let (axes, accumulator) =
        (axes_of(local.layouts[0].splits.of(Dim::new(along))), local.operands[2]);
    let out = &mut *local.out;

    let mut sizes = out.sizes(own);
    let (rank, mut offsets) = (sizes.len(), vec![Mixed::Static(0); sizes.len()]);
    offsets[along] = out.sub(sizes[along], Mixed::Static(1));
    sizes[along] = Mixed::Static(1);
    let last = out.extract_slice(own, &offsets, &sizes);
    let (totals, position) = (out.stack(last, &axes), out.position(&axes));

    let neutral = out.filled_like(accumulator, combiner.neutral(scalar), scalar);
    let is_kept = |dim: usize| dim != 0 && dim != along + 1;
    let kept = AffineMap::projection(rank + 1, (0..=rank).filter(|&dim| is_kept(dim)));
    let iterator =
        |dim| if is_kept(dim) { IteratorKind::Parallel } else { IteratorKind::Reduction };
    let maps = [AffineMap::identity(rank + 1), kept.clone(), kept];
    let iterators = Vec::from_iter((0..=rank).map(iterator));
    let sums = out.generic(&[totals], &[neutral, neutral], maps, &iterators, |out, it| {
        let device = Mixed::Dynamic(out.loop_index(0));
        let is_before = out.test(IntPredicate::Ult, device, position);
        let with_own = out.binary(kind, it[1], it[0]);
        [out.select(is_before, with_own, it[1]), out.binary(kind, it[2], it[0])]
    });
    let [before, all]: [ValueId; 2] = [sums.get(0)?, sums.get(1)?];

    let others = AffineMap::projection(rank, (0..rank).filter(|&dim| dim != along));
    let (maps, iterators) =
        ([others, AffineMap::identity(rank)], vec![IteratorKind::Parallel; rank]);
    let scanned = out
        .generic(&[before], &[own], maps, &iterators, |out, it| [out.binary(kind, it[0], it[1])]);
    Some(Results::from_slice(&[scanned.get(0)?, all]))
}
