//! A whole function's graph, from the outlines of its segments.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::{Pooled, id_at, index_of};

use super::segment::{Import, Segment, Slot};
use super::{CallSite, Graph, Node, NodeId, NodeKind, Outline, Signature, Wire, WireId};
use crate::Role;

/// Keeps a small function from being numbered afresh every few edits.
const SPARE_NUMBERS: usize = 64;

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
        let mut graph = Graph { signature: Arc::new(signature.clone()), ..Graph::default() };
        graph.update(Some(signature), segments, |last, outline, _| last.next_exact(outline));
        graph
    }

    /// Makes this graph that of its function after an edit, and writes only the segments that differ.
    pub fn relink<'a>(
        &mut self,
        signature: &Signature,
        segments: impl IntoIterator<Item = (&'a Arc<Outline>, &'a [Source])>,
    ) {
        let numbers = |graph: &Graph| graph.rules.len() + graph.sizes.len();
        let is_afresh = numbers(self) >= self.most_numbers || *self.signature != *signature;
        if is_afresh {
            *self = Graph { signature: Arc::new(signature.clone()), ..Graph::default() };
        }
        self.update(is_afresh.then_some(signature), segments, Slot::next_roomy);
        if is_afresh {
            self.most_numbers = 2 * numbers(self) + SPARE_NUMBERS;
        }
    }

    /// An empty graph needs a `signature`. `next` gives the slot after the last one for an outline, which
    /// may have had a slot before.
    fn update<'a>(
        &mut self,
        signature: Option<&Signature>,
        segments: impl IntoIterator<Item = (&'a Arc<Outline>, &'a [Source])>,
        next: impl Fn(&Slot, &Outline, Option<&Slot>) -> Slot,
    ) {
        let arguments = signature.map_or(self.argument_count(), |it| it.arguments.len());
        let (old, mut last) = (std::mem::take(&mut self.segments), Slot::of_arguments(arguments));
        let place = |(number, (outline, sources)): (usize, (&'a Arc<Outline>, _))| {
            last = next(&last, outline, old.get(number).map(|old| &old.slot));
            (outline, sources, last.clone())
        };
        let segments = Vec::from_iter(segments.into_iter().enumerate().map(place));
        self.resize(&last);
        if let Some(signature) = signature {
            let first = segments.first().map_or((0, 0), |it| (it.0.rules.len(), it.0.sizes.len()));
            self.rules.reserve(first.0);
            self.sizes.reserve(first.1);
            self.add_arguments(signature);
        }
        self.calls.clear();
        let append = |(number, (outline, sources, slot))| {
            self.append(outline, sources, slot, old.get(number))
        };
        let is_new = Vec::from_iter(segments.into_iter().enumerate().map(append));
        self.read_annotations();
        self.find_live(&is_new);
    }

    /// Lets all lists end with the slot `last`.
    fn resize(&mut self, last: &Slot) {
        self.nodes.resize(last.nodes.end, Node::SPARE);
        self.live.resize(last.nodes.end, false);
        self.remade.resize(last.nodes.end, false);
        self.wires.resize(last.wires.end, Wire::SPARE);
        self.producers.resize(last.wires.end, id_at(0));
        self.used.resize(last.wires.end, false);
        self.uses.resize(last.uses.end, id_at(0));
        self.roles.resize(last.uses.end, Role::Scalar);
        self.annotations.resize(last.annotations.end, (0, 0));
    }

    fn add_arguments(&mut self, signature: &Signature) {
        let sizes = numbers(&mut self.sizes, &signature.sizes);
        for (index, size) in signature.arguments.iter().enumerate() {
            self.wires[id_at(index)] = Wire { size: size.map(|it| sizes[it as usize]), repeats: 1 };
            self.producers[id_at(index)] = id_at(index);
            self.nodes[id_at(index)] = Node {
                kind: NodeKind::Argument(index as u32),
                has_effect: true,
                results: Pooled::between(index, index + 1),
                ..Node::SPARE
            };
        }
    }

    /// Adds the next segment, and returns whether it had to be written because it differs from `old`.
    fn append(
        &mut self,
        outline: &Arc<Outline>,
        sources: &[Source],
        slot: Slot,
        old: Option<&Arc<Segment>>,
    ) -> bool {
        let (first_call, first_node) = (self.calls.len(), slot.nodes.start);
        let moved = |site: &CallSite| CallSite {
            node: id_at(first_node + index_of(site.node)),
            ..site.clone()
        };
        self.calls.extend(outline.calls.iter().map(moved));
        let imports = sources.iter().map(|source| self.import(source));
        let is_same = |old: &&Arc<Segment>| {
            Arc::ptr_eq(&old.outline, outline)
                && (&old.slot, old.first_call) == (&slot, first_call)
                && imports
                    .clone()
                    .zip(&old.imports)
                    .all(|(a, b)| (a.wire, a.is_free) == (b.wire, b.is_free))
        };
        if let Some(old) = old.filter(is_same) {
            self.segments.push(old.clone());
            return false;
        }
        let (outline, imports) = (outline.clone(), imports.collect());
        let mut segment = Segment { outline, slot, first_call, imports, marks: Vec::new() };
        segment.marks = segment.find_marks();
        self.write_lists(&segment);
        self.write_nodes(&segment);
        self.segments.push(Arc::new(segment));
        true
    }

    #[inline]
    fn import(&self, source: &Source) -> Import {
        let (wire, is_remade) = match *source {
            Source::Argument(index) => (id_at(index as usize), false),
            Source::Segment(segment, wire) => {
                let wire = self.wire(segment as usize, wire);
                (wire, self.is_remade(wire))
            }
        };
        Import { wire, is_free: is_remade || self.wires[wire].size.is_none(), is_used: false }
    }

    /// Writes the wires, the uses and the annotations of the next segment.
    fn write_lists(&mut self, segment: &Segment) {
        let Segment { outline, slot, .. } = segment;
        let sizes = numbers(&mut self.sizes, &outline.sizes);
        let own = &outline.wires.as_slice()[outline.imports..];
        let (wires, spare) = self.wires.as_mut_slice()[slot.wires.clone()].split_at_mut(own.len());
        for (new, wire) in wires.iter_mut().zip(own) {
            *new = Wire { size: wire.size.map(|size| sizes[size as usize]), ..*wire };
        }
        spare.fill(Wire::SPARE);
        // A slot with spare wires ends in a spare node.
        let spare = slot.wires.start + own.len()..slot.wires.end;
        self.producers.as_mut_slice()[spare].fill(id_at(slot.nodes.end.saturating_sub(1)));
        for (new, &wire) in self.uses[slot.uses.clone()].iter_mut().zip(&outline.uses) {
            *new = segment.wire(wire);
        }
        for (new, local) in self.annotations[slot.annotations.clone()].iter_mut().zip(0..) {
            *new = (self.segments.len() as u32, local);
        }
    }

    /// Writes the nodes of a segment, with their roles, what they produce, and whether they are remade.
    fn write_nodes(&mut self, segment: &Segment) {
        let Segment { outline, slot, .. } = segment;
        let rules = numbers(&mut self.rules, &outline.rules);
        let Graph { nodes, wires, uses, roles, producers, remade, .. } = self;
        let is_tensor = |wire: WireId| wires[wire].size.is_some();
        remade.as_mut_slice()[slot.nodes.clone()].fill(false);
        for (id, local) in slot.nodes.clone().map(id_at).zip(outline.nodes.as_slice()) {
            let (id, node): (NodeId, _) = (id, moved(local, segment, &rules));
            nodes[id] = node;
            node.results().for_each(|wire| producers[wire] = id);
            let ports =
                node.uses.range().start..node.uses.range().start + node.operand_ports as usize;
            let (operands, roles) = (&uses[ports.clone()], &mut roles[ports]);
            if let NodeKind::Op(rule) = local.kind {
                let rule = &*outline.rules[rule as usize];
                roles.iter_mut().zip(rule.operands()).for_each(|(role, port)| *role = port.role);
                let is_free = |&wire: &WireId| !is_tensor(wire) || remade[producers[wire]];
                // Such an op has no effect but to fail, which it may do more than once.
                if operands.iter().all(is_free) && rule.can_be_remade() {
                    remade[id] = true;
                }
            } else {
                for (role, &wire) in roles.iter_mut().zip(operands) {
                    *role = if is_tensor(wire) { Role::Data } else { Role::Scalar };
                }
            }
        }
        nodes.as_mut_slice()[slot.nodes.start + outline.nodes.len()..slot.nodes.end]
            .fill(Node::SPARE);
    }
}

/// The number of each of `items` among the `known` ones, to which it is added if need be.
fn numbers<T: Clone + Eq + Hash>(known: &mut IndexSet<T, FxBuildHasher>, items: &[T]) -> Vec<u32> {
    items.iter().map(|item| known.insert_full(item.clone()).0 as u32).collect()
}

/// A node of the outline of `segment` as one of the graph, in which its rules have the numbers `rules`.
#[inline]
fn moved(node: &Node, segment: &Segment, rules: &[u32]) -> Node {
    let slot = &segment.slot;
    let kind = match node.kind {
        NodeKind::Op(rule) => NodeKind::Op(rules[rule as usize]),
        NodeKind::Carry(rule) => NodeKind::Carry(rules[rule as usize]),
        NodeKind::Call(site) => NodeKind::Call(segment.first_call as u32 + site),
        NodeKind::Annotation(local) => NodeKind::Annotation(slot.annotations.start as u32 + local),
        other => other,
    };
    let (uses, results) = (node.uses.range(), node.results.range());
    let first_result = slot.wires.start + results.start - segment.imports.len();
    Node {
        kind,
        uses: Pooled::between(slot.uses.start + uses.start, slot.uses.start + uses.end),
        results: Pooled::between(first_result, first_result + results.len()),
        ..*node
    }
}
