//! What two versions of a function's graph have in common, so that work on one serves the other.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::{Column, id_at, index_of};

use super::function::Segment;
use super::{Graph, Node, NodeId, Outline, Wire, WireId};

/// The nodes and wires of a new graph that an old one has too.
///
/// They are the arguments, unless one of those has changed, and the *kept* segments: those with the
/// same outline, in the same order, in which the same nodes are live and remade.
pub struct Overlap<'a> {
    old: &'a Graph,
    new: &'a Graph,
    /// For each new segment that is kept, its number in the old graph.
    partners: Vec<Option<usize>>,
    nodes: Runs,
    wires: Runs,
}

/// Where a new graph differs from an old one.
#[derive(Debug, Default)]
pub struct Difference {
    /// The nodes that are new, or that use another wire than they did.
    pub nodes: Vec<NodeId>,
    /// The wires of those nodes, and those that have lost a user. Some are listed more than once.
    pub wires: Vec<WireId>,
}

impl<'a> Overlap<'a> {
    /// `None` unless the numbers of all rules and sizes of `old` mean the same in `new`, which
    /// [`Graph::relink`] mostly achieves.
    pub fn between(old: &'a Graph, new: &'a Graph) -> Option<Overlap<'a>> {
        if !(new.rules.starts_with(&old.rules) && new.sizes.starts_with(&old.sizes)) {
            return None;
        }
        let mut partners = same_outlines(old, new.segments.iter().map(|it| &it.outline));
        let (mut nodes, mut wires) = (Runs::default(), Runs::default());
        if old.arguments() == new.arguments() {
            nodes.push(0, 0, new.arguments().len());
            wires.push(0, 0, new.arguments().len());
        }
        for (number, partner) in partners.iter_mut().enumerate() {
            let flags = |graph: &'a Graph, segment: usize| {
                [&graph.live, &graph.remade].map(|it| &it.as_slice()[graph.segment_nodes(segment)])
            };
            partner.take_if(|&mut partner| flags(old, partner) != flags(new, number));
            if let Some(partner) = *partner {
                let (was, is) = (&old.segments[partner], &new.segments[number]);
                nodes.push(was.first_node, is.first_node, is.outline.nodes.len());
                wires.push(was.first_wire, is.first_wire, new.segment_wires(number).len());
            }
        }
        Some(Overlap { old, new, partners, nodes, wires })
    }

    /// The old number of a new segment, if it is kept and its imports are the same wires.
    pub fn unchanged_segment(&self, segment: usize) -> Option<usize> {
        self.partners[segment].filter(|&partner| {
            self.changed_imports(&self.old.segments[partner], segment).next().is_none()
        })
    }

    /// What an old node has become.
    #[inline]
    pub fn new_node(&self, old: NodeId) -> Option<NodeId> {
        self.nodes.new_position(index_of(old)).map(id_at)
    }

    /// What an old wire has become.
    #[inline]
    pub fn new_wire(&self, old: WireId) -> Option<WireId> {
        self.wires.new_position(index_of(old)).map(id_at)
    }

    /// A column about the old nodes as one about the new ones, with `fresh` where they have no partner.
    pub fn carry_nodes<T: Copy>(&self, old: &Column<Node, T>, fresh: T) -> Column<Node, T> {
        self.nodes.carry(old.as_slice(), self.new.nodes.len(), fresh).into()
    }

    /// The same for wires.
    pub fn carry_wires<T: Copy>(&self, old: &Column<Wire, T>, fresh: T) -> Column<Wire, T> {
        self.wires.carry(old.as_slice(), self.new.wires.len(), fresh).into()
    }

    /// Where the graphs differ.
    pub fn difference(&self) -> Difference {
        let (old, new) = (self.old, self.new);
        let mut nodes = Vec::new();
        if old.arguments() != new.arguments() {
            nodes.extend((0..new.arguments().len()).map(id_at::<Node>));
        }
        let (mut wires, mut is_kept) = (Vec::new(), vec![false; old.segments.len()]);
        for (number, &partner) in self.partners.iter().enumerate() {
            let own = new.segment_nodes(number).map(id_at::<Node>);
            let Some(partner) = partner else {
                nodes.extend(own);
                continue;
            };
            is_kept[partner] = true;
            let mut changed = Vec::new();
            for (was, is) in self.changed_imports(&old.segments[partner], number) {
                wires.extend(self.new_wire(was));
                changed.push(is);
            }
            if !changed.is_empty() {
                changed.sort_unstable();
                let is_changed = |wire: &WireId| changed.binary_search(wire).is_ok();
                nodes.extend(own.filter(|&node| new.uses(node).iter().any(is_changed)));
            }
        }
        for (gone, _) in old.segments.iter().zip(is_kept).filter(|entry| !entry.1) {
            wires.extend(gone.imports.iter().filter_map(|&wire| self.new_wire(wire)));
        }
        for &node in &nodes {
            wires.extend(new.uses(node).iter().copied().chain(new.nodes[node].results()));
        }
        Difference { nodes, wires }
    }

    /// The old and the new wire of each import of a kept segment that is another one now.
    fn changed_imports(&self, old: &Segment, new: usize) -> impl Iterator<Item = (WireId, WireId)> {
        let pairs = old.imports.iter().copied().zip(self.new.segments[new].imports.iter().copied());
        pairs.filter(|&(was, is)| self.new_wire(was) != Some(is))
    }
}

/// For each of `outlines`, the number of the segment of `old` that shares it, as far as they keep
/// their order.
pub(super) fn same_outlines<'a>(
    old: &Graph,
    outlines: impl Iterator<Item = &'a Arc<Outline>>,
) -> Vec<Option<usize>> {
    let numbers: FxHashMap<*const Outline, usize> =
        old.segments.iter().map(|segment| Arc::as_ptr(&segment.outline)).zip(0..).collect();
    let mut next = 0;
    let partner = |outline| {
        let number = *numbers.get(&Arc::as_ptr(outline)).filter(|&&number| number >= next)?;
        next = number + 1;
        Some(number)
    };
    outlines.map(partner).collect()
}

/// Ranges of an old list that are in a new one too, in the order of both.
#[derive(Default)]
struct Runs(Vec<Run>);

struct Run {
    old: usize,
    new: usize,
    len: usize,
}

impl Runs {
    fn push(&mut self, old: usize, new: usize, len: usize) {
        match self.0.last_mut() {
            Some(last) if (last.old + last.len, last.new + last.len) == (old, new) => {
                last.len += len;
            }
            _ => self.0.push(Run { old, new, len }),
        }
    }

    #[inline]
    fn new_position(&self, old: usize) -> Option<usize> {
        let run = self.0.get(self.0.partition_point(|run| run.old + run.len <= old))?;
        Some(run.new + old.checked_sub(run.old)?)
    }

    fn carry<T: Copy>(&self, old: &[T], len: usize, fresh: T) -> Vec<T> {
        let mut new = Vec::with_capacity(len);
        for run in &self.0 {
            new.resize(run.new, fresh);
            new.extend_from_slice(&old[run.old..run.old + run.len]);
        }
        new.resize(len, fresh);
        new
    }
}
