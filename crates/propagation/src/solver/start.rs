//! What is known before anything is chosen.

use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, LayoutId, Node, NodeId, NodeKind, Wire, WireId};

use super::Solver;

pub(crate) struct Start {
    /// The choice of each node that has a [fixed layout](Solver::fixed_layout).
    pub(crate) given: Column<Node, Option<ChoiceId>>,
    /// That of each wire whose producer needs a choice.
    pub(crate) descents: Column<Wire, Descent>,
}

/// What a tensor is computed from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Descent {
    /// How many times values have met on the longest way to it.
    pub(crate) depth: u32,
    /// Whether it is computed only from tensors that must be whole.
    pub(crate) is_whole_anyway: bool,
}

impl Solver<'_> {
    pub(crate) fn start(&mut self) -> Start {
        let mut start = Start {
            given: Column::filled(self.graph.nodes.len(), None),
            descents: Column::filled(self.graph.wires.len(), Descent::default()),
        };
        for node in self.wiring.nodes() {
            start.given[node] = self.fixed_choice(node, &start.given);
            self.descend(node, &mut start, |_| {});
        }
        start
    }

    /// Finds the descent of the results of `node`, and calls `changed` with those that had another.
    #[inline]
    pub(super) fn descend(&self, node: NodeId, start: &mut Start, mut changed: impl FnMut(WireId)) {
        let (info, inputs) = (&self.graph.nodes[node], self.wiring.inputs(node));
        let mut descent =
            Descent { depth: 0, is_whole_anyway: !matches!(info.kind, NodeKind::Argument(_)) };
        // What a loop yields comes later, and does not count.
        for edge in inputs.iter().filter(|edge| self.graph.producers[edge.wire] < node) {
            let input = start.descents[edge.wire];
            descent.depth = descent.depth.max(input.depth);
            descent.is_whole_anyway &= input.is_whole_anyway;
        }
        descent.depth += u32::from(inputs.len() > 1);
        if let Some(choice) = start.given[node] {
            descent.is_whole_anyway = self.options.table.port(choice, 0) == LayoutId::WHOLE;
        }
        for wire in info.results() {
            if std::mem::replace(&mut start.descents[wire], descent) != descent {
                changed(wire);
            }
        }
    }
}
