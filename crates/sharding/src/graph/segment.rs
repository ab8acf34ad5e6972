//! Where an outline lies in a graph.
//!
//! In a graph that is [relinked](super::Graph::relink), each segment has some room to grow, which dead
//! nodes fill. So an edit seldom changes the id of anything in another segment.

use std::ops::Range;
use std::sync::Arc;

use shardwright_ir::{id_at, index_of};

use super::{NodeId, NodeKind, Outline, Reach, WireId};

/// A segment may grow by this share of itself, and by this many more entries, before the later ones move.
const ROOM: (usize, usize) = (8, 8);

/// An outline in its place. Whenever anything about its nodes changes, the graph makes a new one.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub(super) outline: Arc<Outline>,
    pub(super) slot: Slot,
    pub(super) first_call: usize,
    pub(super) imports: Vec<Import>,
    /// One for each annotation.
    pub(super) marks: Vec<Mark>,
}

/// A wire from before a segment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Import {
    pub(super) wire: WireId,
    /// Whether an op that reads it can be remade.
    pub(super) is_free: bool,
    /// Whether a live node of the segment uses it.
    pub(super) is_used: bool,
}

/// What linking needs of an annotation, which is much larger.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub(super) node: NodeId,
    pub(super) operand: WireId,
    pub(super) result: WireId,
    pub(super) reach: Reach,
    /// Whether it has the grid of the annotation before it in the outline.
    pub(super) repeats_grid: bool,
}

impl Segment {
    #[inline]
    pub(super) fn wire(&self, local: WireId) -> WireId {
        match index_of(local).checked_sub(self.imports.len()) {
            Some(own) => id_at(self.slot.wires.start + own),
            None => self.imports[index_of(local)].wire,
        }
    }

    pub(super) fn find_marks(&self) -> Vec<Mark> {
        let outline = &*self.outline;
        let (mut marks, mut last_grid) = (Vec::with_capacity(outline.annotations.len()), None);
        for (local, node) in outline.nodes.ids().zip(outline.nodes.as_slice()) {
            if let NodeKind::Annotation(number) = node.kind {
                let annotation = &outline.annotations[number as usize];
                let operand = outline.uses(local)[0];
                marks.push(Mark {
                    node: id_at(self.slot.nodes.start + index_of(local)),
                    operand: self.wire(operand),
                    result: self.wire(node.results().next().unwrap_or(operand)),
                    reach: annotation.reach,
                    repeats_grid: last_grid.replace(&annotation.grid) == Some(&annotation.grid),
                });
            }
        }
        marks
    }
}

/// The part of each list of a graph that belongs to one segment, or to the arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The numbers of its nodes.
    pub nodes: Range<usize>,
    /// The numbers of its wires.
    pub wires: Range<usize>,
    /// The positions of its nodes' uses among those of all nodes, for side tables.
    pub uses: Range<usize>,
    pub(super) annotations: Range<usize>,
}

impl Slot {
    pub(super) fn of_arguments(count: usize) -> Slot {
        Slot { nodes: 0..count, wires: 0..count, uses: 0..0, annotations: 0..0 }
    }

    /// The slot after this one that `outline` fills.
    pub(super) fn next_exact(&self, outline: &Outline) -> Slot {
        self.next(needs(outline))
    }

    /// The slot after this one for `outline`, with room to spare. It is as large as `old`, if that suits.
    pub(super) fn next_roomy(&self, outline: &Outline, old: Option<&Slot>) -> Slot {
        let (needs, roomy) = (needs(outline), |need: usize| need + need / ROOM.0 + ROOM.1);
        let suits = |lens: &[usize; 4]| {
            needs.iter().zip(lens).all(|(need, len)| need < len) && lens[0] <= 2 * roomy(needs[0])
        };
        let old = old.map(|it| [&it.nodes, &it.wires, &it.uses, &it.annotations].map(Range::len));
        self.next(old.filter(suits).unwrap_or(needs.map(roomy)))
    }

    fn next(&self, [nodes, wires, uses, annotations]: [usize; 4]) -> Slot {
        let after = |last: &Range<usize>, len: usize| last.end..last.end + len;
        Slot {
            nodes: after(&self.nodes, nodes),
            wires: after(&self.wires, wires),
            uses: after(&self.uses, uses),
            annotations: after(&self.annotations, annotations),
        }
    }
}

fn needs(outline: &Outline) -> [usize; 4] {
    let wires = outline.wires.len() - outline.imports;
    [outline.nodes.len(), wires, outline.uses.len(), outline.annotations.len()]
}
