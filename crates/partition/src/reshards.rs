//! Which reshards a segment's decisions call for, so that a report can say why they are there.

use shardwright_sharding::{Layout, NodeId, WireId};

use crate::Decisions;
use crate::decisions::Making;

/// A change of layout that an operand of a node needs. Nodes and wires are those of the outline.
#[derive(Clone, Copy, Debug)]
pub struct Reshard<'a> {
    /// The node that needs it.
    pub node: NodeId,
    /// The tensor.
    pub wire: WireId,
    /// The version in the names of the values that are written for it.
    pub version: u32,
    /// The layout before.
    pub from: &'a Layout,
    /// The layout after.
    pub to: &'a Layout,
}

impl Decisions {
    /// The reshards that this segment writes, once for each node that needs them.
    pub fn reshards(&self) -> impl Iterator<Item = Reshard<'_>> {
        let source = |shard| match self.shards[shard].making {
            Making::Reshard(source) => Some((source, shard)),
            _ => None,
        };
        self.steps.iter().flat_map(move |step| {
            let shards = step.ports.of(&self.ports).iter().filter_map(|port| port.shard);
            let chains = shards.flat_map(move |shard| {
                std::iter::successors(source(shard), move |&(earlier, _)| source(earlier))
            });
            chains.map(move |(from, to)| Reshard {
                node: step.node,
                wire: self.shards[to].wire,
                version: self.shards[to].version,
                from: &self.layouts[self.shards[from].layout as usize],
                to: &self.layouts[self.shards[to].layout as usize],
            })
        })
    }
}
