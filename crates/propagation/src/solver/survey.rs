//! Where an assignment could be improved, as the passes of its sweep leave it. The later steps start
//! from here, and so need not look at the whole function.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use shardwright_ir::{Column, id_at, index_of};
use shardwright_sharding::{ChoiceId, Node, NodeId, WireId};

use super::Solver;
use super::start::Start;
use crate::changes::MOST_USERS;
use crate::wiring::{distinct, marks};

#[derive(Default)]
pub(crate) struct Survey {
    /// The nodes that [tightening](Solver::tighten) may change, in order.
    pub(crate) loose: Vec<NodeId>,
    /// In the order in which they are visited.
    pub(crate) costly: Vec<Costly>,
    /// The cost of each node itself.
    own_costs: Column<Node, f64>,
}

/// A wire with a reshard.
#[derive(Clone, Copy)]
pub(crate) struct Costly {
    pub(crate) wire: WireId,
    cost: f64,
    /// Its [look](Solver::look) after the passes, which holds until it is [near](crate::changes::Changes::are_near) a change.
    pub(crate) look: Option<u64>,
}

impl Survey {
    /// The cost of the whole assignment.
    pub(crate) fn cost(&self) -> f64 {
        self.own_costs.as_slice().iter().sum::<f64>()
            + self.costly.iter().map(|it| it.cost).sum::<f64>()
    }
}

impl Solver<'_> {
    pub(crate) fn survey(&mut self, start: &Start) {
        let own_costs = Column::filled(self.graph.nodes.len(), 0.0);
        let mut survey = Survey { own_costs, ..Survey::default() };
        self.wiring.nodes().for_each(|node| self.survey_node(node, start, &mut survey));
        self.add_costly(&mut survey.costly, self.graph.wires.ids());
        self.state.survey = survey;
    }

    /// Brings the survey up to date. Only `nodes` and the ends of `wires` have changed.
    pub(crate) fn resurvey(&mut self, start: &Start, nodes: &[NodeId], wires: &[WireId]) {
        let (graph, wiring, mut survey) =
            (self.graph, self.wiring, std::mem::take(&mut self.state.survey));
        let ends = wires.iter().flat_map(|&wire| wiring.ends(graph, wire));
        let near = distinct(graph.nodes.len(), nodes.iter().copied().chain(ends));
        survey.loose.retain(|node| near.binary_search(node).is_err());
        near.iter().for_each(|&node| self.survey_node(node, start, &mut survey));
        survey.loose.sort();
        let seen = near.iter().flat_map(|&node| wiring.wires(graph, node));
        self.relist_costly(&mut survey.costly, wires.iter().copied().chain(seen));
        self.state.survey = survey;
    }

    #[inline]
    fn survey_node(&mut self, node: NodeId, start: &Start, survey: &mut Survey) {
        survey.own_costs[node] = self.node_cost(node, self.state.choices[node]);
        if start.given[node].is_none()
            && self.graph.nodes[node]
                .results()
                .any(|wire| !self.tighter_choices(node, wire).is_empty())
        {
            survey.loose.push(node);
        }
    }

    /// Lets `list` say what is true now of `wires`.
    pub(crate) fn relist_costly(
        &self,
        list: &mut Vec<Costly>,
        wires: impl Iterator<Item = WireId>,
    ) {
        let stale = marks(self.graph.wires.len(), wires);
        list.retain(|costly| !stale[index_of(costly.wire)]);
        self.add_costly(list, stale.ones().map(id_at));
    }

    /// The costliest come first, and among equal ones the earliest.
    fn add_costly(&self, list: &mut Vec<Costly>, wires: impl Iterator<Item = WireId>) {
        let known = list.len();
        for wire in wires {
            let cost = self.state.wires[wire].cost;
            if cost > 0.0 {
                let look = (!self.state.changes.are_noted()).then(|| self.look(wire));
                list.push(Costly { wire, cost, look });
            }
        }
        // Positive floats have the order of their bits.
        let order = |costly: &Costly| (!costly.cost.to_bits(), costly.wire);
        list[known..].sort_unstable_by_key(order);
        list.sort_by_key(order);
    }

    /// A hash of the choices within two steps of `wire`.
    pub(crate) fn look(&self, wire: WireId) -> u64 {
        let (graph, wiring, mut hasher) = (self.graph, self.wiring, FxHasher::default());
        let mut note =
            |node| hasher.write_usize(self.state.choices[node].map_or(0, ChoiceId::index));
        let (mut node, mut users) = (graph.producers[wire], wiring.users(wire).take(MOST_USERS));
        loop {
            note(node);
            for edge in wiring.inputs(node).iter().take(MOST_USERS) {
                note(graph.producers[edge.wire]);
            }
            for result in graph.nodes[node].results().take(MOST_USERS) {
                for edge in wiring.users(result).take(MOST_USERS) {
                    note(edge.user);
                }
            }
            let Some(next) = users.next() else { return hasher.finish() };
            node = next.user;
        }
    }
}
