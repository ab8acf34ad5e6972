//! The nodes and wires of one segment.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, OpId, Problem, Value, ValueId};
use smallvec::SmallVec;

use super::{Annotation, CallSite, Node, NodeId, Wire, WireId};
use crate::{Rule, TensorSize};

/// The part of a function's graph that one segment gives. Its first wires are the body's imports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// In the order of the text; the frame of a loop or a branch comes after its contents.
    pub nodes: Column<Node, Node>,
    /// The values.
    pub wires: Column<Wire, Wire>,
    /// The distinct rules.
    pub rules: Vec<Arc<Rule>>,
    /// The annotations.
    pub annotations: Vec<Annotation>,
    /// The grid of its manual regions.
    pub grid: Option<Arc<Grid>>,
    /// The call sites, in the order of the text.
    pub calls: Vec<CallSite>,
    /// The distinct sizes.
    pub sizes: Vec<TensorSize>,
    /// The pool of the nodes' uses.
    pub uses: Vec<WireId>,
    /// How many of its wires are imports.
    pub imports: usize,
}

impl Outline {
    /// The wires that `node` uses.
    #[inline]
    pub fn uses(&self, node: NodeId) -> &[WireId] {
        self.nodes[node].uses.of(&self.uses)
    }
}

/// Which op and value each node and wire of an [`Outline`] is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutlineMap {
    /// The op of each node. A carry has its loop or branch, and a result its `return`.
    pub ops: Column<Node, OpId>,
    /// The value of each wire. The token of a frame has none.
    pub values: Column<Wire, Option<ValueId>>,
    /// The wire of each value outside scalar regions.
    pub wires: Column<Value, Option<WireId>>,
    /// For each carry, the op and the operand number of each value that flows into it.
    pub carried: FxHashMap<NodeId, SmallVec<[(OpId, usize); 2]>>,
    /// The op of each call site.
    pub calls: Vec<OpId>,
    /// What is wrong with the segment's annotations.
    pub problems: Vec<Problem>,
}
