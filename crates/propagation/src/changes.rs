//! Where the assignment has changed of late, so that later rounds need not look anywhere else.

use shardwright_ir::Column;
use shardwright_sharding::{Graph, Node, NodeId, Wire, WireId};

use crate::wiring::Wiring;

/// The most users of one wire that count as neighbours, which keeps the time linear.
pub(crate) const MOST_USERS: usize = 16;

#[derive(Default)]
pub(crate) struct Changes {
    /// For each node, the last round in which it or a node that shares a wire with it has changed,
    /// or 0. The sweep is round 1.
    rounds: Column<Node, u8>,
    round: u8,
    /// For each wire, the last round in which one of its ends has changed, or 0.
    wire_rounds: Column<Wire, u8>,
    /// Whether each wire has an end whose round is not 0.
    is_touched: Column<Wire, bool>,
    /// The nodes that have been near a change in the round before, and then those of this round.
    near: Vec<NodeId>,
    /// Where this round starts in `near`.
    round_start: usize,
}

impl Changes {
    pub(crate) fn new(graph: &Graph) -> Changes {
        Changes {
            rounds: Column::filled(graph.nodes.len(), 0),
            wire_rounds: Column::filled(graph.wires.len(), 0),
            is_touched: Column::filled(graph.wires.len(), false),
            round: 1,
            ..Changes::default()
        }
    }

    /// Whether the passes of the sweep are over.
    #[inline]
    pub(crate) fn are_noted(&self) -> bool {
        self.round > 0
    }

    pub(crate) fn next_round(&mut self) {
        self.round += 1;
        self.near.drain(..self.round_start);
        self.round_start = self.near.len();
    }

    /// Notes that `node` has another choice now.
    pub(crate) fn note(&mut self, graph: &Graph, wiring: &Wiring, node: NodeId) {
        let mut mark = |node: NodeId| {
            let last = std::mem::replace(&mut self.rounds[node], self.round);
            if last != self.round {
                self.near.push(node);
            }
            if last == 0 {
                wiring.wires(graph, node).for_each(|wire| self.is_touched[wire] = true);
            }
        };
        for wire in wiring.wires(graph, node) {
            if std::mem::replace(&mut self.wire_rounds[wire], self.round) != self.round {
                wiring.ends(graph, wire).take(1 + MOST_USERS).for_each(&mut mark);
            }
        }
        mark(node);
    }

    /// Whether `wire` has an end that has changed since the passes, or a neighbour of one.
    #[inline]
    pub(crate) fn are_near(&self, wire: WireId) -> bool {
        self.is_touched[wire]
    }

    /// The nodes that have changed in this round or the one before, and their neighbours. Some are
    /// listed twice. During a round the list only grows.
    #[inline]
    pub(crate) fn near(&self) -> &[NodeId] {
        &self.near
    }
}
