//! A whole function's graph, from the outlines of its segments.
//!
//! This runs again after most edits, so all that can be is done for one segment while it is in the cache.

use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, Pooled, Table, TypeId, id_at, index_of};

use super::function::{Digest, Mark, Segment};
use super::overlap::same_outlines;
use super::{Annotation, CallSite, Graph, Node, NodeId, NodeKind, Outline, Wire, WireId};
use crate::{Axis, Role, Rule, TensorSize};

/// How far back a grid is looked for before it is listed again, which keeps the time linear.
const RECENT_GRIDS: usize = 16;
/// Keeps a small function from being numbered afresh every few edits.
const SPARE_NUMBERS: usize = 64;

/// The sizes of a function's arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    sizes: Vec<TensorSize>,
    /// The entry in `sizes` of each argument that is a ranked tensor.
    arguments: Vec<Option<u32>>,
}

impl Signature {
    /// The signature of a function whose arguments have these types.
    pub fn new(table: &Table, arguments: impl IntoIterator<Item = TypeId>) -> Signature {
        let (mut sizes, mut numbers) = (Vec::new(), vec![None; table.type_count()]);
        let number = |ty: TypeId| {
            table.tensor(ty)?;
            Some(*numbers[ty.index()].get_or_insert_with(|| {
                sizes.push(TensorSize::of(table, ty));
                sizes.len() as u32 - 1
            }))
        };
        Signature { arguments: arguments.into_iter().map(number).collect(), sizes }
    }
}

/// What an import of a segment is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The function's argument with this number.
    Argument(u32),
    /// A wire of the outline of an earlier segment.
    Segment(u32, WireId),
}

impl Graph {
    /// Links the outline of each segment, with what each of its imports is.
    pub fn link<'a>(
        signature: &Signature,
        segments: impl IntoIterator<Item = (&'a Arc<Outline>, &'a [Source])>,
    ) -> Graph {
        Graph::default().relink(signature, segments)
    }

    /// The same for the function of this graph after an edit. Rules and sizes keep their numbers, unless
    /// too many of them are no longer needed.
    pub fn relink<'a>(
        &self,
        signature: &Signature,
        segments: impl IntoIterator<Item = (&'a Arc<Outline>, &'a [Source])>,
    ) -> Graph {
        let segments = Vec::from_iter(segments);
        let old = Some(self).filter(|old| old.rules.len() + old.sizes.len() < old.most_numbers);
        let mut linker = Linker::new(signature, &segments, old);
        let partners = old.map(|old| same_outlines(old, segments.iter().map(|it| it.0)));
        let partner = |number: usize| partners.as_ref()?[number];
        for (number, (outline, sources)) in segments.into_iter().enumerate() {
            linker.append(outline, sources, partner(number).map(|partner| (self, partner)));
        }
        let Linker { mut graph, nodes, wires, rules, sizes, .. } = linker;
        let afresh = 2 * (rules.len() + sizes.len()) + SPARE_NUMBERS;
        graph.most_numbers = old.map_or(afresh, |old| old.most_numbers);
        (graph.nodes, graph.wires) = (nodes.into(), wires.into());
        graph.rules = rules.into_iter().cloned().collect();
        graph.sizes = sizes.into_iter().cloned().collect();
        graph.find_live(self, partner);
        graph
    }

    /// Lists `grid`, and returns whether it is a view of the function's devices.
    fn add_grid(&mut self, grid: &Arc<Grid>) -> bool {
        if !self.grids.iter().rev().take(RECENT_GRIDS).any(|known| known == grid) {
            self.grids.push(grid.clone());
        }
        Arc::ptr_eq(&self.grids[0], grid) || Axis::same_devices(&self.grids[0], grid)
    }

    #[cold]
    fn refuse_grid(&mut self, node: NodeId, grid: &Grid) {
        let first = &self.grids[0].name;
        let message =
            format!("grids @{first} and @{} are not views of the same devices", grid.name);
        let help = "the grids of one function need static shapes with the same number of devices";
        self.problems.push(self.problem(node, message, help));
    }

    /// Takes in the annotation with this number, by which `node` says how `wire` is produced.
    #[inline]
    fn pin(&mut self, node: NodeId, wire: WireId, number: u32) {
        let differs = |other| self.annotation(other).layout != self.annotation(number).layout;
        if self.pinned(wire).is_some_and(differs) {
            let name = &self.annotation(number).operand_name.base;
            let message = format!("%{name} is already annotated with another layout");
            let help = "a value is produced in one layout; add `annotate_for_users` to reshard it";
            self.problems.push(self.problem(node, message, help));
        } else {
            self.pins[wire] = NonZeroU32::new(number + 1);
        }
    }
}

/// A graph that has its arguments and some of its segments.
struct Linker<'a> {
    /// It gets its nodes, wires, rules and sizes at the end.
    graph: Graph,
    nodes: Vec<Node>,
    wires: Vec<Wire>,
    rules: IndexSet<&'a Arc<Rule>, FxBuildHasher>,
    sizes: IndexSet<&'a TensorSize, FxBuildHasher>,
    /// Indexed as `rules` is.
    summaries: Vec<Summary>,
    roles: Vec<Role>,
}

impl<'a> Linker<'a> {
    /// Starts with the rules and sizes of `old` and the arguments, and with room for all of `segments`.
    fn new(
        signature: &'a Signature,
        segments: &[(&Arc<Outline>, &[Source])],
        old: Option<&'a Graph>,
    ) -> Self {
        let sum = |count: fn(&Outline) -> usize| -> usize {
            segments.iter().map(|segment| count(segment.0)).sum()
        };
        let nodes = signature.arguments.len() + sum(|outline| outline.nodes.len());
        let wires =
            signature.arguments.len() + sum(|outline| outline.wires.len() - outline.imports);
        let uses = sum(|outline| outline.uses.len());
        let graph = Graph {
            producers: Column::filled(wires, id_at(0)),
            live: Column::filled(nodes, false),
            remade: Column::filled(nodes, false),
            used: Column::filled(wires, false),
            exported: Column::filled(wires, false),
            uses: Vec::with_capacity(uses),
            roles: vec![Role::Scalar; uses],
            segments: Vec::with_capacity(segments.len()),
            annotations: Vec::with_capacity(sum(|outline| outline.annotations.len())),
            pins: Column::filled(wires, None),
            ..Graph::default()
        };
        let (rules, sizes) =
            segments.first().map_or((0, 0), |first| (first.0.rules.len(), first.0.sizes.len()));
        let mut linker = Linker {
            graph,
            nodes: Vec::with_capacity(nodes),
            wires: Vec::with_capacity(wires),
            rules: IndexSet::with_capacity_and_hasher(rules, FxBuildHasher),
            sizes: IndexSet::with_capacity_and_hasher(sizes, FxBuildHasher),
            summaries: Vec::with_capacity(rules),
            roles: Vec::with_capacity(3 * rules),
        };
        if let Some(old) = old {
            linker.number_rules(&old.rules);
            linker.number_sizes(&old.sizes);
        }
        linker.add_arguments(signature);
        linker
    }

    fn number_sizes(&mut self, sizes: &'a [TensorSize]) -> Vec<u32> {
        sizes.iter().map(|size| self.sizes.insert_full(size).0 as u32).collect()
    }

    fn add_arguments(&mut self, signature: &'a Signature) {
        let sizes = self.number_sizes(&signature.sizes);
        let wire =
            |size: &Option<u32>| Wire { size: size.map(|it| sizes[it as usize]), repeats: 1 };
        self.wires.extend(signature.arguments.iter().map(wire));
        self.nodes.extend((0..signature.arguments.len()).map(|index| Node {
            kind: NodeKind::Argument(index as u32),
            operand_ports: 0,
            has_effect: true,
            repeats: 1,
            uses: Pooled::default(),
            results: Pooled::between(index, index + 1),
        }));
        (0..self.nodes.len()).for_each(|index| self.graph.producers[id_at(index)] = id_at(index));
    }

    fn digest(&mut self, outline: &'a Outline) -> Digest {
        let mut marks = Vec::with_capacity(outline.annotations.len());
        let mut last_grid = None;
        for (node, info) in outline.nodes.ids().zip(outline.nodes.as_slice()) {
            if let NodeKind::Annotation(number) = info.kind {
                let Annotation { grid, for_users, .. } = &outline.annotations[number as usize];
                let repeats_grid = last_grid.replace(grid) == Some(grid);
                marks.push(Mark { node, for_users: *for_users, repeats_grid });
            }
        }
        Digest { rules: self.number_rules(&outline.rules), marks }
    }

    /// `partner` is an old graph, and the number of its segment with the same outline.
    fn append(
        &mut self,
        outline: &'a Arc<Outline>,
        sources: &[Source],
        partner: Option<(&Graph, usize)>,
    ) {
        let digest = match partner {
            Some((old, partner)) => old.segments[partner].digest.clone(),
            None => Arc::new(self.digest(outline)),
        };
        let graph = &mut self.graph;
        let resolve = |source: &Source| match *source {
            Source::Argument(index) => id_at(index as usize),
            Source::Segment(segment, wire) => graph.segments[segment as usize].wire(wire),
        };
        let segment = Segment {
            outline: outline.clone(),
            first_node: self.nodes.len(),
            first_wire: self.wires.len(),
            first_use: graph.uses.len(),
            first_call: graph.calls.len(),
            imports: sources.iter().map(resolve).collect(),
            used_imports: Vec::new(),
            digest: digest.clone(),
        };
        let first = Firsts {
            node: segment.first_node,
            wire: segment.first_wire,
            imports: outline.imports,
            call: segment.first_call as u32,
            annotation: graph.annotations.len() as u32,
            of_uses: segment.first_use,
        };
        graph.uses.extend(outline.uses.iter().map(|&wire| segment.wire(wire)));
        let number = graph.segments.len() as u32;
        graph
            .annotations
            .extend((0..outline.annotations.len() as u32).map(|local| (number, local)));
        let moved = |site: &CallSite| CallSite {
            node: id_at(first.node + index_of(site.node)),
            ..site.clone()
        };
        graph.calls.extend(outline.calls.iter().map(moved));
        graph.segments.push(segment);
        self.nodes
            .extend(outline.nodes.as_slice().iter().map(|node| first.moved(node, &digest.rules)));
        match partner.filter(|&(old, partner)| self.has_imports_like(old, partner)) {
            Some((old, partner)) => self.copy_connections(first, old, partner),
            None => self.connect(first, outline),
        }
        self.add_annotations(first, outline, &digest.marks);
    }

    fn add_annotations(&mut self, first: Firsts, outline: &Outline, marks: &[Mark]) {
        let (graph, mut grid_fits) = (&mut self.graph, true);
        for ((mark, annotation), number) in
            marks.iter().zip(&outline.annotations).zip(first.annotation..)
        {
            let id = id_at(first.node + index_of(mark.node));
            let node = &self.nodes[index_of(id)];
            if !mark.repeats_grid {
                grid_fits = graph.add_grid(&annotation.grid);
            }
            if !grid_fits {
                graph.refuse_grid(id, &annotation.grid);
            } else if mark.for_users {
                graph.for_users.extend(node.results());
            } else {
                graph.pin(id, graph.uses[node.uses.range().start], number);
            }
        }
    }

    /// Whether the imports of the last segment are tensors, and remade, where those of an old one are.
    fn has_imports_like(&self, old: &Graph, partner: usize) -> bool {
        let is_alike = |(&was, &is): (&WireId, &WireId)| {
            old.wires[was].size.is_some() == self.wires[index_of(is)].size.is_some()
                && old.is_remade(was) == self.graph.is_remade(is)
        };
        old.imports(partner)
            .iter()
            .zip(self.graph.imports(self.graph.segments.len() - 1))
            .all(is_alike)
    }

    /// Takes what [`Linker::connect`] would find from an old segment.
    fn copy_connections(&mut self, first: Firsts, old: &Graph, partner: usize) {
        let (nodes, wires) = (old.segment_nodes(partner), old.segment_wires(partner));
        let Graph { roles, producers, remade, uses, .. } = &mut self.graph;
        self.wires.extend_from_slice(&old.wires.as_slice()[wires.clone()]);
        let old_uses = old.segments[partner].first_use;
        roles[first.of_uses..uses.len()]
            .copy_from_slice(&old.roles[old_uses..][..uses.len() - first.of_uses]);
        remade.as_mut_slice()[first.node..self.nodes.len()]
            .copy_from_slice(&old.remade.as_slice()[nodes.clone()]);
        for (new, &old) in
            producers.as_mut_slice()[first.wire..].iter_mut().zip(&old.producers.as_slice()[wires])
        {
            *new = id_at(index_of(old) - nodes.start + first.node);
        }
    }

    fn number_rules(&mut self, rules: &'a [Arc<Rule>]) -> Vec<u32> {
        let number = |rule: &'a Arc<Rule>| {
            let (number, is_new) = self.rules.insert_full(rule);
            if is_new {
                let roles =
                    Pooled::append(&mut self.roles, rule.operands().iter().map(|port| port.role));
                self.summaries.push(Summary { roles, can_be_remade: rule.can_be_remade() });
            }
            number as u32
        };
        rules.iter().map(number).collect()
    }

    /// Adds the wires of the last segment. Finds the roles of its nodes, what they produce, and whether
    /// they are remade.
    #[inline(never)]
    fn connect(&mut self, Firsts { node: first, .. }: Firsts, outline: &'a Outline) {
        let sizes = self.number_sizes(&outline.sizes);
        let own = outline.wires.as_slice()[outline.imports..].iter();
        self.wires.extend(
            own.map(|wire| Wire { size: wire.size.map(|size| sizes[size as usize]), ..*wire }),
        );
        let Graph { uses, roles, producers, remade, .. } = &mut self.graph;
        let is_tensor = |wire: WireId| self.wires[index_of(wire)].size.is_some();
        for (index, node) in self.nodes[first..].iter().enumerate() {
            let (id, start) = (id_at(first + index), node.uses.range().start);
            node.results().for_each(|wire| producers[wire] = id);
            let ports = start..start + node.operand_ports as usize;
            let (operands, roles) = (&uses[ports.clone()], &mut roles[ports]);
            if let NodeKind::Op(rule) = node.kind {
                let summary = &self.summaries[rule as usize];
                roles.copy_from_slice(summary.roles.of(&self.roles));
                let is_free = |&wire: &WireId| remade[producers[wire]] || !is_tensor(wire);
                if summary.can_be_remade && !node.has_effect && operands.iter().all(is_free) {
                    remade[id] = true;
                }
            } else {
                for (role, &wire) in roles.iter_mut().zip(operands) {
                    *role = if is_tensor(wire) { Role::Data } else { Role::Scalar };
                }
            }
        }
    }
}

/// What linking needs of a rule, which is much larger.
struct Summary {
    /// Those of the operands, in [`Linker::roles`].
    roles: Pooled,
    can_be_remade: bool,
}

/// Where the lists of an outline start in those of the graph.
#[derive(Clone, Copy)]
struct Firsts {
    node: usize,
    /// That of the first wire that is no import.
    wire: usize,
    imports: usize,
    call: u32,
    annotation: u32,
    of_uses: usize,
}

impl Firsts {
    /// A node of the outline as one of the graph, in which the outline's rules have the numbers `rules`.
    #[inline]
    fn moved(self, node: &Node, rules: &[u32]) -> Node {
        let kind = match node.kind {
            NodeKind::Op(rule) => NodeKind::Op(rules[rule as usize]),
            NodeKind::Carry(rule) => NodeKind::Carry(rules[rule as usize]),
            NodeKind::Call(site) => NodeKind::Call(self.call + site),
            NodeKind::Annotation(local) => NodeKind::Annotation(self.annotation + local),
            other => other,
        };
        let (uses, results) = (node.uses.range(), node.results.range());
        let first_result = self.wire + results.start - self.imports;
        Node {
            kind,
            uses: Pooled::between(self.of_uses + uses.start, self.of_uses + uses.end),
            results: Pooled::between(first_result, first_result + node.results().len()),
            ..*node
        }
    }
}
