//! What propagation hands to the partitioner.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use la_arena::Idx;
use rustc_hash::FxBuildHasher;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, Pooled, id_at, index_of};

use crate::{Boundary, GraphProblem, Layout, Node, NodeId, ShardingOption};

/// A layout in a [`Layouts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LayoutId(u32);

impl LayoutId {
    /// The layout that is whole on every device.
    pub const WHOLE: LayoutId = LayoutId(0);

    /// A small number for dense side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A choice in a [`Layouts`].
pub type ChoiceId = Idx<Choice>;

/// An option of a node, with the layout that it gives each port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The option.
    pub option: ShardingOption,
    ports: Pooled,
}

/// The interned layouts and the choices of one function.
#[derive(Clone, Debug)]
pub struct Layouts {
    layouts: IndexSet<Layout, FxBuildHasher>,
    choices: Column<Choice, Choice>,
    ports: Vec<LayoutId>,
}

impl Default for Layouts {
    fn default() -> Layouts {
        let mut layouts =
            Layouts { layouts: IndexSet::default(), choices: Column::default(), ports: Vec::new() };
        layouts.intern(Layout::default());
        layouts.add_choice(ShardingOption::default(), &[]);
        layouts
    }
}

impl Layouts {
    /// The choice that leaves every port whole.
    pub fn whole_choice() -> ChoiceId {
        id_at(0)
    }

    /// The id of `layout`.
    pub fn intern(&mut self, layout: Layout) -> LayoutId {
        if layout.is_whole() && !self.layouts.is_empty() {
            return LayoutId::WHOLE;
        }
        LayoutId(self.layouts.insert_full(layout).0 as u32)
    }

    /// The id of `layout`, which is copied only if it is new.
    pub fn intern_copy(&mut self, layout: &Layout) -> LayoutId {
        let known = self.layouts.get_index_of(layout).map(|index| LayoutId(index as u32));
        known.unwrap_or_else(|| self.intern(layout.clone()))
    }

    /// Makes room for about `count` more choices.
    pub fn reserve(&mut self, count: usize) {
        self.layouts.reserve(count);
        self.choices.reserve(2 * count);
        self.ports.reserve(4 * count);
    }

    /// The number of layouts.
    pub fn layout_count(&self) -> usize {
        self.layouts.len()
    }

    /// Whether any layout has windows.
    pub fn has_windows(&self) -> bool {
        self.layouts.iter().any(Layout::has_windows)
    }

    /// The number of choices.
    pub fn choice_count(&self) -> usize {
        self.choices.len()
    }

    /// Adds a choice.
    pub fn add_choice(&mut self, option: ShardingOption, ports: &[LayoutId]) -> ChoiceId {
        let ports = Pooled::append(&mut self.ports, ports.iter().copied());
        self.choices.push(Choice { option, ports })
    }

    /// The layout of one port under `choice`.
    #[inline]
    pub fn port(&self, choice: ChoiceId, port: usize) -> LayoutId {
        self.choices[choice].ports.of(&self.ports).get(port).copied().unwrap_or(LayoutId::WHOLE)
    }
}

impl PartialEq for Layouts {
    fn eq(&self, other: &Layouts) -> bool {
        self.ports == other.ports
            && self.choices == other.choices
            && self.layouts.iter().eq(&other.layouts)
    }
}

impl Eq for Layouts {}

impl Index<LayoutId> for Layouts {
    type Output = Layout;

    #[inline]
    fn index(&self, id: LayoutId) -> &Layout {
        &self.layouts[id.index()]
    }
}

impl Index<ChoiceId> for Layouts {
    type Output = Choice;

    #[inline]
    fn index(&self, id: ChoiceId) -> &Choice {
        &self.choices.as_slice()[index_of(id)]
    }
}

/// A sharding option for every node of a [`Graph`](crate::Graph).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Solution {
    /// The grid that the function runs on, if anything names one.
    pub grid: Option<Arc<Grid>>,
    /// What the ids stand for.
    pub layouts: Layouts,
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
    /// The layout that `node` takes or gives at `port`.
    #[inline]
    pub fn port(&self, node: NodeId, port: usize) -> LayoutId {
        self.layouts.port(self.choices[node], port)
    }
}
