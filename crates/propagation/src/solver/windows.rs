//! Producing a tensor in the windows that its users read, so that halos are exchanged only once.

use shardwright_sharding::{ChoiceId, NodeId, NodeKind, Tilings};

use super::Solver;
use crate::candidates::Adapt;

/// How many ops in a row may compute in windows, such as a pad and the reshapes after it.
const LONGEST_CHAIN: usize = 4;

impl Solver<'_> {
    /// Lets each pad or insertion, and each call that may end in one, compute what its users read.
    pub(crate) fn fuse_windows(&mut self) {
        if !self.prices.list.layouts.has_windows() {
            return;
        }
        for last in self.wiring.nodes().rev() {
            let (mut next, mut growth, mut best) = (Some(last), 0.0, (0.0, 0));
            for steps in 1..=LONGEST_CHAIN {
                let Some(node) = next.filter(|_| growth < f64::INFINITY) else { break };
                let Some(choice) = self.in_windows(node) else { break };
                growth += self.attempt(node, choice);
                if growth < best.0 {
                    best = (growth, steps);
                }
                next = match self.wiring.inputs(node) {
                    [only] => Some(self.graph.producers[only.wire]),
                    _ => None,
                };
            }
            self.keep(best.1);
        }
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
                self.cheapest(node, &choices)?.1
            }
            _ => return None,
        };
        Some(choice).filter(|&choice| {
            self.prices.list.layouts[self.options.table.port(choice, port)].has_windows()
        })
    }
}
