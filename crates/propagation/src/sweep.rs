//! The first assignment: layouts spread forward and backward from whatever is fixed.

use shardwright_ir::{Column, index_of};
use shardwright_sharding::{ChoiceId, LayoutId, Node, NodeId, NodeKind};

use crate::options::{Adapt, Choices, Surroundings};
use crate::solver::Solver;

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
    /// Chooses for every node. Returns whether the other bias would have chosen differently anywhere.
    pub(crate) fn sweep(&mut self, bias: Bias) -> bool {
        let wiring = self.wiring.clone();
        let mut open = Vec::with_capacity(wiring.nodes.len());
        for &node in &wiring.nodes {
            match self.fixed_layout(node) {
                Some(layout) => {
                    let layout = self.options.layouts.intern_copy(layout);
                    let choice = self.uniform(node, layout);
                    self.assign(node, Some(choice));
                }
                None => open.push(node),
            }
        }
        let mut sweep = Sweep { bias, depths: self.depths(), disagree: false };
        let mut waiting = open.clone();
        for pass in 0..=2 * ROUNDS {
            let is_last = pass == 2 * ROUNDS;
            waiting.retain(|&node| !self.choose(node, &mut sweep, is_last));
            waiting.reverse();
        }
        open.iter().rev().for_each(|&node| self.tighten(node));
        // A loop's carry has chosen before the value that it is yielded.
        for &node in
            open.iter().filter(|&&node| matches!(self.graph.nodes[node].kind, NodeKind::Carry(_)))
        {
            let choices = self.choices_around(node);
            self.improve(node, &choices);
        }
        sweep.disagree
    }

    /// For each port, the layout that its tensor has, or the one that most of its users want.
    pub(crate) fn surroundings(&self, node: NodeId) -> Surroundings {
        let info = &self.graph.nodes[node];
        let mut known = Surroundings::from_elem(None, info.operand_ports as usize);
        for edge in self.wiring.inputs(node) {
            known[edge.port as usize] = self.state.wires[edge.wire].produced;
        }
        known.extend(info.results().map(|wire| {
            let demands = self.state.wires[wire].demands.iter();
            demands
                .max_by_key(|&&(layout, users)| (layout != LayoutId::WHOLE, users, layout))
                .map(|demand| demand.0)
        }));
        known
    }

    /// Gives `node` the cheapest of `choices`, if that lowers the cost.
    pub(crate) fn improve(&mut self, node: NodeId, choices: &[ChoiceId]) {
        if let Some((_, choice)) = self.cheapest(node, choices).filter(|best| best.0 < 0.0) {
            self.assign(node, Some(choice));
        }
    }

    /// Lets `node` compute only the part that its users slice off, where that costs nothing.
    pub(crate) fn tighten(&mut self, node: NodeId) {
        let info = &self.graph.nodes[node];
        for (index, wire) in info.results().enumerate() {
            let state = &self.state.wires[wire];
            let differs =
                |&layout: &LayoutId| layout != LayoutId::WHOLE && Some(layout) != state.produced;
            let Some(wanted) = state.wanted().filter(differs).min() else { continue };
            let choices =
                self.adapted(node, info.operand_ports as usize + index, wanted, Adapt::Add);
            self.improve(node, &choices);
        }
    }

    /// The choices that change that of `node` to suit `layout` at `port`.
    pub(crate) fn adapted(
        &mut self,
        node: NodeId,
        port: usize,
        layout: LayoutId,
        how: Adapt,
    ) -> Choices {
        let Some(current) = self.state.choices[node] else { return Choices::new() };
        match self.graph.nodes[node].kind {
            NodeKind::Op(rule) | NodeKind::Carry(rule) => {
                self.options.adapted(self.graph, (rule, current), (port, layout), how)
            }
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

    fn choices_around(&mut self, node: NodeId) -> Choices {
        let surroundings = self.surroundings(node);
        self.choices_in(node, surroundings)
    }

    fn choices_in(&mut self, node: NodeId, surroundings: Surroundings) -> Choices {
        match self.graph.nodes[node].kind {
            NodeKind::Op(rule) | NodeKind::Carry(rule) => {
                self.options.around(self.graph, rule, surroundings)
            }
            NodeKind::Call(site) => self.call_choices(node, site, &surroundings),
            _ => surroundings
                .into_iter()
                .flatten()
                .chain([LayoutId::WHOLE])
                .map(|layout| self.closest(node, layout))
                .collect(),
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
        let choices = self.choices_in(node, surroundings);
        let info = &self.graph.nodes[node];
        let mut ports = 0..info.operand_ports as usize + info.results().len();
        // A callee may have annotations of its own to spread.
        if is_isolated
            && ports.all(|port| self.options.layouts.port(choices[0], port) == LayoutId::WHOLE)
        {
            return false;
        }
        let choice = match choices[..] {
            [only] => only,
            _ => self.settle(node, &choices, sweep),
        };
        self.assign(node, Some(choice));
        true
    }

    fn settle(&mut self, node: NodeId, choices: &[ChoiceId], sweep: &mut Sweep) -> ChoiceId {
        let cheapest = self.cheapest(node, choices).map_or(choices[0], |best| best.1);
        let has_layout =
            |edge: &&crate::wiring::Edge| self.state.wires[edge.wire].produced.is_some();
        let inputs = self.wiring.inputs(node).iter().filter(has_layout);
        let Some(&leader) =
            inputs.rev().max_by_key(|edge| sweep.depths[self.graph.producers[edge.wire]])
        else {
            return cheapest;
        };
        let layouts = &self.options.layouts;
        let held =
            &layouts[self.state.wires[leader.wire].produced.unwrap_or(LayoutId::WHOLE)].splits;
        let kept = |choice: ChoiceId| {
            let taken = &layouts[layouts.port(choice, leader.port as usize)].splits;
            held.iter().filter(|split| taken.contains(split)).count()
        };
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

    /// For each node, how many times values have met on the longest way to it.
    fn depths(&self) -> Column<Node, u32> {
        let mut depths = Column::filled(self.graph.nodes.len(), 0);
        for &node in &self.wiring.nodes {
            let inputs = self.wiring.inputs(node);
            let deepest = inputs.iter().map(|edge| depths[self.graph.producers[edge.wire]]).max();
            depths[node] = deepest.unwrap_or(0) + u32::from(inputs.len() > 1);
        }
        depths
    }
}

struct Sweep {
    bias: Bias,
    depths: Column<Node, u32>,
    disagree: bool,
}
