//! The first assignment: layouts spread forward and backward from whatever is fixed.

use shardwright_ir::index_of;
use shardwright_sharding::{ChoiceId, LayoutId, NodeId, NodeKind, WireId};

use crate::boundary::Start;
use crate::candidates::Adapt;
use crate::options::{Choices, Surroundings, copied};
use crate::solver::Solver;
use crate::wiring::Edge;

/// How often the two directions alternate before the nodes that nothing has reached run whole.
const ROUNDS: usize = 4;
const POLL_INTERVAL: usize = 1024;

/// How a sweep settles a conflict between operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bias {
    /// It takes what is cheapest at that op.
    Cheapest,
    /// The operand with the longest computation behind it stays as it is, and weights move. This
    /// can cost more at one op and save it at the next ones.
    Activations,
}

impl Solver<'_> {
    /// Chooses for every open node. Returns whether the other bias would have chosen differently anywhere.
    pub(crate) fn sweep(&mut self, start: &Start, bias: Bias) -> bool {
        let mut sweep = Sweep { bias, disagree: false };
        let mut waiting = start.open.clone();
        for pass in 0..=2 * ROUNDS {
            let is_last = pass == 2 * ROUNDS;
            waiting.retain(|&node| !self.choose(node, &mut sweep, is_last));
            waiting.reverse();
        }
        start.open.iter().rev().for_each(|&node| self.tighten(node));
        // A loop's carry has chosen before the value that it is yielded.
        for &node in &start.carries {
            let choices = self.choices_in(node, &self.surroundings(node));
            self.improve(node, &choices);
        }
        sweep.disagree
    }

    /// For each port, the layout that its tensor has, or the one that most of its users want.
    #[inline(always)]
    pub(crate) fn surroundings(&self, node: NodeId) -> Surroundings {
        let info = &self.graph.nodes[node];
        let count = info.operand_ports as usize + info.results().len();
        let mut known = match count {
            ..=6 => Surroundings::from_buf_and_len([None; 6], count),
            _ => Surroundings::from_elem(None, count),
        };
        let (operands, results) = known.split_at_mut(info.operand_ports as usize);
        for edge in self.wiring.inputs(node) {
            operands[edge.port as usize] = self.state.wires[edge.wire].produced;
        }
        for (layout, wire) in results.iter_mut().zip(info.results()) {
            *layout = self.state.wires.most_wanted(wire);
        }
        known
    }

    /// Gives `node` the cheapest of `choices`, if that lowers the cost.
    pub(crate) fn improve(&mut self, node: NodeId, choices: &[ChoiceId]) {
        if let Some((_, choice)) = self.cheapest(node, choices).filter(|best| best.0 < 0.0) {
            self.attempt(node, choice);
            self.keep(1);
        }
    }

    /// Lets `node` compute only the part that its users slice off, where that costs nothing.
    #[inline]
    pub(crate) fn tighten(&mut self, node: NodeId) {
        for wire in self.graph.nodes[node].results() {
            if self.state.wires[wire].only_demand() != self.state.wires[wire].produced {
                self.tighten_result(node, wire);
            }
        }
    }

    #[inline(never)]
    fn tighten_result(&mut self, node: NodeId, wire: WireId) {
        let (produced, wanted) = (self.state.wires[wire].produced, self.state.wires.wanted(wire));
        let differs = |&&layout: &&LayoutId| layout != LayoutId::WHOLE && Some(layout) != produced;
        let Some(&wanted) = wanted.iter().filter(differs).min() else { return };
        let choices = self.adapted(node, self.graph.result_port(wire), wanted, Adapt::Add);
        if !choices.is_empty() {
            self.improve(node, &choices);
        }
    }

    /// The choices that change that of `node` to suit `layout` at `port`.
    #[inline]
    pub(crate) fn adapted(
        &mut self,
        node: NodeId,
        port: usize,
        layout: LayoutId,
        how: Adapt,
    ) -> Choices {
        let Some(current) = self.state.choices[node] else { return Choices::new() };
        let (NodeKind::Op(rule) | NodeKind::Carry(rule)) = self.graph.nodes[node].kind else {
            return self.adapted_without_rule(node, current, port, layout);
        };
        copied(self.options.adapted(&mut self.prices.layouts, (rule, current), (port, layout), how))
    }

    #[inline(never)]
    fn adapted_without_rule(
        &mut self,
        node: NodeId,
        current: ChoiceId,
        port: usize,
        layout: LayoutId,
    ) -> Choices {
        match self.graph.nodes[node].kind {
            NodeKind::Call(site) => {
                let mut surroundings = self.surroundings(node);
                surroundings[port] = Some(layout);
                self.call_choices(node, site, &surroundings)
                    .into_iter()
                    .filter(|&choice| choice != current)
                    .collect()
            }
            _ if self.fixed_layout(node).is_some() => Choices::new(),
            _ => Some(self.closest(node, layout))
                .filter(|&choice| choice != current)
                .into_iter()
                .collect(),
        }
    }

    #[inline(always)]
    fn choices_in(&mut self, node: NodeId, surroundings: &Surroundings) -> Choices {
        let (NodeKind::Op(rule) | NodeKind::Carry(rule)) = self.graph.nodes[node].kind else {
            return self.choices_without_rule(node, surroundings);
        };
        copied(self.options.around(&mut self.prices.layouts, rule, surroundings))
    }

    #[inline(never)]
    fn choices_without_rule(&mut self, node: NodeId, surroundings: &Surroundings) -> Choices {
        match self.graph.nodes[node].kind {
            NodeKind::Call(site) => self.call_choices(node, site, surroundings),
            _ => {
                let layouts = surroundings.iter().flatten().copied().chain([LayoutId::WHOLE]);
                layouts.map(|layout| self.closest(node, layout)).collect()
            }
        }
    }

    /// Chooses for `node`, unless nothing around it is known yet and it can wait.
    fn choose(&mut self, node: NodeId, sweep: &mut Sweep, is_last: bool) -> bool {
        if index_of(node).is_multiple_of(POLL_INTERVAL) {
            self.callees.poll();
        }
        let surroundings = self.surroundings(node);
        let is_isolated = !is_last && surroundings.iter().all(Option::is_none);
        let is_call = matches!(self.graph.nodes[node].kind, NodeKind::Call(_));
        if is_isolated && !is_call {
            return false;
        }
        let choices = self.choices_in(node, &surroundings);
        // A callee may have annotations of its own to spread.
        if is_isolated
            && self.options.table.ports(choices[0]).iter().all(|&it| it == LayoutId::WHOLE)
        {
            return false;
        }
        let choice = match choices[..] {
            [only] => only,
            _ => self.settle(node, &choices, sweep),
        };
        self.set(node, choice);
        true
    }

    #[inline(never)]
    fn settle(&mut self, node: NodeId, choices: &[ChoiceId], sweep: &mut Sweep) -> ChoiceId {
        let cheapest = self.cheapest(node, choices).map_or(choices[0], |best| best.1);
        let has_layout = |edge: &&Edge| self.state.wires[edge.wire].produced.is_some();
        let inputs = self.wiring.inputs(node).iter().filter(has_layout);
        let Some(&leader) =
            inputs.rev().max_by_key(|edge| self.wiring.depths[self.graph.producers[edge.wire]])
        else {
            return cheapest;
        };
        let layouts = &self.prices.layouts;
        let held =
            &layouts[self.state.wires[leader.wire].produced.unwrap_or(LayoutId::WHOLE)].splits;
        let kept = |choice: ChoiceId| {
            let taken = &layouts[self.options.table.port(choice, leader.port as usize)].splits;
            held.iter().filter(|split| taken.contains(split)).count()
        };
        if kept(cheapest) == held.len() {
            return cheapest;
        }
        let most = choices.iter().map(|&choice| kept(choice)).max().unwrap_or(0);
        if kept(cheapest) == most {
            return cheapest;
        }
        sweep.disagree = true;
        let loyal: Choices =
            choices.iter().copied().filter(|&choice| kept(choice) == most).collect();
        match sweep.bias {
            Bias::Cheapest => cheapest,
            Bias::Activations => self.cheapest(node, &loyal).map_or(cheapest, |best| best.1),
        }
    }
}

struct Sweep {
    bias: Bias,
    disagree: bool,
}
