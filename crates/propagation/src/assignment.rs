//! A choice for some of the nodes, and what it costs.

use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Graph, LayoutId, Node, NodeId, NodeKind, Wire};

use crate::costs::whole_cost;
use crate::solver::Solver;
use crate::wires::Wires;

/// What it costs to take an operand in another layout than the one annotated for its users, as a
/// multiple of the op's cost on whole tensors. It outweighs whatever that could save nearby.
const DISOBEDIENCE: f64 = 1e3;

pub(crate) struct Assignment {
    pub(crate) choices: Column<Node, Option<ChoiceId>>,
    pub(crate) wires: Wires,
}

impl Assignment {
    pub(crate) fn new(graph: &Graph) -> Assignment {
        Assignment { choices: Column::filled(graph.nodes.len(), None), wires: Wires::new(graph) }
    }
}

impl Solver<'_> {
    /// Gives `node` another choice, or none, and returns by how much the total cost has grown.
    pub(crate) fn assign(&mut self, node: NodeId, choice: Option<ChoiceId>) -> f64 {
        let old = self.state.choices[node];
        let growth = self.node_cost(node, choice) - self.node_cost(node, old);
        self.rewire(node, choice, growth)
    }

    /// Gives `node` another choice, or none, when it does not matter what that costs.
    #[inline]
    pub(crate) fn set(&mut self, node: NodeId, choice: Option<ChoiceId>) {
        self.rewire(node, choice, 0.0);
    }

    /// Changes the choice of `node`, and returns `growth` plus that of the cost of its wires.
    fn rewire(&mut self, node: NodeId, choice: Option<ChoiceId>, mut growth: f64) -> f64 {
        let Solver { state, options, prices, .. } = self;
        let ports =
            |choice: Option<_>| choice.map_or(&[][..], |choice| options.table.ports(choice));
        let (before, after) =
            (ports(std::mem::replace(&mut state.choices[node], choice)), ports(choice));
        for edge in self.wiring.inputs(node) {
            let (old, new) = (before.get(edge.port as usize), after.get(edge.port as usize));
            if old != new {
                growth += state.wires.redirect(edge.wire, old.copied(), new.copied(), prices);
            }
        }
        let node = &self.graph.nodes[node];
        for (wire, port) in node.results().zip(node.operand_ports as usize..) {
            growth += state.wires.produce(wire, after.get(port).copied(), prices);
        }
        growth
    }

    /// A bound below what [`Solver::assign`] would return, which plans no reshard.
    pub(crate) fn least_growth(&self, node: NodeId, choice: ChoiceId) -> f64 {
        let inputs = self.wiring.inputs(node).iter().map(|edge| edge.wire);
        let wires = inputs.chain(self.graph.nodes[node].results());
        let around: f64 = wires.map(|wire| self.state.wires[wire].cost).sum();
        self.node_cost(node, Some(choice)) - self.node_cost(node, self.state.choices[node]) - around
    }

    /// The first of the cheapest of `choices` for `node`, with by how much it would let the cost grow.
    pub(crate) fn cheapest(
        &mut self,
        node: NodeId,
        choices: &[ChoiceId],
    ) -> Option<(f64, ChoiceId)> {
        let (old, mut best) = (self.state.choices[node], None);
        for &choice in choices {
            let growth = self.assign(node, Some(choice));
            self.set(node, old);
            if best.is_none_or(|(least, _)| growth < least) {
                best = Some((growth, choice));
            }
        }
        best
    }

    pub(crate) fn total_cost(&self) -> f64 {
        let nodes =
            self.wiring.nodes.iter().map(|&node| self.node_cost(node, self.state.choices[node]));
        nodes.sum::<f64>() + self.reshard_cost()
    }

    pub(crate) fn reshard_cost(&self) -> f64 {
        self.state.wires.costs().sum()
    }

    #[inline]
    pub(crate) fn port(&self, choice: Option<ChoiceId>, port: usize) -> Option<LayoutId> {
        choice.map(|choice| self.options.table.port(choice, port))
    }

    #[inline]
    fn node_cost(&self, node: NodeId, choice: Option<ChoiceId>) -> f64 {
        let Some(choice) = choice else { return 0.0 };
        let mut cost = self.options.cost(choice).total();
        if let Some(binding) = &self.wiring.binding {
            cost = self.with_disobedience(cost, node, choice, binding);
        }
        cost * f64::from(self.graph.nodes[node].repeats)
    }

    fn with_disobedience(
        &self,
        mut cost: f64,
        node: NodeId,
        choice: ChoiceId,
        binding: &Column<Wire, bool>,
    ) -> f64 {
        let (NodeKind::Op(rule) | NodeKind::Carry(rule)) = self.graph.nodes[node].kind else {
            return cost;
        };
        for edge in self.wiring.inputs(node).iter().filter(|edge| binding[edge.wire]) {
            if self.state.wires[edge.wire].produced != self.port(Some(choice), edge.port as usize) {
                cost += DISOBEDIENCE * whole_cost(&self.graph.rules[rule as usize]);
            }
        }
        cost
    }
}
