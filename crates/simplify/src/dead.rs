//! Removing ops that nothing needs.

use shardwright_ir::{Body, Column, Family, Op, OpId, OpKind, Type};

use crate::walk::{Output, Walk};

/// Which unused ops go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removed {
    All,
    /// An annotation speaks about its operand even if nothing uses its result.
    AllButAnnotations,
    Constants,
}

pub(crate) fn remove(body: &Body, removed: Removed) -> Body {
    let effects = effects(body);
    let stays = |&op: &OpId| match removed {
        _ if effects[op] || body.kind(op).has_effect() => true,
        Removed::All => false,
        Removed::AllButAnnotations => body.kind(op) == OpKind::ShardShard,
        Removed::Constants => body.kind(op).family() != Family::Constant,
    };
    let mut live = Column::filled(body.op_count(), false);
    let top = body.root().iter().flat_map(|&block| body.ops(block));
    let mut pending: Vec<OpId> = top.copied().filter(stays).collect();
    while let Some(op) = pending.pop() {
        if !std::mem::replace(&mut live[op], true) {
            pending.extend(body.operands(op).iter().filter_map(|&value| body.defining_op(value)));
            pending.extend(children(body, op).filter(stays));
        }
    }
    Remover { output: Output::new(body), live }.finish()
}

/// Whether each op, or one in its regions, does more than compute its results.
pub(crate) fn effects(body: &Body) -> Column<Op, bool> {
    let mut effects = Column::filled(body.op_count(), false);
    let is_memory = |&value: &_| matches!(&body.table()[body.ty(value)], Type::Opaque(text) if text.starts_with("memref"));
    for op in body.all_ops() {
        let kind = body.kind(op);
        let is_inner =
            kind.family() == Family::Terminator || kind == OpKind::TensorParallelInsertSlice;
        effects[op] = (!is_inner && (kind.has_effect() || body.operands(op).iter().any(is_memory)))
            || children(body, op).any(|child| effects[child]);
    }
    effects
}

fn children(body: &Body, op: OpId) -> impl Iterator<Item = OpId> {
    let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
    blocks.flat_map(|&block| body.ops(block)).copied()
}

struct Remover<'a> {
    output: Output<'a>,
    live: Column<Op, bool>,
}

impl<'a> Walk<'a> for Remover<'a> {
    fn output(&mut self) -> &mut Output<'a> {
        &mut self.output
    }

    fn visit(&mut self, op: OpId) {
        if self.live[op] {
            self.copy(op);
        }
    }
}
