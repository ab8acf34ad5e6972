//! Which class each op of the per-device code has.

use std::ops::Range;

use shardwright_ir::{Body, Family, IteratorKind, OpId, OpKind, structured};

use super::graph::Class;

/// Whether each result of an op is its operand of the same number, in the same memory.
pub(super) fn only_renames(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(
        kind,
        TensorCast
            | TensorBitcast
            | TensorCollapseShape
            | TensorExpandShape
            | TensorReshape
            | TosaReshape
            | TosaIdentity
            | StablehloReshape
            | StablehloDynamicReshape
            | StablehloBitcastConvert
            | StablehloOptimizationBarrier
    )
}

/// The class of an op that is no collective, call, loop or branch, and the operands that are its
/// destinations. A contraction comes out as a reduction or as opaque: only its rule knows its work.
pub(super) fn of(body: &Body, op: OpId) -> (Class, Range<usize>) {
    use OpKind::*;
    let (kind, count) = (body.kind(op), body.operands(op).len());
    let class = match kind {
        TensorInsert | TensorInsertSlice | TensorScatter => return (Class::Update, 1..2),
        StablehloDynamicUpdateSlice | TosaScatter => return (Class::Update, 0..1),
        StablehloScatter => return (Class::Update, 0..count / 2),
        LinalgSoftmax | LinalgPack | LinalgUnpack => return (Class::Opaque, 1..2),
        _ if kind.is_structured() => {
            return (of_loops(body, op), structured::inputs_and_inits(body, op).0.len()..count);
        }
        _ if !body.results(op).any(|value| body.tensor(value).is_some()) => Class::Boundary,
        TensorEmpty | TensorSplat | TensorExtractSlice | TosaSlice | TosaTranspose => Class::View,
        StablehloIota | StablehloDynamicIota | StablehloTranspose => Class::View,
        StablehloBroadcast | StablehloBroadcastInDim | StablehloDynamicBroadcastInDim => {
            Class::View
        }
        StablehloSlice | StablehloDynamicSlice | StablehloRealDynamicSlice => Class::View,
        TensorConcat | TensorPad | TensorGather | TensorGenerate | TensorFromElements => Class::Map,
        TosaConcat | TosaPad | TosaGather | TosaReverse | TosaTile | TosaTable => Class::Map,
        TosaRescale | TosaResize | StablehloMap | StablehloPartitionId => Class::Map,
        StablehloConcatenate | StablehloPad | StablehloGather | StablehloReverse => Class::Map,
        StablehloReduce | StablehloReduceWindow | TosaArgmax => Class::Reduction,
        _ if kind.is_arithmetic() => Class::Map,
        _ => match kind.family() {
            Family::Constant | Family::GridQuery | Family::Collective => Class::View,
            Family::TosaElementwise | Family::HloElementwise | Family::HloBroadcasting => {
                Class::Map
            }
            Family::TosaReduction => Class::Reduction,
            _ => Class::Opaque,
        },
    };
    (class, 0..0)
}

fn of_loops(body: &Body, op: OpId) -> Class {
    use OpKind::*;
    let is_parallel = |loops: structured::Loops| {
        loops.iterators.iter().all(|&kind| kind == IteratorKind::Parallel)
    };
    let only_yields = body.region_entry(op, 0).is_some_and(|block| body.ops(block).len() == 1);
    match body.kind(op) {
        LinalgFill | LinalgBroadcast | LinalgTranspose => Class::View,
        _ if !structured::loops(body, op).is_some_and(is_parallel) => Class::Reduction,
        _ if only_yields => Class::View,
        _ => Class::Map,
    }
}

/// Whether a structured op without a reduction reads operand number `index`, which is an init.
pub(super) fn reads_init(body: &Body, op: OpId, index: usize) -> bool {
    let old = body.region_entry(op, 0).and_then(|block| body.arguments(block).get(index));
    let mut is_read = false;
    old.inspect(|old| body.walk(op, &mut |inner| is_read |= body.operands(inner).contains(old)));
    is_read
}
