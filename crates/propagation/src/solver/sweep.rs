//! The first assignment: layouts spread forward and backward from whatever is fixed.

use shardwright_ir::index_of;
use shardwright_sharding::{ChoiceId, LayoutId, NodeId, NodeKind};

use super::Solver;
use super::assignment::Assignment;
use super::resweep::Edit;
use super::start::Start;
use super::turns::{Bias, Conflict, Pass, Turn};
use crate::candidates::Adapt;
use crate::changes::Changes;
use crate::options::{Choices, Surroundings, copied};
use crate::wiring::Edge;

const POLL_INTERVAL: usize = 1024;

impl Solver<'_> {
    /// Starts a new assignment, and chooses for every node.
    pub(crate) fn sweep(&mut self, start: &Start, bias: Bias, edit: Option<&mut Edit>) {
        if edit.and_then(|edit| self.resweep(start, bias, edit)).is_none() {
            self.run_passes(start, bias);
            self.survey(start);
        }
        self.state.changes = Changes::new(self.graph);
        self.tighten_from(self.state.survey.loose.clone(), start);
        // A loop's carry has chosen before the value that it is yielded.
        for &node in &self.wiring.carries {
            let choices = self.choices_in(node, &self.surroundings(node));
            self.improve(node, &choices);
        }
    }

    fn run_passes(&mut self, start: &Start, bias: Bias) {
        self.state = Assignment::new(self.graph, bias);
        let mut waiting = Vec::with_capacity(self.graph.nodes.len());
        for node in self.wiring.nodes() {
            if let Some(choice) = start.given[node] {
                self.set(node, choice);
                self.state.turns[node] = Turn::GIVEN;
            } else {
                waiting.push(node);
            }
        }
        for pass in Pass::all() {
            waiting.retain(|&node| !self.choose(node, pass, start));
            waiting.reverse();
        }
    }

    /// Whether the other bias would have chosen differently anywhere.
    pub(crate) fn biases_disagree(&self) -> bool {
        let conflicts = self.state.turns.as_slice().iter().map(|turn| turn.conflict as u8);
        conflicts.max() == Some(Conflict::Disputed as u8)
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
        copied(self.options.adapted(
            self.graph,
            &mut self.prices.list.layouts,
            (rule, current),
            (port, layout),
            how,
        ))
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
                if self.is_dear_to_ask(node) {
                    let choice = self.answer(node, site, surroundings, None);
                    return Some(choice).filter(|&choice| choice != current).into_iter().collect();
                }
                let mut choices = self.call_choices(node, site, &surroundings);
                if choices.iter().all(|&choice| self.options.table.port(choice, port) != layout) {
                    // The other ports outvote this one, so they give way as those of an op would.
                    surroundings.fill(None);
                    surroundings[port] = Some(layout);
                    choices.push(self.answer(node, site, surroundings, None));
                }
                choices.retain(|choice| *choice != current);
                choices
            }
            _ if self.fixed_layout(node).is_some() || self.tied.contains(&node) => Choices::new(),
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
        copied(self.options.around(self.graph, &mut self.prices.list.layouts, rule, surroundings))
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
    pub(crate) fn choose(&mut self, node: NodeId, pass: Pass, start: &Start) -> bool {
        if index_of(node).is_multiple_of(POLL_INTERVAL) {
            self.callees.poll();
        }
        let surroundings = self.surroundings(node);
        let is_isolated = pass != Pass::LAST && surroundings.iter().all(Option::is_none);
        let may_spread = match self.graph.nodes[node].kind {
            NodeKind::Op(_) => false,
            NodeKind::Carry(rule) => self.graph.rules[rule as usize].manual.is_some(),
            NodeKind::Call(_) => true,
            _ => match self.constraint(node) {
                Some(constraint) if pass < Pass::of_priority(constraint.priority) => return false,
                constraint => constraint.is_some(),
            },
        };
        if is_isolated && !may_spread {
            return false;
        }
        let choices = self.choices_in(node, &surroundings);
        // A callee, a manual region or an open constraint may have axes of its own to spread.
        if is_isolated
            && self.options.table.ports(choices[0]).iter().all(|&it| it == LayoutId::WHOLE)
        {
            return false;
        }
        let (choice, conflict) = match choices[..] {
            [only] => (only, Conflict::None),
            _ => self.settle(node, &choices, start),
        };
        let (choice, conflict) = match self.following_indices(node, choice, &surroundings) {
            Some(loyal) if self.state.bias == Bias::Activations => (loyal, Conflict::Disputed),
            Some(_) => (choice, Conflict::Disputed),
            None => (choice, conflict),
        };
        self.state.turns[node] = Turn { pass, conflict };
        self.set(node, choice);
        true
    }

    #[inline(never)]
    fn settle(
        &mut self,
        node: NodeId,
        choices: &[ChoiceId],
        start: &Start,
    ) -> (ChoiceId, Conflict) {
        let cheapest = self.cheapest(node, choices).map_or(choices[0], |best| best.1);
        let has_layout = |edge: &&Edge| self.state.wires[edge.wire].produced.is_some();
        let inputs = self.wiring.inputs(node).iter().filter(has_layout);
        let layouts = &self.prices.list.layouts;
        // In a lookup the indices are the activation, however many ops the table has passed.
        let is_split_index = |wire| {
            self.graph.size(wire).is_some_and(|size| size.may_index)
                && self.state.wires[wire].produced.is_some_and(|it| !layouts[it].splits.is_empty())
        };
        let rank = |edge: &&Edge| (is_split_index(edge.wire), start.descents[edge.wire].depth);
        let Some(&leader) = inputs.rev().max_by_key(rank) else {
            return (cheapest, Conflict::Contested);
        };
        let held =
            &layouts[self.state.wires[leader.wire].produced.unwrap_or(LayoutId::WHOLE)].splits;
        let kept = |choice: ChoiceId| {
            let taken = &layouts[self.options.table.port(choice, leader.port as usize)].splits;
            held.iter().filter(|split| taken.contains(split)).count()
        };
        if kept(cheapest) == held.len() {
            return (cheapest, Conflict::Contested);
        }
        let most = choices.iter().map(|&choice| kept(choice)).max().unwrap_or(0);
        if kept(cheapest) == most {
            return (cheapest, Conflict::Contested);
        }
        let loyal: Choices =
            choices.iter().copied().filter(|&choice| kept(choice) == most).collect();
        let choice = match self.state.bias {
            Bias::Cheapest => cheapest,
            Bias::Activations => self.cheapest(node, &loyal).map_or(cheapest, |best| best.1),
        };
        (choice, Conflict::Disputed)
    }
}
