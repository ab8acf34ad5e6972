//! Layouts whose shards are cut out of another's on the same device.

use super::{Axis, Dim, Intervals, Layout, Split, Tiling};

impl Layout {
    /// The smallest layout in which each device has all that it has in this one and in `other`, if
    /// they differ only in where their windows start and end.
    pub fn hull(&self, other: &Layout, shape: &[i64]) -> Option<Layout> {
        (self.splits == other.splits && self.partial == other.partial).then_some(())?;
        let mut hull = Layout { tilings: Vec::new(), ..self.clone() };
        for (index, &size) in shape.iter().enumerate() {
            let dim = Dim::new(index);
            let tilings = [self, other].map(|layout| layout.tiling(dim));
            if tilings[0] == tilings[1] {
                hull.tilings.extend(tilings[0].map(|tiling| (dim, tiling.clone())));
                continue;
            }
            tilings.iter().flatten().all(|tiling| tiling.is_window()).then_some(())?;
            let [ours, theirs] = [self, other].map(|layout| Intervals::of(layout, dim, size));
            let [[first, second], [other_first, other_second]] =
                [[ours.at(0)?, ours.at(1)?], [theirs.at(0)?, theirs.at(1)?]];
            let step = second.start - first.start;
            (step == other_second.start - other_first.start).then_some(())?;
            let start = first.start.min(other_first.start);
            let len = first.end.max(other_first.end) - start;
            let is_standard = start == 0 && len == step && hull.shard_size(dim, size) == len;
            hull.tilings
                .extend((!is_standard).then_some((dim, Tiling::Window { start, step, len })));
        }
        Some(hull)
    }

    /// Whether some device holds indices of `dim` that lie outside `0..size`.
    pub fn has_padding(&self, dim: Dim, size: i64) -> bool {
        let splits = self.splits.of(dim);
        match self.tiling(dim) {
            None => return Split::pad(splits, size),
            Some(tiling) if tiling.is_of_pieces() => return false,
            Some(_) => {}
        }
        let last = Axis::group_size(splits.iter().map(|split| split.axis)) - 1;
        let ends = [0, last].map(|device| Intervals::of(self, dim, size).at(device));
        ends.into_iter()
            .any(|it| it.is_none_or(|interval| interval.start < 0 || interval.end > size))
    }

    /// Whether each device can cut its shard of `other` out of its shard of this layout.
    pub fn covers(&self, other: &Layout, shape: &[i64]) -> bool {
        self.hull(other, shape).as_ref() == Some(self)
    }
}
