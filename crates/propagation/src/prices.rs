//! What the reshards of a wire cost.

use rustc_hash::FxHashMap;
use shardwright_sharding::{Graph, LayoutId, Layouts, Spread, Wire, WireId};

use crate::wiring::Wiring;

/// The layouts of a run, and what it costs to take a wire from one to others, each time that it is computed.
pub(crate) struct Prices<'a> {
    graph: &'a Graph,
    wiring: &'a Wiring,
    pub(crate) list: PriceList,
}

/// The part of [`Prices`] that stays true after an edit.
pub(crate) struct PriceList {
    pub(crate) layouts: Layouts,
    spread: Spread,
    finished: FxHashMap<LayoutId, LayoutId>,
}

impl<'a> Prices<'a> {
    pub(crate) fn new(graph: &'a Graph, wiring: &'a Wiring) -> Self {
        let layouts = Layouts::with_capacity(graph.rules.len());
        let list = PriceList { layouts, spread: Spread::default(), finished: FxHashMap::default() };
        Prices { graph, wiring, list }
    }

    /// The smallest layout of `wire` that covers the windows among `wanted`.
    pub(crate) fn hull(&mut self, wire: WireId, wanted: &[LayoutId]) -> Option<LayoutId> {
        self.list.spread.hull(
            self.graph,
            &mut self.list.layouts,
            self.graph.wires[wire].size?,
            wanted,
        )
    }

    /// The cost of one reshard of `wire`.
    #[inline]
    pub(crate) fn reshard(&mut self, wire: WireId, from: LayoutId, to: LayoutId) -> f64 {
        let Wire { size: Some(size), repeats } = self.graph.wires[wire] else { return 0.0 };
        self.list.spread.cost(self.graph, &self.list.layouts, size, from, to) * f64::from(repeats)
    }

    /// The users of `wire` have yet to choose, but if it is partial, someone will have to finish it.
    #[inline]
    pub(crate) fn unwanted(&mut self, wire: WireId, produced: LayoutId) -> f64 {
        if self.list.layouts[produced].partial.is_none() {
            0.0
        } else {
            self.finishing(wire, produced)
        }
    }

    #[inline(never)]
    fn finishing(&mut self, wire: WireId, partial: LayoutId) -> f64 {
        if self.wiring.users(wire).next().is_none() {
            return 0.0;
        }
        let finish = || self.list.layouts.intern(&self.list.layouts[partial].finished());
        let finished = *self.list.finished.entry(partial).or_insert_with(finish);
        self.reshard(wire, partial, finished)
    }

    /// The cost of getting `wire` into each of several layouts.
    #[inline(never)]
    pub(crate) fn spread(&mut self, wire: WireId, from: LayoutId, wanted: &[LayoutId]) -> f64 {
        let Wire { size: Some(size), repeats } = self.graph.wires[wire] else { return 0.0 };
        self.list.spread.plan(
            self.graph,
            &mut self.list.layouts,
            (size, from),
            wanted.iter().copied(),
            |_, _| {},
        ) * f64::from(repeats)
    }
}
