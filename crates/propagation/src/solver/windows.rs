//! Producing a tensor in the windows that its users read, so that halos are exchanged only once.

use shardwright_sharding::{ChoiceId, NodeId, NodeKind, Tilings};
use smallvec::SmallVec;

use super::Solver;
use crate::candidates::Adapt;

/// How many ops may come to compute in windows together, such as slices, their sum, a pad and a reshape.
const MOST_FUSED: usize = 24;

impl Solver<'_> {
    /// Lets each op that moves elements, and each call that may end in one, compute what its users read.
    ///
    /// Only the last run also splits such an op that reads no windows yet, which would mislead the search.
    pub(crate) fn fuse_windows(&mut self, is_last: bool) {
        if !self.prices.list.layouts.has_windows() {
            return;
        }
        for last in self.wiring.nodes().rev() {
            // A node comes after all of its users, so that it knows what they read.
            let (mut queue, mut growth, mut best) = (SmallVec::<[NodeId; 8]>::new(), 0.0, (0.0, 0));
            queue.push(last);
            while let Some(node) = queue.pop() {
                let choice =
                    self.in_windows(node).or_else(|| is_last.then(|| self.as_wanted(node))?);
                let Some(choice) = choice else { continue };
                let steps = self.state.pending_count();
                let step = self.attempt(node, choice);
                if !step.is_finite() || steps == MOST_FUSED {
                    self.state.undo_to(steps);
                    continue;
                }
                growth += step;
                if growth < best.0 {
                    best = (growth, steps + 1);
                }
                let inputs = self.wiring.inputs(node).iter().take(MOST_FUSED);
                queue.extend(inputs.map(|edge| self.graph.producers[edge.wire]));
                queue.sort();
                queue.dedup();
            }
            self.keep(best.1);
        }
    }

    /// The choice under which an op that moves elements gives the one layout that is read of it, if it does not yet.
    fn as_wanted(&mut self, node: NodeId) -> Option<ChoiceId> {
        let info = &self.graph.nodes[node];
        (self.graph.rule(node)?.tilings == Tilings::Windows).then_some(())?;
        let (wire, port) = (info.results().next()?, info.operand_ports as usize);
        let &[wanted] = &self.state.wires.wanted(wire)[..] else { return None };
        (self.options.table.port(self.state.choices[node]?, port) != wanted).then_some(())?;
        let choices = self.adapted(node, port, wanted, Adapt::ReplaceWithWindows);
        self.best_of(node, &choices)
    }

    /// The choice under which `node` gives the windows that are read of its first result.
    fn in_windows(&mut self, node: NodeId) -> Option<ChoiceId> {
        let info = &self.graph.nodes[node];
        let (wire, port) = (info.results().next()?, info.operand_ports as usize);
        let hull = self.prices.hull(wire, &self.state.wires.wanted(wire))?;
        let choice = match info.kind {
            NodeKind::Call(site) => {
                let mut offered = self.surroundings(node);
                offered[port] = Some(hull);
                self.answer(node, site, offered, Some(port))
            }
            NodeKind::Op(_) if self.graph.rule(node)?.tilings != Tilings::None => {
                let choices = self.adapted(node, port, hull, Adapt::ReplaceWithWindows);
                self.best_of(node, &choices)?
            }
            _ => return None,
        };
        Some(choice).filter(|&choice| {
            self.prices.list.layouts[self.options.table.port(choice, port)].has_windows()
        })
    }
}
