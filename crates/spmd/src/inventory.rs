//! Finding the copies that the nodes of a function give and take, and how each is made.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use shardwright_ir::{Column, id_at};
use shardwright_sharding::{
    ChoiceId, ChoiceTable, Graph, LayoutId, Layouts, Node, NodeId, NodeKind, Role, Rule,
    ShardingOption, Solution, Spread, WireId,
};
use smallvec::SmallVec;

use crate::copies::{Copies, CopyId, Recipe, first_copy};
/// Where a function departs from making each copy once, just before its first use.
#[derive(Default)]
pub(crate) struct Savings {
    /// The copy that a node takes in the place of an earlier one in the same layout.
    pub(crate) again: FxHashMap<(NodeId, CopyId), CopyId>,
    /// The copies that are made right after their tensor.
    pub(crate) early: FxHashSet<CopyId>,
}

/// The copies of a function, and what their ids stand for.
pub(crate) struct Inventory {
    /// Those of the solution, and what remade ops and chains of reshards add.
    pub(crate) layouts: Layouts,
    pub(crate) table: ChoiceTable,
    pub(crate) copies: Copies,
    pub(crate) savings: Savings,
    remakes: FxHashMap<(u32, LayoutId), Option<ChoiceId>>,
}

impl Inventory {
    pub(crate) fn new(graph: &Graph, solution: &Solution) -> Inventory {
        let mut inventory = Inventory {
            layouts: solution.layouts.clone(),
            table: solution.table.clone(),
            copies: Copies::new(graph.wires.len()),
            savings: Savings::default(),
            remakes: FxHashMap::with_capacity_and_hasher(graph.rules.len() / 2, FxBuildHasher),
        };
        let arguments = (0..graph.argument_count()).map(id_at);
        inventory.collect(graph, &solution.choices, arguments, 0..graph.segment_count());
        inventory
    }

    /// Adds a choice of a later solution, and returns its id here.
    pub(crate) fn adopt(&mut self, solution: &Solution, choice: ChoiceId) -> ChoiceId {
        let option = self.table.intern(&solution.table[solution.table.option(choice)]);
        let ports = solution
            .table
            .ports(choice)
            .iter()
            .map(|&it| self.layouts.intern(&solution.layouts[it]));
        self.table.add(option, &SmallVec::<[_; 4]>::from_iter(ports))
    }

    /// Adds what `arguments` and the ascending `segments` give and take. That completes the list of each
    /// wire that no other segment touches, and leaves a list that is complete already as it is.
    pub(crate) fn collect(
        &mut self,
        graph: &Graph,
        choices: &Column<Node, ChoiceId>,
        arguments: impl Iterator<Item = WireId>,
        segments: impl Iterator<Item = usize>,
    ) {
        let mut collector = Collector { graph, copies: &mut self.copies, segment: 0 };
        let ports = |node: NodeId| self.table.ports(choices[node]);
        for node in arguments.map(|wire| graph.producers[wire]) {
            collector.give(&graph.nodes[node], ports(node));
        }
        let mut remade = Vec::new();
        for segment in segments {
            collector.segment = segment as u32;
            let nodes = graph.segment_nodes(segment);
            remade.reserve(nodes.len() / 2);
            for node in nodes.map(id_at).filter(|&node| graph.live[node]) {
                if graph.remade[node] {
                    remade.push((node, segment as u32));
                } else if !graph.is_hint(&graph.nodes[node]) {
                    collector.add_node(node, ports);
                }
            }
        }
        remade.into_iter().rev().for_each(|(node, segment)| self.remake(graph, node, segment));
        self.choose_sources(graph);
    }

    /// Makes each wanted copy by the op itself if it can, and otherwise from the whole tensor.
    fn remake(&mut self, graph: &Graph, node: NodeId, segment: u32) {
        let info = &graph.nodes[node];
        let (NodeKind::Op(rule), Some(wire)) = (info.kind, info.results().next()) else { return };
        let mut next = Some(first_copy(wire));
        while let Some(copy) = next {
            let layout = *self.copies[copy].layout.get_or_insert(LayoutId::WHOLE);
            if let Some(choice) = self.producing(graph, rule, layout) {
                Collector { graph, copies: &mut self.copies, segment }
                    .take(info, self.table.ports(choice));
                self.copies[copy].recipe = Recipe::Remade(choice);
            } else {
                let simpler = match self.layouts[layout].partial {
                    Some(_) if !self.layouts[layout].has_windows() => {
                        self.layouts.intern(&self.layouts[layout].finished())
                    }
                    _ => LayoutId::WHOLE,
                };
                self.copies.reshard(graph, wire, simpler, layout);
            }
            next = self.copies[copy].next();
        }
    }

    /// The choice under which rule number `rule` gives its one result exactly `layout`.
    #[inline]
    fn producing(&mut self, graph: &Graph, rule: u32, layout: LayoutId) -> Option<ChoiceId> {
        if layout == LayoutId::WHOLE {
            return Some(ChoiceId::WHOLE);
        }
        if let Some(&known) = self.remakes.get(&(rule, layout)) {
            return known;
        }
        let choice = self.new_choice(&graph.rules[rule as usize], layout);
        self.remakes.insert((rule, layout), choice);
        choice
    }

    #[inline(never)]
    fn new_choice(&mut self, rule: &Rule, layout: LayoutId) -> Option<ChoiceId> {
        let mut option = ShardingOption::default();
        rule.absorb(&mut option, rule.operands().len(), &self.layouts[layout]);
        let ports = rule.layout_ids(&option, &mut self.layouts)?;
        (ports.last() == Some(&layout)).then(|| {
            let option = self.table.intern(&option);
            self.table.add(option, &ports)
        })
    }

    fn choose_sources(&mut self, graph: &Graph) {
        let (copies, mut spread) = (&mut self.copies, Spread::default());
        for wire in std::mem::take(&mut copies.copied) {
            let mut wanted = SmallVec::<[LayoutId; 4]>::new();
            for copy in copies.of_wire(wire).map(|copy| &copies[copy]) {
                if let Some(layout) = copy.layout.filter(|_| copy.recipe != Recipe::Blank) {
                    wanted.push(layout);
                }
            }
            match (&wanted[..], graph.wires[wire].size) {
                (&[given, only], _) => copies.reshard(graph, wire, given, only),
                (&[given, _, ..], Some(size)) => {
                    let found = |to, from| copies.reshard(graph, wire, from, to);
                    let cost = spread.plan(
                        graph,
                        &mut self.layouts,
                        (size, given),
                        wanted.iter().copied(),
                        found,
                    );
                    assert!(cost.is_finite(), "a copy is cut from windows that do not cover it");
                }
                _ => {}
            }
        }
    }
}

/// Adds the copies at the ports of one segment's nodes.
struct Collector<'a> {
    graph: &'a Graph,
    copies: &'a mut Copies,
    segment: u32,
}

impl Collector<'_> {
    /// Adds the copies that a node gives and takes which is not remade. `ports` has each node's layouts.
    #[inline(always)]
    fn add_node<'a>(&mut self, id: NodeId, ports: impl Fn(NodeId) -> &'a [LayoutId]) {
        let (graph, node, layouts) = (self.graph, &self.graph.nodes[id], ports(id));
        self.give(node, layouts);
        if let NodeKind::Carry(_) = node.kind {
            // It may take what a later node gives, which must be the first copy all the same.
            let producers = graph.operands(id).iter().map(|&wire| graph.producers[wire]);
            for producer in producers.filter(|&producer| !graph.remade[producer]) {
                self.give(&graph.nodes[producer], ports(producer));
            }
        }
        let operand = self.take(node, layouts);
        if let NodeKind::Annotation(_) = node.kind
            && let Some((operand, result)) = operand.zip(node.results().next())
        {
            self.copies[first_copy(result)].recipe = match self.copies[operand].recipe {
                alias @ Recipe::Alias(_) => alias,
                _ => Recipe::Alias(id),
            };
        }
    }

    /// Adds the copies that `node` gives if its ports have `layouts`.
    #[inline(always)]
    fn give(&mut self, node: &Node, layouts: &[LayoutId]) {
        for (index, wire) in node.results().enumerate() {
            if self.graph.wires[wire].size.is_some() {
                let layout = at_port(layouts, node.operand_ports as usize + index);
                self.copies[first_copy(wire)].layout = Some(layout);
            }
        }
    }

    /// Adds the copies that `node` takes if its ports have `layouts`, and returns the last one.
    #[inline(always)]
    fn take(&mut self, node: &Node, layouts: &[LayoutId]) -> Option<CopyId> {
        let mut last = None;
        for (port, (wire, role)) in self.graph.inputs(node).enumerate() {
            if role != Role::Scalar {
                let copy = self.copies.want(self.graph, wire, role, at_port(layouts, port));
                let first_segment = &mut self.copies[copy].first_segment;
                (*first_segment, last) = (self.segment.min(*first_segment), Some(copy));
            }
        }
        last
    }
}

/// The layout of `port` among the [ports of a choice](ChoiceTable::ports).
#[inline]
pub(crate) fn at_port(layouts: &[LayoutId], port: usize) -> LayoutId {
    layouts.get(port).copied().unwrap_or(LayoutId::WHOLE)
}
