//! Computing only the part of a tensor that its users slice off.

use std::collections::BinaryHeap;

use shardwright_sharding::{ChoiceId, LayoutId, NodeId, WireId};
use smallvec::SmallVec;

use super::Solver;
use super::start::Start;
use crate::candidates::Adapt;
use crate::changes::MOST_USERS;
use crate::options::Choices;
use crate::wiring::distinct;

/// The most nodes that follow one that is tightened, which keeps the time linear.
const MOST_FOLLOWERS: usize = 48;

impl Solver<'_> {
    /// [Tightens](Solver::tighten) `nodes` backward, and with them the others that this may affect.
    pub(crate) fn tighten_from(&mut self, nodes: Vec<NodeId>, start: &Start) {
        // A heap of all of them would take longer than the tightening.
        let (mut nodes, mut queue) = (distinct(self.graph.nodes.len(), nodes), BinaryHeap::new());
        while let Some(node) = nodes.last().max(queue.peek()).copied() {
            nodes.pop_if(|last| *last == node);
            while queue.peek() == Some(&node) {
                queue.pop();
            }
            if start.given[node].is_none() {
                for wire in self.graph.nodes[node].results() {
                    self.tighten(node, wire, &mut queue);
                }
            }
        }
    }

    /// Lets `node` add to `wire` the splits that a user wants, and the other users follow as far as that
    /// pays. Then `queue` gets the producers of all that have changed.
    fn tighten(&mut self, node: NodeId, wire: WireId, queue: &mut BinaryHeap<NodeId>) {
        let choices = self.tighter_choices(node, wire);
        let Some(choice) = self.best_of(node, &choices) else { return };
        let mut changed = SmallVec::<[NodeId; 8]>::from_slice(&[node]);
        let mut growth = self.attempt(node, choice);
        let mut best = (growth.min(0.0), usize::from(growth < 0.0));
        let mut next = 0;
        while let Some(&leader) = changed.get(next).filter(|_| changed.len() < MOST_FOLLOWERS) {
            next += 1;
            for wire in self.graph.nodes[leader].results() {
                for edge in self.wiring.users(wire).take(MOST_USERS) {
                    let Some(choice) = self.following(edge.user, edge.port as usize, wire) else {
                        continue;
                    };
                    growth += self.attempt(edge.user, choice);
                    changed.push(edge.user);
                    if growth < best.0 {
                        best = (growth, changed.len());
                    }
                }
            }
        }
        self.keep(best.1);
        let inputs = changed[..best.1].iter().flat_map(|&node| self.wiring.inputs(node));
        queue.extend(inputs.map(|edge| self.graph.producers[edge.wire]));
    }

    /// The choice with which `user` would take more of the splits that `wire` has, if that costs something now.
    fn following(&mut self, user: NodeId, port: usize, wire: WireId) -> Option<ChoiceId> {
        let taken = self.port(self.state.choices[user], port);
        let produced = self.state.wires[wire]
            .produced
            .filter(|&it| Some(it) != taken && self.state.wires[wire].cost > 0.0)?;
        let mut choices = self.adapted(user, port, produced, Adapt::Add);
        choices.retain(|choice| self.port(Some(*choice), port) != taken);
        self.best_of(user, &choices)
    }

    /// The choices with which `node` would add to `wire` the splits that a user wants.
    #[inline]
    pub(crate) fn tighter_choices(&mut self, node: NodeId, wire: WireId) -> Choices {
        let produced = self.state.wires[wire].produced;
        if self.state.wires[wire].only_demand() == produced {
            return Choices::new();
        }
        let differs = |&layout: &LayoutId| layout != LayoutId::WHOLE && Some(layout) != produced;
        match self.state.wires.wanted(wire).into_iter().find(differs) {
            Some(wanted) => self.adapted(node, self.graph.result_port(wire), wanted, Adapt::Add),
            None => Choices::new(),
        }
    }
}
