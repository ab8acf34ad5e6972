//! The wires at which moves have gained nothing, so that the run after an edit need not try them again.
//!
//! The moves at a wire see only the nodes that they try and the wires of those. Where all that is as it
//! was, they would fail again in the same number of steps.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use shardwright_sharding::{NodeId, WireId};

use crate::boundary::Start;
use crate::changes::MOST_USERS;
use crate::resweep::Earlier;
use crate::solver::Solver;
use crate::sweep::Bias;

/// Moves that have tried a node with more wires are not remembered, which keeps the time linear.
const MOST_WIRES: usize = 16;

/// A wire in one of the assignments, with its look.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Visit {
    pub(crate) bias: Bias,
    pub(crate) wire: WireId,
    pub(crate) look: u64,
}

#[derive(Default)]
pub(crate) struct DeadEnds {
    earlier: FxHashMap<Visit, DeadEnd>,
    /// Those that this run has met.
    met: FxHashMap<Visit, DeadEnd>,
}

struct DeadEnd {
    /// The producer of the wire, and each node that a move has tried.
    nodes: Vec<NodeId>,
    /// Their [view](Solver::view).
    view: u64,
    steps: usize,
}

impl DeadEnds {
    /// Those that the last run has met, unless the graph has changed near them.
    pub(crate) fn carried(self, earlier: &Earlier) -> DeadEnds {
        let carry = |(visit, mut dead_end): (Visit, DeadEnd)| {
            for node in &mut dead_end.nodes {
                *node = earlier.unchanged_node(*node)?;
            }
            Some((Visit { wire: earlier.overlap.new_wire(visit.wire)?, ..visit }, dead_end))
        };
        DeadEnds {
            earlier: self.met.into_iter().filter_map(carry).collect(),
            met: FxHashMap::default(),
        }
    }
}

impl Solver<'_> {
    /// The number of steps in which the moves of `visit` fail, if that is known and they are
    /// fewer than `steps_left`.
    pub(crate) fn known_dead_end(
        &mut self,
        visit: Visit,
        start: &Start,
        steps_left: usize,
    ) -> Option<usize> {
        let dead_end =
            self.dead_ends.met.get(&visit).or_else(|| self.dead_ends.earlier.get(&visit))?;
        let steps = dead_end.steps;
        if steps >= steps_left || self.view(&dead_end.nodes, start) != Some(dead_end.view) {
            return None;
        }
        if let Some(dead_end) = self.dead_ends.earlier.remove(&visit) {
            self.dead_ends.met.entry(visit).or_insert(dead_end);
        }
        Some(steps)
    }

    /// Notes that the moves of `visit` have tried `nodes` in vain.
    pub(crate) fn note_dead_end(&mut self, visit: Visit, start: &Start, mut nodes: Vec<NodeId>) {
        let steps = nodes.len();
        nodes.push(self.graph.producers[visit.wire]);
        nodes.sort_unstable();
        nodes.dedup();
        if let Some(view) = self.view(&nodes, start) {
            self.dead_ends.met.insert(visit, DeadEnd { nodes, view, steps });
        }
    }

    /// A hash of all that a move can see of the assignment from `nodes`.
    fn view(&self, nodes: &[NodeId], start: &Start) -> Option<u64> {
        let mut hasher = FxHasher::default();
        for &node in nodes {
            self.state.choices[node].hash(&mut hasher);
            for (count, wire) in self.wiring.wires(self.graph, node).enumerate() {
                (count < MOST_WIRES).then_some(())?;
                self.state.wires.hash(wire, &mut hasher);
                start.whole_anyway[wire].hash(&mut hasher);
                for edge in self.wiring.users(wire).take(MOST_USERS) {
                    self.state.choices[edge.user].hash(&mut hasher);
                }
            }
        }
        Some(hasher.finish())
    }
}
