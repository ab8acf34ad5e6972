//! A tensor as a table of blocks, each with the devices that hold it.

use serde::Serialize;
use shardwright_ir::DYNAMIC;
use shardwright_sharding::{Axis, Dim, EVEN, Intervals, Layout, Split};

/// How many rows and columns are drawn, and how many devices of a block are listed.
const MOST_BANDS: i64 = 8;
const MOST_DEVICES: u64 = 4;

/// The blocks of a tensor. The columns are those of one dimension, and the rows those of the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Picture {
    /// The rows.
    pub rows: Bands,
    /// The columns.
    pub columns: Bands,
    /// For each row and column that is drawn, the ranks of the first few devices that hold the block.
    pub blocks: Vec<Vec<Vec<u64>>>,
    /// How many devices hold each block, or a part of its reduction.
    pub devices_per_block: u64,
}

/// The rows or the columns of a [`Picture`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bands {
    /// The dimensions that they cut.
    pub dimensions: Vec<usize>,
    /// The indices of each band that is drawn, such as `4..8`.
    pub labels: Vec<String>,
    /// How many bands are left out before the last.
    pub omitted: u64,
}

impl Picture {
    pub(super) fn new(shape: &[i64], layout: &Layout, devices: u64) -> Picture {
        let mut rows: Vec<usize> =
            layout.splits.by_place().map(|splits| splits[0].place.index()).collect();
        let last = shape.len().checked_sub(1);
        let column = if rows.len() > 1 || rows.last().copied() == last { rows.pop() } else { last };
        if rows.is_empty() && shape.len() > 1 {
            rows.push(0);
        }
        let (rows, row_ranks) = Bands::new(shape, layout, rows);
        let (columns, column_ranks) = Bands::new(shape, layout, column.into_iter().collect());

        let split: Vec<Axis> = layout.splits.axes().collect();
        let free = Axis { stride: 1, size: devices as u32, dynamic: false }.without_all(&split);
        let devices_per_block = Axis::group_size(free.iter().copied()) as u64;
        let holders = |first: u64| {
            let positions = 0..devices_per_block.min(MOST_DEVICES);
            positions.map(|position| first + rank(&free, position)).collect()
        };
        let row = |&row: &u64| column_ranks.iter().map(|column| holders(row + column)).collect();
        Picture { blocks: row_ranks.iter().map(row).collect(), rows, columns, devices_per_block }
    }
}

impl Bands {
    /// The bands of `dimensions`, and the rank of the first device of each that is drawn.
    fn new(shape: &[i64], layout: &Layout, dimensions: Vec<usize>) -> (Bands, Vec<u64>) {
        let splits = |dim: usize| layout.splits.of(Dim::new(dim));
        let axes: Vec<Axis> =
            dimensions.iter().flat_map(|&dim| splits(dim)).map(|split| split.axis).collect();
        let count = Axis::group_size(axes.iter().copied());
        let drawn = (0..count.min(MOST_BANDS) - 1).chain([count - 1]);
        let ranks: Vec<u64> = drawn.map(|position| rank(&axes, position as u64)).collect();
        let label = |&device: &u64| {
            let ranges = dimensions.iter().map(|&dim| indices(layout, dim, shape[dim], device));
            ranges.collect::<Vec<_>>().join(" × ")
        };
        let labels = ranks.iter().map(label).collect();
        (Bands { dimensions, labels, omitted: count as u64 - ranks.len() as u64 }, ranks)
    }
}

/// The rank of the device at `position` along `axes`, and at 0 along all others.
fn rank(axes: &[Axis], mut position: u64) -> u64 {
    let mut rank = 0;
    for axis in axes.iter().rev() {
        rank += position % u64::from(axis.size) * u64::from(axis.stride);
        position /= u64::from(axis.size);
    }
    rank
}

/// The indices that `device` holds of a dimension of `size`.
fn indices(layout: &Layout, dim: usize, size: i64, device: u64) -> String {
    let (dim, splits) = (Dim::new(dim), layout.splits.of(Dim::new(dim)));
    let coordinate = |axis: Axis| (device / u64::from(axis.stride) % u64::from(axis.size)) as i64;
    let position = splits
        .iter()
        .fold(0, |above, split| above * i64::from(split.axis.size) + coordinate(split.axis));
    let Some(last) = splits.last() else {
        return if size == DYNAMIC { "0..?".to_owned() } else { format!("0..{size}") };
    };
    if size == DYNAMIC || splits[0].block == EVEN {
        return format!(
            "part {position} of {}",
            Axis::group_size(splits.iter().map(|split| split.axis))
        );
    }
    if layout.tiling(dim).is_some() || Split::are_contiguous(splits, size) {
        let range = Intervals::of(layout, dim, size).at(position).unwrap_or_default();
        let (start, end) = (range.start.clamp(0, size), range.end.clamp(0, size));
        return match (range.end - range.start) - (end - start) {
            0 => format!("{start}..{end}"),
            _ if start == end => "padding".to_owned(),
            padding => format!("{start}..{end} +{padding}"),
        };
    }
    // The device's next run is one period of the least significant splits that leave no gap later.
    let start: i64 = splits.iter().map(|split| coordinate(split.axis) * split.block).sum();
    let period = (splits.iter().rev()).fold(last.block, |period, split| {
        if split.block == period { split.period() } else { period }
    });
    let run = |start: i64| format!("{start}..{}", start + last.block);
    let more = if Split::local_size(splits, size) > 2 * last.block { ", …" } else { "" };
    format!("{}, {}{more}", run(start), run(start + period))
}
