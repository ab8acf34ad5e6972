//! Which annotation a layout comes from.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use shardwright_ir::{Column, id_at, index_of};
use shardwright_measure::CodeId;
use shardwright_queries::inspect::Solved;
use shardwright_queries::plan::{self, Side};
use shardwright_sharding::{Axis, Node, NodeId, NodeKind, describe};

use super::spread::{Reason, reasons};
use super::{Explainer, Location, Origin};

/// Through how many callers an annotation is looked for.
const MOST_CALLERS: usize = 64;

type Reasons = Rc<Column<Node, Option<Reason>>>;

/// The reasons for each function and axis that has been asked about.
#[derive(Default)]
pub(super) struct Spreads(RefCell<FxHashMap<(CodeId, Axis), Reasons>>);

impl Explainer<'_> {
    /// The distinct annotations behind what `node` does with each of `axes`.
    pub(super) fn origins(&self, code: CodeId, node: NodeId, axes: &[Axis]) -> Vec<Origin> {
        let mut origins = Vec::new();
        for &axis in axes {
            let origin = self.way(code, node, axis, |reason| reason.source).last();
            let origin = origin.and_then(|(code, node)| self.annotation(code, node));
            origins.extend(origin.filter(|origin| !origins.contains(origin)));
        }
        origins
    }

    /// The nodes from `node` to the annotation behind `axis`, each being `next` of the one before.
    /// From the boundary of a callee it goes on at the first call.
    pub(super) fn way(
        &self,
        code: CodeId,
        node: NodeId,
        axis: Axis,
        next: fn(Reason) -> NodeId,
    ) -> impl Iterator<Item = (CodeId, NodeId)> {
        let mut callers = 0..MOST_CALLERS;
        std::iter::successors(Some((code, node)), move |&(code, node)| {
            let reason = self.reasons(code, axis)[node]?;
            if reason.source != node {
                return Some((code, next(reason)));
            }
            let is_annotation = self.is_annotation(&self.program[code].solved, node);
            self.program[code].caller.filter(|_| !is_annotation && callers.next().is_some())
        })
    }

    /// The `shard.shard` op that `node` is, or the entry of the plan that gives it its layout.
    pub(super) fn annotation(&self, code: CodeId, node: NodeId) -> Option<Origin> {
        let solved = &self.program[code].solved;
        let (graph, solution) = (solved.graph, solved.solution);
        let (location, wire) = match graph.nodes[node].kind {
            NodeKind::Annotation(_) => (self.node_location(solved, node)?, graph.uses(node)[0]),
            NodeKind::Argument(_) => {
                (self.planned(solved, node)?, graph.nodes[node].results().next()?)
            }
            _ => (self.planned(solved, node)?, graph.uses(node)[0]),
        };
        let (layout, shape) = (&solution.layouts[solution.port(node, 0)], &graph.size(wire)?.shape);
        let name = match graph.nodes[graph.producers[wire]].kind {
            NodeKind::Argument(index) => {
                self.parameter_name(solved, Side::Argument, index as usize)
            }
            _ => None,
        };
        Some(Origin {
            name: name.or_else(|| Some(solved.tensor(wire)?.name()))?,
            layout: describe::layout(layout, shape, solved.grid(), solved.axis_names()),
            location,
        })
    }

    pub(super) fn parameter_name(
        &self,
        solved: &Solved,
        side: Side,
        index: usize,
    ) -> Option<String> {
        plan::name(self.db, solved.function, side, index).map(str::to_owned)
    }

    /// Where the op of `node` is. An argument has none.
    pub(super) fn node_location(&self, solved: &Solved, node: NodeId) -> Option<Location> {
        let site = solved.site(node)?;
        Some(self.places.op(solved, site.segment, site.body.origin(site.op)))
    }

    /// The entry of the plan or the `sdy.sharding` for `node`, if that is an argument or a result.
    pub(super) fn planned(&self, solved: &Solved, node: NodeId) -> Option<Location> {
        let (side, index) = match solved.graph.nodes[node].kind {
            NodeKind::Argument(_) if solved.is_entry => (Side::Argument, index_of(node)),
            NodeKind::Result(index) if solved.is_entry => (Side::Result, index as usize),
            _ => return None,
        };
        if let Some((file, (line, column))) = plan::origin(self.db, solved.function, side, index) {
            return Some(Location { file: file.to_owned(), line, column, traced_from: None });
        }
        solved.has_sharding(side, index).then(|| match side {
            Side::Argument => Some(self.places.tensor(solved, solved.tensor(id_at(index))?)),
            Side::Result => self.node_location(solved, node),
        })?
    }

    fn is_annotation(&self, solved: &Solved, node: NodeId) -> bool {
        matches!(solved.graph.nodes[node].kind, NodeKind::Annotation(_))
            || self.planned(solved, node).is_some()
    }

    fn reasons(&self, code: CodeId, axis: Axis) -> Reasons {
        let spread = || {
            let solved = &self.program[code].solved;
            let is_source = |&node: &NodeId| match solved.graph.nodes[node].kind {
                NodeKind::Argument(_) | NodeKind::Result(_) if !solved.is_entry => true,
                _ => solved.graph.live[node] && self.is_annotation(solved, node),
            };
            let sources: Vec<NodeId> = solved.graph.nodes.ids().filter(is_source).collect();
            Rc::new(reasons(solved, axis, &sources))
        };
        self.spreads.0.borrow_mut().entry((code, axis)).or_insert_with(spread).clone()
    }
}
