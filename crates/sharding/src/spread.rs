//! Getting one value into every layout that its users want.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Dim, Graph, Layout, LayoutId, Layouts, Split, Tiling, cost, reshard};

/// Finds the cheapest source for each copy of a value. Remembers the cost of each reshard.
#[derive(Debug, Default)]
pub struct Spread {
    costs: FxHashMap<(u32, LayoutId, LayoutId), f64>,
    hulls: FxHashMap<(u32, LayoutId, LayoutId), Option<LayoutId>>,
}

/// How many earlier copies are tried as a source, which keeps the time linear in the copies.
const SOURCES: usize = 4;
impl Spread {
    /// The cost of one reshard of a tensor that has the graph's size number `size`.
    #[inline]
    pub fn cost(
        &mut self,
        graph: &Graph,
        layouts: &Layouts,
        size: u32,
        from: LayoutId,
        to: LayoutId,
    ) -> f64 {
        if from == to || from == LayoutId::WHOLE {
            return 0.0;
        }
        match self.costs.get(&(size, from, to)) {
            Some(&known) => known,
            None => self.new_cost(graph, layouts, (size, from, to)),
        }
    }

    #[cold]
    fn new_cost(
        &mut self,
        graph: &Graph,
        layouts: &Layouts,
        key: (u32, LayoutId, LayoutId),
    ) -> f64 {
        let (size, from, to) = (&graph.sizes[key.0 as usize], &layouts[key.1], &layouts[key.2]);
        let cost = if !from.has_windows() {
            let grown = (size.shard_bytes(to) - size.shard_bytes(from)).max(0.0);
            cost::of_reshard(graph.machine(), &reshard::plan_on(graph.machine(), size, from, to))
                + cost::of_holding(graph.thrift(), grown, cost::BRIEFLY)
        } else if from.covers(to, &size.shape) {
            0.0
        } else {
            f64::INFINITY
        };
        self.costs.insert(key, cost);
        cost
    }

    /// The smallest layout that covers the first of `wanted` with windows and all that go with it.
    pub fn hull(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        size: u32,
        wanted: &[LayoutId],
    ) -> Option<LayoutId> {
        let first = wanted.iter().copied().find(|&layout| layouts[layout].has_windows())?;
        let join = |hull: LayoutId, &other: &LayoutId| {
            let joined = self.hulls.entry((size, hull, other)).or_insert_with(|| {
                let joined =
                    layouts[hull].hull(&layouts[other], &graph.sizes[size as usize].shape)?;
                Some(layouts.intern(&joined))
            });
            joined.unwrap_or(hull)
        };
        Some(wanted.iter().fold(first, join))
    }

    /// Calls `found` with each of `wanted` and the layout that it is best made from, and returns the
    /// total cost. The largest shards come first, so that smaller ones can be sliced from them.
    /// Overlapping windows may be cut from one more layout, their hull.
    pub fn plan(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        (size, produced): (u32, LayoutId),
        wanted: impl Iterator<Item = LayoutId>,
        mut found: impl FnMut(LayoutId, LayoutId),
    ) -> f64 {
        let mut wanted: SmallVec<[LayoutId; 4]> =
            wanted.filter(|&layout| layout != produced).collect();
        if wanted.len() > 1 {
            let shape = &graph.sizes[size as usize].shape;
            wanted.sort_by(|&a, &b| order(&layouts[a], &layouts[b], shape));
            let hull = self
                .hull(graph, layouts, size, &wanted)
                .filter(|hull| *hull != produced && !wanted.contains(hull));
            if let Some(hull) =
                hull.filter(|&hull| self.pays(graph, layouts, (size, produced), hull, &wanted))
            {
                wanted.push(hull);
                wanted.sort_by(|&a, &b| order(&layouts[a], &layouts[b], shape));
            }
        }
        let mut total = 0.0;
        for (made, &target) in wanted.iter().enumerate() {
            let mut best = (self.cost(graph, layouts, size, produced, target), produced);
            for &source in &wanted[..made.min(SOURCES)] {
                let cost = self.cost(graph, layouts, size, source, target);
                if cost < best.0 {
                    best = (cost, source);
                }
            }
            found(target, best.1);
            total += best.0;
        }
        total
    }

    /// Whether making `hull` is cheaper than making each of `wanted` that it covers.
    fn pays(
        &mut self,
        graph: &Graph,
        layouts: &Layouts,
        (size, produced): (u32, LayoutId),
        hull: LayoutId,
        wanted: &[LayoutId],
    ) -> bool {
        let mut cost = |from, to| self.cost(graph, layouts, size, from, to);
        let mut saved = -cost(produced, hull);
        for &layout in wanted {
            saved += if cost(hull, layout) == 0.0 { cost(produced, layout) } else { 0.0 };
        }
        saved > 0.0
    }
}

/// The order in which copies are made. Propagation and partitioning list them differently, and must agree: a window
/// may be within reach only from a plain layout of its own size.
fn order(a: &Layout, b: &Layout, shape: &[i64]) -> Ordering {
    let windows = |(dim, tiling): &(Dim, Tiling)| match *tiling {
        Tiling::Window { start, step, len } => Some((*dim, start, step, len)),
        _ => None,
    };
    let axis = |split: &Split<Dim>| (split.place, split.axis);
    (b.shard_elements(shape).total_cmp(&a.shard_elements(shape)))
        .then_with(|| a.splits.iter().map(axis).cmp(b.splits.iter().map(axis)))
        .then_with(|| {
            a.tilings.iter().filter_map(windows).cmp(b.tilings.iter().filter_map(windows))
        })
}
