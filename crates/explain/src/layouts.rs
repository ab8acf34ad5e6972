//! Layouts as a report shows them.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use shardwright_ir::shard::Grid;
use shardwright_ir::{DYNAMIC, Table, TypeId};
use shardwright_measure::{axes, devices, element_bytes};
use shardwright_queries::inspect::Solved;
use shardwright_sharding::{self as sharding, Axis, Dim, Split, Tiling, describe};
use shardwright_syntax::type_text;

use super::Picture;

/// How a tensor of some type lies on the devices.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Layout {
    /// The layout in words, such as `[[data], []] partial sum [model]`.
    pub description: String,
    /// The type of the whole tensor.
    pub global_type: String,
    /// The type of each device's shard.
    pub shard_type: String,
    /// The axes that split each dimension.
    pub split: Vec<Vec<String>>,
    /// The axes over which it is an unfinished reduction.
    pub partial: Vec<String>,
    /// The bytes of the largest shard.
    pub shard_bytes: u64,
    /// How many bytes of a shard are padding, on average.
    pub padding_bytes: u64,
    /// Its blocks, with their devices.
    #[serde(skip)]
    pub picture: Arc<Picture>,
}

/// Describes each distinct layout once.
pub(super) struct Layouts {
    /// What a dynamic dimension counts as.
    dynamic_size: i64,
    known: RefCell<FxHashMap<Key, Arc<Layout>>>,
}

type Key = (String, sharding::Layout, Option<Arc<Grid>>);

impl Layouts {
    pub(super) fn new(dynamic_size: i64) -> Layouts {
        Layouts { dynamic_size, known: RefCell::default() }
    }

    /// `size`, or what it counts as if it is dynamic.
    pub(super) fn size(&self, size: i64) -> i64 {
        if size == DYNAMIC { self.dynamic_size } else { size }
    }

    /// `layout`, of a tensor of type `ty` in the function of `solved`.
    pub(super) fn of(
        &self,
        solved: &Solved,
        (table, ty): (&Table, TypeId),
        layout: &sharding::Layout,
    ) -> Arc<Layout> {
        let key = (type_text(table, ty), layout.clone(), solved.solution.grid.clone());
        let describe = |(global_type, ..): &Key| {
            let (grid, names) = (solved.grid(), solved.axis_names());
            let shape = table.tensor(ty).map_or(&[][..], |tensor| &tensor.shape);
            let named = |axis: Axis| axis_words(axis, grid, names);
            let splits = |dim| layout.splits.of(Dim::new(dim)).iter();
            let (elements, padding) = self.shard_elements(shape, layout);
            let bytes = element_bytes(table, table.element(ty)) as f64;
            Arc::new(Layout {
                description: describe::layout(layout, shape, grid, names),
                global_type: global_type.clone(),
                shard_type: shard_type_text(table, ty, layout),
                split: (0..shape.len())
                    .map(|dim| splits(dim).flat_map(|split| named(split.axis)).collect())
                    .collect(),
                partial: layout.partial_axes().iter().copied().flat_map(named).collect(),
                shard_bytes: (elements * bytes) as u64,
                padding_bytes: (padding * bytes).round() as u64,
                picture: Arc::new(Picture::new(shape, layout, devices(grid))),
            })
        };
        self.known.borrow_mut().entry(key).or_insert_with_key(describe).clone()
    }

    /// The elements of the largest shard, and how many of them are padding on average.
    fn shard_elements(&self, shape: &[i64], layout: &sharding::Layout) -> (f64, f64) {
        let (mut held, mut useful) = (1.0, 1.0);
        for (dim, &size) in shape.iter().enumerate() {
            let (dim, splits) = (Dim::new(dim), layout.splits.of(Dim::new(dim)));
            let share = self.size(size) as f64 / parts(splits) as f64;
            let local = match (layout.shard_size(dim, size), layout.tiling(dim)) {
                (_, Some(Tiling::Offsets(offsets))) => {
                    offsets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0) as f64
                }
                (DYNAMIC, _) => share.ceil(),
                (local, _) => local as f64,
            };
            held *= local;
            useful *= if is_padded(layout, dim, size) { share } else { local };
        }
        (held, held - useful)
    }
}

fn shard_type_text(table: &Table, ty: TypeId, layout: &sharding::Layout) -> String {
    let mut table = table.clone();
    let ty = layout.shard_type(&mut table, ty);
    type_text(&table, ty)
}

/// Whether the blocks of `dim` reach past its `size`.
pub(super) fn is_padded(layout: &sharding::Layout, dim: Dim, size: i64) -> bool {
    layout.tiling(dim).is_none() && Split::pad(layout.splits.of(dim), size)
}

/// Into how many parts `splits` cut their dimension or factor.
fn parts<Place: Copy>(splits: &[Split<Place>]) -> i64 {
    Axis::group_size(splits.iter().map(|split| split.axis))
}

/// The name of each axis of `grid` that makes up `axis`, or words for the part of one that it is.
pub(super) fn axis_words(axis: Axis, grid: Option<&Grid>, names: &[String]) -> Vec<String> {
    match grid.filter(|grid| axis.in_grid(grid).is_some()) {
        Some(own) => {
            let inside = axes(own).filter(|&whole| axis.contains(whole));
            inside.map(|whole| describe::axis(whole, grid, names)).collect()
        }
        None => vec![describe::axis(axis, grid, names)],
    }
}
