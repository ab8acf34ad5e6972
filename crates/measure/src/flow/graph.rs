//! The tensors of a call and the nodes between them, in the order of the program.

use la_arena::Idx;
use shardwright_ir::{Column, ValueId};
use smallvec::SmallVec;

use crate::program::OpRef;

pub(super) type TensorId = Idx<Tensor>;

#[derive(Default)]
pub(super) struct Flow {
    pub(super) nodes: Vec<Node>,
    pub(super) tensors: Column<Tensor, Tensor>,
    /// The function's body, and the regions of its loops and branches.
    pub(super) scopes: Vec<Scope>,
    /// Each tensor that is to end up in another's buffer, and that other: a result and its donated
    /// argument, or what a loop yields and its carry.
    pub(super) moves: Vec<(TensorId, TensorId)>,
}

/// Elements that one op gives. A reshape gives none: its result is the same tensor.
#[derive(Clone, Copy)]
pub(super) struct Tensor {
    /// The node that gives it, unless it is an argument or a stored constant.
    pub(super) node: Option<usize>,
    pub(super) value: ValueId,
    pub(super) bytes: u64,
    pub(super) elements: u64,
    /// The same as `bytes`, but for a view no more than those of what it shows.
    pub(super) viewed_bytes: u64,
    /// Whether it is a constant, an iota or a view of those, which any kernel can compute by itself.
    pub(super) is_blank: bool,
    /// For a donated argument or a loop's carry: the last node that needs its buffer.
    pub(super) reserved_until: Option<usize>,
}

pub(super) struct Node {
    pub(super) op: OpRef,
    pub(super) class: Class,
    pub(super) scope: usize,
    pub(super) operands: SmallVec<[TensorId; 4]>,
    /// For each of the first results, the tensor that it is computed on top of, unless that is blank.
    pub(super) destinations: SmallVec<[Option<TensorId>; 1]>,
    pub(super) results: SmallVec<[TensorId; 2]>,
}

/// How a compiler treats an op.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// It only indexes its operand in another way, which even a product can do as it reads.
    View,
    /// Each element of its result comes from a few of its operands.
    Map,
    /// It can compute its operands as it reads them, but its result is written.
    Reduction,
    /// The same, but it touches only a part of its destination.
    Update,
    /// A contraction, with its operations and the bytes of an element of its factors.
    Product(f64, u32),
    /// It takes these seconds on this level of links.
    Collective(f64, usize),
    /// Any other kernel.
    Opaque,
    /// It needs its operands in memory, and takes no time: a loop starts or ends, or a scalar is read.
    Boundary,
    /// A call that is not inlined, with its seconds of work, and of exposed and hidden communication.
    Call([f64; 3]),
}

#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) parent: usize,
    /// How often it runs in the call.
    pub(super) runs: f64,
    /// For a region of a loop, the loop's first and last node.
    pub(super) repeats_between: Option<(usize, usize)>,
}
