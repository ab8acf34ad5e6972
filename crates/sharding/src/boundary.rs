//! The layouts at a function's boundary.

use std::sync::Arc;

use shardwright_ir::shard::Grid;

use crate::Layout;

/// The layout of each argument and result of a function.
///
/// Whole layouts at the end of a list are left out, so the default is the all-replicated boundary
/// of any function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Boundary {
    grid: Option<Arc<Grid>>,
    arguments: Vec<Layout>,
    results: Vec<Layout>,
}

impl Boundary {
    /// A boundary whose layouts are on `grid`.
    pub fn new(
        grid: Option<Arc<Grid>>,
        mut arguments: Vec<Layout>,
        mut results: Vec<Layout>,
    ) -> Boundary {
        for layouts in [&mut arguments, &mut results] {
            layouts.truncate(
                layouts.iter().rposition(|layout| *layout != WHOLE).map_or(0, |last| last + 1),
            );
        }
        Boundary {
            grid: grid.filter(|_| !arguments.is_empty() || !results.is_empty()),
            arguments,
            results,
        }
    }

    /// The grid, unless everything is whole.
    pub fn grid(&self) -> Option<&Arc<Grid>> {
        self.grid.as_ref()
    }

    /// The layout of argument number `index`.
    pub fn argument(&self, index: usize) -> &Layout {
        self.arguments.get(index).unwrap_or(&WHOLE)
    }

    /// The layout of result number `index`.
    pub fn result(&self, index: usize) -> &Layout {
        self.results.get(index).unwrap_or(&WHOLE)
    }
}

static WHOLE: Layout = Layout { splits: crate::Splits::NONE, partial: None, tilings: Vec::new() };
