//! Writes the per-device program. Internal to Shardwright: no stable interface.
//!
//! [`decide`] settles everything that needs the whole function: which copies of each value exist and
//! where they are made. [`segment`] then only carries its part of those decisions out.

mod emit;
mod lower;
mod reshard;

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, OpId, Problem};
use shardwright_sharding::{Boundary, Facts, Graph, Outline, OutlineMap, Solution};

/// Whose conventions the output follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    /// Dead code goes, and functions record their layouts.
    #[default]
    Native,
    /// The op sequences that mlir-opt writes, where they are right.
    Upstream,
}

/// What one segment is to write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {}

/// The decisions of each segment of `graph`.
pub fn decide(_graph: &Graph, _solution: &Solution) -> Vec<Decisions> {
    todo!()
}

/// A segment with what is known about it.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// Its ops.
    pub body: &'a Body,
    /// Its facts.
    pub facts: &'a Facts,
    /// Its outline.
    pub outline: &'a Outline,
    /// The ops and values of the outline.
    pub map: &'a OutlineMap,
}

/// The per-device code of a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitioned {
    /// The code. Its imports have the names that earlier segments give their values.
    pub body: Body,
    /// The grids that the module must declare for it.
    pub views: Vec<Grid>,
    /// A warning for each op that runs whole because it has no rule.
    pub problems: Vec<Problem>,
}

/// Writes the per-device code of a segment. `callees` has the symbol for each of its call sites.
pub fn segment(
    _segment: Segment,
    _decisions: &Decisions,
    _callees: &[Arc<str>],
    _style: Style,
) -> Partitioned {
    todo!()
}

/// The header of one instance of `function`, whose body is ignored: a body with just that function,
/// called `name`, with the shard types of the solution's boundary. `grid` is the solution's.
pub fn header(
    _body: &Body,
    _function: OpId,
    _name: &str,
    _boundary: &Boundary,
    _grid: Option<&Grid>,
    _style: Style,
) -> Body {
    todo!()
}
