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
    /// The number of the first node that takes it, or a copy that is made from it.
    first_user: u32,
}

const _: () = assert!(size_of::<TensorCopy>() == 20);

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

pub(crate) struct Copies {
    /// Those of the solution, and what remade ops and chains of reshards add.
    pub(crate) layouts: Layouts,
    pub(crate) table: ChoiceTable,
    pub(crate) copies: Column<TensorCopy, TensorCopy>,
    /// For each copy that is no first one, its number among those of its wire.
    versions: Vec<u32>,
}

/// Finds the [`Copies`].
struct Collector<'a> {
    graph: &'a Graph,
    out: Copies,
    /// The wires that have more than one copy.
    copied: Vec<WireId>,
    remakes: FxHashMap<(u32, LayoutId), Option<ChoiceId>>,
}

/// The first copy of `wire`.
#[inline]
pub(crate) fn first_copy(wire: WireId) -> CopyId {
    id_at(index_of(wire))
}

impl TensorCopy {
    fn new(layout: Option<LayoutId>, recipe: Recipe) -> TensorCopy {
        TensorCopy { layout, recipe, next: None, first_user: u32::MAX }
    }
}

impl Copies {
    pub(crate) fn new(graph: &Graph, solution: &Solution) -> Copies {
        let mut firsts = Vec::with_capacity(graph.wires.len() + graph.wires.len() / 4);
        firsts.resize(graph.wires.len(), TensorCopy::new(None, Recipe::Given));
        let out = Copies {
            layouts: solution.layouts.clone(),
            table: solution.table.clone(),
            copies: firsts.into(),
            versions: Vec::new(),
        };
        let remakes = FxHashMap::with_capacity_and_hasher(graph.rules.len() / 2, FxBuildHasher);
        let mut collector = Collector { graph, out, copied: Vec::new(), remakes };
        let mut remade = Vec::with_capacity(graph.nodes.len());
        let flags = graph.live.as_slice().iter().zip(graph.remade.as_slice());
        let nodes = graph.nodes.as_slice().iter().zip(solution.choices.as_slice());
        for (id, (flags, (node, &choice))) in graph.nodes.ids().zip(flags.zip(nodes)) {
            match flags {
                (false, _) => {}
                (true, true) => remade.push(id),
                (true, false) => {
                    collector.add_node(id, node, solution.table.ports(choice), solution)
                }
            }
        }
        remade.into_iter().rev().for_each(|node| collector.remake(node));
        collector.choose_sources();
        collector.out
    }

    /// The number of `copy` among those of its wire.
    #[inline]
    pub(crate) fn version(&self, copy: CopyId) -> u32 {
        index_of(copy)
            .checked_sub(self.copies.len() - self.versions.len())
            .map_or(0, |later| self.versions[later])
    }

    /// The copies of `wire`, which has some.
    #[inline]
    pub(crate) fn of_wire(&self, wire: WireId) -> impl Iterator<Item = CopyId> {
        std::iter::successors(Some(first_copy(wire)), |&copy| self.next(copy))
    }

    /// The copy of the same wire after `copy`.
    #[inline]
    pub(crate) fn next(&self, copy: CopyId) -> Option<CopyId> {
        self.copies[copy].next.map(|next| id_at(next.get() as usize))
    }

    /// The copy of `wire` that a port with this role and layout takes, unless it is a scalar.
    #[inline(always)]
    pub(crate) fn taken(
        &self,
        graph: &Graph,
        wire: WireId,
        role: Role,
        layout: LayoutId,
    ) -> Option<CopyId> {
        match role {
            Role::Scalar => None,
            _ if role == Role::Shape || self.copies[first_copy(wire)].layout == Some(layout) => {
                Some(first_copy(wire))
            }
            _ => self.find_later(wire, is_blank(graph, wire, role), layout).ok(),
        }
    }

    /// The later copy of `wire` in `layout`, or else its last copy.
    #[inline]
    fn find_later(&self, wire: WireId, is_blank: bool, layout: LayoutId) -> Result<CopyId, CopyId> {
        let mut last = first_copy(wire);
        while let Some(id) = self.next(last) {
            // A blank must not stand for elements, and must not make a later reshard happen early.
            let copy = &self.copies[id];
            if copy.layout == Some(layout) && (copy.recipe == Recipe::Blank) == is_blank {
                return Ok(id);
            }
            last = id;
        }
        Err(last)
    }

    /// The copy for which `alias` is another name, by way of the annotation `node`.
    pub(crate) fn aliased(&self, graph: &Graph, node: NodeId, alias: CopyId) -> CopyId {
        let taken = |layout| self.taken(graph, graph.uses(node)[0], Role::Data, layout);
        self.copies[alias].layout.and_then(taken).expect("an alias has a tensor as its operand")
    }

    /// Whether a node before `node` needs `copy`.
    #[inline]
    pub(crate) fn is_needed_before(&self, copy: CopyId, node: NodeId) -> bool {
        (self.copies[copy].first_user as usize) < index_of(node)
    }
}

impl Collector<'_> {
    /// The copy of `wire` in `layout` that suits `role`, which is added if need be.
    #[inline(always)]
    fn want(&mut self, wire: WireId, role: Role, layout: LayoutId) -> CopyId {
        let first = first_copy(wire);
        if *self.out.copies[first].layout.get_or_insert(layout) == layout {
            return first;
        }
        self.want_later(wire, role, layout)
    }

    #[inline(never)]
    fn want_later(&mut self, wire: WireId, role: Role, layout: LayoutId) -> CopyId {
        let is_blank = is_blank(self.graph, wire, role);
        let last = match self.out.find_later(wire, is_blank, layout) {
            Ok(found) => return found,
            Err(last) => last,
        };
        let recipe = if is_blank { Recipe::Blank } else { Recipe::Given };
        let id = self.out.copies.push(TensorCopy::new(Some(layout), recipe));
        self.out.copies[last].next = NonZeroU32::new(index_of(id) as u32);
        self.out.versions.push(self.out.version(last) + 1);
        if last == first_copy(wire) && !self.graph.is_remade(wire) {
            self.copied.push(wire);
        }
        id
    }

    /// Adds the copies that a node gives and takes which is not remade, and whose ports have `layouts`.
    #[inline(always)]
    fn add_node(&mut self, id: NodeId, node: &Node, layouts: &[LayoutId], solution: &Solution) {
        let graph = self.graph;
        self.give(node, layouts);
        if let NodeKind::Carry(_) = node.kind {
            // It may take what a later node gives, which must be the first copy all the same.
            let producers = graph.operands(id).iter().map(|&wire| graph.producers[wire]);
            for producer in producers.filter(|&producer| !graph.remade[producer]) {
                self.give(&graph.nodes[producer], solution.table.ports(solution.choices[producer]));
            }
        }
        let operand = self.take(id, node, |_, port| at_port(layouts, port));
        if let NodeKind::Annotation(_) = node.kind
            && let Some((operand, result)) = operand.zip(node.results().next())
        {
            self.out.copies[first_copy(result)].recipe = match self.out.copies[operand].recipe {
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
                self.out.copies[first_copy(wire)].layout = Some(layout);
            }
        }
    }

    /// Adds the copies that `node` takes, and returns the last one.
    #[inline(always)]
    fn take(
        &mut self,
        id: NodeId,
        node: &Node,
        layout: impl Fn(&Self, usize) -> LayoutId,
    ) -> Option<CopyId> {
        let mut last = None;
        for (port, (wire, role)) in self.graph.inputs(node).enumerate() {
            let copy = match role {
                Role::Scalar => continue,
                Role::Shape => first_copy(wire),
                _ => self.want(wire, role, layout(self, port)),
            };
            let first_user = &mut self.out.copies[copy].first_user;
            (*first_user, last) = ((*first_user).min(index_of(id) as u32), Some(copy));
        }
        last
    }

    /// Makes each wanted copy by the op itself if it can, and otherwise from the whole tensor.
    fn remake(&mut self, node: NodeId) {
        let graph = self.graph;
        let info = &graph.nodes[node];
        let (NodeKind::Op(rule), Some(wire)) = (info.kind, info.results().next()) else { return };
        let mut next = Some(first_copy(wire));
        while let Some(copy) = next {
            let layout = *self.out.copies[copy].layout.get_or_insert(LayoutId::WHOLE);
            if let Some(choice) = self.producing(rule, layout) {
                self.take(node, info, |own, port| own.out.table.port(choice, port));
                self.out.copies[copy].recipe = Recipe::Remade(choice);
            } else {
                let simpler = match self.out.layouts[layout].partial {
                    Some(_) if !self.out.layouts[layout].has_windows() => {
                        self.out.layouts.intern(&self.out.layouts[layout].finished())
                    }
                    _ => LayoutId::WHOLE,
                };
                self.reshard(wire, simpler, layout);
            }
            next = self.out.next(copy);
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

    #[inline(never)]
    fn new_choice(&mut self, rule: &Rule, layout: LayoutId) -> Option<ChoiceId> {
        let mut option = ShardingOption::default();
        rule.absorb(&mut option, rule.operands().len(), &self.out.layouts[layout]);
        let ports = rule.layout_ids(&option, &mut self.out.layouts)?;
        (ports.last() == Some(&layout)).then(|| {
            let option = self.out.table.intern(&option);
            self.out.table.add(option, &ports)
        })
    }

    fn choose_sources(&mut self) {
        let (graph, mut spread) = (self.graph, Spread::default());
        for wire in std::mem::take(&mut self.copied) {
            let mut wanted = SmallVec::<[LayoutId; 4]>::new();
            for copy in self.out.of_wire(wire).map(|copy| &self.out.copies[copy]) {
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
                    spread.plan(graph, &mut self.out.layouts, (size, given), wanted, found);
                    steps.into_iter().for_each(|(from, to)| self.reshard(wire, from, to));
                }
                _ => {}
            }
        }
    }

    fn reshard(&mut self, wire: WireId, from: LayoutId, to: LayoutId) {
        let target = self.want(wire, Role::Data, to);
        let source = self.want(wire, Role::Data, from);
        let copies = &mut self.out.copies;
        copies[target].recipe = Recipe::Reshard(source);
        let (mut copy, user) = (target, copies[target].first_user);
        while let Recipe::Reshard(source) = copies[copy].recipe {
            copies[source].first_user = copies[source].first_user.min(user);
            copy = source;
        }
    }
}

/// The layout of `port` among the [ports of a choice](ChoiceTable::ports).
#[inline]
pub(crate) fn at_port(layouts: &[LayoutId], port: usize) -> LayoutId {
    layouts.get(port).copied().unwrap_or(LayoutId::WHOLE)
}

/// Whether a port with `role` can do without the elements of `wire`. A remade tensor is as cheap with them.
#[inline]
fn is_blank(graph: &Graph, wire: WireId, role: Role) -> bool {
    role == Role::Destination && !graph.is_remade(wire)
}
