//! A sweep after an edit. It chooses again only where that can come out differently, and ends in the
//! very state that a whole sweep would.
//!
//! A node chooses by the state of its wires when its turn comes. That state follows from the choices
//! of the nodes that have had their turn, so it can be rebuilt for any moment of the earlier sweep.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use shardwright_ir::{Column, id_at, index_of};
use shardwright_sharding::{Difference, Node, NodeId, WireId};
use smallvec::SmallVec;

use super::Solver;
use super::assignment::Assignment;
use super::start::Start;
use super::turns::{Bias, Conflict, Pass, Turn};
use crate::wiring::distinct;

/// For every so many nodes one end of a wire may be visited, and a fixed number more. Beyond that, a
/// whole sweep is the quicker way.
const BUDGET: (usize, usize) = (2, 1000);

/// Where a function has changed since the last run, and what that run has left.
pub(crate) struct Edit {
    difference: Difference,
    /// The nodes that must be looked at again in any case, in order. Not all need a choice.
    pub(crate) nodes: Vec<NodeId>,
    /// Whether each node is among those.
    pub(crate) is_suspect: Column<Node, bool>,
    /// The wires whose descents have changed.
    pub(crate) deepened: Vec<WireId>,
    assignments: Vec<Assignment>,
}

impl Edit {
    pub(crate) fn new(
        solver: &Solver,
        difference: Difference,
        assignments: Vec<Assignment>,
    ) -> Edit {
        let (graph, wiring) = (solver.graph, solver.wiring);
        let own =
            difference.segments.iter().flat_map(|&it| graph.slot(it).nodes.clone().map(id_at));
        let near = difference.wires.iter().flat_map(|&wire| wiring.ends(graph, wire));
        // A callee may have changed, and a result follows the annotations of a wire that may have no edge.
        let calls = graph.calls.iter().map(|site| site.node);
        let mut is_suspect = Column::filled(graph.nodes.len(), false);
        let nodes = own.chain(near).chain(calls).chain(wiring.results.iter().copied());
        let nodes = distinct(graph.nodes.len(), nodes);
        nodes.iter().for_each(|&node| is_suspect[node] = true);
        Edit { difference, nodes, is_suspect, deepened: Vec::new(), assignments }
    }
}

/// When a node has its turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment(Pass, u32);

impl Moment {
    const END: Moment = Moment(Pass::LAST, u32::MAX);

    fn of(pass: Pass, node: NodeId) -> Moment {
        let position = index_of(node) as u32;
        Moment(pass, if pass.is_backward() { !position } else { position })
    }
}

impl Solver<'_> {
    /// Brings `start` up to date after `edit`, and returns the wires whose descents have changed.
    pub(crate) fn restart(&mut self, start: &mut Start, edit: &Edit) -> Vec<WireId> {
        let (graph, wiring) = (self.graph, self.wiring);
        let mut is_stale = vec![false; graph.segment_count()];
        let mut changed = Vec::new();
        for &node in &edit.nodes {
            start.given[node] = None;
            if wiring.is_placed[node] {
                start.given[node] = self.fixed_choice(node, &start.given);
                self.descend(node, start, |wire| changed.push(wire));
            }
        }
        // The nodes of the edit may have read descents that are about to change, as any others have.
        let mut marked = 0;
        for segment in 0..graph.segment_count() {
            for edge in changed[marked..].iter().flat_map(|&wire| wiring.users(wire)) {
                graph.locate(edge.user).inspect(|place| is_stale[place.0] = true);
            }
            marked = changed.len();
            if is_stale[segment] {
                let nodes = graph.segment_nodes(segment).map(id_at);
                for node in nodes.filter(|&node| wiring.is_placed[node]) {
                    self.descend(node, start, |wire| changed.push(wire));
                }
            }
        }
        changed
    }

    /// Makes the state that of a whole sweep's passes, with its survey. `None` if it has not, because too
    /// much has changed.
    pub(crate) fn resweep(&mut self, start: &Start, bias: Bias, edit: &mut Edit) -> Option<()> {
        let (graph, wiring) = (self.graph, self.wiring);
        let position = edit.assignments.iter().position(|it| it.bias == bias)?;
        self.state = edit.assignments.swap_remove(position);
        let (mut pending, mut stale) =
            (self.first_pending(start, edit), edit.difference.wires.clone());
        let mut budget = graph.nodes.len() / BUDGET.0 + BUDGET.1;
        for pass in Pass::all() {
            let mut cursor = Unbounded;
            while let Some(&node) = match pass.is_backward() {
                true => pending.range((Unbounded, cursor)).next_back(),
                false => pending.range((cursor, Unbounded)).next(),
            } {
                cursor = Excluded(node);
                let now = Moment::of(pass, node);
                let turn = std::mem::replace(&mut self.state.turns[node], Turn::NEVER);
                let choice = self.state.choices[node].take();
                for wire in wiring.wires(graph, node) {
                    budget = budget.checked_sub(self.rebuild(wire, now))?;
                    stale.push(wire);
                }
                if self.choose(node, pass, start) {
                    pending.remove(&node);
                } else if turn.pass > pass {
                    (self.state.turns[node], self.state.choices[node]) = (turn, choice);
                }
                if (self.state.turns[node].pass, self.state.choices[node]) != (turn.pass, choice) {
                    let near = wiring.wires(graph, node).flat_map(|wire| wiring.ends(graph, wire));
                    pending.extend(
                        near.filter(|&near| self.moment(near) > now && wiring.is_placed[near]),
                    );
                }
            }
        }
        let stale = distinct(self.graph.wires.len(), stale);
        stale.iter().for_each(|&wire| _ = self.rebuild(wire, Moment::END));
        self.resurvey(start, &edit.nodes, &stale);
        Some(())
    }

    /// Takes in the fixed choices of the edit's nodes, and returns the nodes that must choose again.
    fn first_pending(&mut self, start: &Start, edit: &Edit) -> BTreeSet<NodeId> {
        let (graph, wiring, state) = (self.graph, self.wiring, &mut self.state);
        for &node in &edit.nodes {
            let given = start.given[node];
            if given.is_some()
                || state.turns[node].pass == Pass::GIVEN
                || edit.difference.has_node(graph, node)
            {
                state.choices[node] = given;
                state.turns[node] = if given.is_some() { Turn::GIVEN } else { Turn::NEVER };
            }
        }
        let open = edit
            .nodes
            .iter()
            .copied()
            .filter(|&node| wiring.is_placed[node] && start.given[node].is_none());
        // Depths decide a conflict, and an edit can change them all the way to the results.
        let users = edit.deepened.iter().flat_map(|&wire| wiring.users(wire)).map(|edge| edge.user);
        open.chain(users.filter(|&node| state.turns[node].conflict != Conflict::None)).collect()
    }

    fn moment(&self, node: NodeId) -> Moment {
        Moment::of(self.state.turns[node].pass, node)
    }

    /// Gives `wire` the state that it has just before `now`, and returns how many ends it has.
    fn rebuild(&mut self, wire: WireId, now: Moment) -> usize {
        let layout = |node: NodeId, port: usize| {
            self.port(self.state.choices[node].filter(|_| self.moment(node) < now), port)
        };
        // A spare wire is no port of its producer.
        let producer = Some(self.graph.producers[wire]).filter(|&it| self.wiring.is_placed[it]);
        let produced = producer.and_then(|producer| layout(producer, self.graph.result_port(wire)));
        let (mut ends, mut demands) = (1, SmallVec::<[_; 4]>::new());
        for edge in self.wiring.users(wire) {
            ends += 1;
            let wanted = layout(edge.user, edge.port as usize);
            demands.extend(wanted.map(|layout| (self.moment(edge.user), layout)));
        }
        demands.sort_by_key(|demand| demand.0);
        let wanted = demands.iter().map(|demand| demand.1);
        self.state.wires.reset(wire, produced, wanted, &mut self.prices);
        ends
    }
}
