//! Which nodes of a graph are needed.

use std::sync::Arc;

use shardwright_ir::{Column, id_at, index_of};

use super::Graph;

impl Graph {
    /// Brings `live` and `used` up to date. `is_new` says which segments have just been written.
    pub(super) fn find_live(&mut self, is_new: &[bool]) {
        let old = std::mem::replace(&mut self.exported, Column::filled(self.wires.len(), false));
        for (number, &is_new) in is_new.iter().enumerate().rev() {
            let wires = self.segments[number].slot.wires.clone();
            if is_new || old.as_slice()[wires.clone()] != self.exported.as_slice()[wires] {
                self.find_live_in(number);
            }
            for import in &self.segments[number].imports {
                self.exported[import.wire] |= import.is_used;
            }
        }
        let arguments = ..self.argument_count();
        self.live.as_mut_slice()[arguments].fill(true);
        self.used.as_mut_slice()[arguments].copy_from_slice(&self.exported.as_slice()[arguments]);
    }

    /// Does so for one segment, after all later ones.
    fn find_live_in(&mut self, number: usize) {
        let segment = Arc::make_mut(&mut self.segments[number]);
        let (outline, nodes, wires) = (&*segment.outline, &segment.slot.nodes, &segment.slot.wires);
        // These two are numbered as in the outline.
        let (live, mut used) =
            (&mut self.live.as_mut_slice()[nodes.clone()], vec![false; outline.imports]);
        used.extend_from_slice(&self.exported.as_slice()[wires.clone()]);
        let producers = &self.producers.as_slice()[wires.clone()];
        live.fill(false);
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
        self.used.as_mut_slice()[wires.clone()].copy_from_slice(&used[outline.imports..]);
        segment.imports.iter_mut().zip(used).for_each(|(import, is_used)| import.is_used = is_used);
    }
}
