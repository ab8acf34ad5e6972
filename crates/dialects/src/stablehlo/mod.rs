//! StableHLO and CHLO. Only an op whose tensors all have static shapes is split.

mod borders;
mod calls;
mod combiners;
mod elementwise;
mod indexing;
mod loops;
mod moves;
mod ragged;
mod regions;
mod routed;
mod rows;
mod sums;
mod windows;

use shardwright_ir::{Body, DYNAMIC, OpId, OpKind};

use crate::entry::Entry;

pub(crate) use calls::refusal;
pub(crate) use loops::is_one_op;
pub(crate) use regions::flow;

/// Whether an op is written in StableHLO's language.
pub(crate) fn owns(kind: OpKind) -> bool {
    (OpKind::StablehloConstant..=OpKind::SdyReturn).contains(&kind)
}

/// Whether no operand or result of `op` has a dynamic size.
pub(crate) fn is_static(body: &Body, op: OpId) -> bool {
    body.operands(op)
        .iter()
        .copied()
        .chain(body.results(op))
        .all(|value| !body.shape(value).contains(&DYNAMIC))
}

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
    [
        elementwise::entry,
        moves::entry,
        sums::entry,
        ragged::entry,
        indexing::entry,
        windows::entry,
        rows::entry,
        loops::entry,
        calls::entry,
    ]
    .into_iter()
    .find_map(|entry| entry(kind))
}
