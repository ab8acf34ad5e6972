//! The copies of each tensor that the per-device function holds: one per layout that is wanted.

use std::num::NonZeroU32;

use la_arena::Idx;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{Column, id_at, index_of};
use shardwright_sharding::{
    ChoiceId, ChoiceTable, Graph, LayoutId, Layouts, Node, NodeId, NodeKind, Role, Rule,
    ShardingOption, Solution, Spread, WireId,
};
use smallvec::SmallVec;

/// The first copy of each wire has the wire's number, and the later ones come after all of those.
pub(crate) type CopyId = Idx<TensorCopy>;

/// A tensor in one layout.
#[derive(Clone, Copy)]
pub(crate) struct TensorCopy {
    /// `None` for the first copy of a wire that has none: a scalar, a dead tensor, or a remade one
    /// that nobody has asked for yet.
    pub(crate) layout: Option<LayoutId>,
    pub(crate) recipe: Recipe,
    /// The number of the next copy of its wire.
    next: Option<NonZeroU32>,
}

const _: () = assert!(size_of::<TensorCopy>() == 16);

/// Where a copy comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// An op or the caller gives it.
    Given,
    /// A remade op is written once more for it, with this choice.
    Remade(ChoiceId),
    /// It is resharded from this copy.
    Reshard(CopyId),
    /// It has only the global sizes of the first copy, because its elements are not read.
    Blank,
    /// It is the result of an annotation, and so another name for the operand of this node, which
    /// is the first of a chain of annotations that move nothing.
    Alias(NodeId),
}

pub(crate) struct Copies<'a> {
    graph: &'a Graph,
    /// Those of the solution, and what remade ops and chains of reshards add.
    pub(crate) layouts: Layouts,
    pub(crate) table: ChoiceTable,
    pub(crate) copies: Column<TensorCopy, TensorCopy>,
    /// For each copy that is no first one, its number among those of its wire.
    versions: Vec<u32>,
    /// The wires that have more than one copy.
    copied: Vec<WireId>,
    remakes: FxHashMap<(u32, LayoutId), Option<ChoiceId>>,
}

/// The first copy of `wire`.
#[inline]
pub(crate) fn first_copy(wire: WireId) -> CopyId {
    id_at(index_of(wire))
}

impl<'a> Copies<'a> {
    pub(crate) fn new(graph: &'a Graph, solution: &Solution) -> Self {
        let mut firsts = Vec::with_capacity(graph.wires.len() + graph.wires.len() / 4);
        firsts.resize(
            graph.wires.len(),
            TensorCopy { layout: None, recipe: Recipe::Given, next: None },
        );
        let mut copies = Copies {
            graph,
            layouts: solution.layouts.clone(),
            table: solution.table.clone(),
            copies: firsts.into(),
            versions: Vec::new(),
            copied: Vec::new(),
            remakes: FxHashMap::with_capacity_and_hasher(graph.rules.len() / 2, FxBuildHasher),
        };
        let live = |remade: bool| {
            let states = graph.live.as_slice().iter().zip(graph.remade.as_slice());
            graph
                .nodes
                .ids()
                .zip(states)
                .filter(move |&(_, it)| it == (&true, &remade))
                .map(|it| it.0)
        };
        // A loop's carry wants a copy of what a later node gives.
        for node in live(false) {
            copies.give(&graph.nodes[node], solution.table.ports(solution.choices[node]));
        }
        for node in live(false) {
            copies.take(node, solution.table.ports(solution.choices[node]));
        }
        live(true).rev().for_each(|node| copies.remake(node));
        copies.choose_sources();
        copies
    }

    /// The number of `copy` among those of its wire.
    #[inline]
    pub(crate) fn version(&self, copy: CopyId) -> u32 {
        index_of(copy).checked_sub(self.graph.wires.len()).map_or(0, |later| self.versions[later])
    }

    /// The copies of `wire`, which has some.
    #[inline]
    pub(crate) fn of_wire(&self, wire: WireId) -> impl Iterator<Item = CopyId> {
        std::iter::successors(Some(first_copy(wire)), |&copy| self.next(copy))
    }

    /// The copy that an operand gets if it is wanted in `layout`. A scalar has none.
    #[inline]
    pub(crate) fn operand(&self, wire: WireId, role: Role, layout: LayoutId) -> Option<CopyId> {
        match role {
            Role::Scalar => None,
            Role::Shape => Some(first_copy(wire)),
            _ => self.find(wire, role, layout).ok(),
        }
    }

    #[inline]
    fn next(&self, copy: CopyId) -> Option<CopyId> {
        self.copies[copy].next.map(|next| id_at(next.get() as usize))
    }

    /// Whether an operand needs no elements. A remade tensor is as cheap with them.
    #[inline]
    fn takes_blank(&self, wire: WireId, role: Role) -> bool {
        role == Role::Destination && !self.graph.is_remade(wire)
    }

    /// The copy of `wire` in `layout` that suits `role`, or else its last copy.
    #[inline]
    fn find(&self, wire: WireId, role: Role, layout: LayoutId) -> Result<CopyId, CopyId> {
        let mut last = first_copy(wire);
        if self.copies[last].layout == Some(layout) {
            return Ok(last);
        }
        while let Some(id) = self.next(last) {
            // A blank must not stand for elements, and must not make a later reshard happen early.
            let copy = &self.copies[id];
            if copy.layout == Some(layout)
                && (copy.recipe == Recipe::Blank) == self.takes_blank(wire, role)
            {
                return Ok(id);
            }
            last = id;
        }
        Err(last)
    }

    #[inline]
    fn want(&mut self, wire: WireId, role: Role, layout: LayoutId) -> CopyId {
        let first = first_copy(wire);
        if *self.copies[first].layout.get_or_insert(layout) == layout {
            return first;
        }
        self.find(wire, role, layout).unwrap_or_else(|last| self.add(wire, role, layout, last))
    }

    fn add(&mut self, wire: WireId, role: Role, layout: LayoutId, last: CopyId) -> CopyId {
        let recipe = if self.takes_blank(wire, role) { Recipe::Blank } else { Recipe::Given };
        let id = self.copies.push(TensorCopy { layout: Some(layout), recipe, next: None });
        self.copies[last].next = NonZeroU32::new(index_of(id) as u32);
        self.versions.push(self.version(last) + 1);
        if last == first_copy(wire) {
            self.copied.push(wire);
        }
        id
    }

    /// Adds the copies that `node` gives if its ports have `layouts`.
    #[inline]
    fn give(&mut self, node: &Node, layouts: &[LayoutId]) {
        for (wire, port) in node.results().zip(node.operand_ports as usize..) {
            if self.graph.wires[wire].size.is_some() {
                self.copies[first_copy(wire)].layout = Some(at_port(layouts, port));
            }
        }
    }

    /// Adds the copies that `node` takes if its ports have `layouts`.
    #[inline]
    fn take(&mut self, node: NodeId, layouts: &[LayoutId]) {
        let (graph, mut taken) = (self.graph, None);
        let info = &graph.nodes[node];
        for (port, (wire, role)) in graph.inputs(info).enumerate() {
            if !matches!(role, Role::Scalar | Role::Shape) {
                taken = Some(self.want(wire, role, at_port(layouts, port)));
            }
        }
        if let (NodeKind::Annotation(_), Some(operand), Some(result)) =
            (info.kind, taken, info.results().next())
        {
            self.copies[first_copy(result)].recipe = match self.copies[operand].recipe {
                alias @ Recipe::Alias(_) => alias,
                _ => Recipe::Alias(node),
            };
        }
    }

    /// Makes each wanted copy by the op itself if it can, and otherwise from the whole tensor.
    fn remake(&mut self, node: NodeId) {
        let graph = self.graph;
        let info = &graph.nodes[node];
        let (NodeKind::Op(rule), Some(wire)) = (info.kind, info.results().next()) else { return };
        let mut next = Some(first_copy(wire));
        while let Some(copy) = next {
            let layout = *self.copies[copy].layout.get_or_insert(LayoutId::WHOLE);
            self.copies[copy].recipe = if let Some(choice) = self.producing(rule, layout) {
                for (port, (operand, role)) in graph.inputs(info).enumerate() {
                    if !matches!(role, Role::Scalar | Role::Shape) {
                        self.want(operand, role, self.table.port(choice, port));
                    }
                }
                Recipe::Remade(choice)
            } else {
                let simpler = match self.layouts[layout].partial {
                    Some(_) if !self.layouts[layout].has_windows() => {
                        self.layouts.intern(self.layouts[layout].finished())
                    }
                    _ => LayoutId::WHOLE,
                };
                Recipe::Reshard(self.want(wire, Role::Data, simpler))
            };
            next = self.next(copy);
        }
    }

    /// The choice under which rule number `rule` gives its one result exactly `layout`.
    #[inline]
    fn producing(&mut self, rule: u32, layout: LayoutId) -> Option<ChoiceId> {
        if layout == LayoutId::WHOLE {
            return Some(ChoiceId::WHOLE);
        }
        if let Some(&known) = self.remakes.get(&(rule, layout)) {
            return known;
        }
        let choice = self.new_choice(&self.graph.rules[rule as usize], layout);
        self.remakes.insert((rule, layout), choice);
        choice
    }

    fn new_choice(&mut self, rule: &Rule, layout: LayoutId) -> Option<ChoiceId> {
        let mut option = ShardingOption::default();
        rule.absorb(&mut option, rule.operands().len(), &self.layouts[layout]);
        let ports = rule.layout_ids(&option, &mut self.layouts)?;
        (ports.last() == Some(&layout)).then(|| {
            let option = self.table.intern(option);
            self.table.add(option, &ports)
        })
    }

    fn choose_sources(&mut self) {
        let (graph, mut spread) = (self.graph, Spread::default());
        let mut wires = std::mem::take(&mut self.copied);
        wires.retain(|&wire| !graph.is_remade(wire));
        for wire in wires {
            let mut wanted = SmallVec::<[LayoutId; 4]>::new();
            for copy in self.of_wire(wire).map(|copy| &self.copies[copy]) {
                if let Some(layout) = copy.layout.filter(|_| copy.recipe != Recipe::Blank) {
                    wanted.push(layout);
                }
            }
            match (&wanted[..], graph.wires[wire].size) {
                (&[given, only], _) => self.reshard(wire, given, only),
                (&[given, _, ..], Some(size)) => {
                    let mut steps = SmallVec::<[_; 4]>::new();
                    let (wanted, found) =
                        (wanted.iter().copied(), |to, from| steps.push((from, to)));
                    spread.plan(graph, &mut self.layouts, (size, given), wanted, found);
                    steps.into_iter().for_each(|(from, to)| self.reshard(wire, from, to));
                }
                _ => {}
            }
        }
    }

    fn reshard(&mut self, wire: WireId, from: LayoutId, to: LayoutId) {
        let target = self.want(wire, Role::Data, to);
        self.copies[target].recipe = Recipe::Reshard(self.want(wire, Role::Data, from));
    }
}

/// The layout of `port` among the [ports of a choice](ChoiceTable::ports).
#[inline]
pub(crate) fn at_port(layouts: &[LayoutId], port: usize) -> LayoutId {
    layouts.get(port).copied().unwrap_or(LayoutId::WHOLE)
}
