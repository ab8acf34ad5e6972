//! Layouts that no neighbour suggests: an axis that is in the way moves to another dimension.

use shardwright_sharding::{
    Axes, Axis, ChoiceId, Dim, Effort, FactorKind, LayoutId, NodeId, Split, WireId,
};
use smallvec::SmallVec;

use super::Solver;
use super::start::Start;
use crate::changes::MOST_USERS;
use crate::wiring::Edge;

/// How many ops away from a wire the cause of its cost is sought.
const NEARBY: usize = 3;

pub(crate) type Relocations = SmallVec<[LayoutId; 2]>;
/// The nodes that were looked at, on which an [outcome](super::Outcomes) depends.
pub(crate) type Seen = Vec<NodeId>;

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
            let follows = |edge: &Edge| {
                start.descents[edge.wire].is_whole_anyway
                    || rule.ports[edge.port as usize].dims.contains(&access)
            };
            inputs.iter().all(follows)
        };
        self.relocated(wire, produced, &axes, suits)
    }

    /// The layouts in which the lookup that gives `wire` would split its table by another dimension than the one
    /// that it reads by position. A loop that reads a row in each trip then pays for that only once, and
    /// a routed product need not read the matrices of other devices.
    pub(crate) fn instead_of_masking(&mut self, wire: WireId, seen: &mut Seen) -> Relocations {
        let Some(produced) = self.state.wires[wire].produced else { return Relocations::new() };
        let axes = Axes::from_slice(self.prices.list.layouts[produced].partial_axes());
        let mut node = self.graph.producers[wire];
        for _ in (0..NEARBY).take_while(|_| !axes.is_empty()) {
            seen.push(node);
            let (Some(rule), Some(choice)) = (self.graph.rule(node), self.state.choices[node])
            else {
                break;
            };
            let option = &self.options.table[self.options.table.option(choice)];
            let masks = rule.work_per_point == 0 && rule.reduced_axes(option).next().is_some();
            let routes = rule.routing_axes(option).is_some();
            if routes || masks && self.graph.nodes[node].repeats > 1 {
                return self.relocated(wire, produced, &axes, |_| true);
            }
            let (Some(_), Some(edge)) = (&option.passing, self.wiring.inputs(node).first()) else {
                break;
            };
            node = self.graph.producers[edge.wire];
        }
        Relocations::new()
    }

    /// What the routed product that gives `wire` costs, if it is one. Another split of it can save much of that.
    pub(crate) fn routing_cost(&self, wire: WireId) -> f64 {
        let (node, table) = (self.graph.producers[wire], &self.options.table);
        let routes = |&choice: &ChoiceId| {
            self.graph
                .rule(node)
                .and_then(|it| it.routing_axes(&table[table.option(choice)]))
                .is_some()
        };
        self.node_cost(node, self.state.choices[node].filter(routes))
    }

    /// The layouts in which the sum of `wire` would be scattered, if a contraction soon after is else repeated
    /// along its axes.
    pub(crate) fn instead_of_repeating(&mut self, wire: WireId, seen: &mut Seen) -> Relocations {
        let Some(produced) = self.state.wires[wire].produced else { return Relocations::new() };
        let axes = Axes::from_slice(self.prices.list.layouts[produced].partial_axes());
        if axes.is_empty() || !self.leads_to_repeats(wire, &axes, NEARBY, seen) {
            return Relocations::new();
        }
        self.relocated(wire, produced, &axes, |_| true)
    }

    fn leads_to_repeats(&self, wire: WireId, axes: &Axes, steps: usize, seen: &mut Seen) -> bool {
        self.wiring.users(wire).take(NEARBY).any(|edge| {
            seen.push(edge.user);
            let (Some(rule), Some(choice)) =
                (self.graph.rule(edge.user), self.state.choices[edge.user])
            else {
                return false;
            };
            if rule.effort == Effort::Contraction {
                let splits = &self.options.table[self.options.table.option(choice)].splits;
                return splits.axes().all(|used| axes.iter().all(|axis| !axis.overlaps(used)));
            }
            let result = self.graph.nodes[edge.user].results().next();
            steps > 1
                && result.is_some_and(|next| self.leads_to_repeats(next, axes, steps - 1, seen))
        })
    }

    /// The layouts in which the user of the partial `wire` would round only its own part of the sum, so that
    /// what is gathered afterwards is narrower.
    pub(crate) fn before_rounding(&mut self, wire: WireId) -> Relocations {
        let narrows = |edge: &Edge| {
            let rule = self.graph.rule(edge.user).filter(|rule| rule.effort == Effort::Light)?;
            Some(
                rule.results().first()?.element_bytes
                    < rule.ports[edge.port as usize].element_bytes,
            )
        };
        let is_rounded =
            self.wiring.users(wire).take(MOST_USERS).all(|edge| narrows(edge) == Some(true));
        let Some(produced) = self.state.wires[wire].produced.filter(|_| is_rounded) else {
            return Relocations::new();
        };
        let axes = Axes::from_slice(self.prices.list.layouts[produced].partial_axes());
        self.relocated(wire, produced, &axes, |_| true)
    }

    /// The layouts in which the user of `wire`, which gathers it, could split another dimension. An
    /// all-to-all there and back sends less than a gather.
    pub(crate) fn instead_of_gather(&mut self, wire: WireId) -> Relocations {
        let (Some(produced), layouts) =
            (self.state.wires[wire].produced, &self.prices.list.layouts)
        else {
            return Relocations::new();
        };
        let gathers = |edge: &Edge| {
            let taken = &layouts[self.port(self.state.choices[edge.user], edge.port as usize)?];
            let is_lost = |axis: &Axis| taken.axes().all(|other| !other.overlaps(*axis));
            let splits = layouts[produced].splits.iter();
            let lost =
                SmallVec::<[_; 2]>::from_iter(splits.filter(|split| is_lost(&split.axis)).copied());
            (!lost.is_empty()).then_some((*edge, lost))
        };
        let Some((edge, lost)) = self.wiring.users(wire).take(MOST_USERS).find_map(gathers) else {
            return Relocations::new();
        };
        let rule = self.graph.rule(edge.user);
        let kind = |dim: usize| {
            let Some(rule) = rule else { return FactorKind::Parallel };
            let factor = rule.ports[edge.port as usize].dims[dim].factor();
            factor.map_or(FactorKind::Fixed, |factor| rule.factors[factor.index()].kind)
        };
        // A contraction gathers by choice, and has been offered its other splits.
        let is_by_choice = rule.is_some_and(|rule| rule.effort == Effort::Contraction)
            && lost.iter().all(|split| kind(split.place.index()) != FactorKind::Fixed);
        let axes: Axes = lost.iter().map(|split| split.axis).filter(|_| !is_by_choice).collect();
        self.relocated(wire, produced, &axes, |dim| {
            kind(dim) != FactorKind::Fixed && lost.iter().all(|split| split.place.index() != dim)
        })
    }

    /// `layout`, finished, with `axes` on each dimension in turn that `suits` and divides, after its own.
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
        let old = self.prices.list.layouts[layout].joined();
        for (dim, &len) in size.shape.iter().enumerate() {
            let own = old.splits.of(Dim::new(dim));
            let all = own.iter().map(|split| split.axis).chain(axes.iter().copied());
            let is_even = len > 0 && len % Axis::group_size(all.clone()) == 0;
            if is_even && old.tilings.is_empty() && !Split::have_dynamic_axis(own) && suits(dim) {
                let mut moved = old.finished();
                moved
                    .splits
                    .retain(|split| !axes.contains(&split.axis) && split.place.index() != dim);
                moved.splits.insert_standard(Dim::new(dim), len, all);

                found.push(self.prices.list.layouts.intern(&moved));
            }
        }
        found
    }
}
