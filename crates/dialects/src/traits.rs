//! What the scalar region of an op does.

use shardwright_ir::{Body, Family, OpId, OpKind};

use crate::arith::can_trap;

/// What the scalar region of an op does besides computing from its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BodyTraits {
    /// It reads the position of the iteration.
    pub(crate) uses_index: bool,
    /// It could fail on the arbitrary values of padding.
    pub(crate) can_trap: bool,
    /// It has a side effect other than an assertion, or loops of its own that could be taken for the op's.
    pub(crate) has_effect: bool,
    /// Its floating-point additions, subtractions, multiplications and divisions.
    pub(crate) flops: u32,
}

impl BodyTraits {
    /// The traits of the regions of `op`.
    pub(crate) fn of(body: &Body, op: OpId) -> BodyTraits {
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
                traits.can_trap |= can_trap(kind)
            }
            kind if matches!(kind.family(), Family::Constant | Family::Terminator) => {}
            kind if kind.has_effect() || kind.is_structured() => traits.has_effect = true,
            _ => traits.can_trap = true,
        });
        traits
    }
}

/// Whether `op` has a sharding, or another attribute that is not its own.
pub(crate) fn has_dialect_attrs(body: &Body, op: OpId) -> bool {
    let table = body.table();
    table.entries(body[op].attrs).iter().any(|entry| table.key_name(entry.0).contains('.'))
}
