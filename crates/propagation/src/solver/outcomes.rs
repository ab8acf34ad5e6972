//! What the moves at each wire have come to, so that the run after an edit need not try them again.
//!
//! Moves see only the nodes that they try, the wires of those, and the users of these wires. Where all
//! that is as it was, they would take the same steps.

use std::ops::IndexMut;

use rustc_hash::FxHashMap;
use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Node, NodeId, Wire, WireId};

use super::Solver;
use super::start::Start;
use super::turns::Bias;
use crate::changes::MOST_USERS;
use crate::wires::WireState;

/// Moves that have seen more wires for each node, and a fixed number more, are not remembered. That keeps the time linear.
const MOST_WIRES: (usize, usize) = (4, 256);

/// A wire in one of the assignments, with its look.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Visit {
    pub(crate) bias: Bias,
    pub(crate) wire: WireId,
    pub(crate) look: u64,
    /// The bits of the growth at which its moves stop.
    pub(crate) goal: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Outcomes {
    known: FxHashMap<Visit, Outcome>,
    /// For [`unique`].
    marks: (Column<Node, bool>, Column<Wire, bool>),
}

struct Outcome {
    /// The nodes that the moves have seen, with their choices before.
    nodes: Vec<(NodeId, Option<ChoiceId>)>,
    /// The wires that they have seen, with their states before and whether they are whole anyway.
    wires: Vec<(WireId, WireState, bool)>,
    /// How many steps they have taken.
    steps: usize,
    /// The steps that were worth keeping.
    kept: Vec<(NodeId, ChoiceId)>,
    /// Whether the current run has needed it.
    is_needed: bool,
}

impl Outcomes {
    /// Keeps those that the last run has needed, unless they have seen a node that `is_suspect`.
    pub(crate) fn prune(&mut self, is_suspect: &Column<Node, bool>) {
        self.known.retain(|_, outcome| {
            std::mem::take(&mut outcome.is_needed)
                && !outcome.nodes.iter().any(|it| is_suspect[it.0])
        });
    }
}

impl Solver<'_> {
    /// If the outcome of `visit` is known, and takes fewer than `steps_left` steps, attempts those that
    /// are worth keeping and returns the number of all.
    pub(crate) fn recall(
        &mut self,
        visit: Visit,
        start: &Start,
        steps_left: usize,
    ) -> Option<usize> {
        let (state, outcome) = (&self.state, self.outcomes.known.get_mut(&visit)?);
        let is_same = |(wire, old, is_whole): &(WireId, WireState, bool)| {
            state.wires[*wire].is_surely(old) && start.descents[*wire].is_whole_anyway == *is_whole
        };
        let holds = outcome.steps < steps_left
            && outcome.nodes.iter().all(|&(node, choice)| state.choices[node] == choice)
            && outcome.wires.iter().all(is_same);
        holds.then_some(())?;
        outcome.is_needed = true;
        let (steps, kept) = (outcome.steps, outcome.kept.clone());
        self.attempt_all(&kept);
        Some(steps)
    }

    /// Notes that the moves of `visit` have tried `steps` and looked at `seen`, and that the pending attempts are worth keeping.
    pub(crate) fn remember(
        &mut self,
        visit: Visit,
        start: &Start,
        steps: &[NodeId],
        seen: &[NodeId],
    ) {
        let (graph, wiring) = (self.graph, self.wiring);
        let (node_marks, wire_marks) = &mut self.outcomes.marks;
        node_marks.resize(graph.nodes.len(), false);
        wire_marks.resize(graph.wires.len(), false);
        let tried = unique([steps, seen, &[graph.producers[visit.wire]]].concat(), node_marks);
        let most = MOST_WIRES.0 * tried.len() + MOST_WIRES.1;
        let mut wires = Vec::with_capacity(most);
        for &node in &tried {
            wiring.wires(graph, node).take(most - wires.len()).for_each(|wire| wires.push(wire));
        }
        if wires.len() == most {
            return;
        }
        let (wires, mut nodes) = (unique(wires, wire_marks), tried);
        for &wire in &wires {
            nodes.extend(wiring.users(wire).take(MOST_USERS).map(|edge| edge.user));
        }
        let nodes = unique(nodes, node_marks);
        let kept = self.state.pending_choices();
        self.state.undo_to(0);
        let before = |wire| (wire, self.state.wires[wire], start.descents[wire].is_whole_anyway);
        let wires = wires.into_iter().map(before).collect();
        let nodes = nodes.into_iter().map(|node| (node, self.state.choices[node])).collect();
        self.attempt_all(&kept);
        self.outcomes
            .known
            .insert(visit, Outcome { nodes, wires, steps: steps.len(), kept, is_needed: true });
    }

    fn attempt_all(&mut self, choices: &[(NodeId, ChoiceId)]) {
        choices.iter().for_each(|&(node, choice)| _ = self.attempt(node, choice));
    }
}

/// The first of each of `ids`, without the time to sort them. No one of `marks` is set, before or after.
fn unique<Id: Copy>(mut ids: Vec<Id>, marks: &mut impl IndexMut<Id, Output = bool>) -> Vec<Id> {
    ids.retain(|&id| !std::mem::replace(&mut marks[id], true));
    ids.iter().for_each(|&id| marks[id] = false);
    ids
}
