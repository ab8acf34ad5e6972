//! Producing a tensor in the windows that its users read, so that halos are exchanged only once.

use shardwright_sharding::{ChoiceId, LayoutId, NodeId, NodeKind, Tilings};
use smallvec::SmallVec;

use crate::candidates::Adapt;
use crate::solver::Solver;

/// How many ops in a row may compute in windows, such as a pad and the reshapes after it.
const LONGEST_CHAIN: usize = 4;

impl Solver<'_> {
    /// Lets each pad or insertion, and each call that may end in one, compute what its users read.
    pub(crate) fn fuse_windows(&mut self) {
        if !self.prices.layouts.has_windows() {
            return;
        }
        for &last in self.wiring.nodes.iter().rev() {
            let mut trail = SmallVec::<[_; LONGEST_CHAIN]>::new();
            let (mut next, mut growth, mut best) = (Some(last), 0.0, (0.0, 0));
            while let Some(node) =
                next.filter(|_| trail.len() < LONGEST_CHAIN && growth < f64::INFINITY)
                && let Some(choice) = self.in_windows(node)
            {
                trail.push((node, self.state.choices[node]));
                growth += self.assign(node, Some(choice));
                if growth < best.0 {
                    best = (growth, trail.len());
                }
                next = match self.wiring.inputs(node) {
                    [only] => Some(self.graph.producers[only.wire]),
                    _ => None,
                };
            }
            for (node, old) in trail.drain(best.1..).rev() {
                self.set(node, old);
            }
        }
    }

    /// The choice under which `node` gives the windows that are read of its first result.
    fn in_windows(&mut self, node: NodeId) -> Option<ChoiceId> {
        let info = &self.graph.nodes[node];
        let (wire, port) = (info.results().next()?, info.operand_ports as usize);
        let wanted: SmallVec<[LayoutId; 4]> = self.state.wires.wanted(wire).collect();
        let hull = self.prices.hull(wire, &wanted)?;
        let choice = match info.kind {
            NodeKind::Call(site) => {
                let mut offered = self.surroundings(node);
                offered[port] = Some(hull);
                self.answer(node, site, offered, Some(port))
            }
            NodeKind::Op(_) if self.graph.rule(node)?.tilings != Tilings::None => {
                let choices = self.adapted(node, port, hull, Adapt::ReplaceWithWindows);
                self.cheapest(node, &choices)?.1
            }
            _ => return None,
        };
        Some(choice).filter(|&choice| {
            self.prices.layouts[self.options.table.port(choice, port)].has_windows()
        })
    }
}
