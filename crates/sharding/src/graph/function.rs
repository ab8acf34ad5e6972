//! The graph of a whole function.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, id_at, index_of};

use super::segment::{Segment, Slot};
use super::{
    Annotation, CallSite, Node, NodeId, NodeKind, Outline, Reach, Signature, Wire, WireId,
};
use crate::{Machine, Role, Rule, TensorSize, Thrift};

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
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The nodes.
    pub nodes: Column<Node, Node>,
    /// The wires.
    pub wires: Column<Wire, Wire>,
    /// The distinct rules. After [`Graph::relink`], some may have no node.
    pub rules: IndexSet<Arc<Rule>, FxBuildHasher>,
    /// The distinct sizes.
    pub sizes: IndexSet<TensorSize, FxBuildHasher>,
    /// The call sites of each segment in turn.
    pub calls: Vec<CallSite>,
    /// The node that defines each wire.
    pub producers: Column<Wire, NodeId>,
    /// Whether anything needs each node.
    pub live: Column<Node, bool>,
    /// Whether each node is computed from no argument, and cheaply. Such a node is made once for
    /// each layout that is asked of it, so that it ties no users together.
    pub remade: Column<Node, bool>,
    /// Whether a live node uses each wire.
    pub used: Column<Wire, bool>,
    /// The results of the annotations that speak for their users.
    pub for_users: Vec<WireId>,
    /// The annotations that have a [group](Annotation::group), each after that.
    pub groups: Vec<(i64, NodeId)>,
    /// The grids of its annotations, in the order of their first use.
    pub grids: Vec<Arc<Grid>>,
    /// The annotations that contradict others.
    pub problems: Vec<GraphProblem>,
    /// Whether a live node of a later segment uses each wire. The arguments come before all segments.
    pub(super) exported: Column<Wire, bool>,
    /// Graphs that are relinked from each other share it for as long as their numbers mean the same.
    pub(super) signature: Arc<Signature>,
    /// With more rules and sizes than this, most are about ops that are gone.
    pub(super) most_numbers: usize,
    pub(super) uses: Vec<WireId>,
    /// The role of each of `uses`.
    pub(super) roles: Vec<Role>,
    pub(super) segments: Vec<Arc<Segment>>,
    /// The segment of each annotation, and its number there.
    pub(super) annotations: Vec<(u32, u32)>,
    /// One more than the number of the annotation that each wire is [pinned](Graph::pinned) by.
    pub(super) pins: Column<Wire, Option<NonZeroU32>>,
}

impl Graph {
    /// What gives memory its price.
    #[inline]
    pub fn thrift(&self) -> Thrift {
        self.signature.thrift
    }

    /// The machine on which it is priced, if there is one.
    #[inline]
    pub fn machine(&self) -> Option<&Machine> {
        self.signature.machine.as_deref()
    }

    /// The same, for those who keep it.
    pub fn shared_machine(&self) -> Option<Arc<Machine>> {
        self.signature.machine.clone()
    }

    /// Has it priced on another machine. It is then no [`Version`](super::Version) of any other graph.
    pub fn set_machine(&mut self, machine: Option<Arc<Machine>>) {
        self.signature = Arc::new((*self.signature).clone().on(machine));
    }

    /// The wires that `node` uses.
    #[inline]
    pub fn uses(&self, node: NodeId) -> &[WireId] {
        self.nodes[node].uses.of(&self.uses)
    }

    /// The wire at each operand port of `node`, and what the node does with it.
    #[inline]
    pub fn inputs(&self, node: &Node) -> impl ExactSizeIterator<Item = (WireId, Role)> {
        let start = node.uses.range().start;
        let ports = start..start + node.operand_ports as usize;
        self.uses[ports.clone()].iter().copied().zip(self.roles[ports].iter().copied())
    }

    /// The number of positions for uses in all slots.
    pub fn use_count(&self) -> usize {
        self.uses.len()
    }

    /// Whether `wire` is the result of a [remade](Graph::remade) node.
    #[inline]
    pub fn is_remade(&self, wire: WireId) -> bool {
        self.remade[self.producers[wire]]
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
    #[inline]
    pub fn annotation(&self, number: u32) -> &Annotation {
        let (segment, local) = self.annotations[number as usize];
        &self.segments[segment as usize].outline.annotations[local as usize]
    }

    /// The number of the annotation that says how `wire` is produced, if there is one.
    #[inline]
    pub fn pinned(&self, wire: WireId) -> Option<u32> {
        self.pins[wire].map(|pin| pin.get() - 1)
    }

    /// The annotation that fixes the layout of `wire` as an argument or a result of the function.
    #[inline]
    pub fn boundary_annotation(&self, wire: WireId) -> Option<&Annotation> {
        match self.nodes[self.producers[wire]].kind {
            NodeKind::Annotation(number) => Some(self.annotation(number))
                .filter(|it| !matches!(it.reach, Reach::Value | Reach::Plan)),
            _ => self.pinned(wire).map(|number| self.annotation(number)),
        }
    }

    /// Whether `node` is an annotation that only [draws](Reach::Value) its operand towards a layout.
    #[inline]
    pub fn is_hint(&self, node: &Node) -> bool {
        matches!(node.kind, NodeKind::Annotation(number) if node.has_effect && self.annotation(number).reach == Reach::Value)
            && !node.results().any(|wire| self.used[wire])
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
        segment.slot.nodes.start..segment.slot.nodes.start + segment.outline.nodes.len()
    }

    /// The slot of a segment.
    #[inline]
    pub fn slot(&self, segment: usize) -> &Slot {
        &self.segments[segment].slot
    }

    /// The wires that a segment imports.
    #[inline]
    pub fn imports(&self, segment: usize) -> impl Iterator<Item = WireId> {
        self.segments[segment].imports.iter().map(|import| import.wire)
    }

    /// The number of arguments.
    pub fn argument_count(&self) -> usize {
        self.segments.first().map_or(self.nodes.len(), |first| first.slot.nodes.start)
    }

    /// The operand and the result of each annotation, in the order of the text.
    pub fn annotated_wires(&self) -> impl Iterator<Item = (WireId, WireId)> {
        self.segments.iter().flat_map(|it| &it.marks).map(|mark| (mark.operand, mark.result))
    }

    /// The numbers of the call sites of a segment.
    pub fn segment_calls(&self, segment: usize) -> Range<usize> {
        let segment = &self.segments[segment];
        segment.first_call..segment.first_call + segment.outline.calls.len()
    }

    /// The wire that a wire of a segment's outline is.
    #[inline]
    pub fn wire(&self, segment: usize, local: WireId) -> WireId {
        self.segments[segment].wire(local)
    }

    /// The segment of `node` and its id in that outline. An argument has none.
    pub fn locate(&self, node: NodeId) -> Option<(usize, NodeId)> {
        let segment = self
            .segments
            .partition_point(|segment| segment.slot.nodes.start <= index_of(node))
            .checked_sub(1)?;
        Some((segment, id_at(index_of(node) - self.segments[segment].slot.nodes.start)))
    }

    /// The segment of `wire` and its id in that outline. An argument has none.
    pub fn locate_wire(&self, wire: WireId) -> Option<(usize, WireId)> {
        let (segment, node) = self.locate(self.producers[wire])?;
        let result = index_of(wire) - self.nodes[self.producers[wire]].results.range().start;
        Some((segment, self.outline(segment).nodes[node].results().nth(result)?))
    }

    /// Whether `wire` is the second one of its value, which [a plan](Reach::Plan) has added.
    #[inline]
    pub fn is_planned(&self, wire: WireId) -> bool {
        let kind = self.nodes[self.producers[wire]].kind;
        matches!(kind, NodeKind::Annotation(number) if self.annotation(number).reach == Reach::Plan)
    }

    /// An error at `node`, which is no argument.
    pub fn problem(&self, node: NodeId, message: String, help: &'static str) -> GraphProblem {
        let (segment, node) = self.locate(node).expect("the node is an op");
        GraphProblem { segment, node, message, help }
    }
}
