//! Which nodes of a graph are needed.

use shardwright_ir::{id_at, index_of};

use super::Graph;

impl Graph {
    /// Finds `live`, `used` and `exported`. `partner` gives the segment of `old` that has the same outline.
    pub(super) fn find_live(&mut self, old: &Graph, partner: impl Fn(usize) -> Option<usize>) {
        for number in (0..self.segments.len()).rev() {
            let wires = self.segment_wires(number);
            let is_same = |&partner: &usize| {
                old.exported.as_slice()[old.segment_wires(partner)]
                    == self.exported.as_slice()[wires.clone()]
            };
            self.segments[number].used_imports = match partner(number).filter(is_same) {
                Some(partner) => {
                    let nodes = self.segment_nodes(number);
                    self.live.as_mut_slice()[nodes]
                        .copy_from_slice(&old.live.as_slice()[old.segment_nodes(partner)]);
                    self.used.as_mut_slice()[wires]
                        .copy_from_slice(&old.used.as_slice()[old.segment_wires(partner)]);
                    old.segments[partner].used_imports.clone()
                }
                None => self.find_live_in(number),
            };
            let segment = &self.segments[number];
            for (&wire, &is_used) in segment.imports.iter().zip(&segment.used_imports) {
                self.exported[wire] |= is_used;
            }
        }
        let arguments = self.arguments().len();
        self.live.as_mut_slice()[..arguments].fill(true);
        self.used.as_mut_slice()[..arguments]
            .copy_from_slice(&self.exported.as_slice()[..arguments]);
    }

    /// Does so for one segment, after all later ones, and returns whether it uses each of its imports.
    fn find_live_in(&mut self, number: usize) -> Vec<bool> {
        let (nodes, wires) = (self.segment_nodes(number), self.segment_wires(number));
        let outline = &*self.segments[number].outline;
        // These are numbered as in the outline.
        let (live, mut used) =
            (&mut self.live.as_mut_slice()[nodes.clone()], vec![false; outline.imports]);
        used.extend_from_slice(&self.exported.as_slice()[wires.clone()]);
        let producers = &self.producers.as_slice()[wires.clone()];
        for (&producer, _) in producers.iter().zip(&used[outline.imports..]).filter(|it| *it.1) {
            live[index_of(producer) - nodes.start] = true;
        }
        // Only loops and branches use what a later node gives, which this pass has left behind.
        let mut behind = Vec::new();
        for (cursor, node) in outline.nodes.as_slice().iter().enumerate().rev() {
            live[cursor] |= node.has_effect;
            let mut next = live[cursor].then_some(cursor);
            while let Some(node) = next {
                for &wire in outline.uses(id_at(node)) {
                    used[index_of(wire)] = true;
                    let Some(own) = index_of(wire).checked_sub(outline.imports) else { continue };
                    let producer = index_of(producers[own]) - nodes.start;
                    if !std::mem::replace(&mut live[producer], true) && producer > cursor {
                        behind.push(producer);
                    }
                }
                next = behind.pop();
            }
        }
        self.used.as_mut_slice()[wires].copy_from_slice(&used[outline.imports..]);
        used.truncate(outline.imports);
        used
    }
}
