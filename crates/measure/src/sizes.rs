//! The sizes of grids and elements.

use shardwright_ir::shard::Grid;
use shardwright_ir::{Table, Type, TypeId};
use shardwright_sharding::Axis;

/// The number of devices of `grid`.
pub fn devices(grid: Option<&Grid>) -> u64 {
    Axis::group_size(grid.into_iter().flat_map(axes)) as u64
}

/// The axes of `grid` that have more than one device.
pub fn axes(grid: &Grid) -> impl Iterator<Item = Axis> {
    (0..grid.shape.len()).filter_map(|index| Axis::of(grid, index))
}

/// The bytes of one element. A type whose width we cannot tell counts as 1.
pub fn element_bytes(table: &Table, element: TypeId) -> u64 {
    fn of_name(name: &str) -> u64 {
        // A quantized type names its storage first.
        let name = name.split_once('<').map_or(name, |(_, storage)| storage);
        let mut numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
        numbers.next().and_then(|bits| bits.parse::<u32>().ok()).unwrap_or(8).div_ceil(8).into()
    }
    match &table[element] {
        Type::Complex(part) => (2 * part.bytes()).into(),
        Type::Vector(vector) => {
            vector.element_count().unwrap_or(1).saturating_mul(element_bytes(table, vector.element))
        }
        Type::Opaque(name) => of_name(name),
        _ => table.element_bytes(element).unwrap_or(1).into(),
    }
}
