//! The layouts at a function's boundary.

use std::sync::Arc;

use shardwright_ir::shard::Grid;

use crate::{Axis, Layout};

/// The layout of each argument and result of a function.
///
/// Whole layouts at the end of a list are left out, so the default is the all-replicated boundary
/// of any function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Boundary {
    grids: Vec<Arc<Grid>>,
    arguments: Vec<Arc<Layout>>,
    results: Vec<Arc<Layout>>,
}

impl Boundary {
    /// A boundary whose layouts are on `grids`, which all view the same devices.
    pub fn new(
        grids: &[Arc<Grid>],
        mut arguments: Vec<Arc<Layout>>,
        mut results: Vec<Arc<Layout>>,
    ) -> Boundary {
        for layouts in [&mut arguments, &mut results] {
            layouts.truncate(
                layouts.iter().rposition(|layout| !layout.is_whole()).map_or(0, |last| last + 1),
            );
        }
        let is_whole = arguments.is_empty() && results.is_empty();
        Boundary { grids: if is_whole { Vec::new() } else { grids.to_vec() }, arguments, results }
    }

    /// The grids; none if everything is whole.
    pub fn grids(&self) -> &[Arc<Grid>] {
        &self.grids
    }

    /// Every axis of every layout.
    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        self.arguments.iter().chain(&self.results).flat_map(|layout| layout.axes())
    }

    /// The layout of argument number `index`.
    pub fn argument(&self, index: usize) -> &Layout {
        self.arguments.get(index).map_or(Layout::whole(), |layout| layout)
    }

    /// The layout of result number `index`.
    pub fn result(&self, index: usize) -> &Layout {
        self.results.get(index).map_or(Layout::whole(), |layout| layout)
    }
}
