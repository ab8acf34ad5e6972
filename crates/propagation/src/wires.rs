//! The layouts at both ends of each wire, and a record of changes that can be undone.

use std::ops::Index;

use rustc_hash::FxHashMap;
use shardwright_ir::Column;
use shardwright_sharding::{Graph, LayoutId, Wire, WireId};
use smallvec::SmallVec;

use crate::prices::Prices;

/// The most layouts of one wire that are priced, which keeps the time linear. Any others count as free.
const MOST_DEMANDS: usize = 64;

/// A layout that some users of a wire have chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Demand {
    layout: LayoutId,
    /// How many have.
    users: u32,
}

/// The demands on a wire, the oldest first.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Demands {
    #[default]
    None,
    One(Demand),
    Two(Demand, Demand),
    /// They are in [`Wires::crowds`].
    Many,
}

type Crowds = FxHashMap<WireId, Vec<Demand>>;

#[derive(Clone, Copy, Default)]
pub(crate) struct WireState {
    /// The layout that its producer gives it, once that has a choice.
    pub(crate) produced: Option<LayoutId>,
    demands: Demands,
    /// The cost of its reshards.
    pub(crate) cost: f64,
}

const _: () = assert!(size_of::<WireState>() == 32);

impl WireState {
    /// Whether it is the same as `other`. That is not known where there are many demands.
    #[inline]
    pub(crate) fn is_surely(&self, other: &WireState) -> bool {
        self.produced == other.produced
            && self.demands == other.demands
            && self.demands != Demands::Many
    }

    /// The layout that its users have chosen, if they agree.
    #[inline]
    pub(crate) fn only_demand(&self) -> Option<LayoutId> {
        if let Demands::One(only) = self.demands { Some(only.layout) } else { None }
    }
}

/// The state of every wire.
#[derive(Default)]
pub(crate) struct Wires {
    states: Column<Wire, WireState>,
    /// The demands on the wires that have many. An entry may outlast them.
    crowds: Crowds,
    /// The states that are [saved](Wires::save), the latest last.
    saved: Vec<(WireId, WireState)>,
    /// The demands of those that have many.
    saved_crowds: Vec<Vec<Demand>>,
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
        Wires {
            states: Column::filled(graph.wires.len(), WireState::default()),
            ..Wires::default()
        }
    }

    /// Gives `wire` a new state, in which one user wants each of `wanted`.
    pub(crate) fn reset(
        &mut self,
        wire: WireId,
        produced: Option<LayoutId>,
        wanted: impl Iterator<Item = LayoutId>,
        prices: &mut Prices,
    ) {
        self.states[wire] = WireState::default();
        wanted.for_each(|layout| _ = self.redirect(wire, None, layout, prices));
        produced.inspect(|&layout| _ = self.produce(wire, layout, prices));
    }

    /// The cost of each wire, in order.
    pub(crate) fn costs(&self) -> impl Iterator<Item = f64> {
        self.states.as_slice().iter().map(|state| state.cost)
    }

    /// The layouts that the users of `wire` have chosen, the oldest first.
    #[inline]
    pub(crate) fn wanted(&self, wire: WireId) -> SmallVec<[LayoutId; 4]> {
        match self.states[wire].demands {
            Demands::None => SmallVec::new(),
            Demands::One(only) => SmallVec::from_slice(&[only.layout]),
            Demands::Two(first, second) => SmallVec::from_slice(&[first.layout, second.layout]),
            Demands::Many => self.crowds[&wire].iter().map(|demand| demand.layout).collect(),
        }
    }

    /// The layout that most users of `wire` have chosen, or the newest of several. It is whole only if they all are.
    #[inline]
    pub(crate) fn most_wanted(&self, wire: WireId) -> Option<LayoutId> {
        match self.states[wire].demands {
            Demands::None => None,
            Demands::One(only) => Some(only.layout),
            Demands::Two(first, second) => favourite(&[first, second]),
            Demands::Many => favourite(&self.crowds[&wire]),
        }
    }

    /// Lets the producer of `wire` give `layout`, and returns by how much the cost has grown.
    #[inline(always)]
    pub(crate) fn produce(&mut self, wire: WireId, layout: LayoutId, prices: &mut Prices) -> f64 {
        let state = &mut self.states[wire];
        state.produced = Some(layout);
        update_cost(wire, state, &self.crowds, prices)
    }

    /// Lets one user of `wire` want `new` instead of `old`, which differs, and returns by how much
    /// the cost has grown.
    #[inline(always)]
    pub(crate) fn redirect(
        &mut self,
        wire: WireId,
        old: Option<LayoutId>,
        new: LayoutId,
        prices: &mut Prices,
    ) -> f64 {
        let (state, added) = (&mut self.states[wire], Demand { layout: new, users: 1 });
        match (&mut state.demands, old) {
            (Demands::None, _) | (Demands::One(Demand { users: 1, .. }), Some(_)) => {
                state.demands = Demands::One(added);
            }
            (Demands::One(only), None) if only.layout == new => {
                only.users += 1;
                return 0.0;
            }
            (&mut Demands::One(only), _) => {
                let users = only.users - u32::from(old.is_some());
                state.demands = Demands::Two(Demand { users, ..only }, added);
            }
            (demands, _) => redirect_among_several(wire, demands, (old, new), &mut self.crowds),
        }
        update_cost(wire, state, &self.crowds, prices)
    }

    /// Records the state of `wire`, so that [`Wires::restore`] can go back to it.
    #[inline(always)]
    pub(crate) fn save(&mut self, wire: WireId) {
        let state = &self.states[wire];
        self.saved.push((wire, *state));
        if let Demands::Many = state.demands {
            self.save_crowd(wire);
        }
    }

    #[cold]
    fn save_crowd(&mut self, wire: WireId) {
        self.saved_crowds.push(self.crowds[&wire].clone());
    }

    /// How many states are saved.
    #[inline]
    pub(crate) fn saved_count(&self) -> usize {
        self.saved.len()
    }

    /// Goes back to all saved states but the first `count`.
    #[inline]
    pub(crate) fn restore(&mut self, count: usize) {
        for &(wire, state) in self.saved[count..].iter().rev() {
            self.states[wire] = state;
            if let Demands::Many = state.demands {
                restore_crowd(wire, &mut self.crowds, &mut self.saved_crowds);
            }
        }
        self.saved.truncate(count);
    }

    /// Forgets the saved states.
    pub(crate) fn keep(&mut self) {
        self.saved.clear();
        self.saved_crowds.clear();
    }
}

#[cold]
fn restore_crowd(wire: WireId, crowds: &mut Crowds, saved: &mut Vec<Vec<Demand>>) {
    crowds.extend(saved.pop().map(|crowd| (wire, crowd)));
}

fn favourite(demands: &[Demand]) -> Option<LayoutId> {
    let rank = |it: &&Demand| (it.layout != LayoutId::WHOLE, it.users);
    demands.iter().max_by_key(rank).map(|demand| demand.layout)
}

#[inline(never)]
fn redirect_among_several(
    wire: WireId,
    demands: &mut Demands,
    (old, new): (Option<LayoutId>, LayoutId),
    crowds: &mut Crowds,
) {
    // Returns whether `new` was there.
    let recount = |demands: &mut [Demand]| {
        demands.iter_mut().filter(|it| Some(it.layout) == old).for_each(|it| it.users -= 1);
        demands.iter_mut().find(|it| it.layout == new).map(|it| it.users += 1).is_some()
    };
    let added = Demand { layout: new, users: 1 };
    if let Demands::Two(first, second) = *demands {
        let mut both = [first, second];
        *demands = match (recount(&mut both), both) {
            (true, [Demand { users: 0, .. }, left] | [left, Demand { users: 0, .. }]) => {
                Demands::One(left)
            }
            (true, [first, second]) => Demands::Two(first, second),
            (false, [Demand { users: 0, .. }, left] | [left, Demand { users: 0, .. }]) => {
                Demands::Two(left, added)
            }
            (false, [first, second]) => {
                crowds.insert(wire, vec![first, second, added]);
                Demands::Many
            }
        };
    } else if let Some(crowd) = crowds.get_mut(&wire) {
        if !recount(crowd) && crowd.len() < MOST_DEMANDS {
            crowd.push(added);
        }
        crowd.retain(|demand| demand.users > 0);
        if let [first, second] = crowd[..] {
            *demands = Demands::Two(first, second);
        }
    }
}

/// Works out the cost of `wire` again, and returns by how much it has grown.
#[inline(always)]
fn update_cost(wire: WireId, state: &mut WireState, crowds: &Crowds, prices: &mut Prices) -> f64 {
    let Some(from) = state.produced else { return 0.0 };
    let cost = match state.demands {
        Demands::One(only) if only.layout == from => 0.0,
        Demands::None => prices.unwanted(wire, from),
        _ => moving_cost(wire, from, &state.demands, crowds, prices),
    };
    cost - std::mem::replace(&mut state.cost, cost)
}

#[inline(never)]
fn moving_cost(
    wire: WireId,
    from: LayoutId,
    demands: &Demands,
    crowds: &Crowds,
    prices: &mut Prices,
) -> f64 {
    let to = match *demands {
        _ if from == LayoutId::WHOLE => return 0.0,
        Demands::None => return 0.0,
        Demands::One(only) => only,
        Demands::Two(same, other) | Demands::Two(other, same) if same.layout == from => other,
        Demands::Two(first, second) => {
            return prices.spread(wire, from, &[first.layout, second.layout]);
        }
        Demands::Many => return crowd_cost(wire, from, crowds, prices),
    };
    prices.reshard(wire, from, to.layout)
}

#[cold]
fn crowd_cost(wire: WireId, from: LayoutId, crowds: &Crowds, prices: &mut Prices) -> f64 {
    let wanted: SmallVec<[LayoutId; 8]> =
        crowds[&wire].iter().map(|demand| demand.layout).collect();
    prices.spread(wire, from, &wanted)
}
