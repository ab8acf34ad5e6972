//! Each segment's part of the whole-function decisions.
//!
//! It is numbered in the order in which the segment needs it, and mentions nothing else. So it stays
//! equal, and the segment is not written again, unless something changes for that segment itself.

use std::sync::Arc;

use la_arena::Idx;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, OwnedName, Pooled};
use shardwright_sharding::{Layout, NodeId, ShardingOption, WireId};

/// What one segment is to write. Nodes and wires are those of its outline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    pub(crate) grid: Option<Arc<Grid>>,
    pub(crate) layouts: Vec<Arc<Layout>>,
    pub(crate) options: Vec<Arc<ShardingOption>>,
    pub(crate) shards: Column<Shard, Shard>,
    /// Sorted by node. A dead node has none.
    pub(crate) steps: Vec<Step>,
    pub(crate) ports: Vec<Port>,
    /// The names of the values that annotations stand for.
    pub(crate) names: Vec<OwnedName>,
}

impl Decisions {
    /// The grid that the function runs on, if anything names one.
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.as_deref()
    }
}

pub(crate) type ShardId = Idx<Shard>;

/// A tensor in one layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    /// A wire with its global type, and with its name unless that is given.
    pub(crate) wire: WireId,
    pub(crate) version: u32,
    pub(crate) layout: u32,
    pub(crate) making: Making,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Making {
    /// An op of this segment gives it.
    Result,
    /// It is an argument or comes from an earlier segment, perhaps under the name with this number.
    Import(Option<u32>),
    /// It is resharded here, before its first use.
    Reshard(ShardId),
    /// It is made here, without elements.
    Blank(ShardId),
}

/// One writing of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) node: NodeId,
    pub(crate) option: u32,
    pub(crate) ports: Pooled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    /// `None` for a scalar.
    pub(crate) shard: Option<ShardId>,
    /// Whether any op uses the value.
    pub(crate) used: bool,
}
