//! Where the assignment has changed of late, so that later rounds need not look anywhere else.

use shardwright_ir::Column;
use shardwright_sharding::{Graph, Node, NodeId, WireId};

use crate::wiring::Wiring;

/// The most users of one wire that count as neighbours, which keeps the time linear.
pub(crate) const MOST_USERS: usize = 16;

pub(crate) struct Changes {
    /// For each node, the last round in which it or a node that shares a wire with it has changed,
    /// or 0. The sweep is round 1.
    rounds: Column<Node, u8>,
    round: u8,
}

impl Changes {
    pub(crate) fn new(graph: &Graph) -> Changes {
        Changes { rounds: Column::filled(graph.nodes.len(), 0), round: 1 }
    }

    pub(crate) fn next_round(&mut self) {
        self.round += 1;
    }

    /// Notes that `node` has another choice now.
    pub(crate) fn note(&mut self, graph: &Graph, wiring: &Wiring, node: NodeId) {
        let inputs = wiring.inputs(node).iter().map(|edge| edge.wire);
        for wire in inputs.chain(graph.nodes[node].results()) {
            ends(graph, wiring, wire).for_each(|near| self.rounds[near] = self.round);
        }
        self.rounds[node] = self.round;
    }

    /// Whether `node` or a neighbour has changed in this round or the one before.
    #[inline]
    pub(crate) fn are_near(&self, node: NodeId) -> bool {
        self.rounds[node] + 1 >= self.round
    }
}

/// The producer of `wire`, and then its users.
#[inline]
pub(crate) fn ends(graph: &Graph, wiring: &Wiring, wire: WireId) -> impl Iterator<Item = NodeId> {
    let users = wiring.users(wire).take(MOST_USERS).map(|edge| edge.user);
    std::iter::once(graph.producers[wire]).chain(users)
}
