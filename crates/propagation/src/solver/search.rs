//! Local search, after Kernighan and Lin.
//!
//! A reshard is rarely removed by changing one op, which only moves it. So a move pushes a layout
//! from one side of a costly wire through a bounded region, always across the costliest wire next,
//! and then keeps the steps up to the point where the total cost was lowest.

use rustc_hash::FxHashMap;
use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Effort, LayoutId, Node, NodeId, NodeKind, WireId};
use smallvec::SmallVec;

use super::Solver;
use super::outcomes::Visit;
use super::precedent::Precedent;
use super::relocation::Seen;
use super::start::Start;
use super::survey::Costly;
use crate::candidates::{Adapt, most_devices};
use crate::changes::MOST_USERS;
use shardwright_sharding::cost::least_contraction_cost;

const ROUNDS: usize = 6;
/// Later rounds are expected to gain at most this many times as much as the last one.
const OPTIMISM: f64 = 2.0;
/// The most nodes that one move changes.
const MOVE_STEPS: usize = 64;
/// The same for a move that only scatters a sum before it is rounded.
const ROUNDING_STEPS: usize = 4;
/// A move takes no step that leaves it worse off than this many times the cost that it set out to remove.
const PATIENCE: f64 = 6.0;
/// A move ends after this many steps that each add much to the cost, with none between that lowers it.
const MOST_SETBACKS: usize = 4;
/// A smaller share of that cost is a rounding error, and no gain.
const LEAST_GAIN: f64 = 1e-6;
/// On a machine, a callee is not asked to change for less than this share of its time.
const TRIFLE: f64 = 3e-3;
/// All moves together take at most this many steps for each node, and a fixed number more.
const BUDGET: (usize, usize) = (8, 50_000);

/// A node that a move may change next, so that it agrees with `layout` at `port`.
#[derive(Clone, Copy)]
struct Push {
    node: NodeId,
    port: usize,
    layout: LayoutId,
    wire: WireId,
}

pub(super) struct Search {
    /// The number of the last move that tried each node.
    tried: Column<Node, u32>,
    move_number: u32,
    /// By look.
    precedents: FxHashMap<u64, Precedent>,
    /// The [goal](Precedent::goal) at the current wire.
    goal: Option<f64>,
    /// The wires that the next round is to visit, besides those near a change.
    hopeful: Vec<Costly>,
    steps_left: usize,
    frontier: Vec<Push>,
    /// The node of each step at the current wire, if the run is kept.
    steps: Vec<NodeId>,
    seen: Seen,
    /// How many nodes this round's moves have changed for good.
    changes: usize,
}

impl Search {
    pub(super) fn new(solver: &Solver) -> Search {
        Search {
            tried: Column::filled(solver.graph.nodes.len(), 0),
            move_number: 1,
            precedents: FxHashMap::default(),
            goal: None,
            hopeful: Vec::new(),
            steps_left: BUDGET.0 * solver.wiring.node_count() + BUDGET.1,
            frontier: Vec::new(),
            steps: Vec::new(),
            seen: Seen::new(),
            changes: 0,
        }
    }
}

impl Solver<'_> {
    /// Improves the assignment. It gives up once it gains too slowly to get below the cost of a `rival`,
    /// and returns whether the rival is cheaper in the end.
    pub(crate) fn search(&mut self, start: &Start, rival: Option<f64>) -> bool {
        self.fuse_windows(false);
        let mut search = Search { hopeful: self.state.survey.costly.clone(), ..Search::new(self) };
        let rival = rival.map(|rival| (rival, self.state.survey.cost()));
        let mut last_cost = f64::INFINITY;
        for rounds_left in (0..ROUNDS).rev() {
            self.state.changes.next_round();
            self.visit_costly_wires(start, &mut search);
            if std::mem::take(&mut search.changes) == 0 {
                break;
            }
            self.tighten_from(self.state.changes.near().to_vec(), start);
            if let Some((rival, surveyed)) = rival {
                let cost = self.total_cost(surveyed);
                let gain = std::mem::replace(&mut last_cost, cost) - cost;
                if cost - OPTIMISM * gain * rounds_left as f64 > rival {
                    break;
                }
            }
        }
        rival.is_some_and(|(rival, surveyed)| rival < self.total_cost(surveyed))
    }

    fn visit_costly_wires(&mut self, start: &Start, search: &mut Search) {
        let (mut wires, near) = (std::mem::take(&mut search.hopeful), self.state.changes.near());
        if !near.is_empty() {
            self.relist_costly(
                &mut wires,
                near.iter().flat_map(|&node| self.wiring.wires(self.graph, node)),
            );
        }
        wires.retain(|&Costly { wire, look, .. }| {
            let look = look.filter(|_| !self.state.changes.are_near(wire));
            let look = look.unwrap_or_else(|| self.look(wire));
            let mut precedent = search.precedents.get(&look).copied().unwrap_or_default();
            if !precedent.is_hopeless() {
                self.callees.poll();
                search.goal = precedent.goal();
                let goal = search.goal.map(f64::to_bits);
                let visit = Visit { bias: self.state.bias, wire, look, goal };
                precedent.note(self.growth_at(visit, start, search));
                search.precedents.insert(look, precedent);
            }
            !precedent.is_hopeless()
        });
        search.hopeful = wires;
    }

    /// Makes the moves of `visit`, and returns by how much those that are kept let the cost grow.
    fn growth_at(&mut self, visit: Visit, start: &Start, search: &mut Search) -> f64 {
        if let Some(steps) = self.recall(visit, start, search.steps_left) {
            search.steps_left -= steps;
        } else {
            search.steps.clear();
            search.seen.clear();
            self.moves_at(visit.wire, start, search);
            if self.is_kept && search.steps_left > 0 {
                self.remember(visit, start, &search.steps, &search.seen);
            }
        }
        let changes = self.state.pending_count();
        search.changes += changes;
        self.keep(changes)
    }

    /// Tries the producer's layout on the users of `wire`, each user's on the producer, and new ones.
    fn moves_at(&mut self, wire: WireId, start: &Start, search: &mut Search) {
        // This one gains in every layer of a narrow model. The others wait for the next round, which tries them once.
        for layout in self.before_rounding(wire) {
            self.push_to_users(wire, layout, search);
            self.try_short_move(self.state.wires[wire].cost, ROUNDING_STEPS, search);
            if self.state.pending_count() > 0 {
                return;
            }
        }
        let mut wanted = self.state.wires.wanted(wire);
        wanted.truncate(MOST_USERS);
        if let Some(produced) = self.state.wires[wire].produced {
            self.push_to_users(wire, produced, search);
        }
        self.try_move(self.state.wires[wire].cost, search);
        let unsummed =
            [self.instead_of_sum(wire, start), self.instead_of_masking(wire, &mut search.seen)];
        for layout in wanted.into_iter().chain(unsummed.into_iter().flatten()) {
            self.push_to_producer(wire, layout, search);
            self.try_move(self.state.wires[wire].cost + self.routing_cost(wire), search);
        }
        let moved =
            [self.instead_of_gather(wire), self.instead_of_repeating(wire, &mut search.seen)];
        for layout in moved.into_iter().flatten() {
            self.push_to_users(wire, layout, search);
            self.try_move(self.state.wires[wire].cost, search);
        }
    }

    /// Leaves the steps that are worth keeping as pending attempts. `stake` is the cost to remove.
    pub(super) fn try_move(&mut self, stake: f64, search: &mut Search) {
        self.try_short_move(stake, MOVE_STEPS, search);
    }

    fn try_short_move(&mut self, stake: f64, most_steps: usize, search: &mut Search) {
        let earlier = self.state.pending_count();
        let (mut growth, mut best) = (0.0, (-LEAST_GAIN * stake, 0));
        let (mut steps, mut setbacks) = (0, 0);
        while stake > 0.0 && setbacks < MOST_SETBACKS && steps < most_steps && search.steps_left > 0
        {
            let Some(push) = self.costliest(search) else { break };
            search.steps_left -= 1;
            search.tried[push.node] = search.move_number;
            if self.is_kept {
                search.steps.push(push.node);
            }
            let is_too_costly = |step: f64| step > 0.0 && growth + step > PATIENCE * stake;
            // Wires can save no more than they cost, which takes no planning of reshards to know.
            let is_hopeless = |solver: &Self, own: f64| {
                is_too_costly(own) && is_too_costly(own - solver.cost_around(push.node))
            };
            if self.least_own_growth(push).is_some_and(|own| is_hopeless(self, own))
                || self.is_trifle_for_call(push.node, stake)
            {
                continue;
            }
            let choices = self.adapted(push.node, push.port, push.layout, Adapt::Replace);
            let Some(choice) = self.closest_then_cheapest(push, &choices) else { continue };
            let (old, own) = (self.state.choices[push.node], self.own_growth(push.node, choice));
            if is_hopeless(self, own) {
                continue;
            }
            let step = self.attempt_at_cost(push.node, choice, own);
            // What a loop carries costs something in every trip until its other end has followed.
            if is_too_costly(step) && !(step.is_finite() && self.touches_carry(push.node)) {
                self.state.undo_to(earlier + steps);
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
                if search.goal == Some(growth) {
                    break;
                }
            }
            self.extend_frontier(push.node, old, choice, search);
        }
        self.state.undo_to(earlier + best.1);
        search.frontier.clear();
        search.move_number += 1;
    }

    /// Whether `node` is a call that takes far longer than `stake`.
    #[inline]
    fn is_trifle_for_call(&self, node: NodeId, stake: f64) -> bool {
        self.is_dear_to_ask(node) && stake < TRIFLE * self.node_cost(node, self.state.choices[node])
    }

    #[inline]
    fn touches_carry(&self, node: NodeId) -> bool {
        let is_carry = |end| matches!(self.graph.nodes[end].kind, NodeKind::Carry(_));
        let mut wires = self.wiring.wires(self.graph, node).take(MOST_USERS);
        !self.wiring.carries.is_empty()
            && wires.any(|wire| self.wiring.ends(self.graph, wire).take(MOST_USERS).any(is_carry))
    }

    /// A bound below the growth of a contraction's own cost under `push`, which works out no choice.
    /// Many moves end at a contraction that they would repeat.
    #[inline]
    fn least_own_growth(&self, push: Push) -> Option<f64> {
        let rule = self.graph.rule(push.node).filter(|rule| {
            rule.effort == Effort::Contraction && !self.wiring.is_relieved[push.node]
        })?;
        let (table, layouts) = (&self.options.table, &self.prices.list.layouts);
        let choice = self.state.choices[push.node]?;
        let current = (&table[table.option(choice)], &layouts[table.port(choice, push.port)]);
        let least = least_contraction_cost(
            self.graph.machine(),
            rule,
            most_devices(current, &layouts[push.layout]),
        );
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
        self.best_of(push.node, if agreeing.is_empty() { choices } else { &agreeing })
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
            // A finished sum becomes partial for nothing, but then it need not have been finished.
            if let Some(layout) = changed(edge.port as usize)
                && (self.state.wires[edge.wire].cost > 0.0
                    || self.prices.list.layouts[layout].partial.is_some())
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
    pub(super) fn push_to_producer(&self, wire: WireId, layout: LayoutId, search: &mut Search) {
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
