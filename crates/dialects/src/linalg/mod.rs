//! Rules of the linalg dialect. Factor `n` of a structured op is its loop `n`.

mod candidates;
mod dataflow;
mod iteration;
mod lookups;
mod nest;
mod routed;
mod running;
mod selection;
mod shards;
mod softmax;
mod structured;

use shardwright_ir::{Key, OpKind};
use shardwright_sharding::Access;
use smallvec::SmallVec;

use crate::builder::RuleBuilder;
use crate::entry::Entry;

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        LinalgFillRng2d => Entry::new(
            |_| Some(()),
            "Its numbers depend on global positions, so a shard is sliced from the whole.",
        ),
        _ if kind.is_structured() => Entry::new(
            structured::describe,
            "Every parallel loop, with halos under a window or a computed position, and every reduction loop with a combiner. In a running total, the devices exchange only their own totals.").locals(shards::structured),
        LinalgSoftmax => Entry::new(softmax::describe,
            "Every dimension. Along its own, only the maximum and the sum are exchanged.").local(softmax::local),
        LinalgPack | LinalgUnpack => Entry::new(pack, "The dimensions that it does not tile."),
        LinalgWinogradFilterTransform
        | LinalgWinogradInputTransform
        | LinalgWinogradOutputTransform => Entry::without_rule(
            "Not split: it is a step of lowering, so partition the convolution before it.",
        ),
        _ => return None,
    })
}

fn pack(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    body.results(op).next()?;
    let packs = body.kind(op) == OpKind::LinalgPack;
    let (tiled, order) =
        (body.array_attr(op, Key::INNER_DIMS_POS), body.array_attr(op, Key::OUTER_DIMS_PERM));
    let access = |dim: usize| {
        if tiled.contains(&(dim as i64)) { Access::Whole } else { rule.parallel::<1>()[0].into() }
    };
    let plain: SmallVec<[Access; 5]> =
        (0..body.shape(body.operands(op)[usize::from(!packs)]).len()).map(access).collect();
    let outer = |dim: usize| plain.get(order.get(dim).map_or(dim, |&from| from as usize)).copied();
    let packed: SmallVec<[Access; 5]> = (0..plain.len()).map(outer).collect::<Option<_>>()?;
    let (source, result) = if packs { (plain, packed) } else { (packed, plain) };
    rule.operand(0, source).operand(1, result.iter().copied()).result(0, result);
    Some(())
}
