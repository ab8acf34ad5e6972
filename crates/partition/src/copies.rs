//! The copies of each tensor that the per-device function holds: one per layout that is wanted.

use la_arena::Idx;
use rustc_hash::FxHashMap;
use shardwright_ir::{Column, Pooled};
use shardwright_sharding::{
    ChoiceId, Graph, LayoutId, Layouts, Node, NodeId, NodeKind, Role, Rule, ShardingOption,
    Solution, Spread, Wire, WireId,
};
use smallvec::SmallVec;

pub(crate) type CopyId = Idx<TensorCopy>;

/// A tensor in one layout.
#[derive(Clone, Copy)]
pub(crate) struct TensorCopy {
    pub(crate) wire: WireId,
    pub(crate) layout: LayoutId,
    /// Its number among the copies of its wire.
    pub(crate) version: u32,
    pub(crate) recipe: Recipe,
    next: Option<CopyId>,
}

/// Where a copy comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// An op or the caller gives it.
    Given,
    /// It is resharded from this copy.
    Reshard(CopyId),
    /// It has only the global sizes of this copy, because its elements are not read.
    Blank(CopyId),
    /// It is the result of an annotation, and so another name for `root`, whose own name the annotation
    /// with this number knows.
    Alias { root: CopyId, annotation: u32 },
}

/// One writing of an op. A remade op has one for each layout; any other has one.
#[derive(Clone, Copy)]
pub(crate) struct Instance {
    pub(crate) choice: ChoiceId,
    /// The copy at each port; none for a scalar.
    pub(crate) ports: Pooled,
}

pub(crate) struct Copies<'a> {
    graph: &'a Graph,
    pub(crate) layouts: Layouts,
    pub(crate) copies: Column<TensorCopy, TensorCopy>,
    pub(crate) used: Column<Wire, bool>,
    first: Column<Wire, Option<CopyId>>,
    of_node: Column<Node, Pooled>,
    instances: Vec<Instance>,
    ports: Vec<Option<CopyId>>,
    /// The ports that take any copy of their wire, and so come last.
    shape_ports: Vec<(usize, WireId)>,
    remakes: FxHashMap<(u32, LayoutId), Option<ChoiceId>>,
}

impl<'a> Copies<'a> {
    pub(crate) fn new(graph: &'a Graph, solution: &Solution) -> Self {
        let mut copies = Copies {
            graph,
            layouts: solution.layouts.clone(),
            copies: Column::default(),
            used: Column::filled(graph.wires.len(), false),
            first: Column::filled(graph.wires.len(), None),
            of_node: Column::filled(graph.nodes.len(), Pooled::default()),
            instances: Vec::with_capacity(graph.nodes.len()),
            ports: Vec::with_capacity(graph.use_count() + graph.wires.len()),
            shape_ports: Vec::new(),
            remakes: FxHashMap::default(),
        };
        copies.copies.reserve(graph.wires.len() + graph.wires.len() / 4);
        let live = |remade: bool| {
            graph.nodes.ids().filter(move |&node| graph.live[node] && graph.remade[node] == remade)
        };
        for node in live(false) {
            for wire in graph.nodes[node].results().filter(|&wire| graph.wires[wire].size.is_some())
            {
                copies.want(wire, solution.port(node, graph.result_port(wire)));
            }
        }
        live(false).for_each(|node| copies.add_node(node, solution.choices[node]));
        live(true).rev().for_each(|node| copies.remake(node));
        for (port, wire) in std::mem::take(&mut copies.shape_ports) {
            copies.ports[port] = copies.first[wire];
        }
        copies.choose_sources();
        copies
    }

    pub(crate) fn instances(&self, node: NodeId) -> &[Instance] {
        self.of_node[node].of(&self.instances)
    }

    pub(crate) fn ports(&self, instance: Instance) -> &[Option<CopyId>] {
        instance.ports.of(&self.ports)
    }

    fn of_wire(&self, wire: WireId) -> impl Iterator<Item = CopyId> {
        std::iter::successors(self.first[wire], |&copy| self.copies[copy].next)
    }

    fn want(&mut self, wire: WireId, layout: LayoutId) -> CopyId {
        self.find_or_add(wire, layout, Recipe::Given)
    }

    fn find_or_add(&mut self, wire: WireId, layout: LayoutId, recipe: Recipe) -> CopyId {
        let is_blank = |recipe| matches!(recipe, Recipe::Blank(_));
        let mut last = None;
        for id in self.of_wire(wire) {
            let copy = &self.copies[id];
            // A blank must not stand for elements, and must not make a later reshard happen early.
            if copy.layout == layout
                && (copy.version == 0 || is_blank(copy.recipe) == is_blank(recipe))
            {
                return id;
            }
            last = Some(id);
        }
        let version = last.map_or(0, |last| self.copies[last].version + 1);
        let id = self.copies.push(TensorCopy { wire, layout, version, recipe, next: None });
        *last.map_or(&mut self.first[wire], |last| &mut self.copies[last].next) = Some(id);
        id
    }

    fn add_node(&mut self, node: NodeId, choice: ChoiceId) {
        let results: SmallVec<[_; 2]> =
            self.graph.nodes[node].results().map(|wire| self.first[wire]).collect();
        let instance = self.instance(node, choice, &results);
        self.of_node[node] = Pooled::append(&mut self.instances, [instance]);
        if let (NodeKind::Annotation(annotation), &[Some(operand), Some(result)]) =
            (self.graph.nodes[node].kind, self.ports(instance))
        {
            self.copies[result].recipe = match self.copies[operand].recipe {
                alias @ Recipe::Alias { .. } => alias,
                _ => Recipe::Alias { root: operand, annotation },
            };
        }
    }

    fn instance(&mut self, node: NodeId, choice: ChoiceId, results: &[Option<CopyId>]) -> Instance {
        let graph = self.graph;
        let start = self.ports.len();
        graph.uses(node).iter().for_each(|&wire| self.used[wire] = true);
        for (port, &wire) in graph.operands(node).iter().enumerate() {
            let layout = self.layouts.port(choice, port);
            let copy = match (graph.role(node, port), self.first[wire]) {
                (Role::Scalar, _) => None,
                (Role::Shape, _) => {
                    self.shape_ports.push((self.ports.len(), wire));
                    None
                }
                (Role::Destination, Some(given)) if !graph.remade[graph.producers[wire]] => {
                    Some(self.find_or_add(wire, layout, Recipe::Blank(given)))
                }
                _ => Some(self.want(wire, layout)),
            };
            self.ports.push(copy);
        }
        self.ports.extend_from_slice(results);
        Instance { choice, ports: Pooled::between(start, self.ports.len()) }
    }

    /// Makes each wanted copy by the op itself if it can, and otherwise from the whole tensor.
    fn remake(&mut self, node: NodeId) {
        let info = &self.graph.nodes[node];
        let (NodeKind::Op(rule), Some(wire)) = (info.kind, info.results().next()) else { return };
        let start = self.instances.len();
        let mut next = self.first[wire].or_else(|| Some(self.want(wire, LayoutId::WHOLE)));
        while let Some(copy) = next {
            let layout = self.copies[copy].layout;
            if let Some(choice) = self.producing(rule, layout) {
                let instance = self.instance(node, choice, &[Some(copy)]);
                self.instances.push(instance);
            } else {
                let simpler = match self.layouts[layout].partial {
                    Some(_) if !self.layouts[layout].has_windows() => {
                        self.layouts.intern(self.layouts[layout].finished())
                    }
                    _ => LayoutId::WHOLE,
                };
                self.copies[copy].recipe = Recipe::Reshard(self.want(wire, simpler));
            }
            next = self.copies[copy].next;
        }
        self.of_node[node] = Pooled::between(start, self.instances.len());
    }

    /// The choice under which rule number `rule` gives its one result exactly `layout`.
    fn producing(&mut self, rule: u32, layout: LayoutId) -> Option<ChoiceId> {
        if layout == LayoutId::WHOLE {
            return Some(Layouts::whole_choice());
        }
        *self.remakes.entry((rule, layout)).or_insert_with(|| {
            let rule: &Rule = &self.graph.rules[rule as usize];
            let mut option = ShardingOption::default();
            rule.absorb(&mut option, rule.operands().len(), &self.layouts[layout]);
            let ports = rule
                .layout_ids(&option, &mut self.layouts)
                .filter(|ports| ports.last() == Some(&layout))?;
            Some(self.layouts.add_choice(option, &ports))
        })
    }

    fn choose_sources(&mut self) {
        let graph = self.graph;
        let mut spread = Spread::default();
        for wire in graph.wires.ids() {
            let has_more = |&given: &CopyId| {
                self.copies[given].next.is_some() && !graph.remade[graph.producers[wire]]
            };
            let (Some(given), Some(size)) =
                (self.first[wire].filter(has_more), graph.wires[wire].size)
            else {
                continue;
            };
            let elements = self.of_wire(wire).map(|copy| self.copies[copy]);
            let wanted = elements.filter(|copy| !matches!(copy.recipe, Recipe::Blank(_)));
            let wanted: SmallVec<[LayoutId; 4]> = wanted.map(|copy| copy.layout).collect();
            if let [_, only] = wanted[..] {
                let target = self.want(wire, only);
                self.copies[target].recipe = Recipe::Reshard(given);
                continue;
            }
            let (produced, mut steps) =
                ((size, self.copies[given].layout), SmallVec::<[_; 4]>::new());
            spread.plan(
                graph,
                &mut self.layouts,
                produced,
                wanted.into_iter(),
                |target, source| {
                    steps.push([target, source]);
                },
            );
            for step in steps {
                let [target, source] = step.map(|layout| self.want(wire, layout));
                self.copies[target].recipe = Recipe::Reshard(source);
            }
        }
    }
}
