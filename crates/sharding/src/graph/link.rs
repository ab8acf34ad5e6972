//! A whole function's graph, from the outlines of its segments.
//!
//! This runs again after most edits, so it reads each node and each rule only once.

use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::{Column, Pooled, Table, TypeId, id_at, index_of};

use super::function::Segment;
use super::{Annotation, CallSite, Graph, Node, NodeId, NodeKind, Outline, Wire, WireId};
use crate::{Axis, Role, Rule, TensorSize};

/// How far back a grid is looked for before it is listed again, which keeps the time linear.
const RECENT_GRIDS: usize = 16;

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
        let segments = Vec::from_iter(segments);
        let mut linker = Linker::new(signature, &segments);
        segments.into_iter().for_each(|(outline, sources)| linker.append(outline, sources));
        let Linker { mut graph, rules, sizes } = linker;
        graph.rules = rules.into_iter().cloned().collect();
        graph.sizes = sizes.into_iter().cloned().collect();
        graph.find_live();
        graph
    }

    /// Finds `live` and `used`. At first, `live` has only the nodes with an effect.
    fn find_live(&mut self) {
        let Graph { nodes, uses, producers, live, used, .. } = self;
        // Only loops and branches use what a later node gives, which this pass has left behind.
        let mut behind = Vec::new();
        for cursor in nodes.ids().rev() {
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
    graph: Graph,
    rules: IndexSet<&'a Arc<Rule>, FxBuildHasher>,
    sizes: IndexSet<&'a TensorSize, FxBuildHasher>,
}

impl<'a> Linker<'a> {
    /// Starts with the arguments, and with room for all of `segments`.
    fn new(signature: &'a Signature, segments: &[(&Arc<Outline>, &[Source])]) -> Self {
        let sum = |count: fn(&Outline) -> usize| -> usize {
            segments.iter().map(|segment| count(segment.0)).sum()
        };
        let nodes = signature.arguments.len() + sum(|outline| outline.nodes.len());
        let wires =
            signature.arguments.len() + sum(|outline| outline.wires.len() - outline.imports);
        let uses = sum(|outline| outline.uses.len());
        let graph = Graph {
            nodes: Vec::with_capacity(nodes).into(),
            wires: Vec::with_capacity(wires).into(),
            producers: Column::filled(wires, id_at(0)),
            live: Column::filled(nodes, true),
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
            rules: IndexSet::with_capacity_and_hasher(rules, FxBuildHasher),
            sizes: IndexSet::with_capacity_and_hasher(sizes, FxBuildHasher),
        };
        linker.add_arguments(signature);
        linker
    }

    fn number_sizes(&mut self, sizes: &'a [TensorSize]) -> Vec<u32> {
        sizes.iter().map(|size| self.sizes.insert_full(size).0 as u32).collect()
    }

    fn add_arguments(&mut self, signature: &'a Signature) {
        let (sizes, graph) = (self.number_sizes(&signature.sizes), &mut self.graph);
        for (index, size) in signature.arguments.iter().enumerate() {
            let wire =
                graph.wires.push(Wire { size: size.map(|it| sizes[it as usize]), repeats: 1 });
            graph.producers[wire] = graph.nodes.push(Node {
                kind: NodeKind::Argument(index as u32),
                operand_ports: 0,
                has_effect: true,
                repeats: 1,
                uses: Pooled::default(),
                results: Pooled::between(index, index + 1),
            });
        }
    }

    fn append(&mut self, outline: &'a Arc<Outline>, sources: &[Source]) {
        let sizes = self.number_sizes(&outline.sizes);
        let graph = &mut self.graph;
        let resolve = |source: &Source| match *source {
            Source::Argument(index) => id_at(index as usize),
            Source::Segment(segment, wire) => graph.segments[segment as usize].wire(wire),
        };
        let segment = Segment {
            outline: outline.clone(),
            first_node: graph.nodes.len(),
            first_wire: graph.wires.len(),
            first_call: graph.calls.len(),
            imports: sources.iter().map(resolve).collect(),
        };
        let first = Firsts {
            wire: segment.first_wire,
            call: segment.first_call as u32,
            annotation: graph.annotations.len() as u32,
            of_uses: graph.uses.len(),
        };
        graph.uses.extend(outline.uses.iter().map(|&wire| segment.wire(wire)));
        for wire in &outline.wires.as_slice()[outline.imports..] {
            graph.wires.push(Wire { size: wire.size.map(|size| sizes[size as usize]), ..*wire });
        }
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
        self.add_nodes(outline, first);
    }

    /// Adds the nodes of `outline`, whose wires and uses are there already.
    fn add_nodes(&mut self, outline: &'a Outline, first: Firsts) {
        let number = |rule| {
            let number = self.rules.insert_full(rule).0;
            // The first of equal rules is the one that is in the cache.
            let rule: &Rule = self.rules[number];
            (number as u32, rule.operands(), rule.can_be_remade())
        };
        let rules: Vec<_> = outline.rules.iter().map(number).collect();
        let graph = &mut self.graph;
        for node in outline.nodes.as_slice() {
            let id = id_at(graph.nodes.len());
            let start = first.of_uses + node.uses.range().start;
            let ports = start..start + node.operand_ports as usize;
            let (operands, roles) = (&graph.uses[ports.clone()], &mut graph.roles[ports]);
            let kind = match node.kind {
                NodeKind::Op(rule) => {
                    let (number, ports, can_be_remade) = rules[rule as usize];
                    roles.iter_mut().zip(ports).for_each(|(role, port)| *role = port.role);
                    let is_free = |&wire: &WireId| {
                        graph.remade[graph.producers[wire]] || graph.wires[wire].size.is_none()
                    };
                    if can_be_remade && !node.has_effect && operands.iter().all(is_free) {
                        graph.remade[id] = true;
                    }
                    NodeKind::Op(number)
                }
                other => {
                    for (role, &wire) in roles.iter_mut().zip(operands) {
                        *role = graph.wires[wire].size.map_or(Role::Scalar, |_| Role::Data);
                    }
                    match other {
                        NodeKind::Carry(rule) => NodeKind::Carry(rules[rule as usize].0),
                        NodeKind::Call(site) => NodeKind::Call(first.call + site),
                        NodeKind::Annotation(local) => {
                            let (wire, number) = (operands[0], first.annotation + local);
                            graph.pin(id, wire, number, &outline.annotations[local as usize]);
                            NodeKind::Annotation(number)
                        }
                        _ => other,
                    }
                }
            };
            let first_result = first.wire + node.results.range().start - outline.imports;
            let node = Node {
                kind,
                uses: Pooled::between(start, start + node.uses.range().len()),
                results: Pooled::between(first_result, first_result + node.results().len()),
                ..*node
            };
            node.results().for_each(|wire| graph.producers[wire] = id);
            graph.live[id] = node.has_effect;
            graph.nodes.push(node);
        }
    }
}

/// Where the lists of an outline start in those of the graph.
#[derive(Clone, Copy)]
struct Firsts {
    wire: usize,
    call: u32,
    annotation: u32,
    of_uses: usize,
}
