//! Layouts in words. An axis goes by its name in the mesh or in `names`, or else by its number in the grid.

use shardwright_ir::shard::Grid;

use crate::{Axis, Dim, Layout, Split, Tiling};

/// Such as `[[0], [1 in blocks of 3]] partial sum [2]`.
pub fn layout(layout: &Layout, shape: &[i64], grid: Option<&Grid>, names: &[String]) -> String {
    let of_dim = |(dim, &size): (usize, &i64)| {
        let split = splits(layout.splits.of(Dim::new(dim)), size, grid, names);
        match layout.tiling(Dim::new(dim)) {
            None => split,
            Some(Tiling::Window { start, step, len }) => {
                format!("{split} in windows of {len} from {start} by {step}")
            }
            Some(Tiling::Halo { low, high }) => format!("{split} with halos of {low} and {high}"),
            Some(Tiling::Pieces { count, len }) => {
                format!("{split} in {len} pieces, {count} to an index")
            }
            Some(Tiling::Piece { count }) => format!("{split} cut in {count} pieces"),
            Some(Tiling::Offsets(offsets)) => format!("{split} at {offsets:?}"),
        }
    };
    let dims = list(shape.iter().enumerate().map(of_dim));
    let Some(partial) = &layout.partial else { return dims };
    format!(
        "{dims} partial {} {}",
        format!("{:?}", partial.combiner).to_lowercase(),
        list(partial.axes().iter().map(|&one| axis(one, grid, names)))
    )
}

/// The splits of one dimension or factor of `size`, such as `[0, 1]`.
pub fn splits<P: Copy>(
    splits: &[Split<P>],
    size: i64,
    grid: Option<&Grid>,
    names: &[String],
) -> String {
    let is_contiguous = Split::are_contiguous(splits, size);
    list(splits.iter().map(|split| match axis(split.axis, grid, names) {
        name if is_contiguous || split.block == crate::EVEN => name,
        name => format!("{name} in blocks of {}", split.block),
    }))
}

/// The axes of `grid` that make up `axis`, or the part of them that it is.
pub fn axis(axis: Axis, grid: Option<&Grid>, names: &[String]) -> String {
    let touched = grid.iter().flat_map(|grid| {
        (0..grid.shape.len())
            .filter(|&index| Axis::of(grid, index).is_some_and(|own| own.overlaps(axis)))
    });
    let named: Vec<String> = touched.map(|index| axis_name(index, grid, names)).collect();
    match grid.and_then(|grid| axis.in_grid(grid)) {
        Some(_) => named.join(", "),
        None => format!("{} devices along axis {}", axis.size, named.join(" and ")),
    }
}

/// What the axis of `grid` with this number is called.
pub fn axis_name(index: usize, grid: Option<&Grid>, names: &[String]) -> String {
    let in_mesh = grid.and_then(|grid| Some(&*grid.mesh.as_ref()?.axes.get(index)?.0));
    in_mesh
        .or(names.get(index).map(String::as_str))
        .map_or_else(|| index.to_string(), str::to_owned)
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}
