//! Local search, after Kernighan and Lin.
//!
//! A reshard is rarely removed by changing one op, which only moves it. So a move pushes a layout
//! from one side of a costly wire through a bounded region, always across the costliest wire next,
//! and then keeps the steps up to the point where the total cost was lowest.

use std::collections::BinaryHeap;
use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Effort, LayoutId, Node, NodeId, WireId};
use smallvec::SmallVec;

use crate::boundary::Start;
use crate::candidates::{Adapt, most_devices};
use crate::changes::MOST_USERS;
use crate::costs::least_contraction_cost;
use crate::dead_ends::Visit;
use crate::solver::Solver;

const ROUNDS: usize = 6;
/// Later rounds are expected to gain at most this many times as much as the last one.
const OPTIMISM: f64 = 2.0;
/// The most nodes that one move changes.
const MOVE_STEPS: usize = 64;
/// A move takes no step that leaves it worse off than this many times the cost that it set out to remove.
const PATIENCE: f64 = 6.0;
/// A move ends after this many steps that each add much to the cost, with none between that lowers it.
const MOST_SETBACKS: usize = 4;
/// A smaller share of that cost is a rounding error, and no gain.
const LEAST_GAIN: f64 = 1e-6;
/// All moves together take at most this many steps for each node, and a fixed number more.
const BUDGET: (usize, usize) = (8, 50_000);

/// After moves have failed this often at wires that look alike, as in repeated layers, they stop there.
const MOST_FAILURES: u8 = 2;

/// A node that a move may change next, so that it agrees with `layout` at `port`.
#[derive(Clone, Copy)]
struct Push {
    node: NodeId,
    port: usize,
    layout: LayoutId,
    wire: WireId,
}

struct Search {
    /// The number of the last move that tried each node.
    tried: Column<Node, u32>,
    move_number: u32,
    /// How often in a row nothing was gained at a wire with each [look](Solver::look).
    failures: FxHashMap<u64, u8>,
    /// The wires that the next round is to visit, besides those near a change.
    hopeful: Vec<WireId>,
    steps_left: usize,
    frontier: Vec<Push>,
    /// The node of each step at the current wire, if the run is kept.
    steps: Vec<NodeId>,
    /// How many nodes this round's moves have changed for good.
    changes: usize,
}

impl Solver<'_> {
    /// Improves the assignment. It gives up once it gains too slowly to get below the cost of a `rival`,
    /// and returns whether the rival is cheaper in the end.
    pub(crate) fn search(&mut self, start: &Start, rival: Option<f64>) -> bool {
        self.fuse_windows();
        let mut search = Search {
            tried: Column::filled(self.graph.nodes.len(), 0),
            move_number: 1,
            failures: FxHashMap::default(),
            hopeful: self.state.wires.costly().collect(),
            steps_left: BUDGET.0 * self.wiring.nodes.len() + BUDGET.1,
            frontier: Vec::new(),
            steps: Vec::new(),
            changes: 0,
        };
        let mut last_cost = f64::INFINITY;
        for rounds_left in (0..ROUNDS).rev() {
            self.state.changes.next_round();
            self.visit_costly_wires(start, &mut search);
            if std::mem::take(&mut search.changes) == 0 {
                break;
            }
            self.tighten_near_changes(start);
            if let Some(rival) = rival {
                let cost = self.total_cost();
                let gain = std::mem::replace(&mut last_cost, cost) - cost;
                if cost - OPTIMISM * gain * rounds_left as f64 > rival {
                    return true;
                }
            }
        }
        // Nothing has changed since the last cost was worked out.
        let cost = || if last_cost.is_finite() { last_cost } else { self.total_cost() };
        rival.is_some_and(|rival| rival < cost())
    }

    /// Goes backward, so that a chain of nodes is tightened in one go.
    fn tighten_near_changes(&mut self, start: &Start) {
        let mut queue = BinaryHeap::from(self.state.changes.near().to_vec());
        while let Some(node) = queue.pop() {
            if queue.peek() != Some(&node) && start.given[node].is_none() {
                let known = self.state.changes.near().len();
                self.tighten(node);
                queue
                    .extend(self.state.changes.near()[known..].iter().filter(|&&near| near < node));
            }
        }
    }

    /// The costliest come first, and among equal ones the earliest.
    fn visit_costly_wires(&mut self, start: &Start, search: &mut Search) {
        let mut wires = std::mem::take(&mut search.hopeful);
        let near = self.state.changes.near().iter();
        wires.extend(near.flat_map(|&node| self.wiring.wires(self.graph, node)));
        wires.sort();
        wires.dedup();
        let costs = wires.into_iter().map(|wire| (wire, self.state.wires[wire].cost));
        let mut costly: Vec<(WireId, f64)> = costs.filter(|&(_, cost)| cost > 0.0).collect();
        costly.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (wire, _) in costly {
            let look = self.look(wire);
            let mut failures = search.failures.get(&look).copied().unwrap_or(0);
            if failures < MOST_FAILURES {
                self.callees.poll();
                failures =
                    if self.gains_at(Visit { bias: self.state.bias, wire, look }, start, search) {
                        0
                    } else {
                        failures + 1
                    };
                search.failures.insert(look, failures);
            }
            search.hopeful.extend((failures < MOST_FAILURES).then_some(wire));
        }
    }

    /// Makes the moves of `visit`, and returns whether any is kept.
    fn gains_at(&mut self, visit: Visit, start: &Start, search: &mut Search) -> bool {
        if let Some(steps) = self.known_dead_end(visit, start, search.steps_left) {
            search.steps_left -= steps;
            return false;
        }
        let changes = search.changes;
        self.moves_at(visit.wire, start, search);
        let steps = std::mem::take(&mut search.steps);
        if self.is_kept && search.changes == changes && search.steps_left > 0 {
            self.note_dead_end(visit, start, steps);
        }
        search.changes > changes
    }

    /// A hash of the choices within two steps of `wire`.
    fn look(&self, wire: WireId) -> u64 {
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

    /// Tries the producer's layout on the users of `wire`, each user's on the producer, and new ones.
    fn moves_at(&mut self, wire: WireId, start: &Start, search: &mut Search) {
        let mut wanted = self.state.wires.wanted(wire);
        wanted.truncate(MOST_USERS);
        if let Some(produced) = self.state.wires[wire].produced {
            self.push_to_users(wire, produced, search);
        }
        self.try_move(wire, search);
        for layout in wanted.into_iter().chain(self.instead_of_sum(wire, &start.whole_anyway)) {
            self.push_to_producer(wire, layout, search);
            self.try_move(wire, search);
        }
        for layout in self.instead_of_gather(wire) {
            self.push_to_users(wire, layout, search);
            self.try_move(wire, search);
        }
    }

    fn try_move(&mut self, origin: WireId, search: &mut Search) {
        let stake = self.state.wires[origin].cost;
        let (mut growth, mut best) = (0.0, (-LEAST_GAIN * stake, 0));
        let (mut steps, mut setbacks) = (0, 0);
        while stake > 0.0 && setbacks < MOST_SETBACKS && steps < MOVE_STEPS && search.steps_left > 0
        {
            let Some(push) = self.costliest(search) else { break };
            search.steps_left -= 1;
            search.tried[push.node] = search.move_number;
            if self.is_kept {
                search.steps.push(push.node);
            }
            let is_too_costly = |step: f64| growth + step > PATIENCE * stake;
            // Wires can save no more than they cost, which takes no planning of reshards to know.
            let is_hopeless = |solver: &Self, own: f64| {
                is_too_costly(own) && is_too_costly(own - solver.cost_around(push.node))
            };
            if self.least_own_growth(push).is_some_and(|own| is_hopeless(self, own)) {
                continue;
            }
            let choices = self.adapted(push.node, push.port, push.layout, Adapt::Replace);
            let Some(choice) = self.closest_then_cheapest(push, &choices) else { continue };
            let (old, own) = (self.state.choices[push.node], self.own_growth(push.node, choice));
            if is_hopeless(self, own) {
                continue;
            }
            let step = self.attempt_at_cost(push.node, choice, own);
            if is_too_costly(step) {
                self.state.undo_to(steps);
                continue;
            }
            steps += 1;
            growth += step;
            setbacks = if step < -LEAST_GAIN * stake {
                0
            } else {
                setbacks + usize::from(step > stake / 2.0)
            };
            if growth < best.0 {
                best = (growth - LEAST_GAIN * stake, steps);
            }
            self.extend_frontier(push.node, old, choice, search);
        }
        self.keep(best.1);
        search.changes += best.1;
        search.frontier.clear();
        search.move_number += 1;
    }

    /// A bound below the growth of a contraction's own cost under `push`, which works out no choice.
    /// Many moves end at a contraction that they would repeat.
    #[inline]
    fn least_own_growth(&self, push: Push) -> Option<f64> {
        let rule = self.graph.rule(push.node).filter(|rule| rule.effort == Effort::Contraction)?;
        let (table, layouts) = (&self.options.table, &self.prices.list.layouts);
        let choice = self.state.choices[push.node]?;
        let current = (&table[table.option(choice)], &layouts[table.port(choice, push.port)]);
        let least = least_contraction_cost(rule, most_devices(current, &layouts[push.layout]));
        let repeats = f64::from(self.graph.nodes[push.node].repeats);
        Some(least * repeats - self.node_cost(push.node, Some(choice)))
    }

    /// Of the choices that need no reshard on the pushed wire, or else of all, the cheapest.
    fn closest_then_cheapest(&mut self, push: Push, choices: &[ChoiceId]) -> Option<ChoiceId> {
        if let [] | [_] = choices {
            return choices.first().copied();
        }
        let agrees = |choice: &ChoiceId| self.options.table.port(*choice, push.port) == push.layout;
        let agreeing: SmallVec<[ChoiceId; 4]> = choices.iter().copied().filter(agrees).collect();
        match if agreeing.is_empty() { choices } else { &agreeing } {
            &[only] => Some(only),
            choices => self.cheapest(push.node, choices).map(|best| best.1),
        }
    }

    fn costliest(&self, search: &mut Search) -> Option<Push> {
        let (mut index, mut best) = (0, None);
        while let Some(push) = search.frontier.get(index) {
            if search.tried[push.node] == search.move_number {
                search.frontier.remove(index);
                continue;
            }
            let cost = self.state.wires[push.wire].cost;
            if best.is_none_or(|(_, most)| cost > most) {
                best = Some((index, cost));
            }
            index += 1;
        }
        Some(search.frontier.remove(best?.0))
    }

    /// Adds the pushes that follow from `node` having `new` instead of `old`.
    fn extend_frontier(
        &self,
        node: NodeId,
        old: Option<ChoiceId>,
        new: ChoiceId,
        search: &mut Search,
    ) {
        let before = old.map_or(&[][..], |old| self.options.table.ports(old));
        let after = self.options.table.ports(new);
        let changed = |port: usize| Some(after[port]).filter(|new| Some(new) != before.get(port));
        for edge in self.wiring.inputs(node).iter().take(MOST_USERS) {
            if let Some(layout) = changed(edge.port as usize)
                && self.state.wires[edge.wire].cost > 0.0
            {
                self.push_to_producer(edge.wire, layout, search);
            }
        }
        let info = &self.graph.nodes[node];
        for (index, wire) in info.results().take(MOST_USERS).enumerate() {
            if let Some(layout) = changed(info.operand_ports as usize + index) {
                self.push_to_users(wire, layout, search);
            }
        }
    }

    #[inline]
    fn push_to_producer(&self, wire: WireId, layout: LayoutId, search: &mut Search) {
        let node = self.graph.producers[wire];
        if search.tried[node] != search.move_number
            && self.state.wires[wire].produced != Some(layout)
        {
            search.frontier.push(Push { node, port: self.graph.result_port(wire), layout, wire });
        }
    }

    fn push_to_users(&self, wire: WireId, layout: LayoutId, search: &mut Search) {
        for edge in self.wiring.users(wire).take(MOST_USERS) {
            if self.port(self.state.choices[edge.user], edge.port as usize) != Some(layout) {
                search.frontier.push(Push {
                    node: edge.user,
                    port: edge.port as usize,
                    layout,
                    wire,
                });
            }
        }
    }
}
