//! A choice for some of the nodes, and what it costs.

use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Graph, LayoutId, Node, NodeId, NodeKind, Reach, WireId};

use super::Solver;
use super::survey::Survey;
use super::turns::{Bias, Turn};
use crate::changes::{Changes, MOST_USERS};
use crate::wires::Wires;
use crate::wiring::Edge;
use shardwright_sharding::cost::{relief, whole_cost};

/// What it costs to take an operand in a layout that an annotation or the rule forbids, as a
/// multiple of the op's cost on whole tensors. It outweighs whatever that could save nearby.
const DISOBEDIENCE: f64 = 1e3;

#[derive(Default)]
pub(crate) struct Assignment {
    pub(crate) bias: Bias,
    /// When and how each node has chosen in the sweep.
    pub(crate) turns: Column<Node, Turn>,
    pub(crate) choices: Column<Node, Option<ChoiceId>>,
    pub(crate) wires: Wires,
    pub(crate) survey: Survey,
    pub(crate) changes: Changes,
    /// By how much the kept attempts have let the cost grow.
    growth: f64,
    /// The [attempts](Solver::attempt) that are neither kept nor undone yet.
    attempts: Vec<Attempt>,
    /// The attempts that are kept, if the run [is kept](Solver::is_kept) too.
    history: Vec<Attempt>,
}

struct Attempt {
    node: NodeId,
    old: Option<ChoiceId>,
    new: ChoiceId,
    growth: f64,
    /// How many states of wires were saved before it.
    saved: usize,
}

impl Assignment {
    pub(crate) fn new(graph: &Graph, bias: Bias) -> Assignment {
        Assignment {
            bias,
            turns: Column::filled(graph.nodes.len(), Turn::NEVER),
            choices: Column::filled(graph.nodes.len(), None),
            wires: Wires::new(graph),
            ..Assignment::default()
        }
    }

    /// This assignment as it was before any attempt.
    pub(crate) fn rewound(mut self) -> Assignment {
        self.attempts = std::mem::take(&mut self.history);
        self.undo_to(0);
        Assignment { changes: Changes::default(), growth: 0.0, ..self }
    }

    /// How many attempts are pending.
    #[inline]
    pub(crate) fn pending_count(&self) -> usize {
        self.attempts.len()
    }

    /// The node and the choice of each pending attempt.
    pub(crate) fn pending_choices(&self) -> Vec<(NodeId, ChoiceId)> {
        self.attempts.iter().map(|attempt| (attempt.node, attempt.new)).collect()
    }

    /// Undoes all pending attempts but the first `count`.
    #[inline]
    pub(crate) fn undo_to(&mut self, count: usize) {
        let Some(first) = self.attempts.get(count) else { return };
        self.wires.restore(first.saved);
        for attempt in self.attempts[count..].iter().rev() {
            self.choices[attempt.node] = attempt.old;
        }
        self.attempts.truncate(count);
    }
}

impl Solver<'_> {
    /// Gives `node` this choice for good, which does not count as a change. No attempt is pending.
    #[inline(always)]
    pub(crate) fn set(&mut self, node: NodeId, choice: ChoiceId) {
        self.rewire::<false>(node, choice, 0.0);
    }

    /// Makes the first `count` pending attempts final, and undoes the others. Returns by how much the cost has grown.
    pub(crate) fn keep(&mut self, count: usize) -> f64 {
        self.state.undo_to(count);
        let Assignment { attempts, history, changes, wires, growth, .. } = &mut self.state;
        let mut kept = 0.0;
        for attempt in attempts.iter() {
            changes.note(self.graph, self.wiring, attempt.node);
            kept += attempt.growth;
        }
        *growth += kept;
        if self.is_kept {
            history.append(attempts);
        } else {
            attempts.clear();
            wires.keep();
        }
        kept
    }

    /// Gives `node` this choice until that is undone or kept, and returns by how much the total cost has grown.
    #[inline]
    pub(crate) fn attempt(&mut self, node: NodeId, choice: ChoiceId) -> f64 {
        self.attempt_at_cost(node, choice, self.own_growth(node, choice))
    }

    /// The same, for one who knows the [growth of the node's own cost](Solver::own_growth).
    pub(crate) fn attempt_at_cost(&mut self, node: NodeId, choice: ChoiceId, own: f64) -> f64 {
        let (old, saved) = (self.state.choices[node], self.state.wires.saved_count());
        // Else a user that follows would seem to gain a penalty that was never counted. During the passes, the
        // choices of later nodes may be those of the last run.
        let binds = self.wiring.binds[node] && self.state.changes.are_noted();
        let before = if binds { self.disobedience_after(node) } else { 0.0 };
        let mut growth = self.rewire::<true>(node, choice, own);
        if binds {
            growth += self.disobedience_after(node) - before;
        }
        self.state.attempts.push(Attempt { node, old, new: choice, growth, saved });
        growth
    }

    /// Changes the choice of `node`, and returns `growth` plus that of the cost of its wires.
    #[inline(always)]
    fn rewire<const SAVES: bool>(
        &mut self,
        node: NodeId,
        choice: ChoiceId,
        mut growth: f64,
    ) -> f64 {
        let Solver { state: Assignment { choices, wires, .. }, options, prices, .. } = self;
        let before = choices[node].replace(choice).map_or(&[][..], |old| options.table.ports(old));
        let after = options.table.ports(choice);
        for edge in self.wiring.inputs(node) {
            let (old, new) = (before.get(edge.port as usize).copied(), after[edge.port as usize]);
            if old != Some(new) {
                if SAVES {
                    wires.save(edge.wire);
                }
                growth += wires.redirect(edge.wire, old, new, prices);
            }
        }
        let node = &self.graph.nodes[node];
        for (index, wire) in node.results().enumerate() {
            let new = after[node.operand_ports as usize + index];
            if wires[wire].produced != Some(new) {
                if SAVES {
                    wires.save(wire);
                }
                growth += wires.produce(wire, new, prices);
            }
        }
        growth
    }

    /// By how much `choice` would let the cost of `node` itself grow, without that of its wires.
    #[inline]
    pub(crate) fn own_growth(&self, node: NodeId, choice: ChoiceId) -> f64 {
        self.node_cost(node, Some(choice)) - self.node_cost(node, self.state.choices[node])
    }

    /// The cost of the wires of `node`, which is the most that another choice can save there.
    #[inline]
    pub(crate) fn cost_around(&self, node: NodeId) -> f64 {
        self.wiring.wires(self.graph, node).map(|wire| self.state.wires[wire].cost).sum()
    }

    /// The first of the cheapest of `choices` for `node`, with by how much it would let the cost grow.
    pub(crate) fn cheapest(
        &mut self,
        node: NodeId,
        choices: &[ChoiceId],
    ) -> Option<(f64, ChoiceId)> {
        let (pending, mut best) = (self.state.attempts.len(), None);
        for &choice in choices {
            let growth = self.attempt(node, choice);
            self.state.undo_to(pending);
            if best.is_none_or(|(least, _)| growth < least) {
                best = Some((growth, choice));
            }
        }
        best
    }

    /// The same without the growth, so a single choice is not even tried.
    #[inline]
    pub(crate) fn best_of(&mut self, node: NodeId, choices: &[ChoiceId]) -> Option<ChoiceId> {
        match choices {
            [] | [_] => choices.first().copied(),
            _ => self.cheapest(node, choices).map(|best| best.1),
        }
    }

    /// The cost of the whole assignment, given that which its survey has found.
    pub(crate) fn total_cost(&self, surveyed: f64) -> f64 {
        // A reshard that is impossible costs infinitely much, which cannot be taken away again.
        Some(surveyed + self.state.growth).filter(|cost| cost.is_finite()).unwrap_or_else(|| {
            let nodes =
                self.wiring.nodes().map(|node| self.node_cost(node, self.state.choices[node]));
            nodes.sum::<f64>() + self.reshard_cost()
        })
    }

    pub(crate) fn reshard_cost(&self) -> f64 {
        self.state.wires.costs().sum()
    }

    #[inline]
    pub(crate) fn port(&self, choice: Option<ChoiceId>, port: usize) -> Option<LayoutId> {
        choice.map(|choice| self.options.table.port(choice, port))
    }

    /// The cost of `node` itself under `choice`, without that of its wires.
    #[inline(always)]
    pub(crate) fn node_cost(&self, node: NodeId, choice: Option<ChoiceId>) -> f64 {
        let Some(choice) = choice else { return 0.0 };
        let mut cost = self.options.cost(choice).total();
        if self.wiring.is_bound[node] {
            cost += self.disobedience(node, choice);
        }
        if let Some(rule) = self.wiring.is_relieved[node].then(|| self.graph.rule(node)).flatten() {
            cost -= relief(
                self.graph.machine(),
                rule,
                &self.options.table[self.options.table.option(choice)],
            );
        }
        cost * f64::from(self.graph.nodes[node].repeats)
    }

    /// What `user` pays under `choice` for the operands that it takes in a forbidden layout.
    #[cold]
    fn disobedience(&self, user: NodeId, choice: ChoiceId) -> f64 {
        self.wiring.inputs(user).iter().map(|edge| self.penalty(edge, choice)).sum()
    }

    /// What the other users of the results of `node` pay for that, as often as they run.
    #[cold]
    fn disobedience_after(&self, node: NodeId) -> f64 {
        let users = |wire| self.wiring.users(wire).take(MOST_USERS);
        let edges = self.graph.nodes[node].results().flat_map(users);
        let paid = |edge: &Edge| {
            let choice = self.state.choices[edge.user]?;
            Some(self.penalty(edge, choice) * f64::from(self.graph.nodes[edge.user].repeats))
        };
        edges.filter(|it| it.user != node && self.wiring.is_bound[it.user]).filter_map(paid).sum()
    }

    /// Whether a shard of `wire` is larger in the layout `to` than in `from`.
    pub(crate) fn grows(&self, wire: WireId, from: LayoutId, to: LayoutId) -> bool {
        let layouts = &self.prices.list.layouts;
        self.graph
            .size(wire)
            .is_some_and(|it| it.shard_bytes(&layouts[to]) > it.shard_bytes(&layouts[from]))
    }

    fn penalty(&self, edge: &Edge, choice: ChoiceId) -> f64 {
        let (graph, produced) = (self.graph, self.state.wires[edge.wire].produced);
        let (rule, taken) =
            (graph.rule(edge.user), self.options.table.port(choice, edge.port as usize));
        let disobeys = match graph.nodes[graph.producers[edge.wire]].kind {
            NodeKind::Annotation(number) if graph.annotation(number).reach == Reach::Users => {
                produced != Some(taken)
            }
            _ => {
                let must_not_grow = edge.port == 0 && rule.is_some_and(|rule| rule.must_not_grow);
                must_not_grow
                    && produced.is_some_and(|produced| self.grows(edge.wire, produced, taken))
            }
        };
        rule.filter(|_| disobeys).map_or(0.0, |rule| DISOBEDIENCE * whole_cost(rule))
    }
}
