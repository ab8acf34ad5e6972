//! A whole function's graph, from the outlines of its segments.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, Pooled, Table, TypeId, id_at, index_of};

use super::{Annotation, CallSite, Node, NodeId, NodeKind, Outline, Wire, WireId};
use crate::{Axis, Role, Rule, TensorSize};

/// How far back a grid is looked for before it is listed again, which keeps the time linear.
const RECENT_GRIDS: usize = 16;

/// The sizes of a function's arguments; `None` for one that is no ranked tensor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature(Vec<Option<TensorSize>>);

impl Signature {
    /// The signature of a function whose arguments have these types.
    pub fn new(table: &Table, arguments: impl IntoIterator<Item = TypeId>) -> Signature {
        Signature(
            arguments
                .into_iter()
                .map(|ty| table.tensor(ty).map(|_| TensorSize::of(table, ty)))
                .collect(),
        )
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

/// An error at a node of a segment's outline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphProblem {
    /// The segment's number.
    pub segment: usize,
    /// The node in its outline.
    pub node: NodeId,
    /// The cause.
    pub message: String,
    /// The way out.
    pub help: &'static str,
}

/// The nodes and wires of a function. The first nodes and wires are its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    /// The nodes.
    pub nodes: Column<Node, Node>,
    /// The wires.
    pub wires: Column<Wire, Wire>,
    /// The distinct rules.
    pub rules: Vec<Arc<Rule>>,
    /// The distinct sizes.
    pub sizes: Vec<TensorSize>,
    /// The call sites of each segment in turn.
    pub calls: Vec<CallSite>,
    /// The node that defines each wire.
    pub producers: Column<Wire, NodeId>,
    /// Whether anything needs each node.
    pub live: Column<Node, bool>,
    /// Whether each node is computed from no argument, and cheaply. Such a node is made once for
    /// each layout that is asked of it, so that it ties no users together.
    pub remade: Column<Node, bool>,
    /// The annotation that says how each wire is produced, if there is one.
    pub pinned: Column<Wire, Option<u32>>,
    /// The grids of its annotations, in the order of their first use.
    pub grids: Vec<Arc<Grid>>,
    /// The annotations that contradict others.
    pub problems: Vec<GraphProblem>,
    uses: Vec<WireId>,
    segments: Vec<Segment>,
    /// The segment of each annotation, and its number there.
    annotations: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Segment {
    outline: Arc<Outline>,
    first_node: usize,
    first_wire: usize,
    first_call: usize,
    imports: Vec<WireId>,
}

impl Segment {
    #[inline]
    fn wire(&self, local: WireId) -> WireId {
        let local = index_of(local);
        self.imports
            .get(local)
            .copied()
            .unwrap_or_else(|| id_at(self.first_wire + local - self.imports.len()))
    }
}

impl Graph {
    /// Links the outline of each segment, with what each of its imports is.
    pub fn link<'a>(
        signature: &Signature,
        segments: impl IntoIterator<Item = (&'a Arc<Outline>, &'a [Source])>,
    ) -> Graph {
        let mut graph = Graph::default();
        let mut rules = IndexSet::<&Arc<Rule>, FxBuildHasher>::default();
        let mut sizes = IndexSet::<&TensorSize, FxBuildHasher>::default();
        let segments = Vec::from_iter(segments);
        let total = |count: fn(&Outline) -> usize| {
            signature.0.len() + segments.iter().map(|segment| count(segment.0)).sum::<usize>()
        };
        graph.nodes.reserve(total(|outline| outline.nodes.len()));
        graph.wires.reserve(total(|outline| outline.wires.len() - outline.imports));
        graph.uses.reserve(total(|outline| outline.uses.len()));
        rules.reserve(segments.first().map_or(0, |segment| segment.0.rules.len()));
        sizes.reserve(segments.first().map_or(0, |segment| segment.0.sizes.len()));
        for (index, size) in signature.0.iter().enumerate() {
            graph.wires.push(Wire {
                size: size.as_ref().map(|size| sizes.insert_full(size).0 as u32),
                repeats: 1,
            });
            graph.nodes.push(Node {
                kind: NodeKind::Argument(index as u32),
                operand_ports: 0,
                has_effect: true,
                repeats: 1,
                uses: Pooled::default(),
                results: Pooled::between(index, index + 1),
            });
        }
        for (outline, sources) in segments {
            let rules: Vec<u32> =
                outline.rules.iter().map(|rule| rules.insert_full(rule).0 as u32).collect();
            let sizes: Vec<u32> =
                outline.sizes.iter().map(|size| sizes.insert_full(size).0 as u32).collect();
            graph.append(outline, sources, &rules, &sizes);
        }
        graph.rules = rules.into_iter().cloned().collect();
        graph.sizes = sizes.into_iter().cloned().collect();
        graph.find_producers();
        graph.find_live();
        graph.find_remade();
        graph.pin();
        graph
    }

    /// The wires that `node` uses.
    #[inline]
    pub fn uses(&self, node: NodeId) -> &[WireId] {
        self.nodes[node].uses.of(&self.uses)
    }

    /// Where the uses of `node` lie among those of all nodes, for side tables.
    #[inline]
    pub fn use_range(&self, node: NodeId) -> Range<usize> {
        self.nodes[node].uses.range()
    }

    /// The number of uses of all nodes.
    pub fn use_count(&self) -> usize {
        self.uses.len()
    }

    /// What `node` does with the tensor at an operand port.
    #[inline]
    pub fn role(&self, node: NodeId, port: usize) -> Role {
        match self.rule(node) {
            Some(rule) => rule.ports()[port].role,
            None if self.wires[self.uses(node)[port]].size.is_some() => Role::Data,
            None => Role::Scalar,
        }
    }

    /// The wires at the operand ports of `node`.
    #[inline]
    pub fn operands(&self, node: NodeId) -> &[WireId] {
        &self.uses(node)[..self.nodes[node].operand_ports as usize]
    }

    /// The port of its producer that `wire` is.
    #[inline]
    pub fn result_port(&self, wire: WireId) -> usize {
        let node = &self.nodes[self.producers[wire]];
        node.operand_ports as usize + index_of(wire) - node.results.range().start
    }

    /// The rule of `node`, if it has one.
    #[inline]
    pub fn rule(&self, node: NodeId) -> Option<&Rule> {
        match self.nodes[node].kind {
            NodeKind::Op(rule) | NodeKind::Carry(rule) => Some(&self.rules[rule as usize]),
            _ => None,
        }
    }

    /// The size of `wire`, if it is a ranked tensor.
    #[inline]
    pub fn size(&self, wire: WireId) -> Option<&TensorSize> {
        self.wires[wire].size.map(|size| &self.sizes[size as usize])
    }

    /// The annotation with this number.
    pub fn annotation(&self, number: u32) -> &Annotation {
        let (segment, local) = self.annotations[number as usize];
        &self.segments[segment as usize].outline.annotations[local as usize]
    }

    /// The annotation that fixes the layout of `wire` as an argument or a result of the function.
    pub fn boundary_annotation(&self, wire: WireId) -> Option<&Annotation> {
        match self.nodes[self.producers[wire]].kind {
            NodeKind::Annotation(number) => Some(self.annotation(number)),
            _ => self.pinned[wire].map(|number| self.annotation(number)),
        }
    }

    /// The number of segments.
    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    /// The outline of a segment.
    #[inline]
    pub fn outline(&self, segment: usize) -> &Outline {
        &self.segments[segment].outline
    }

    /// The numbers of the nodes of a segment, which are those of its outline in order.
    pub fn segment_nodes(&self, segment: usize) -> Range<usize> {
        let segment = &self.segments[segment];
        segment.first_node..segment.first_node + segment.outline.nodes.len()
    }

    /// The numbers of the call sites of a segment.
    pub fn segment_calls(&self, segment: usize) -> Range<usize> {
        let segment = &self.segments[segment];
        segment.first_call..segment.first_call + segment.outline.calls.len()
    }

    /// The wire that each wire of a segment's outline is.
    pub fn segment_wires(&self, segment: usize) -> impl Iterator<Item = WireId> {
        let segment = &self.segments[segment];
        segment.outline.wires.ids().map(|local| segment.wire(local))
    }

    /// The wire that a wire of a segment's outline is.
    pub fn wire(&self, segment: usize, local: WireId) -> WireId {
        self.segments[segment].wire(local)
    }

    /// The segment of `node` and its id in that outline. An argument has none.
    pub fn locate(&self, node: NodeId) -> Option<(usize, NodeId)> {
        let segment = self
            .segments
            .partition_point(|segment| segment.first_node <= index_of(node))
            .checked_sub(1)?;
        Some((segment, id_at(index_of(node) - self.segments[segment].first_node)))
    }

    /// An error at `node`, which is no argument.
    pub fn problem(&self, node: NodeId, message: String, help: &'static str) -> GraphProblem {
        let (segment, node) = self.locate(node).expect("the node is an op");
        GraphProblem { segment, node, message, help }
    }

    fn append(&mut self, outline: &Arc<Outline>, sources: &[Source], rules: &[u32], sizes: &[u32]) {
        let resolve = |source: &Source| match *source {
            Source::Argument(index) => id_at(index as usize),
            Source::Segment(segment, wire) => self.segments[segment as usize].wire(wire),
        };
        let segment = Segment {
            outline: outline.clone(),
            first_node: self.nodes.len(),
            first_wire: self.wires.len(),
            first_call: self.calls.len(),
            imports: sources.iter().map(resolve).collect(),
        };
        let (first_use, first_annotation) = (self.uses.len(), self.annotations.len() as u32);
        self.uses.extend(outline.uses.iter().map(|&wire| segment.wire(wire)));
        for wire in &outline.wires.as_slice()[outline.imports..] {
            self.wires.push(Wire { size: wire.size.map(|size| sizes[size as usize]), ..*wire });
        }
        for node in outline.nodes.as_slice() {
            let kind = match node.kind {
                NodeKind::Op(rule) => NodeKind::Op(rules[rule as usize]),
                NodeKind::Carry(rule) => NodeKind::Carry(rules[rule as usize]),
                NodeKind::Annotation(number) => NodeKind::Annotation(first_annotation + number),
                NodeKind::Call(site) => NodeKind::Call(segment.first_call as u32 + site),
                other => other,
            };
            let (uses, results) = (node.uses.range(), node.results.range());
            let first_result = segment.first_wire + results.start - outline.imports;
            self.nodes.push(Node {
                kind,
                uses: Pooled::between(first_use + uses.start, first_use + uses.end),
                results: Pooled::between(first_result, first_result + results.len()),
                ..*node
            });
        }
        let number = self.segments.len() as u32;
        self.annotations.extend((0..outline.annotations.len() as u32).map(|local| (number, local)));
        let moved = |site: &CallSite| CallSite {
            node: id_at(segment.first_node + index_of(site.node)),
            ..site.clone()
        };
        self.calls.extend(outline.calls.iter().map(moved));
        self.segments.push(segment);
    }

    fn find_producers(&mut self) {
        self.producers = Column::filled(self.wires.len(), id_at(0));
        for node in self.nodes.ids() {
            self.nodes[node].results().for_each(|wire| self.producers[wire] = node);
        }
    }

    fn find_live(&mut self) {
        let mut live: Column<Node, bool> =
            self.nodes.as_slice().iter().map(|node| node.has_effect).collect();
        let mut pending = Vec::with_capacity(self.nodes.len());
        pending.extend(self.nodes.ids().filter(|&node| live[node]));
        while let Some(node) = pending.pop() {
            let producers = self.uses(node).iter().map(|&wire| self.producers[wire]);
            pending.extend(
                producers.filter(|&producer| !std::mem::replace(&mut live[producer], true)),
            );
        }
        self.live = live;
    }

    fn find_remade(&mut self) {
        let can_be: Vec<bool> = self.rules.iter().map(|rule| rule.can_be_remade()).collect();
        self.remade = Column::filled(self.nodes.len(), false);
        for node in self.nodes.ids() {
            let is_free = |&wire: &WireId| {
                self.wires[wire].size.is_none() || self.remade[self.producers[wire]]
            };
            let Node { kind: NodeKind::Op(rule), has_effect: false, .. } = self.nodes[node] else {
                continue;
            };
            self.remade[node] = can_be[rule as usize] && self.operands(node).iter().all(is_free);
        }
    }

    fn pin(&mut self) {
        self.pinned = Column::filled(self.wires.len(), None);
        for node in self.nodes.ids() {
            let NodeKind::Annotation(number) = self.nodes[node].kind else { continue };
            let own = &self.annotation(number).grid;
            if !self.grids.iter().rev().take(RECENT_GRIDS).any(|grid| grid == own) {
                self.grids.push(own.clone());
            }
            let (annotation, wire) = (self.annotation(number), self.uses(node)[0]);
            let first = &self.annotation(0).grid;
            let problem = if !Arc::ptr_eq(first, &annotation.grid)
                && !Axis::same_devices(first, &annotation.grid)
            {
                let message = format!(
                    "grids @{} and @{} are not views of the same devices",
                    first.name, annotation.grid.name
                );
                (
                    message,
                    "the grids of one function need static shapes with the same number of devices",
                )
            } else if annotation.for_users {
                continue;
            } else if self.pinned[wire]
                .is_some_and(|other| self.annotation(other).layout != annotation.layout)
            {
                let message = format!(
                    "%{} is already annotated with another layout",
                    annotation.operand_name.base
                );
                (
                    message,
                    "a value is produced in one layout; add `annotate_for_users` to reshard it",
                )
            } else {
                self.pinned[wire] = Some(number);
                continue;
            };
            self.problems.push(self.problem(node, problem.0, problem.1));
        }
    }
}
