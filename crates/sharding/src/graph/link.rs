//! A whole function's graph, from the outlines of its segments.
//!
//! This runs again after most edits, so all that can be is done for one segment while it is in the cache.

use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::{Column, Pooled, Table, TypeId, id_at, index_of};

use super::function::{Numbers, Segment};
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
        for (number, (outline, sources)) in segments.into_iter().enumerate() {
            let numbers = match partners.as_ref().and_then(|partners| partners[number]) {
                Some(partner) => self.segments[partner].numbers.clone(),
                None => Arc::new(linker.number(outline)),
            };
            linker.append(outline, sources, numbers);
        }
        let Linker { mut graph, nodes, wires, rules, sizes, .. } = linker;
        let afresh = 2 * (rules.len() + sizes.len()) + SPARE_NUMBERS;
        graph.most_numbers = old.map_or(afresh, |old| old.most_numbers);
        (graph.nodes, graph.wires) = (nodes.into(), wires.into());
        graph.rules = rules.into_iter().cloned().collect();
        graph.sizes = sizes.into_iter().cloned().collect();
        graph.find_live();
        graph
    }

    /// Finds `live` and `used`.
    fn find_live(&mut self) {
        let Graph { nodes, uses, producers, live, used, .. } = self;
        // Only loops and branches use what a later node gives, which this pass has left behind.
        let mut behind = Vec::new();
        for cursor in nodes.ids().rev() {
            live[cursor] |= nodes[cursor].has_effect;
            let mut next = live[cursor].then_some(cursor);
            while let Some(node) = next {
                for &wire in nodes[node].uses.of(uses) {
                    used[wire] = true;
                    let producer = producers[wire];
                    if !std::mem::replace(&mut live[producer], true) && producer > cursor {
                        behind.push(producer);
                    }
                }
                next = behind.pop();
            }
        }
    }

    /// Takes in the annotation with this number, which `node` puts on `wire`.
    #[inline]
    fn pin(&mut self, node: NodeId, wire: WireId, number: u32, annotation: &Annotation) {
        let own = &annotation.grid;
        if !self.grids.iter().rev().take(RECENT_GRIDS).any(|grid| grid == own) {
            self.grids.push(own.clone());
        }
        let first = &self.grids[0];
        let (message, help) = if !Arc::ptr_eq(first, own) && !Axis::same_devices(first, own) {
            (
                format!(
                    "grids @{} and @{} are not views of the same devices",
                    first.name, own.name
                ),
                "the grids of one function need static shapes with the same number of devices",
            )
        } else if annotation.for_users {
            return;
        } else if self
            .pinned(wire)
            .is_some_and(|it| self.annotation(it).layout != annotation.layout)
        {
            (
                format!(
                    "%{} is already annotated with another layout",
                    annotation.operand_name.base
                ),
                "a value is produced in one layout; add `annotate_for_users` to reshard it",
            )
        } else {
            self.pins[wire] = NonZeroU32::new(number + 1);
            return;
        };
        self.problems.push(self.problem(node, message, help));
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

    fn number(&mut self, outline: &'a Outline) -> Numbers {
        Numbers {
            sizes: self.number_sizes(&outline.sizes),
            rules: self.number_rules(&outline.rules),
        }
    }

    fn append(&mut self, outline: &Arc<Outline>, sources: &[Source], numbers: Arc<Numbers>) {
        let Numbers { rules, sizes } = &*numbers;
        let graph = &mut self.graph;
        let resolve = |source: &Source| match *source {
            Source::Argument(index) => id_at(index as usize),
            Source::Segment(segment, wire) => graph.segments[segment as usize].wire(wire),
        };
        let segment = Segment {
            outline: outline.clone(),
            first_node: self.nodes.len(),
            first_wire: self.wires.len(),
            first_call: graph.calls.len(),
            imports: sources.iter().map(resolve).collect(),
            numbers: numbers.clone(),
        };
        let first = Firsts {
            wire: segment.first_wire,
            imports: outline.imports,
            call: segment.first_call as u32,
            annotation: graph.annotations.len() as u32,
            of_uses: graph.uses.len(),
        };
        graph.uses.extend(outline.uses.iter().map(|&wire| segment.wire(wire)));
        let own = outline.wires.as_slice()[outline.imports..].iter();
        self.wires.extend(
            own.map(|wire| Wire { size: wire.size.map(|size| sizes[size as usize]), ..*wire }),
        );
        let number = graph.segments.len() as u32;
        graph
            .annotations
            .extend((0..outline.annotations.len() as u32).map(|local| (number, local)));
        let moved = |site: &CallSite| CallSite {
            node: id_at(segment.first_node + index_of(site.node)),
            ..site.clone()
        };
        graph.calls.extend(outline.calls.iter().map(moved));
        graph.segments.push(segment);
        let first_node = self.nodes.len();
        self.nodes.extend(outline.nodes.as_slice().iter().map(|node| first.moved(node, rules)));
        self.connect(first_node);
        for (index, node) in outline.nodes.as_slice().iter().enumerate() {
            if let NodeKind::Annotation(local) = node.kind {
                let wire = self.graph.uses[first.of_uses + node.uses.range().start];
                let annotation = &outline.annotations[local as usize];
                if annotation.for_users {
                    self.graph.for_users.extend(self.nodes[first_node + index].results());
                }
                self.graph.pin(
                    id_at(first_node + index),
                    wire,
                    first.annotation + local,
                    annotation,
                );
            }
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

    /// Finds the roles of the nodes from `first` on, what they produce, and whether they are remade.
    #[inline(never)]
    fn connect(&mut self, first: usize) {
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
