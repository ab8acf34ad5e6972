//! Splitting large tensors over axes that nothing around them uses.

use rustc_hash::FxHashMap;
use shardwright_sharding::{Axes, Axis, Dim, LayoutId, NodeId, WireId, cost};
use smallvec::SmallVec;

use super::Solver;
use super::precedent::Precedent;
use super::search::Search;
use super::start::Start;

/// With a price on memory, a shard is large if the largest has at most this many times its bytes.
const SMALLEST_SHARE: f64 = 256.0;

impl Solver<'_> {
    /// Tries a finer layout for each tensor that is huge and whole or, with a price on memory, large.
    pub(crate) fn split_large_tensors(&mut self, start: &Start) {
        let (graph, whole) = (self.graph, shardwright_sharding::Layout::whole());
        let is_priced = graph.thrift().price() > 0.0;
        let is_huge =
            Vec::from_iter(graph.sizes.iter().map(|it| it.shard_bytes(whole) > cost::HUGE));
        if !is_priced && !is_huge.contains(&true) {
            return;
        }
        let mut large: Vec<(f64, WireId)> = Vec::new();
        for wire in graph.wires.ids() {
            if let Some(layout) = self.state.wires[wire].produced
                && let Some(size) = graph.wires[wire].size.map(|size| size as usize)
                && (is_priced || layout == LayoutId::WHOLE && is_huge[size])
                && start.given[graph.producers[wire]].is_none()
            {
                large
                    .push((graph.sizes[size].shard_bytes(&self.prices.list.layouts[layout]), wire));
            }
        }
        large.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(largest, _)) = large.first() else { return };
        let (mut search, mut precedents) = (Search::new(self), FxHashMap::default());
        for (bytes, wire) in large.into_iter().take_while(|it| it.0 * SMALLEST_SHARE >= largest) {
            let (node, layouts): (NodeId, _) = (graph.producers[wire], self.finer_layouts(wire));
            if layouts.is_empty() {
                continue;
            }
            let precedent: &mut Precedent = precedents.entry(self.look(wire)).or_default();
            if precedent.is_hopeless() {
                continue;
            }
            self.callees.poll();
            let stake =
                cost::of_holding(graph.thrift(), bytes, 1.0) * f64::from(graph.nodes[node].repeats);
            for layout in layouts {
                self.push_to_producer(wire, layout, &mut search);
                self.try_move(stake, &mut search);
                if self.state.pending_count() > 0 {
                    break;
                }
            }
            precedent.note(self.keep(self.state.pending_count()));
        }
    }

    /// The layout of `wire` with all the axes that it leaves free on each dimension in turn that divides.
    fn finer_layouts(&mut self, wire: WireId) -> SmallVec<[LayoutId; 4]> {
        let (Some(size), Some(produced), Some(grid)) =
            (self.graph.size(wire), self.state.wires[wire].produced, self.grids.first())
        else {
            return SmallVec::new();
        };
        let layouts = &mut self.prices.list.layouts;
        let (old, axes) = (layouts[produced].clone(), 0..grid.shape.len());
        let axes = axes.filter_map(|index| Axis::of(grid, index)).filter(|axis| !axis.dynamic);
        let used: Axes = old.axes().collect();
        let free: Axes = axes.flat_map(|axis| axis.without_all(&used)).collect();
        let devices = Axis::group_size(free.iter().copied());
        let suits = |&(dim, &len): &(usize, &i64)| {
            devices > 1 && len > 0 && len % devices == 0 && old.splits.of(Dim::new(dim)).is_empty()
        };
        let finer = |(dim, &len): (usize, &i64)| {
            let mut finer = old.clone();
            finer.splits.insert_standard(Dim::new(dim), len, free.iter().copied());
            layouts.intern(&finer)
        };
        size.shape
            .iter()
            .enumerate()
            .filter(|_| old.tilings.is_empty())
            .filter(suits)
            .map(finer)
            .collect()
    }
}
