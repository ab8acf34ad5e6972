//! Rules of the linalg dialect. Factor `n` of a structured op is its loop `n`.

mod dataflow;
mod lookups;
mod selection;
mod structured;

use shardwright_ir::{Body, Family, Key, OpId, OpKind};
use smallvec::SmallVec;

pub use dataflow::unwrapped;
pub use selection::Selection;

use super::Entry;
use crate::{Access, Effort, FactorKind, Role, RuleBuilder};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        LinalgFillRng2d => Entry::new(
            |_| Some(()),
            "Its numbers depend on global positions, so a shard is sliced from the whole.",
        ),
        _ if kind.is_structured() => Entry::new(
            structured::describe,
            "Every parallel loop, with halos under a window, and every reduction loop with a combiner.",
        ),
        LinalgSoftmax => Entry::new(
            softmax,
            "Every dimension. Along its own, only the maximum and the sum are exchanged.",
        ),
        LinalgPack | LinalgUnpack => Entry::new(pack, "The dimensions that it does not tile."),
        LinalgWinogradFilterTransform
        | LinalgWinogradInputTransform
        | LinalgWinogradOutputTransform => Entry::without_rule(
            "Not split: it is a step of lowering, so partition the convolution before it.",
        ),
        _ => return None,
    })
}

/// What the scalar region of an op does besides computing from its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct BodyTraits {
    /// It reads the position of the iteration.
    pub uses_index: bool,
    /// It could fail on the arbitrary values of padding.
    pub can_trap: bool,
    /// It has a side effect other than an assertion, or loops of its own that could be taken for the op's.
    pub has_effect: bool,
    /// Its floating-point additions, subtractions, multiplications and divisions.
    pub flops: u32,
}

impl BodyTraits {
    /// The traits of the regions of `op`.
    pub fn of(body: &Body, op: OpId) -> BodyTraits {
        use OpKind::*;
        let mut traits = BodyTraits::default();
        body.walk(op, &mut |inner| match body.kind(inner) {
            LinalgIndex => traits.uses_index = true,
            ArithAddf | ArithSubf | ArithMulf | ArithDivf => {
                traits.flops = traits.flops.saturating_add(1)
            }
            TensorExtract => traits.can_trap |= body.operands(inner).len() > 1,
            TensorFromElements | TensorDim => {}
            CfAssert => traits.can_trap = true,
            kind if kind.is_arithmetic() || kind.family() == Family::IndexBinary => {
                traits.can_trap |= super::arith::can_trap(kind)
            }
            kind if matches!(kind.family(), Family::Constant | Family::Terminator) => {}
            kind if kind.has_effect() || kind.is_structured() => traits.has_effect = true,
            _ => traits.can_trap = true,
        });
        traits
    }
}

fn softmax(rule: &mut RuleBuilder) -> Option<()> {
    let dimension = usize::try_from(rule.body.int_attr(rule.op, Key::DIMENSION)?).ok()?;
    rule.body.results(rule.op).next()?;
    let factors = rule.result_factors();
    let is_float = rule
        .body
        .table()
        .scalar(rule.body.ty(rule.operands()[0]))
        .is_some_and(|scalar| scalar.is_float());
    rule.info(*factors.get(dimension)?).kind =
        if is_float { FactorKind::Reduction } else { FactorKind::Fixed };
    rule.operand(0, factors.iter().copied())
        .operand(1, factors)
        .role(1, Role::Destination)
        .work(Effort::Light, 3);
    Some(())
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
