//! Layouts as a report shows them.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use shardwright_ir::shard::Grid;
use shardwright_ir::{DYNAMIC, OpId, OwnedName, Shape, Table, TypeId};
use shardwright_measure::{CodeId, Program, Trace, axes, devices, element_bytes};
use shardwright_queries::inspect::{Solved, Tensor};
use shardwright_sharding::{self as sharding, Axis, Dim, NodeKind, Split, Tiling, describe};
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
    /// The traced shape of each shard whose type has a dynamic size.
    shapes: FxHashMap<ShardKey, Shape>,
    known: RefCell<FxHashMap<Key, Arc<Layout>>>,
}

/// The function of a shard, the segment and the op that give it, and its name.
type ShardKey = (CodeId, Option<(usize, OpId)>, OwnedName);

type Key = (String, Shape, sharding::Layout, Option<Arc<Grid>>);

impl Layouts {
    pub(super) fn new(program: &Program, trace: &Trace, dynamic_size: i64) -> Layouts {
        let shape = |(code, segment, value, shape): (CodeId, usize, _, &Shape)| {
            let body = program[code].body(segment);
            let site = body.defining_op(value).map(|op| (segment, body.origin(op)));
            ((code, site, body.table().owned_name(body.name(value))), shape.clone())
        };
        Layouts {
            dynamic_size,
            shapes: trace.shapes().map(shape).collect(),
            known: RefCell::default(),
        }
    }

    /// `size`, or what it counts as if it is dynamic.
    pub(super) fn size(&self, size: i64) -> i64 {
        if size == DYNAMIC { self.dynamic_size } else { size }
    }

    /// The global shape of `tensor`, with each dynamic size as the program derives it from those of its arguments.
    fn derived_shape(&self, code: CodeId, solved: &Solved, tensor: Tensor) -> Shape {
        let (graph, mut wire) = (solved.graph, tensor.wire);
        if !tensor.shape().contains(&DYNAMIC) {
            return Shape::from_slice(tensor.shape());
        }
        // An annotation only gives its operand another name.
        while let NodeKind::Annotation(_) = graph.nodes[graph.producers[wire]].kind {
            wire = graph.uses(graph.producers[wire])[0];
        }
        let traced = solved.tensor(wire).and_then(|Tensor { body, value, .. }| {
            let site = solved.site(graph.producers[wire]).zip(body.defining_op(value));
            let site = site.map(|(site, op)| (site.segment, body.origin(op)));
            self.shapes.get(&(code, site, body.table().owned_name(body.name(value))))
        });
        let size = |(dim, &size): (usize, &i64)| match traced.and_then(|shape| shape.get(dim)) {
            Some(local) if size == DYNAMIC => {
                local.saturating_mul(parts(solved.produced(wire).splits.of(Dim::new(dim))))
            }
            _ => self.size(size),
        };
        tensor.shape().iter().enumerate().map(size).collect()
    }

    /// `layout`, of a tensor of the function `code`, which is `solved`.
    pub(super) fn of(
        &self,
        code: CodeId,
        solved: &Solved,
        tensor: Tensor,
        layout: &sharding::Layout,
    ) -> Arc<Layout> {
        let ((table, ty), derived) = (tensor.ty(), self.derived_shape(code, solved, tensor));
        let key = (type_text(table, ty), derived, layout.clone(), solved.solution.grid.clone());
        let describe = |(global_type, derived, ..): &Key| {
            let (grid, names) = (solved.grid(), solved.axis_names());
            let shape = table.tensor(ty).map_or(&[][..], |tensor| &tensor.shape);
            let named = |axis: Axis| axis_words(axis, grid, names);
            let splits = |dim| layout.splits.of(Dim::new(dim)).iter();
            let (elements, padding) = Self::shard_elements(shape, derived, layout);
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
    fn shard_elements(shape: &[i64], derived: &[i64], layout: &sharding::Layout) -> (f64, f64) {
        let (mut held, mut useful) = (1.0, 1.0);
        for (dim, &size) in shape.iter().enumerate() {
            let (dim, splits) = (Dim::new(dim), layout.splits.of(Dim::new(dim)));
            let share = derived[dim.index()] as f64 / parts(splits) as f64;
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
