//! What is known about each kind of op.

mod kinds;
mod predicate;

pub use kinds::OpKind;
pub use predicate::{FloatPredicate, IntPredicate};

/// A group of ops that are treated alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// A module, a function or a grid.
    Structure,
    /// A constant.
    Constant,
    /// An arith or math op with one operand and a result of the same type.
    Unary,
    /// An arith or math op with two operands and a result, all of one type.
    Binary,
    /// An arith or index op that converts each element.
    Cast,
    /// Any other elementwise op of arith or math.
    Arithmetic,
    /// An op of the index dialect on two indices.
    IndexBinary,
    /// A linalg op whose loops come from its attributes or its body.
    Structured,
    /// A named linalg op with one parallel loop per dimension.
    NamedElementwise,
    /// Any other named linalg op: a fill, a contraction, a convolution or a pool.
    NamedLoops,
    /// A TOSA op on single elements, which broadcasts dimensions of size 1.
    TosaElementwise,
    /// A TOSA reduction along `axis`.
    TosaReduction,
    /// A TOSA op that computes a shape.
    TosaShape,
    /// Any other TOSA op on tensors.
    Tosa,
    /// An op that runs its regions.
    Control,
    /// The last op of a block.
    Terminator,
    /// A shard op that describes a layout.
    Annotation,
    /// A shard op that asks about the grid or the device.
    GridQuery,
    /// A shard op that moves data between devices.
    Collective,
    /// An op that may have a side effect, which includes every unknown op.
    Effect,
    /// Any other op without a side effect.
    Other,
}

impl OpKind {
    /// Whether the op must stay although nothing uses its results. Ops in its regions are not considered.
    pub fn has_effect(self) -> bool {
        matches!(self.family(), Family::Structure | Family::Terminator | Family::Effect)
            || matches!(self, OpKind::ShardSend | OpKind::ShardRecv)
    }

    /// Whether this is an arith or math op that works on scalars and on tensors alike.
    pub fn is_arithmetic(self) -> bool {
        matches!(self.family(), Family::Unary | Family::Binary | Family::Cast | Family::Arithmetic)
    }

    /// Whether this is a linalg op made of loops, indexing maps and a scalar body.
    pub fn is_structured(self) -> bool {
        matches!(self.family(), Family::Structured | Family::NamedElementwise | Family::NamedLoops)
    }
}
