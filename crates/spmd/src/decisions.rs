//! Each segment's part of the whole-function decisions.
//!
//! It is numbered in the order in which the segment needs it, and mentions nothing else. So it stays
//! equal, and the segment is not written again, unless something changes for that segment itself.

use std::sync::Arc;

use la_arena::Idx;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, OwnedName, Pooled};
use shardwright_sharding::{Layout, Machine, NodeId, ShardingOption, WireId};

/// What one segment is to write. Nodes and wires are those of its outline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    /// The grid that the function runs on, if anything names one.
    pub grid: Option<Arc<Grid>>,
    /// The machine, if there is one.
    pub machine: Option<Arc<Machine>>,
    /// The layouts of its shards.
    pub layouts: Vec<Arc<Layout>>,
    /// The options of its placements.
    pub options: Vec<Arc<ShardingOption>>,
    /// Each tensor in each layout that the segment has.
    pub shards: Column<Shard, Shard>,
    /// The names of the values that annotations stand for.
    pub names: Vec<OwnedName>,
    /// Sorted by node. A dead node has none.
    pub(crate) placements: Vec<Placement>,
    pub(crate) ports: Vec<Port>,
    /// The shards that are made right after these nodes, and not when they are needed. Sorted by node.
    pub(crate) early: Vec<(NodeId, ShardId)>,
    /// The shards that are gathered a second time, in order.
    pub(crate) repeated: Vec<ShardId>,
}

impl Decisions {
    /// The operands of `placement`, and then its results. An annotation has no result of its own.
    #[inline]
    pub fn ports(&self, placement: &Placement) -> &[Port] {
        placement.ports.of(&self.ports)
    }

    /// The layout of `shard`.
    #[inline]
    pub fn layout(&self, shard: ShardId) -> &Layout {
        &self.layouts[self.shards[shard].layout as usize]
    }
}

/// A shard of a segment's [`Decisions`].
pub type ShardId = Idx<Shard>;

/// A tensor in one layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// A wire with its global type, and with its name unless that is given.
    pub wire: WireId,
    /// Its number among the layouts that the function has of the tensor.
    pub version: u32,
    /// The number of its layout.
    pub layout: u32,
    /// Where it comes from.
    pub making: Making,
}

/// Where a shard comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Making {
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
pub struct Placement {
    /// The node.
    pub node: NodeId,
    /// The number of its option.
    pub option: u32,
    pub(crate) ports: Pooled,
}

/// An operand or a result of a [`Placement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// `None` for a scalar.
    pub shard: Option<ShardId>,
    /// Whether any op uses the value.
    pub used: bool,
}
