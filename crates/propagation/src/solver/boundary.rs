//! The nodes whose choice is a single layout: annotations, arguments and results.

use std::sync::Arc;

use shardwright_ir::Column;
use shardwright_ir::shard::Grid;
use shardwright_sharding::{
    Boundary, ChoiceId, Constraint, Layout, LayoutId, Node, NodeId, NodeKind, WireId,
};

use super::Solver;
use crate::Offer;

/// Who decides the function's boundary.
#[derive(Clone, Copy)]
pub(crate) enum Terms<'a> {
    Entry(&'a Offer),
    Exact(&'a Boundary),
    Offered(&'a Offer),
}

impl Terms<'_> {
    /// The grids of a function whose annotations are on `own`. A plan's comes first, as its axes have names.
    pub(crate) fn grids(self, own: &[Arc<Grid>]) -> Vec<Arc<Grid>> {
        match self {
            Terms::Entry(plan) => {
                let others = own.iter().filter(|grid| !plan.grids.contains(grid));
                plan.grids.iter().chain(others).cloned().collect()
            }
            _ if !own.is_empty() => own.to_vec(),
            Terms::Exact(boundary) => boundary.grids().to_vec(),
            Terms::Offered(offer) => offer.grids.clone(),
        }
    }
}

impl<'a> Solver<'a> {
    /// The choice of `node`, if its layout is fixed. `given` has the answers for the nodes before it.
    #[inline]
    pub(crate) fn fixed_choice(
        &mut self,
        node: NodeId,
        given: &Column<Node, Option<ChoiceId>>,
    ) -> Option<ChoiceId> {
        let graph = self.graph;
        if let NodeKind::Op(_) = graph.nodes[node].kind {
            return None;
        }
        // Most annotations fix an argument, which then has the same choice already.
        if let NodeKind::Annotation(number) = graph.nodes[node].kind
            && let wire = graph.uses(node)[0]
            && graph.pinned(wire) == Some(number)
            && matches!(graph.nodes[graph.producers[wire]].kind, NodeKind::Argument(_))
            && !matches!(self.terms, Terms::Exact(_))
        {
            return given[graph.producers[wire]];
        }
        let layout = self.fixed_layout(node)?;
        let layout = self.prices.list.layouts.intern(layout);
        Some(self.uniform(node, layout))
    }

    /// The one wire of an annotation, an argument or a result.
    #[inline]
    pub(crate) fn wire_of(&self, node: NodeId) -> WireId {
        let first_result = self.graph.nodes[node].results().next();
        first_result.unwrap_or_else(|| self.graph.uses(node)[0])
    }

    /// The layout that `node` has from the start, if it is not for propagation to choose.
    #[inline(always)]
    pub(crate) fn fixed_layout(&self, node: NodeId) -> Option<&'a Layout> {
        match (self.graph.nodes[node].kind, self.terms) {
            (NodeKind::Argument(index), Terms::Exact(boundary)) => {
                Some(boundary.argument(index as usize))
            }
            (NodeKind::Result(index), Terms::Exact(boundary)) => {
                Some(boundary.result(index as usize))
            }
            _ => self.constraint(node).filter(|constraint| constraint.priority == 0)?.closed(),
        }
    }

    /// What an annotation, a plan or a caller asks of `node`.
    #[inline(always)]
    pub(crate) fn constraint(&self, node: NodeId) -> Option<&'a Constraint> {
        let graph = self.graph;
        let inline = || graph.boundary_annotation(self.wire_of(node)).map(|it| &it.constraint);
        match (graph.nodes[node].kind, self.terms) {
            (NodeKind::Annotation(number), _) => Some(&graph.annotation(number).constraint),
            (NodeKind::Argument(index), Terms::Entry(offer) | Terms::Offered(offer)) => {
                inline().or_else(|| offer.arguments.get(index as usize)?.as_ref())
            }
            (NodeKind::Result(index), Terms::Offered(offer)) => {
                offer.results.get(index as usize)?.as_ref()
            }
            (NodeKind::Result(index), Terms::Entry(plan)) => {
                inline().or_else(|| plan.results.get(index as usize)?.as_ref())
            }
            _ => None,
        }
    }

    /// The choice that gives `node` this layout.
    #[inline(always)]
    fn uniform(&mut self, node: NodeId, layout: LayoutId) -> ChoiceId {
        match self.graph.wires[self.wire_of(node)].size {
            Some(size) => self.options.uniform(self.graph, &self.prices.list.layouts, size, layout),
            None => ChoiceId::WHOLE,
        }
    }

    /// The choice that comes closest to `layout`, of those that the constraint on `node` allows.
    pub(crate) fn closest(&mut self, node: NodeId, layout: LayoutId) -> ChoiceId {
        let Some(constraint) = self.constraint(node) else { return self.expressible(node, layout) };
        let (size, layouts) = (self.graph.size(self.wire_of(node)), &mut self.prices.list.layouts);
        let nearest = constraint.nearest(&layouts[layout], size.map_or(&[], |size| &size.shape));
        let (is_given, nearest) = (nearest == constraint.layout, layouts.intern(&nearest));
        let choice =
            if is_given { self.uniform(node, nearest) } else { self.expressible(node, nearest) };
        // What cannot be written may have been an axis that the constraint names.
        let layouts = &mut self.prices.list.layouts;
        let kept = &layouts[self.options.table.port(choice, 0)];
        let given = constraint.layout.axes().all(|axis| kept.axes().any(|own| own.contains(axis)));
        let layout = layouts.intern(&constraint.layout);
        if is_given || given { choice } else { self.uniform(node, layout) }
    }

    /// The choice that comes closest to `layout`, of those that can be written where `node` is.
    pub(crate) fn expressible(&mut self, node: NodeId, layout: LayoutId) -> ChoiceId {
        let wanted = &self.prices.list.layouts[layout];
        let shape = self.graph.size(self.wire_of(node)).map_or(&[][..], |size| &size.shape);
        let is_outside = matches!(self.terms, Terms::Entry(_))
            && !matches!(self.graph.nodes[node].kind, NodeKind::Annotation(_));
        let nearest = match self.grids.first().filter(|_| is_outside) {
            _ if wanted.is_whole() => None,
            Some(grid) if grid.mesh.is_some() => {
                let given = self.constraint(node).and_then(|it| it.layout.partial.clone());
                Some(Layout { partial: given, ..wanted.evened(shape, grid) })
            }
            Some(grid) if wanted.partial.is_some() || wanted.to_sharding(grid, shape).is_none() => {
                let mut on_grid = wanted.clone();
                on_grid.splits.retain(|split| split.axis.in_grid(grid).is_some());
                Some(on_grid.standardized(shape))
            }
            _ => wanted.has_windows().then(|| wanted.standardized(shape)),
        };
        let layout = nearest.map_or(layout, |nearest| self.prices.list.layouts.intern(&nearest));
        self.uniform(node, layout)
    }

    /// The layouts that the arguments and results have now.
    pub(crate) fn boundary(&self) -> Boundary {
        let layout = |node: NodeId| {
            let layout = self.port(self.state.choices[node], 0).unwrap_or(LayoutId::WHOLE);
            self.prices.list.layouts.shared(layout).clone()
        };
        let arguments = self.graph.nodes.ids().take(self.graph.argument_count()).map(layout);
        let results = self.wiring.results.iter().copied().map(layout);
        Boundary::new(&self.grids, arguments.collect(), results.collect())
    }
}
