//! Layouts that no neighbour suggests: an axis that is in the way moves to another dimension.

use shardwright_sharding::{Access, Axes, Dim, Effort, FactorKind, LayoutId, WireId};
use smallvec::SmallVec;

use super::Solver;
use super::start::Start;

pub(crate) type Relocations = SmallVec<[LayoutId; 2]>;

impl Solver<'_> {
    /// The layouts in which the contraction that gives `wire` would split its result and not its sum,
    /// without gathering an operand.
    pub(crate) fn instead_of_sum(&mut self, wire: WireId, start: &Start) -> Relocations {
        let (node, port) = (self.graph.producers[wire], self.graph.result_port(wire));
        let rule = self.graph.rule(node).filter(|rule| rule.effort == Effort::Contraction);
        let Some((rule, produced)) = rule.zip(self.state.wires[wire].produced) else {
            return Relocations::new();
        };
        let (axes, inputs) = (
            Axes::from_slice(self.prices.list.layouts[produced].partial_axes()),
            self.wiring.inputs(node),
        );
        let suits = |dim: usize| {
            let access = rule.ports[port].dims[dim];
            let follows = |edge: &crate::wiring::Edge| {
                start.descents[edge.wire].is_whole_anyway
                    || rule.ports[edge.port as usize].dims.contains(&access)
            };
            inputs.iter().all(follows)
        };
        self.relocated(wire, produced, &axes, suits)
    }

    /// The layouts in which the user of `wire`, which cannot split one of its dimensions, could split
    /// another. An all-to-all there and back sends less than a gather.
    pub(crate) fn instead_of_gather(&mut self, wire: WireId) -> Relocations {
        let user = self.wiring.users(wire).next();
        let rule = user.and_then(|edge| Some((self.graph.rule(edge.user)?, edge.port as usize)));
        let Some(((rule, port), produced)) = rule.zip(self.state.wires[wire].produced) else {
            return Relocations::new();
        };
        let kind = |access: Access| {
            access.factor().map_or(FactorKind::Fixed, |factor| rule.factors[factor.index()].kind)
        };
        let kind = |dim: usize| kind(rule.ports[port].dims[dim]);
        let stuck = self.prices.list.layouts[produced]
            .splits
            .iter()
            .filter(|split| kind(split.place.index()) == FactorKind::Fixed);
        let axes: Axes = stuck.map(|split| split.axis).collect();
        self.relocated(wire, produced, &axes, |dim| kind(dim) == FactorKind::Parallel)
    }

    /// `layout`, finished, with `axes` on each dimension in turn that `suits`, is free and divides.
    fn relocated(
        &mut self,
        wire: WireId,
        layout: LayoutId,
        axes: &Axes,
        suits: impl Fn(usize) -> bool,
    ) -> Relocations {
        let mut found = Relocations::new();
        // No size is known to divide by a dynamic axis.
        let can_move = !axes.is_empty() && axes.iter().all(|axis| !axis.dynamic);
        let Some(size) = self.graph.size(wire).filter(|_| can_move) else { return found };
        let devices = shardwright_sharding::Axis::group_size(axes.iter().copied());
        for (dim, &len) in size.shape.iter().enumerate() {
            let (old, is_even) = (&self.prices.list.layouts[layout], len > 0 && len % devices == 0);
            if is_even
                && old.tilings.is_empty()
                && old.splits.of(Dim::new(dim)).is_empty()
                && suits(dim)
            {
                let mut moved = old.finished();
                moved.splits.retain(|split| !axes.contains(&split.axis));
                moved.splits.insert_standard(Dim::new(dim), len, axes.iter().copied());
                found.push(self.prices.list.layouts.intern(&moved));
            }
        }
        found
    }
}
