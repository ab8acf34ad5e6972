//! The edges along which layouts matter.

use shardwright_ir::{Column, Pooled, id_at};
use shardwright_sharding::{Graph, Node, NodeId, NodeKind, Role, Wire, WireId};

/// A node reading the elements of a tensor that is not remade.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) wire: WireId,
    pub(crate) user: NodeId,
    pub(crate) port: u32,
    /// Whether the tensor is annotated for its users, who should then take it as it is.
    pub(crate) binding: bool,
}

/// The nodes that need a choice, and the edges between them in both directions.
pub(crate) struct Wiring {
    /// In the order of the text.
    pub(crate) nodes: Vec<NodeId>,
    /// Whether any edge is [binding](Edge::binding).
    pub(crate) has_binding: bool,
    inputs: Column<Node, Pooled>,
    users: Column<Wire, Pooled>,
    by_user: Vec<Edge>,
    by_wire: Vec<Edge>,
}

impl Wiring {
    pub(crate) fn new(graph: &Graph) -> Wiring {
        let chooses = |&node: &NodeId| {
            graph.live[node]
                && !graph.remade[node]
                && !matches!(graph.nodes[node].kind, NodeKind::Plain | NodeKind::Frame)
        };
        let mut nodes = Vec::with_capacity(graph.nodes.len());
        nodes.extend(graph.nodes.ids().filter(chooses));
        let mut inputs = Column::filled(graph.nodes.len(), Pooled::default());
        let mut by_user = Vec::with_capacity(2 * nodes.len());
        for &node in &nodes {
            inputs[node] = Pooled::append(&mut by_user, edges_into(graph, node));
        }

        let mut ends: Column<Wire, usize> = Column::filled(graph.wires.len(), 0);
        by_user.iter().for_each(|edge: &Edge| ends[edge.wire] += 1);
        let mut total = 0;
        let mut place = |wire| {
            let start = std::mem::replace(&mut ends[wire], total);
            total += start;
            Pooled::between(total - start, total)
        };
        let users = graph.wires.ids().map(&mut place).collect();
        let mut by_wire =
            vec![Edge { wire: id_at(0), user: id_at(0), port: 0, binding: false }; by_user.len()];
        for edge in &by_user {
            by_wire[ends[edge.wire]] = *edge;
            ends[edge.wire] += 1;
        }
        let has_binding = by_user.iter().any(|edge| edge.binding);
        Wiring { nodes, has_binding, inputs, users, by_user, by_wire }
    }

    #[inline]
    pub(crate) fn inputs(&self, node: NodeId) -> &[Edge] {
        self.inputs[node].of(&self.by_user)
    }

    #[inline]
    pub(crate) fn users(&self, wire: WireId) -> &[Edge] {
        self.users[wire].of(&self.by_wire)
    }
}

fn edges_into(graph: &Graph, user: NodeId) -> impl Iterator<Item = Edge> {
    graph.operands(user).iter().enumerate().filter_map(move |(port, &wire)| {
        let producer = graph.producers[wire];
        if graph.remade[producer]
            || !matches!(graph.role(user, port), Role::Data | Role::Accumulator)
        {
            return None;
        }
        let is_op = matches!(graph.nodes[user].kind, NodeKind::Op(_) | NodeKind::Carry(_));
        let binding = match graph.nodes[producer].kind {
            NodeKind::Annotation(number) => is_op && graph.annotation(number).for_users,
            _ => false,
        };
        Some(Edge { wire, user, port: port as u32, binding })
    })
}
