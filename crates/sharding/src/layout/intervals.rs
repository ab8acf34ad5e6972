//! The run of indices that each device holds.

use std::ops::Range;

use shardwright_ir::DYNAMIC;

use super::{Dim, Layout, Split, Tiling};

/// The indices of one dimension that each device of its group holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intervals<'a> {
    /// Device `p` has `len` indices from `start + p * step`. The last two may be dynamic.
    Regular {
        /// Where the first device's interval starts.
        start: i64,
        /// The distance between devices.
        step: i64,
        /// The size of each interval.
        len: i64,
    },
    /// Device `p` has `offsets[p]..offsets[p + 1]`.
    Listed(&'a [i64]),
}

impl<'a> Intervals<'a> {
    /// The intervals of `dim`, of `size`, which `layout` cuts in one run per device or not at all.
    /// Where it has [pieces](super::Pieces), they count those.
    pub fn of(layout: &'a Layout, dim: Dim, size: i64) -> Self {
        let splits = layout.splits.of(dim);
        let step = if splits.is_empty() { 0 } else { Split::local_size(splits, size) };
        let len = layout.shard_size(dim, size);
        match layout.tiling(dim) {
            None | Some(Tiling::Piece { .. }) => Intervals::Regular { start: 0, step, len },
            Some(Tiling::Halo { low, .. }) => Intervals::Regular { start: -low, step, len },
            Some(&Tiling::Window { start, step, len }) => Intervals::Regular { start, step, len },
            Some(Tiling::Pieces { .. }) => Intervals::Regular { start: 0, step: len, len },
            Some(Tiling::Offsets(offsets)) => Intervals::Listed(offsets),
        }
    }

    /// The interval of one device, unless it is dynamic.
    pub fn at(self, device: i64) -> Option<Range<i64>> {
        match self {
            Intervals::Regular { step: DYNAMIC, .. } | Intervals::Regular { len: DYNAMIC, .. } => {
                None
            }
            Intervals::Regular { start, step, len } => {
                let first = start.saturating_add(device.saturating_mul(step));
                Some(first..first.saturating_add(len))
            }
            Intervals::Listed(offsets) => {
                Some(offsets[device as usize]..offsets[device as usize + 1])
            }
        }
    }
}
