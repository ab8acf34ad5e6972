//! What propagation hands to the partitioner.

mod choices;

use std::sync::Arc;

use shardwright_ir::Column;
use shardwright_ir::shard::Grid;

pub use choices::{ChoiceId, ChoiceTable, OptionId};

use crate::{Boundary, GraphProblem, LayoutId, Layouts, Node, NodeId, ShardingOption};

/// A sharding option for every node of a [`Graph`](crate::Graph).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Solution {
    /// The grid that the function runs on, if anything names one.
    pub grid: Option<Arc<Grid>>,
    /// What the ids of layouts stand for.
    pub layouts: Layouts,
    /// What the ids of choices stand for.
    pub table: ChoiceTable,
    /// The choice of each node. That of a dead or a remade node means nothing.
    pub choices: Column<Node, ChoiceId>,
    /// The layouts of the function's own arguments and results.
    pub boundary: Boundary,
    /// The boundary that each of the graph's call sites needs of its callee; `None` for a dead one.
    pub calls: Vec<Option<Boundary>>,
    /// What makes the function impossible to partition.
    pub problems: Vec<GraphProblem>,
}

impl Solution {
    /// Whether it has the grid and all ids of `other`, with the same meaning.
    pub fn extends(&self, other: &Solution) -> bool {
        self.grid == other.grid
            && self.table.extends(&other.table)
            && self.layouts.extends(&other.layouts)
    }

    /// The layout that `node` takes or gives at `port`.
    #[inline]
    pub fn port(&self, node: NodeId, port: usize) -> LayoutId {
        self.table.port(self.choices[node], port)
    }

    /// The option of `node`.
    pub fn option(&self, node: NodeId) -> &ShardingOption {
        &self.table[self.table.option(self.choices[node])]
    }
}
