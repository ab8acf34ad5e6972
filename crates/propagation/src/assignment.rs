//! A choice for some of the nodes, and what it costs.

use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Graph, LayoutId, Node, NodeId, Wire, WireId};
use smallvec::SmallVec;

use crate::solver::Solver;

/// What it costs to take an operand in another layout than the one annotated for its users, as a
/// multiple of the op's cost on whole tensors. It outweighs whatever that could save nearby.
const DISOBEDIENCE: f64 = 1e3;

pub(crate) struct Assignment {
    pub(crate) choices: Column<Node, Option<ChoiceId>>,
    pub(crate) wires: Column<Wire, WireState>,
}

#[derive(Clone, Default)]
pub(crate) struct WireState {
    /// The layout that its producer gives it, once that has a choice.
    pub(crate) produced: Option<LayoutId>,
    /// The layouts that its users have chosen, and how many want each.
    pub(crate) demands: SmallVec<[(LayoutId, u32); 2]>,
    /// The cost of its reshards.
    pub(crate) cost: f64,
}

impl Assignment {
    pub(crate) fn new(graph: &Graph) -> Assignment {
        Assignment {
            choices: Column::filled(graph.nodes.len(), None),
            wires: graph.wires.ids().map(|_| WireState::default()).collect(),
        }
    }
}

impl WireState {
    pub(crate) fn wanted(&self) -> impl Iterator<Item = LayoutId> {
        self.demands.iter().map(|demand| demand.0)
    }

    fn add_demand(&mut self, layout: LayoutId) {
        match self.demands.iter_mut().find(|demand| demand.0 == layout) {
            Some(demand) => demand.1 += 1,
            None => self.demands.push((layout, 1)),
        }
    }

    fn remove_demand(&mut self, layout: LayoutId) {
        let Some(index) = self.demands.iter().position(|demand| demand.0 == layout) else { return };
        self.demands[index].1 -= 1;
        if self.demands[index].1 == 0 {
            self.demands.remove(index);
        }
    }
}

impl Solver<'_> {
    /// Gives `node` another choice, or none, and returns by how much the total cost has grown.
    pub(crate) fn assign(&mut self, node: NodeId, choice: Option<ChoiceId>) -> f64 {
        let old = std::mem::replace(&mut self.state.choices[node], choice);
        let mut growth = self.node_cost(node, choice) - self.node_cost(node, old);
        let wiring = self.wiring.clone();
        for edge in wiring.inputs(node) {
            let [before, after] = [old, choice].map(|choice| self.port(choice, edge.port as usize));
            if before != after {
                let state = &mut self.state.wires[edge.wire];
                before.into_iter().for_each(|layout| state.remove_demand(layout));
                after.into_iter().for_each(|layout| state.add_demand(layout));
                growth += self.update_cost(edge.wire);
            }
        }
        let node = &self.graph.nodes[node];
        for (index, wire) in node.results().enumerate() {
            let produced = self.port(choice, node.operand_ports as usize + index);
            if std::mem::replace(&mut self.state.wires[wire].produced, produced) != produced {
                growth += self.update_cost(wire);
            }
        }
        growth
    }

    /// By how much the total cost would grow if `node` had `choice`.
    pub(crate) fn growth(&mut self, node: NodeId, choice: ChoiceId) -> f64 {
        let old = self.state.choices[node];
        let growth = self.assign(node, Some(choice));
        self.assign(node, old);
        growth
    }

    /// A bound below [`Solver::growth`], which plans no reshard.
    pub(crate) fn least_growth(&self, node: NodeId, choice: ChoiceId) -> f64 {
        let wires = self
            .wiring
            .inputs(node)
            .iter()
            .map(|edge| edge.wire)
            .chain(self.graph.nodes[node].results());
        let around: f64 = wires.map(|wire| self.state.wires[wire].cost).sum();
        self.node_cost(node, Some(choice)) - self.node_cost(node, self.state.choices[node]) - around
    }

    /// The first of the cheapest of `choices` for `node`, with its growth.
    pub(crate) fn cheapest(
        &mut self,
        node: NodeId,
        choices: &[ChoiceId],
    ) -> Option<(f64, ChoiceId)> {
        let rated = choices.iter().map(|&choice| (self.growth(node, choice), choice));
        rated.reduce(|best, next| if next.0 < best.0 { next } else { best })
    }

    pub(crate) fn total_cost(&self) -> f64 {
        let nodes =
            self.wiring.nodes.iter().map(|&node| self.node_cost(node, self.state.choices[node]));
        nodes.sum::<f64>() + self.reshard_cost()
    }

    pub(crate) fn reshard_cost(&self) -> f64 {
        self.state.wires.as_slice().iter().map(|wire| wire.cost).sum()
    }

    #[inline]
    pub(crate) fn port(&self, choice: Option<ChoiceId>, port: usize) -> Option<LayoutId> {
        choice.map(|choice| self.options.layouts.port(choice, port))
    }

    /// The cost of taking `wire` from one layout to another, each time that it is computed.
    pub(crate) fn reshard(&mut self, wire: WireId, from: LayoutId, to: LayoutId) -> f64 {
        let Wire { size: Some(size), repeats } = self.graph.wires[wire] else { return 0.0 };
        self.spread.cost(self.graph, &self.options.layouts, size, from, to) * f64::from(repeats)
    }

    #[inline]
    pub(crate) fn node_cost(&self, node: NodeId, choice: Option<ChoiceId>) -> f64 {
        let Some(choice) = choice else { return 0.0 };
        let mut cost = self.options.cost(choice).total();
        let inputs = if self.wiring.has_binding { self.wiring.inputs(node) } else { &[] };
        for edge in inputs.iter().filter(|edge| edge.binding) {
            if self.state.wires[edge.wire].produced != self.port(Some(choice), edge.port as usize) {
                cost +=
                    DISOBEDIENCE * self.graph.rule(node).map_or(0.0, crate::options::whole_cost);
            }
        }
        cost * f64::from(self.graph.nodes[node].repeats)
    }

    fn update_cost(&mut self, wire: WireId) -> f64 {
        let cost = self.wire_cost(wire);
        cost - std::mem::replace(&mut self.state.wires[wire].cost, cost)
    }

    fn wire_cost(&mut self, wire: WireId) -> f64 {
        let state = &self.state.wires[wire];
        let Some(produced) = state.produced.filter(|&layout| layout != LayoutId::WHOLE) else {
            return 0.0;
        };
        match state.demands[..] {
            [(only, _)] if only == produced => 0.0,
            [(only, _)] => self.reshard(wire, produced, only),
            // Its users have yet to choose, but someone will have to finish it.
            [] if self.options.layouts[produced].partial.is_some()
                && !self.wiring.users(wire).is_empty() =>
            {
                let finished = self.options.finished(produced);
                self.reshard(wire, produced, finished)
            }
            [] => 0.0,
            [(same, _), (other, _)] | [(other, _), (same, _)] if same == produced => {
                self.reshard(wire, produced, other)
            }
            _ => {
                let Wire { size: Some(size), repeats } = self.graph.wires[wire] else { return 0.0 };
                let layouts = &mut self.options.layouts;
                self.spread.plan(self.graph, layouts, (size, produced), state.wanted(), |_, _| {})
                    * f64::from(repeats)
            }
        }
    }
}
