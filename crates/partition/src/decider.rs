//! Deciding for a whole function, and after an edit only for the segments that it reaches.

use std::sync::Arc;

use shardwright_ir::id_at;
use shardwright_sharding::{Graph, NodeId, Overlap, Solution, WireId};

use crate::Decisions;
use crate::copies::{Copies, CopyId, Recipe, first_copy};
use crate::cut::Numbers;

/// The decisions of each segment of `graph`.
pub fn decide(graph: &Graph, solution: &Solution) -> Vec<Decisions> {
    let copies = Copies::new(graph, solution);
    let mut numbers = Numbers::new(&copies);
    (0..graph.segment_count()).map(|it| numbers.cut(graph, solution, &copies, it)).collect()
}

/// Decides again after each edit to one function.
#[derive(Default)]
pub struct Decider {
    last: Option<(Decided, Vec<Arc<Decisions>>)>,
}

/// All that the decisions of a segment follow from.
struct Decided {
    graph: Arc<Graph>,
    solution: Arc<Solution>,
    copies: Copies,
}

impl Decider {
    /// What [`decide`] gives. A segment for which nothing has changed shares its last decisions.
    pub fn decide(&mut self, graph: &Arc<Graph>, solution: &Arc<Solution>) -> Vec<Arc<Decisions>> {
        let copies = Copies::new(graph, solution);
        let new = Decided { graph: graph.clone(), solution: solution.clone(), copies };
        let last = self.last.take();
        let known = last.as_ref().and_then(|(old, known)| Some((Versions::of(old, &new)?, known)));
        let mut numbers = Numbers::new(&new.copies);
        let decide = |segment| {
            let same = known.as_ref().and_then(|(versions, known)| {
                versions.same_segment(segment).map(|partner| known[partner].clone())
            });
            same.unwrap_or_else(|| Arc::new(numbers.cut(graph, solution, &new.copies, segment)))
        };
        let decisions: Vec<_> = (0..graph.segment_count()).map(decide).collect();
        self.last = Some((new, decisions.clone()));
        decisions
    }
}

/// A function before and after an edit, with ids that mean the same in both solutions.
struct Versions<'a> {
    old: &'a Decided,
    new: &'a Decided,
    overlap: Overlap<'a>,
    /// How many ids of layouts mean the same among the copies of both.
    common_layouts: usize,
}

impl<'a> Versions<'a> {
    fn of(old: &'a Decided, new: &'a Decided) -> Option<Self> {
        let (was, is) = (&old.solution, &new.solution);
        let agree = was.grid == is.grid
            && is.table.extends(&was.table)
            && is.layouts.common_count(&was.layouts) == was.layouts.count();
        let overlap = Overlap::between(&old.graph, &new.graph).filter(|_| agree)?;
        let common_layouts = new.copies.layouts.common_count(&old.copies.layouts);
        Some(Versions { old, new, overlap, common_layouts })
    }

    /// The old number of a segment, if it has the same nodes and choices, and the wires that it shares
    /// with other segments have the same copies. The copies of its other wires follow from that.
    fn same_segment(&self, segment: usize) -> Option<usize> {
        let partner = self.overlap.unchanged_segment(segment)?;
        let (old, new) = (&*self.old.graph, &*self.new.graph);
        let (old_nodes, new_nodes) = (old.segment_nodes(partner), new.segment_nodes(segment));
        let (old_wires, new_wires) = (old.segment_wires(partner), new.segment_wires(segment));
        let starts = (id_at(old_nodes.start), id_at(new_nodes.start));
        let exported = &new.exported.as_slice()[new_wires.clone()];
        let is_same = self.old.solution.choices.as_slice()[old_nodes]
            == self.new.solution.choices.as_slice()[new_nodes]
            && old.exported.as_slice()[old_wires.clone()] == *exported;
        let same_export = |(offset, &is_exported): (usize, &bool)| {
            let wires = (id_at(old_wires.start + offset), id_at(new_wires.start + offset));
            !is_exported || self.same_copies(wires, starts)
        };
        let mut imports = old.imports(partner).iter().zip(new.imports(segment));
        (is_same
            && exported.iter().enumerate().all(same_export)
            && imports.all(|(&was, &is)| self.same_copies((was, is), starts)))
        .then_some(partner)
    }

    /// `starts` are the first nodes of the segment that asks.
    fn same_copies(&self, wires: (WireId, WireId), starts: (NodeId, NodeId)) -> bool {
        let (old, new) = (&self.old.copies, &self.new.copies);
        let mut next = (Some(first_copy(wires.0)), Some(first_copy(wires.1)));
        while let (Some(was), Some(is)) = next {
            let is_same = self.same_layout(was, is)
                && match (old.copies[was].recipe, new.copies[is].recipe) {
                    (Recipe::Given, Recipe::Given) | (Recipe::Remade(_), Recipe::Remade(_)) => true,
                    (Recipe::Alias(a), Recipe::Alias(b)) => self.same_alias((a, b), (was, is)),
                    (Recipe::Reshard(a), Recipe::Reshard(b))
                        if old.version(a) != new.version(b) =>
                    {
                        false
                    }
                    (Recipe::Reshard(_), Recipe::Reshard(_)) | (Recipe::Blank, Recipe::Blank) => {
                        old.is_needed_before(was, starts.0) == new.is_needed_before(is, starts.1)
                    }
                    _ => false,
                };
            if !is_same {
                return false;
            }
            next = (old.next(was), new.next(is));
        }
        next == (None, None)
    }

    /// Whether two annotations are the same, and give `aliases` to the same copy.
    fn same_alias(&self, (was, is): (NodeId, NodeId), aliases: (CopyId, CopyId)) -> bool {
        let (old, new) = (self.old, self.new);
        let copies = (
            old.copies.aliased(&old.graph, was, aliases.0),
            new.copies.aliased(&new.graph, is, aliases.1),
        );
        self.overlap.new_node(was) == Some(is)
            && self.overlap.new_wire(old.graph.uses(was)[0]) == Some(new.graph.uses(is)[0])
            && old.copies.version(copies.0) == new.copies.version(copies.1)
            && self.same_layout(copies.0, copies.1)
    }

    #[inline(always)]
    fn same_layout(&self, was: CopyId, is: CopyId) -> bool {
        let (old, new) = (&self.old.copies, &self.new.copies);
        match (old.copies[was].layout, new.copies[is].layout) {
            (Some(was), Some(is)) if was == is && was.index() < self.common_layouts => true,
            (Some(was), Some(is)) => old.layouts[was] == new.layouts[is],
            (was, is) => was == is,
        }
    }
}
