//! Producing a tensor in the windows that its users read, so that halos are exchanged only once.

use shardwright_sharding::{LayoutId, NodeKind, Tilings};
use smallvec::SmallVec;

use crate::options::{Adapt, Choices};
use crate::solver::Solver;

impl Solver<'_> {
    /// Lets each pad or insertion, and each call that may end in one, compute what its users read.
    /// Nothing else can be made from such windows, so this comes last.
    pub(crate) fn fuse_windows(&mut self) {
        if !self.options.layouts.has_windows() {
            return;
        }
        for &node in self.wiring.clone().nodes.iter().rev() {
            let info = &self.graph.nodes[node];
            let can_fuse = matches!(info.kind, NodeKind::Call(_))
                || self.graph.rule(node).is_some_and(|rule| rule.tilings == Tilings::Windows);
            let Some(wire) = info.results().next().filter(|_| can_fuse) else { continue };
            let Some(size) = self.graph.wires[wire].size else { continue };
            let wanted: SmallVec<[LayoutId; 4]> = self.state.wires[wire].wanted().collect();
            let Some(hull) = self.spread.hull(self.graph, &mut self.options.layouts, size, &wanted)
            else {
                continue;
            };
            let port = info.operand_ports as usize;
            let choices = match info.kind {
                NodeKind::Call(site) => {
                    let mut offered = self.surroundings(node);
                    offered[port] = Some(hull);
                    Choices::from_elem(self.answer(node, site, offered, Some(port)), 1)
                }
                _ => self.adapted(node, port, hull, Adapt::ReplaceWithWindows),
            };
            self.improve(node, &choices);
        }
    }
}
