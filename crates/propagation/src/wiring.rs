//! The edges along which layouts matter.

use shardwright_ir::{Column, index_of};
use shardwright_sharding::{Graph, Node, NodeId, NodeKind, Role, Wire, WireId};

/// The end of a chain of edges. No edge has this position.
const END: u32 = u32::MAX;

/// A node reading the elements of a tensor that is not remade.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) wire: WireId,
    pub(crate) user: NodeId,
    pub(crate) port: u32,
    /// The position of the next edge of the same wire.
    next: u32,
}

/// The nodes that need a choice, and the edges between them in both directions.
pub(crate) struct Wiring {
    /// In the order of the text.
    pub(crate) nodes: Vec<NodeId>,
    /// Those of them that are results of the function.
    pub(crate) results: Vec<NodeId>,
    /// For each node, how many times values have met on the longest way to it.
    pub(crate) depths: Column<Node, u32>,
    /// Whether each node is an op with an operand that is annotated for its users.
    pub(crate) is_bound: Column<Node, bool>,
    /// Sorted by user and port.
    edges: Vec<Edge>,
    /// The position of the first input of each node, and then the number of edges.
    first_inputs: Vec<u32>,
    /// The position of the first edge of each wire.
    first_users: Column<Wire, u32>,
}

impl Wiring {
    pub(crate) fn new(graph: &Graph) -> Wiring {
        let mut nodes = Vec::with_capacity(graph.nodes.len());
        let mut edges = Vec::with_capacity(graph.use_count());
        let mut first_inputs = vec![0; graph.nodes.len() + 1];
        let mut depths = Column::filled(graph.nodes.len(), 0);
        let mut results = Vec::new();
        for (user, end) in graph.nodes.ids().zip(&mut first_inputs[1..]) {
            if graph.needs_choice(user) {
                let node = &graph.nodes[user];
                nodes.push(user);
                if let NodeKind::Result(_) = node.kind {
                    results.push(user);
                }
                let (start, mut deepest) = (edges.len(), 0);
                for (port, (wire, role)) in graph.inputs(node).enumerate() {
                    if matches!(role, Role::Data | Role::Accumulator) && !graph.is_remade(wire) {
                        edges.push(Edge { wire, user, port: port as u32, next: END });
                        deepest = deepest.max(depths[graph.producers[wire]]);
                    }
                }
                depths[user] = if edges.len() > start + 1 { deepest + 1 } else { deepest };
            }
            *end = edges.len() as u32;
        }
        let mut first_users = Column::filled(graph.wires.len(), END);
        for (position, edge) in edges.iter_mut().enumerate().rev() {
            edge.next = std::mem::replace(&mut first_users[edge.wire], position as u32);
        }
        let mut wiring = Wiring {
            nodes,
            results,
            depths,
            is_bound: Column::default(),
            edges,
            first_inputs,
            first_users,
        };
        let mut is_bound = Column::filled(graph.nodes.len(), false);
        for edge in graph.for_users.iter().flat_map(|&wire| wiring.users(wire)) {
            is_bound[edge.user] = graph.rule(edge.user).is_some();
        }
        wiring.is_bound = is_bound;
        wiring
    }

    /// The edges into `node`, in the order of its ports.
    #[inline]
    pub(crate) fn inputs(&self, node: NodeId) -> &[Edge] {
        let end = self.first_inputs[index_of(node) + 1];
        &self.edges[self.first_inputs[index_of(node)] as usize..end as usize]
    }

    /// The wires of the edges into `node`, and then its results.
    #[inline]
    pub(crate) fn wires(
        &self,
        graph: &Graph,
        node: NodeId,
    ) -> impl Iterator<Item = WireId> + use<'_> {
        self.inputs(node).iter().map(|edge| edge.wire).chain(graph.nodes[node].results())
    }

    /// The producer of `wire`, and then its users.
    #[inline]
    pub(crate) fn ends(
        &self,
        graph: &Graph,
        wire: WireId,
    ) -> impl Iterator<Item = NodeId> + use<'_> {
        std::iter::once(graph.producers[wire]).chain(self.users(wire).map(|edge| edge.user))
    }

    /// The edges of `wire`, in the order of the text.
    #[inline]
    pub(crate) fn users(&self, wire: WireId) -> impl Iterator<Item = &Edge> {
        let mut position = self.first_users[wire];
        std::iter::from_fn(move || {
            self.edges.get(position as usize).inspect(|edge| position = edge.next)
        })
    }
}
