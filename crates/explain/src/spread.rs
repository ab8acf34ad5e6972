//! How an axis has spread from the annotations through one function.
//!
//! Propagation weighs many neighbours at once and keeps no reasons. So a node's reason is taken to be
//! the nearest annotation from which the axis reaches it without a reshard.

use std::collections::VecDeque;

use shardwright_ir::{Column, index_of};
use shardwright_queries::inspect::Solved;
use shardwright_sharding::{Axis, Dim, Layout, Node, NodeId};
use smallvec::SmallVec;

/// Why a node treats an axis as it does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reason {
    /// The neighbour that it follows. A source follows itself.
    pub(super) neighbour: NodeId,
    /// The source at the end of that way.
    pub(super) source: NodeId,
}

/// What a layout does with `axis`: the dimensions that it splits, and `None` if it is partial.
pub(super) fn uses(layout: &Layout, axis: Axis) -> SmallVec<[Option<Dim>; 2]> {
    let splits = layout.splits.iter().filter(|split| split.axis.overlaps(axis));
    let partial = layout.partial_axes().iter().filter(|own| own.overlaps(axis));
    splits.map(|split| Some(split.place)).chain(partial.map(|_| None)).collect()
}

/// The reason of each node that some of `sources` reach. Their layouts are given from outside.
pub(super) fn reasons(
    solved: &Solved,
    axis: Axis,
    sources: &[NodeId],
) -> Column<Node, Option<Reason>> {
    let (graph, solution) = (solved.graph, solved.solution);
    let at = |node, port| uses(&solution.layouts[solution.port(node, port)], axis);
    let is_placed = |node: NodeId| graph.live[node] && !graph.remade[node];
    // Each edge has its two nodes, and whether its tensor is whole along the axis.
    let mut edges = Vec::new();
    for user in graph.nodes.ids().filter(|&node| is_placed(node)) {
        for (port, &wire) in graph.operands(user).iter().enumerate() {
            let (producer, taken) = (graph.producers[wire], at(user, port));
            if graph.size(wire).is_some()
                && is_placed(producer)
                && at(producer, graph.result_port(wire)) == taken
            {
                edges.extend([(user, producer), (producer, user)].map(|e| (e, taken.is_empty())));
            }
        }
    }
    edges.sort_by_key(|&((node, _), _)| index_of(node));

    let mut reasons = Column::filled(graph.nodes.len(), None);
    let mut reached = Vec::new();
    // A node is whole along the axis for a reason only if nothing splits it.
    for is_whole in [false, true] {
        let own = sources.iter().filter(|&&source| at(source, 0).is_empty() == is_whole);
        own.clone()
            .for_each(|&source| reasons[source] = Some(Reason { neighbour: source, source }));
        let mut pending: VecDeque<NodeId> = own.copied().chain(reached.drain(..)).collect();
        while let Some(node) = pending.pop_front() {
            reached.push(node);
            let first = edges.partition_point(|&((from, _), _)| index_of(from) < index_of(node));
            let edges = edges[first..].iter().take_while(|edge| edge.0.0 == node);
            for &((_, next), _) in edges.filter(|edge| edge.1 == is_whole) {
                if reasons[next].is_none() {
                    reasons[next] =
                        reasons[node].map(|reason| Reason { neighbour: node, ..reason });
                    pending.push_back(next);
                }
            }
        }
    }
    reasons
}
