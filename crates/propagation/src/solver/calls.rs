//! The choices of a call, from what its callee answers.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::id_at;
use shardwright_sharding::{
    Boundary, ChoiceId, Constraint, Layout, LayoutId, NodeId, NodeKind, WireId,
};

use super::Solver;
use crate::callees::{Estimate, Offer};
use crate::changes::MOST_USERS;
use crate::options::{Choices, Surroundings};

/// What callees have answered.
#[derive(Default)]
pub(crate) struct CallMemo {
    answers: FxHashMap<(Arc<str>, Surroundings, Option<usize>), ChoiceId>,
    /// The [stacks](Estimate::stacks) of each that has any.
    stacks: FxHashMap<Arc<str>, Vec<usize>>,
}

/// Through how many casts a stack is followed.
const MOST_CASTS: usize = 2;

/// A call with more ports than this is taken for a whole layer.
const MOST_CHEAP_PORTS: usize = 12;

impl Solver<'_> {
    /// Whether `node` is a large call that is priced in time. Each question solves its callee again, and on a
    /// machine every small collective would be a reason to ask.
    #[inline]
    pub(crate) fn is_dear_to_ask(&self, node: NodeId) -> bool {
        let info = &self.graph.nodes[node];
        matches!(info.kind, NodeKind::Call(_))
            && self.graph.machine().is_some()
            && info.operand_ports as usize + info.results().len() > MOST_CHEAP_PORTS
    }

    /// The callee's answers to what surrounds the call, and to only its operands or results.
    pub(crate) fn call_choices(
        &mut self,
        node: NodeId,
        site: u32,
        surroundings: &Surroundings,
    ) -> Choices {
        let operands = self.graph.nodes[node].operand_ports as usize;
        let mut choices = Choices::new();
        for ports in [0..operands, 0..surroundings.len(), operands..surroundings.len()] {
            let kept = |(port, layout): (usize, &Option<LayoutId>)| {
                layout.filter(|_| ports.contains(&port))
            };
            let offered: Surroundings = surroundings.iter().enumerate().map(kept).collect();
            if offered == *surroundings || offered.iter().any(Option::is_some) {
                let choice = self.answer(node, site, offered, None);
                choices.extend(Some(choice).filter(|choice| !choices.contains(choice)));
            }
        }
        // What comes from outside a loop is resharded only once, so the callee may ask for any layout.
        let (graph, mut offered) = (self.graph, surroundings.clone());
        for (layout, &wire) in offered.iter_mut().zip(graph.operands(node)) {
            layout.take_if(|_| graph.wires[wire].repeats < graph.nodes[node].repeats);
        }
        if offered != *surroundings {
            let choice = self.answer(node, site, offered, None);
            choices.extend(Some(choice).filter(|choice| !choices.contains(choice)));
        }
        choices
    }

    /// If `node` calls a lookup whose result loses the splits of its indices under `choice`, the answer with
    /// which the table gives way. The callee cannot know that a whole model would keep those splits.
    #[inline]
    pub(crate) fn following_indices(
        &mut self,
        node: NodeId,
        choice: ChoiceId,
        surroundings: &Surroundings,
    ) -> Option<ChoiceId> {
        let (graph, info) = (self.graph, &self.graph.nodes[node]);
        let NodeKind::Call(site) = info.kind else { return None };
        let operands = graph.operands(node);
        let may_index = |&wire| graph.size(wire).is_some_and(|size| size.may_index);
        let port = operands.iter().position(may_index).filter(|_| info.results().len() > 0)?;
        let indices = self.prices.list.layouts.shared(surroundings[port]?).clone();
        let keeps = |solver: &Self, choice| {
            let result = solver.options.table.port(choice, operands.len());
            indices.splits.iter().all(|it| solver.prices.list.layouts[result].splits.contains(it))
        };
        if keeps(self, choice) {
            return None;
        }
        let (layouts, mut offered) = (&mut self.prices.list.layouts, surroundings.clone());
        for (layout, _) in offered.iter_mut().zip(operands).filter(|it| !may_index(it.1)) {
            if let Some(layout) = layout.as_mut().filter(|it| layouts[**it].tilings.is_empty()) {
                let mut rest = layouts[*layout].clone();
                rest.splits.retain(|split| indices.axes().all(|axis| axis != split.axis));
                *layout = layouts.intern(&rest);
            }
        }
        let loyal = (offered != *surroundings).then(|| self.answer(node, site, offered, None))?;
        keeps(self, loyal).then_some(loyal)
    }

    /// The callee's answer to an offer, in which only the port `windowed` keeps its windows. A stack is offered
    /// as it is, if it would else be gathered before the callee's loop.
    pub(crate) fn answer(
        &mut self,
        node: NodeId,
        site: u32,
        mut offered: Surroundings,
        windowed: Option<usize>,
    ) -> ChoiceId {
        let (graph, choice) = (self.graph, self.ask(node, site, offered.clone(), windowed));
        let Some(stacks) = self.calls.stacks.get(&graph.calls[site as usize].callee) else {
            return choice;
        };
        for (&port, &wire) in
            stacks.iter().filter_map(|it| Some((it, graph.operands(node).get(*it)?)))
        {
            let produced = self.state.wires[wire].produced;
            if produced
                .is_some_and(|it| self.grows(wire, it, self.options.table.port(choice, port)))
            {
                offered[port] = produced;
            }
        }
        self.ask(node, site, offered, windowed)
    }

    /// Whether a loop here or in a callee reads `wire`, or a cast of it, one layer at a time.
    fn is_stack(&self, wire: WireId, casts: usize) -> bool {
        self.wiring.users(wire).take(MOST_USERS).any(|edge| {
            let (user, port) = (&self.graph.nodes[edge.user], edge.port as usize);
            match user.kind {
                NodeKind::Carry(rule) => port == 0 && self.graph.rules[rule as usize].must_not_grow,
                NodeKind::Call(site) => {
                    let stacks = self.calls.stacks.get(&self.graph.calls[site as usize].callee);
                    stacks.is_some_and(|stacks| stacks.binary_search(&port).is_ok())
                }
                _ => {
                    let shape = |wire| self.graph.size(wire).map(|size| &size.shape);
                    let is_cast =
                        |&next: &WireId| user.operand_ports == 1 && shape(next) == shape(wire);
                    let cast = user.results().next().filter(is_cast);
                    casts > 0 && cast.is_some_and(|cast| self.is_stack(cast, casts - 1))
                }
            }
        })
    }

    fn ask(
        &mut self,
        node: NodeId,
        site: u32,
        offered: Surroundings,
        windowed: Option<usize>,
    ) -> ChoiceId {
        let graph = self.graph;
        let key = (graph.calls[site as usize].callee.clone(), offered, windowed);
        if let Some(&choice) = self.calls.answers.get(&key) {
            return choice;
        }
        let wires: Vec<_> =
            graph.operands(node).iter().copied().chain(graph.nodes[node].results()).collect();
        let layout = |(port, (layout, &wire)): (usize, (&Option<LayoutId>, _))| {
            let (layout, size) = (&self.prices.list.layouts[(*layout)?], graph.size(wire)?);
            let keeps = !layout.has_windows() || windowed == Some(port);
            Some(if keeps { layout.clone() } else { layout.standardized(&size.shape) }.into())
        };
        let mut arguments: Vec<Option<Constraint>> =
            key.1.iter().zip(&wires).enumerate().map(layout).collect();
        let results = arguments.split_off(graph.operands(node).len());
        let offer = Offer { grids: self.grids.clone(), arguments, results, ties: Vec::new() };
        let estimate = self.callees.estimate(&key.0, &offer);
        let boundary = &estimate.boundary;
        if self.grids.is_empty() {
            self.grids = boundary.grids().to_vec();
        }

        let arguments = (0..offer.arguments.len()).map(|index| boundary.argument(index));
        let layouts: Vec<&Layout> =
            arguments.chain((0..offer.results.len()).map(|index| boundary.result(index))).collect();
        let held = wires
            .iter()
            .zip(&layouts)
            .filter_map(|(&wire, layout)| Some(graph.size(wire)?.shard_bytes(layout)))
            .sum();
        let ports: Vec<LayoutId> =
            layouts.into_iter().map(|layout| self.prices.list.layouts.intern(layout)).collect();
        let choice = self.options.of_call(ports, f64::from_bits(estimate.cost_bits), held);
        if !estimate.stacks.is_empty() {
            self.calls.stacks.entry(key.0.clone()).or_insert_with(|| estimate.stacks.clone());
        }
        self.calls.answers.insert(key, choice);
        choice
    }

    /// Leaves the reshards at the boundary to the caller, which can share them or take them out of a loop.
    pub(crate) fn into_estimate(mut self) -> Estimate {
        for node in self.wiring.nodes() {
            let preferred = match self.graph.nodes[node].kind {
                NodeKind::Argument(_) => self.state.wires[self.wire_of(node)].only_demand(),
                NodeKind::Result(_) => {
                    let produced = self.state.wires[self.wire_of(node)].produced;
                    produced.filter(|&layout| !self.prices.list.layouts[layout].has_windows())
                }
                _ => None,
            };
            if let Some(layout) = preferred {
                let choice = self.expressible(node, layout);
                self.set(node, choice);
            }
        }
        let bytes = |wire| self.graph.size(wire).map_or(0.0, |it| it.shard_bytes(Layout::whole()));
        let is_port = |node: &NodeId| {
            matches!(self.graph.nodes[*node].kind, NodeKind::Argument(_) | NodeKind::Result(_))
        };
        let at_ports: f64 =
            self.wiring.nodes().filter(is_port).map(|node| bytes(self.wire_of(node))).sum();
        // The caller prices light work by the ports, which misses that on all pairs of their rows.
        let counted = |node: NodeId| {
            let cost = self.options.cost(self.state.choices[node]?);
            let is_large = self.wiring.wires(self.graph, node).any(|wire| bytes(wire) > at_ports);
            let once = if is_large { cost.total() } else { cost.heavy };
            Some(once * f64::from(self.graph.nodes[node].repeats))
        };
        let cost = self.reshard_cost() + self.wiring.nodes().filter_map(counted).sum::<f64>();

        let is_stack = |&index: &usize| self.is_stack(self.wire_of(id_at(index)), MOST_CASTS);
        Estimate {
            boundary: self.boundary(),
            cost_bits: cost.min(f64::from(f32::MAX)).to_bits(),
            stacks: (0..self.graph.argument_count()).filter(is_stack).collect(),
        }
    }

    pub(crate) fn call_boundaries(&self) -> Vec<Option<Boundary>> {
        let boundary = |node: NodeId| {
            let info = &self.graph.nodes[node];
            let (NodeKind::Call(_), Some(choice)) = (info.kind, self.state.choices[node]) else {
                return Boundary::default();
            };
            let layouts = |ports: std::ops::Range<usize>| {
                ports
                    .map(|port| {
                        self.prices
                            .list
                            .layouts
                            .shared(self.options.table.port(choice, port))
                            .clone()
                    })
                    .collect()
            };
            let operands = info.operand_ports as usize;
            Boundary::new(
                &self.grids,
                layouts(0..operands),
                layouts(operands..operands + info.results().len()),
            )
        };
        self.graph
            .calls
            .iter()
            .map(|site| self.graph.live[site.node].then(|| boundary(site.node)))
            .collect()
    }
}
