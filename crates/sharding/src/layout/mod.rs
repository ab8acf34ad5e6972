//! Which device holds which elements of a tensor.

mod annotation;
mod axis;
mod ids;
mod intervals;
mod partial;
mod pieces;
mod splits;
mod windows;

use std::hash::{Hash, Hasher};

use shardwright_ir::shard::Grid;
use shardwright_ir::{DYNAMIC, Shape, Table, TypeId};

pub use annotation::AnnotationError;
pub use axis::{Axes, Axis};
pub use ids::{LayoutId, Layouts};
pub use intervals::Intervals;
pub use partial::{Combiner, Partial};
pub use pieces::Pieces;
pub use splits::{EVEN, Split, Splits};

/// A dimension of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dim(u8);

impl Dim {
    /// Dimension number `index`.
    #[inline]
    pub fn new(index: usize) -> Dim {
        Dim(index as u8)
    }

    /// Its number.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// How a tensor lies on the devices. The default is whole on each of them.
///
/// A layout belongs to one shape, because its blocks count elements. Padding may hold anything.
#[derive(Debug, Default, Eq)]
pub struct Layout {
    /// The axes that split its dimensions.
    pub splits: Splits<Dim>,
    /// The axes over which it is an unfinished reduction.
    pub partial: Option<Partial>,
    /// The dimensions whose shards are not the blocks of `splits`, in order. Their splits are
    /// [standard](Splits::insert_standard), and only number the shards.
    pub tilings: Vec<(Dim, Tiling)>,
}

// Few layouts have more than splits, and the derived traits pay for the rest even where it is absent.

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Layout {
        let tilings = if self.tilings.is_empty() { Vec::new() } else { self.tilings.clone() };
        Layout { splits: self.splits.clone(), partial: self.partial.clone(), tilings }
    }
}

impl PartialEq for Layout {
    #[inline(always)]
    fn eq(&self, other: &Layout) -> bool {
        let is_simple = |it: &Layout| it.partial.is_none() && it.tilings.is_empty();
        self.splits == other.splits
            && (is_simple(self) && is_simple(other) || self.has_rest_of(other))
    }
}

impl Hash for Layout {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.splits.hash(state);
        self.partial_axes().iter().for_each(|axis| axis.stride.hash(state));
        if !self.tilings.is_empty() {
            self.tilings.hash(state);
        }
    }
}

/// Which indices of a dimension shard number `p` holds. Those outside the tensor are padding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tiling {
    /// `len` indices from `start + p * step`: what one device's part of a window op reads.
    /// The shards may overlap or leave gaps, so only what it [covers](Layout::covers) is made from it.
    Window {
        /// Where shard 0 starts.
        start: i64,
        /// The distance between shards, which is negative under a reversal.
        step: i64,
        /// The size of each shard.
        len: i64,
    },
    /// Its block, and copies of the neighbouring indices: an annotation's `halo_sizes`.
    Halo {
        /// How many come before the block.
        low: i64,
        /// How many come after it.
        high: i64,
    },
    /// `offsets[p]..offsets[p + 1]`: an annotation's `sharded_dims_offsets`.
    Offsets(Box<[i64]>),
    /// Each index stands for `count` [pieces](Pieces), and a shard has `len` of those from `p * len`.
    Pieces {
        /// The pieces of each index.
        count: i64,
        /// The pieces of each shard.
        len: i64,
    },
    /// The dimension that those pieces are cut from. It has no split, and a shard has the size of one piece.
    Piece {
        /// Into how many it is cut.
        count: i64,
    },
}

impl Tiling {
    /// Whether it is a [`Tiling::Window`].
    pub fn is_window(&self) -> bool {
        matches!(self, Tiling::Window { .. })
    }

    /// Whether it is one of the two that make [`Pieces`].
    pub fn is_of_pieces(&self) -> bool {
        matches!(self, Tiling::Pieces { .. } | Tiling::Piece { .. })
    }
}

impl Layout {
    /// The layout that is whole on every device.
    pub fn whole() -> &'static Layout {
        static WHOLE: Layout = Layout { splits: Splits::NONE, partial: None, tilings: Vec::new() };
        &WHOLE
    }

    /// Whether every device holds all of the tensor.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.splits.is_empty() && self.partial.is_none() && self.tilings.is_empty()
    }

    #[inline(never)]
    fn has_rest_of(&self, other: &Layout) -> bool {
        self.partial == other.partial && self.tilings == other.tilings
    }

    /// The tiling of `dim`, if it has one.
    pub fn tiling(&self, dim: Dim) -> Option<&Tiling> {
        self.tilings.iter().find(|entry| entry.0 == dim).map(|entry| &entry.1)
    }

    /// Whether some dimension is cut in [windows](Tiling::Window).
    #[inline]
    pub fn has_windows(&self) -> bool {
        self.tilings.iter().any(|entry| entry.1.is_window())
    }

    /// The axes over which the tensor is partial.
    #[inline]
    pub fn partial_axes(&self) -> &[Axis] {
        self.partial.as_ref().map_or(&[], Partial::axes)
    }

    /// The axes that split it or over which it is partial.
    pub fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.splits.axes().chain(self.partial_axes().iter().copied())
    }

    /// Gives `dim` the splits and the tiling that it has in `other`.
    pub(crate) fn copy_dim(&mut self, other: &Layout, dim: Dim) {
        self.splits.retain(|split| split.place != dim);
        other.splits.of(dim).iter().for_each(|&split| self.splits.insert(split));
        self.tilings.retain(|entry| entry.0 != dim);
        self.tilings.extend(other.tiling(dim).map(|tiling| (dim, tiling.clone())));
        self.tilings.sort_by_key(|entry| entry.0);
    }

    /// This layout with its reduction finished.
    #[must_use]
    pub fn finished(&self) -> Layout {
        Layout { splits: self.splits.clone(), partial: None, tilings: self.tilings.clone() }
    }

    /// The size of `dim`, which is `size` in the whole tensor, on each device.
    #[inline]
    pub fn shard_size(&self, dim: Dim, size: i64) -> i64 {
        let block = Split::local_size(self.splits.of(dim), size);
        if self.tilings.is_empty() { block } else { self.tiled_size(dim, block) }
    }

    fn tiled_size(&self, dim: Dim, block: i64) -> i64 {
        match self.tiling(dim) {
            None => block,
            Some(Tiling::Window { len, .. } | Tiling::Pieces { len, .. }) => *len,
            Some(Tiling::Piece { count }) => block / count,
            Some(Tiling::Halo { .. }) if block == DYNAMIC => DYNAMIC,
            Some(Tiling::Halo { low, high }) => block + low + high,
            Some(Tiling::Offsets(offsets)) => {
                let first = offsets[1] - offsets[0];
                if offsets.windows(2).all(|pair| pair[1] - pair[0] == first) {
                    first
                } else {
                    DYNAMIC
                }
            }
        }
    }

    /// The shape of each device's shard of a tensor of `shape`.
    #[inline]
    pub fn shard_shape(&self, shape: &[i64]) -> Shape {
        let mut sizes = Shape::from_slice(shape);
        let slots = &mut sizes[..];
        for splits in self.splits.by_place() {
            let size = &mut slots[splits[0].place.index()];
            *size = Split::local_size(splits, *size);
        }
        for &(dim, _) in &self.tilings {
            slots[dim.index()] = self.tiled_size(dim, slots[dim.index()]);
        }
        sizes
    }

    /// The number of bytes that each device holds of a tensor of `shape`, as costs count them.
    #[inline]
    pub(crate) fn shard_bytes(&self, shape: &[i64], element_bytes: u8) -> f64 {
        self.shard_elements(shape) * f64::from(element_bytes)
    }

    /// Likewise, the number of elements.
    pub fn shard_elements(&self, shape: &[i64]) -> f64 {
        let (mut rest, mut elements) = (&self.splits[..], 1.0);
        for (dim, &size) in shape.iter().enumerate() {
            let dim = Dim::new(dim);
            let splits = &rest[..rest.iter().take_while(|split| split.place == dim).count()];
            rest = &rest[splits.len()..];
            let block = Split::local_size(splits, size);
            elements *=
                match if self.tilings.is_empty() { block } else { self.tiled_size(dim, block) } {
                    DYNAMIC => {
                        TensorSize::nominal(size)
                            / Axis::group_size(splits.iter().map(|split| split.axis)) as f64
                    }
                    local => local as f64,
                };
        }
        elements
    }

    /// The type of each device's shard of a value of type `ty`.
    pub fn shard_type(&self, table: &mut Table, ty: TypeId) -> TypeId {
        match table.tensor(ty) {
            Some(tensor) if !self.is_whole() => {
                let shape = self.shard_shape(&tensor.shape);
                table.with_shape(ty, &shape)
            }
            _ => ty,
        }
    }

    /// The nearest [standardized](Layout::standardized) layout without padding, whose axes
    /// [nest](Axis::nests_in) in `grid`.
    #[must_use]
    pub fn evened(&self, shape: &[i64], grid: &Grid) -> Layout {
        let mut splits = Splits::default();
        // XLA holds a tensor without elements whole.
        for of_dim in self.splits.by_place().filter(|_| !shape.contains(&0)) {
            let (dim, size) = (of_dim[0].place, shape[of_dim[0].place.index()]);
            let mut left = size.max(1);
            let part = |split: &Split<Dim>| {
                let sizes =
                    (2..=split.axis.size).rev().filter(|&it| split.axis.size.is_multiple_of(it));
                let mut parts = sizes.map(|size| split.axis.part(split.axis.size / size, size));
                let part =
                    parts.find(|part| left % i64::from(part.size) == 0 && part.nests_in(grid))?;
                left /= i64::from(part.size);
                Some(part)
            };
            splits.insert_standard(
                dim,
                size,
                Axes::from_iter(of_dim.iter().filter_map(part)).into_iter(),
            );
        }
        Layout { splits, ..Layout::default() }
    }

    /// The nearest layout that `split_axes` alone can express.
    #[must_use]
    pub fn standardized(&self, shape: &[i64]) -> Layout {
        let mut splits = Splits::default();
        for of_dim in self.splits.by_place() {
            let dim = of_dim[0].place;
            splits.insert_standard(dim, shape[dim.index()], of_dim.iter().map(|split| split.axis));
        }
        Layout { splits, ..Layout::default() }
    }
}

/// What costs need to know about the type of a whole tensor. It needs no table.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct TensorSize {
    /// The global shape; empty for a value that is no ranked tensor.
    pub shape: Shape,
    /// The size of an element; 1 if that is not known.
    pub element_bytes: u8,
    /// Whether the elements are integers of the widths that indices have.
    pub may_index: bool,
}

/// A derived one would copy the shape size by size, which shows in profiles.
impl Clone for TensorSize {
    #[inline]
    fn clone(&self) -> Self {
        TensorSize { shape: Shape::from_slice(&self.shape), ..*self }
    }
}

impl TensorSize {
    /// What a dynamic size counts as in costs.
    pub const NOMINAL_SIZE: i64 = 64;

    /// The size of `ty`.
    #[inline]
    pub fn of(table: &Table, ty: TypeId) -> TensorSize {
        let shape =
            table.tensor(ty).map_or_else(Shape::new, |tensor| Shape::from_slice(&tensor.shape));
        let may_index =
            table.scalar(table.element(ty)).is_some_and(|it| !it.is_float() && it.width() >= 32);
        TensorSize { shape, element_bytes: element_bytes(table, ty), may_index }
    }

    /// `size`, or what it counts as if it is dynamic.
    #[inline]
    pub fn nominal(size: i64) -> f64 {
        (if size == DYNAMIC { Self::NOMINAL_SIZE } else { size }) as f64
    }

    /// The number of bytes on one device.
    #[inline]
    pub fn shard_bytes(&self, layout: &Layout) -> f64 {
        layout.shard_bytes(&self.shape, self.element_bytes)
    }
}

#[inline]
pub(crate) fn element_bytes(table: &Table, ty: TypeId) -> u8 {
    table.element_bytes(ty).map_or(1, |bytes| bytes.try_into().unwrap_or(u8::MAX))
}
