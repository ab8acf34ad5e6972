//! The layouts at both ends of each wire, and what the reshards between them cost.

use std::num::NonZeroU32;
use std::ops::Index;

use rustc_hash::FxHashMap;
use shardwright_ir::Column;
use shardwright_sharding::{Graph, LayoutId, Layouts, Spread, Wire, WireId};

use crate::wiring::Wiring;

/// A layout that some users of a wire have chosen.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub(crate) layout: LayoutId,
    /// How many have.
    pub(crate) users: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct WireState {
    /// The layout that its producer gives it, once that has a choice.
    pub(crate) produced: Option<LayoutId>,
    /// The oldest demand, which is mostly the only one.
    first: Option<Demand>,
    /// The list of the later demands, counted from 1. It is not empty.
    later: Option<NonZeroU32>,
    /// The cost of its reshards.
    pub(crate) cost: f64,
}

const _: () = assert!(size_of::<WireState>() == 24);

impl WireState {
    /// The layout that its users have chosen, if they agree.
    #[inline]
    pub(crate) fn only_demand(&self) -> Option<LayoutId> {
        self.first.filter(|_| self.later.is_none()).map(|demand| demand.layout)
    }
}

/// The state of every wire.
pub(crate) struct Wires {
    states: Column<Wire, WireState>,
    lists: Vec<Vec<Demand>>,
    /// The numbers of the lists that no wire has.
    spare: Vec<NonZeroU32>,
}

impl Index<WireId> for Wires {
    type Output = WireState;

    #[inline]
    fn index(&self, wire: WireId) -> &WireState {
        &self.states[wire]
    }
}

impl Wires {
    pub(crate) fn new(graph: &Graph) -> Wires {
        let states = Column::filled(graph.wires.len(), WireState::default());
        Wires { states, lists: Vec::new(), spare: Vec::new() }
    }

    /// The cost of each wire, in order.
    pub(crate) fn costs(&self) -> impl Iterator<Item = f64> {
        self.states.as_slice().iter().map(|state| state.cost)
    }

    /// The demands on `wire`, the oldest first.
    #[inline]
    pub(crate) fn demands(&self, wire: WireId) -> impl Iterator<Item = Demand> {
        let state = &self.states[wire];
        let later = state.later.map_or(&[][..], |list| &self.lists[list.get() as usize - 1]);
        state.first.into_iter().chain(later.iter().copied())
    }

    /// The layouts that the users of `wire` have chosen.
    #[inline]
    pub(crate) fn wanted(&self, wire: WireId) -> impl Iterator<Item = LayoutId> {
        self.demands(wire).map(|demand| demand.layout)
    }

    /// The layout that most users of `wire` have chosen. It is whole only if they all are.
    #[inline]
    pub(crate) fn most_wanted(&self, wire: WireId) -> Option<LayoutId> {
        let state = &self.states[wire];
        let rank = |it: &Demand| (it.layout != LayoutId::WHOLE, it.users, it.layout);
        let most =
            if state.later.is_none() { state.first } else { self.demands(wire).max_by_key(rank) };
        most.map(|demand| demand.layout)
    }

    /// Lets the producer of `wire` give `layout`, and returns by how much the cost has grown.
    #[inline]
    pub(crate) fn produce(
        &mut self,
        wire: WireId,
        layout: Option<LayoutId>,
        prices: &mut Prices,
    ) -> f64 {
        if std::mem::replace(&mut self.states[wire].produced, layout) == layout {
            return 0.0;
        }
        self.update_cost(wire, prices)
    }

    /// Lets one user of `wire` want `new` instead of `old`, and returns by how much the cost has grown.
    #[inline]
    pub(crate) fn redirect(
        &mut self,
        wire: WireId,
        old: Option<LayoutId>,
        new: Option<LayoutId>,
        prices: &mut Prices,
    ) -> f64 {
        let state = &mut self.states[wire];
        match (&mut state.first, old, new) {
            (None, ..) | (Some(Demand { users: 1, .. }), Some(_), _) if state.later.is_none() => {
                state.first = new.map(|layout| Demand { layout, users: 1 });
            }
            (Some(first), None, Some(new)) if first.layout == new => {
                first.users += 1;
                return 0.0;
            }
            _ => {
                old.into_iter().for_each(|layout| self.remove_demand(wire, layout));
                new.into_iter().for_each(|layout| self.add_demand(wire, layout));
            }
        }
        self.update_cost(wire, prices)
    }

    fn add_demand(&mut self, wire: WireId, layout: LayoutId) {
        let state = &mut self.states[wire];
        let first = state.first.get_or_insert(Demand { layout, users: 0 });
        if first.layout == layout {
            first.users += 1;
            return;
        }
        let list = *state.later.get_or_insert_with(|| {
            self.spare.pop().unwrap_or_else(|| {
                self.lists.push(Vec::new());
                NonZeroU32::MIN.saturating_add(self.lists.len() as u32 - 1)
            })
        });
        let later = &mut self.lists[list.get() as usize - 1];
        match later.iter_mut().find(|demand| demand.layout == layout) {
            Some(demand) => demand.users += 1,
            None => later.push(Demand { layout, users: 1 }),
        }
    }

    fn remove_demand(&mut self, wire: WireId, layout: LayoutId) {
        let state = &mut self.states[wire];
        let Some(first) = &mut state.first else { return };
        let Some(list) = state.later else {
            first.users -= 1;
            state.first.take_if(|first| first.users == 0);
            return;
        };
        let later = &mut self.lists[list.get() as usize - 1];
        if let Some(index) = later.iter().position(|demand| demand.layout == layout) {
            later[index].users -= 1;
            if later[index].users == 0 {
                later.remove(index);
            }
        } else if first.users > 1 {
            first.users -= 1;
        } else {
            *first = later.remove(0);
        }
        if later.is_empty() {
            self.spare.extend(state.later.take());
        }
    }

    #[inline]
    fn update_cost(&mut self, wire: WireId, prices: &mut Prices) -> f64 {
        let cost = match self.states[wire] {
            WireState { produced: None | Some(LayoutId::WHOLE), .. } => 0.0,
            WireState { produced: Some(from), first: None, .. } => prices.unwanted(wire, from),
            WireState { produced: Some(from), first: Some(only), later: None, .. } => {
                if from == only.layout { 0.0 } else { prices.reshard(wire, from, only.layout) }
            }
            WireState { produced: Some(from), first: Some(first), later: Some(list), .. } => {
                prices.spread(wire, from, first, &self.lists[list.get() as usize - 1])
            }
        };
        cost - std::mem::replace(&mut self.states[wire].cost, cost)
    }
}

/// The layouts of a run, and what it costs to take a wire from one to others, each time that it is computed.
pub(crate) struct Prices<'a> {
    graph: &'a Graph,
    wiring: &'a Wiring,
    pub(crate) layouts: Layouts,
    spread: Spread,
    finished: FxHashMap<LayoutId, LayoutId>,
}

impl<'a> Prices<'a> {
    pub(crate) fn new(graph: &'a Graph, wiring: &'a Wiring) -> Self {
        let layouts = Layouts::with_capacity(graph.rules.len());
        Prices { graph, wiring, layouts, spread: Spread::default(), finished: FxHashMap::default() }
    }

    /// The smallest layout of `wire` that covers the windows among `wanted`.
    pub(crate) fn hull(&mut self, wire: WireId, wanted: &[LayoutId]) -> Option<LayoutId> {
        self.spread.hull(self.graph, &mut self.layouts, self.graph.wires[wire].size?, wanted)
    }

    fn reshard(&mut self, wire: WireId, from: LayoutId, to: LayoutId) -> f64 {
        let Wire { size: Some(size), repeats } = self.graph.wires[wire] else { return 0.0 };
        self.spread.cost(self.graph, &self.layouts, size, from, to) * f64::from(repeats)
    }

    /// The users of `wire` have yet to choose, but if it is partial, someone will have to finish it.
    #[inline]
    fn unwanted(&mut self, wire: WireId, produced: LayoutId) -> f64 {
        if self.layouts[produced].partial.is_none() { 0.0 } else { self.finishing(wire, produced) }
    }

    fn finishing(&mut self, wire: WireId, partial: LayoutId) -> f64 {
        if self.wiring.users(wire).next().is_none() {
            return 0.0;
        }
        let finish = || self.layouts.intern(self.layouts[partial].finished());
        let finished = *self.finished.entry(partial).or_insert_with(finish);
        self.reshard(wire, partial, finished)
    }

    fn spread(&mut self, wire: WireId, from: LayoutId, first: Demand, later: &[Demand]) -> f64 {
        match later {
            [second] if first.layout == from => self.reshard(wire, from, second.layout),
            [second] if second.layout == from => self.reshard(wire, from, first.layout),
            _ => {
                let Wire { size: Some(size), repeats } = self.graph.wires[wire] else { return 0.0 };
                let wanted = [&first].into_iter().chain(later).map(|demand| demand.layout);
                self.spread.plan(self.graph, &mut self.layouts, (size, from), wanted, |_, _| {})
                    * f64::from(repeats)
            }
        }
    }
}
