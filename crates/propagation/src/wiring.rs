//! The edges along which layouts matter.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use la_arena::Idx;
use shardwright_ir::{Column, Pooled, id_at, index_of};
use shardwright_sharding::{
    Difference, Effort, Graph, Node, NodeId, NodeKind, Reach, Role, Slot, Wire, WireId,
};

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
    /// Whether each node needs a choice.
    pub(crate) is_placed: Column<Node, bool>,
    /// The results of the function, in order.
    pub(crate) results: Vec<NodeId>,
    /// The carries that need a choice, in order.
    pub(crate) carries: Vec<NodeId>,
    /// Whether each node is an op with an operand that is annotated for its users, or that must not grow.
    pub(crate) is_bound: Column<Node, bool>,
    /// Whether each node gives such an op an operand.
    pub(crate) binds: Column<Node, bool>,
    /// Whether each node is a contraction whose result goes only to a closed constraint.
    pub(crate) is_relieved: Column<Node, bool>,
    /// Those of each segment are at the start of its slot of uses, sorted by user and port.
    edges: Vec<Edge>,
    inputs: Column<Node, Pooled>,
    /// The position of the first edge of each wire.
    first_users: Column<Wire, u32>,
}

impl Wiring {
    pub(crate) fn new(graph: &Graph) -> Wiring {
        let spare = Edge { wire: id_at(0), user: id_at(0), port: 0, next: END };
        let mut wiring = Wiring {
            is_placed: Column::filled(graph.nodes.len(), false),
            results: Vec::new(),
            carries: Vec::new(),
            is_bound: Column::default(),
            binds: Column::default(),
            is_relieved: Column::default(),
            edges: vec![spare; graph.use_count()],
            inputs: Column::filled(graph.nodes.len(), Pooled::default()),
            first_users: Column::filled(graph.wires.len(), END),
        };
        wiring.is_placed.as_mut_slice()[..graph.argument_count()].fill(true);
        for segment in (0..graph.segment_count()).rev() {
            let positions = wiring.add_edges(graph, graph.slot(segment));
            wiring.chain(positions);
        }
        wiring.finish(graph);
        wiring
    }

    /// Makes this wiring that of `graph`, which differs from its own as `difference` says.
    pub(crate) fn update(&mut self, graph: &Graph, difference: &Difference) {
        let is_kept = |node: &NodeId| !difference.has_node(graph, *node);
        let mut positions = Vec::new();
        for &wire in &difference.wires {
            let mut position = std::mem::replace(&mut self.first_users[wire], END) as usize;
            while let Some(edge) = self.edges.get(position) {
                positions.extend(is_kept(&edge.user).then_some(position));
                position = edge.next as usize;
            }
        }
        self.results.retain(is_kept);
        self.carries.retain(is_kept);
        for &segment in &difference.segments {
            positions.extend(self.add_edges(graph, graph.slot(segment)));
        }
        positions.sort();
        self.chain(positions.into_iter());
        self.finish(graph);
    }

    /// Writes the edges into the nodes of `slot`, and returns their positions.
    fn add_edges(&mut self, graph: &Graph, slot: &Slot) -> Range<usize> {
        let mut end = slot.uses.start;
        for user in slot.nodes.clone().map(id_at) {
            let (node, start) = (&graph.nodes[user], end);
            let is_placed = graph.live[user]
                && !graph.remade[user]
                && !matches!(node.kind, NodeKind::Plain | NodeKind::Frame);
            if is_placed {
                match node.kind {
                    NodeKind::Result(_) => self.results.push(user),
                    NodeKind::Carry(_) => self.carries.push(user),
                    _ => {}
                }
                for (port, (wire, role)) in graph.inputs(node).enumerate() {
                    if matches!(role, Role::Data | Role::Accumulator) && !graph.is_remade(wire) {
                        self.edges[end] = Edge { wire, user, port: port as u32, next: END };
                        end += 1;
                    }
                }
            }
            (self.is_placed[user], self.inputs[user]) = (is_placed, Pooled::between(start, end));
        }
        slot.uses.start..end
    }

    /// Puts the edges at the ascending `positions` before the others of their wires.
    fn chain(&mut self, positions: impl DoubleEndedIterator<Item = usize>) {
        for position in positions.rev() {
            let edge = &mut self.edges[position];
            edge.next = std::mem::replace(&mut self.first_users[edge.wire], position as u32);
        }
    }

    fn finish(&mut self, graph: &Graph) {
        self.results.sort();
        self.carries.sort();
        let mut is_bound = Column::filled(graph.nodes.len(), false);
        let mut binds = is_bound.clone();
        for edge in graph.for_users.iter().flat_map(|&wire| self.users(wire)) {
            is_bound[edge.user] = graph.rule(edge.user).is_some();
            binds[graph.producers[edge.wire]] = true;
        }
        for &carry in &self.carries {
            if graph.rule(carry).is_some_and(|rule| rule.must_not_grow) {
                is_bound[carry] = true;
                self.inputs(carry).first().inspect(|it| binds[graph.producers[it.wire]] = true);
            }
        }
        (self.is_bound, self.binds) = (is_bound, binds);
        self.is_relieved = Column::filled(graph.nodes.len(), false);
        for (wire, _) in graph.annotated_wires() {
            let (producer, is_closed) = (graph.producers[wire], |edge: &Edge| {
                let NodeKind::Annotation(number) = graph.nodes[edge.user].kind else {
                    return false;
                };
                graph.annotation(number).reach == Reach::Value
                    && graph.annotation(number).constraint.closed().is_some()
            });
            self.is_relieved[producer] =
                graph.rule(producer).is_some_and(|rule| rule.effort == Effort::Contraction)
                    && self.users(wire).all(is_closed);
        }
    }

    /// The nodes that need a choice, in the order of the text.
    #[inline]
    pub(crate) fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.is_placed.ids().zip(self.is_placed.as_slice()).filter(|it| *it.1).map(|it| it.0)
    }

    /// How many nodes need a choice.
    pub(crate) fn node_count(&self) -> usize {
        self.is_placed.as_slice().iter().map(|&it| u32::from(it)).sum::<u32>() as usize
    }

    /// The edges into `node`, in the order of its ports.
    #[inline]
    pub(crate) fn inputs(&self, node: NodeId) -> &[Edge] {
        self.inputs[node].of(&self.edges)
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

/// A bit for each of `ids`. All are below `count`.
pub(crate) fn marks<E>(count: usize, ids: impl IntoIterator<Item = Idx<E>>) -> FixedBitSet {
    let mut marks = FixedBitSet::with_capacity(count);
    ids.into_iter().for_each(|id| marks.insert(index_of(id)));
    marks
}

/// The same `ids` in order, and each once.
pub(crate) fn distinct<E>(count: usize, ids: impl IntoIterator<Item = Idx<E>>) -> Vec<Idx<E>> {
    marks(count, ids).ones().map(id_at).collect()
}
