//! A sweep after an edit. It chooses again only where that can come out differently, and ends in the
//! very state that a whole sweep would.
//!
//! A node chooses by the state of its wires when its turn comes. That state follows from the choices
//! of the nodes that have had their turn, so it can be rebuilt for any moment of the earlier sweep.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use shardwright_ir::{Column, index_of};
use shardwright_sharding::{ChoiceId, Node, NodeId, Overlap, WireId};
use smallvec::SmallVec;

use crate::assignment::Assignment;
use crate::boundary::Start;
use crate::solver::Solver;
use crate::sweep::{Bias, Conflict, Pass, Turn};
use crate::wiring::Edge;

/// How many ends of wires may be visited for each node, and how many more, before a whole sweep is
/// the quicker way.
const BUDGET: (f64, usize) = (0.5, 1000);

/// What is known from the run before an edit.
pub(crate) struct Earlier<'a> {
    pub(crate) overlap: Overlap<'a>,
    /// The wires whose ends are not what they were.
    wires: Vec<WireId>,
    /// The nodes that must be looked at again in any case, in order.
    pub(crate) suspects: Vec<NodeId>,
    /// [`Start::given`], as it was.
    pub(crate) given: Column<Node, Option<ChoiceId>>,
    /// [`Wiring::depths`](crate::wiring::Wiring::depths), as they were.
    depths: Column<Node, u32>,
    /// These are about the old graph.
    assignments: Vec<Assignment>,
}

impl<'a> Earlier<'a> {
    pub(crate) fn new(
        solver: &Solver,
        overlap: Overlap<'a>,
        (depths, given): (&Column<Node, u32>, &Column<Node, Option<ChoiceId>>),
        assignments: Vec<Assignment>,
    ) -> Self {
        let (graph, wiring) = (solver.graph, solver.wiring);
        let mut difference = overlap.difference();
        difference.wires.sort_unstable();
        difference.wires.dedup();
        let mut suspects = difference.nodes;
        suspects.extend(difference.wires.iter().flat_map(|&wire| wiring.ends(graph, wire)));
        // A callee may have changed, and a result follows the annotations of a wire that may have no edge.
        suspects.extend(graph.calls.iter().map(|site| site.node).chain(wiring.results.clone()));
        suspects.retain(|&node| graph.needs_choice(node));
        suspects.sort_unstable();
        suspects.dedup();
        let (depths, given) = (overlap.carry_nodes(depths, 0), overlap.carry_nodes(given, None));
        Earlier { overlap, wires: difference.wires, suspects, given, depths, assignments }
    }

    /// What an old node has become, unless it is a suspect.
    pub(crate) fn unchanged_node(&self, old: NodeId) -> Option<NodeId> {
        self.overlap.new_node(old).filter(|node| self.suspects.binary_search(node).is_err())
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
    /// Makes the state that of a whole sweep's passes. `None` if it has not, because too much has changed.
    pub(crate) fn resweep(
        &mut self,
        start: &Start,
        bias: Bias,
        earlier: &mut Earlier,
    ) -> Option<()> {
        let (graph, wiring) = (self.graph, self.wiring);
        let position = earlier.assignments.iter().position(|it| it.bias == bias)?;
        self.state = earlier.assignments.swap_remove(position).carried(graph, &earlier.overlap);
        let (mut pending, mut stale) = (self.first_pending(start, earlier), earlier.wires.clone());
        let mut budget = (BUDGET.0 * wiring.nodes.len() as f64) as usize + BUDGET.1;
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
                if self.choose(node, pass) {
                    pending.remove(&node);
                } else if turn.pass > pass {
                    (self.state.turns[node], self.state.choices[node]) = (turn, choice);
                }
                if (self.state.turns[node].pass, self.state.choices[node]) != (turn.pass, choice) {
                    let near = wiring.wires(graph, node).flat_map(|wire| wiring.ends(graph, wire));
                    pending.extend(
                        near.filter(|&near| self.moment(near) > now && graph.needs_choice(near)),
                    );
                }
            }
        }
        stale.sort_unstable();
        stale.dedup();
        stale.into_iter().for_each(|wire| _ = self.rebuild(wire, Moment::END));
        Some(())
    }

    /// Takes in the fixed choices of the suspects, and returns the nodes that must choose again.
    fn first_pending(&mut self, start: &Start, earlier: &Earlier) -> BTreeSet<NodeId> {
        let (graph, wiring, state) = (self.graph, self.wiring, &mut self.state);
        let mut pending = BTreeSet::new();
        for &node in &earlier.suspects {
            let given = start.given[node];
            if given.is_some() || state.turns[node].pass == Pass::GIVEN {
                state.choices[node] = given;
                state.turns[node] = if given.is_some() { Turn::GIVEN } else { Turn::NEVER };
            }
            pending.extend(given.is_none().then_some(node));
        }
        // Depths decide a conflict, and an edit can change them all the way to the results.
        let is_deeper = |edge: &Edge| {
            let producer = graph.producers[edge.wire];
            wiring.depths[producer] != earlier.depths[producer]
        };
        let turns = graph.nodes.ids().zip(state.turns.as_slice());
        let conflicts =
            turns.filter(|(_, turn)| turn.conflict >= Conflict::Contested).map(|it| it.0);
        pending.extend(conflicts.filter(|&node| wiring.inputs(node).iter().any(is_deeper)));
        pending
    }

    fn moment(&self, node: NodeId) -> Moment {
        Moment::of(self.state.turns[node].pass, node)
    }

    /// Gives `wire` the state that it has just before `now`, and returns how many ends it has.
    fn rebuild(&mut self, wire: WireId, now: Moment) -> usize {
        let layout = |node: NodeId, port: usize| {
            self.port(self.state.choices[node].filter(|_| self.moment(node) < now), port)
        };
        let produced = layout(self.graph.producers[wire], self.graph.result_port(wire));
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
