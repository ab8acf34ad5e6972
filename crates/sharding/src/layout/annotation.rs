//! Between layouts and the shardings that users write.

use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{DYNAMIC, limits};
use smallvec::SmallVec;

use super::{Axes, Axis, Combiner, Dim, Layout, Partial, Split, Tiling};

/// Why a sharding does not describe a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum AnnotationError {
    /// `split_axes` names a dimension past the rank.
    #[error("the sharding splits dimension {dim}, but the tensor has rank {rank}")]
    NoSuchDimension {
        /// The dimension.
        dim: usize,
        /// The tensor's rank.
        rank: usize,
    },
    /// An axis is not one of the grid's.
    #[error("grid axis {0} does not exist")]
    NoSuchAxis(i64),
    /// A dimension on a dynamic axis cannot divide, whatever the size of that axis.
    #[error(
        "dimension {0} is split over a dynamic axis, so it must divide by the sizes of its other axes"
    )]
    Indivisible(usize),
    /// A halo or an offset is a value.
    #[error("halo sizes and shard offsets must be constants to be partitioned")]
    DynamicTiling,
    /// A halo is negative or absurd.
    #[error("the halo sizes of dimension {0} are out of range")]
    Halo(usize),
    /// The offsets of a dimension don't lead from 0 to its size.
    #[error("the shard offsets of dimension {0} must rise from 0 to its size, one step per device")]
    Offsets(usize),
    /// The partial kind is `generic`.
    #[error("a `generic` partial sharding does not say how its parts combine")]
    GenericPartial,
}

impl Layout {
    /// The layout that `sharding`, on `grid`, gives a tensor of `shape`.
    pub fn from_sharding(
        sharding: &Sharding,
        grid: &Grid,
        shape: &[i64],
    ) -> Result<Layout, AnnotationError> {
        let check = |axes: &[i64]| {
            let absent = axes.iter().find(|&&axis| axis as u64 >= grid.shape.len() as u64);
            absent.map_or(Ok(()), |&axis| Err(AnnotationError::NoSuchAxis(axis)))
        };
        sharding.split_axes.iter().try_for_each(|axes| check(axes))?;
        check(&sharding.partial_axes)?;
        if sharding.halo_sizes.contains(&DYNAMIC) || sharding.offsets.contains(&DYNAMIC) {
            return Err(AnnotationError::DynamicTiling);
        }
        let mut layout = Layout::default();
        let (mut halos, mut offsets) = (&sharding.halo_sizes[..], &sharding.offsets[..]);
        for (dim, numbers) in
            sharding.split_axes.iter().enumerate().filter(|entry| !entry.1.is_empty())
        {
            let size = *shape
                .get(dim)
                .ok_or(AnnotationError::NoSuchDimension { dim, rank: shape.len() })?;
            let axes = axes_of(grid, numbers);
            layout.splits.insert_standard(Dim::new(dim), size, axes.iter().copied());
            if axes.iter().any(|axis| axis.dynamic)
                && !Split::fit(layout.splits.of(Dim::new(dim)), size)
            {
                return Err(AnnotationError::Indivisible(dim));
            }
            if halos.is_empty() && offsets.is_empty() {
                continue;
            }
            let devices = Axis::group_size(axes) as usize;
            let tiling =
                take_halo(&mut halos, dim)?.or(take_offsets(&mut offsets, dim, size, devices)?);
            // One shard with offsets is the whole dimension, but one shard with a halo is larger.
            let tiling =
                tiling.filter(|tiling| devices > 1 || matches!(tiling, Tiling::Halo { .. }));
            layout.tilings.extend(tiling.map(|tiling| (Dim::new(dim), tiling)));
        }
        if let Some((dim, _)) = layout.tilings.iter().find(|it| matches!(it.1, Tiling::Halo { .. }))
            && layout.shard_elements(shape) >= limits::ELEMENTS as f64
        {
            return Err(AnnotationError::Halo(dim.index()));
        }
        if !sharding.partial_axes.is_empty() {
            let combiner =
                Combiner::of_kind(sharding.partial_kind).ok_or(AnnotationError::GenericPartial)?;
            layout.partial = Partial::new(combiner, axes_of(grid, &sharding.partial_axes));
        }
        Ok(layout)
    }

    /// The sharding on `grid` that means this layout for a tensor of `shape`, if there is one.
    pub fn to_sharding(&self, grid: &Grid, shape: &[i64]) -> Option<Sharding> {
        let numbers = |axes: &mut dyn Iterator<Item = Axis>| -> Option<Box<[i64]>> {
            let mut numbers = SmallVec::<[i64; 8]>::new();
            for axis in axes {
                axis.in_grid(grid)?.iter().for_each(|&number| numbers.push(number));
            }
            Some(numbers[..].into())
        };
        let mut sharding = Sharding { grid: grid.name.clone(), ..Sharding::default() };
        sharding.split_axes = shape.iter().map(|_| Box::default()).collect();
        for of_dim in self.splits.by_place() {
            *sharding.split_axes.get_mut(of_dim[0].place.index())? =
                numbers(&mut of_dim.iter().map(|split| split.axis))?;
        }
        if let Some(partial) = &self.partial {
            sharding.partial_axes = numbers(&mut partial.axes().iter().copied())?;
            sharding.partial_kind = partial.combiner.kind()?;
        }
        let (mut halos, mut offsets) = (Vec::new(), Vec::new());
        for of_dim in self.splits.by_place().filter(|_| !self.tilings.is_empty()) {
            match self.tiling(of_dim[0].place) {
                Some(Tiling::Offsets(list)) => offsets.extend_from_slice(list),
                Some(&Tiling::Halo { low, high }) => halos.extend([low, high]),
                Some(_) => return None,
                None => halos.extend([0, 0]),
            }
        }
        // Offsets are given for every split dimension or for none.
        (halos.is_empty() || offsets.is_empty()).then_some(())?;
        (sharding.halo_sizes, sharding.offsets) = (halos.into(), offsets.into());
        (Layout::from_sharding(&sharding, grid, shape).as_ref() == Ok(self)).then_some(sharding)
    }

    /// Whether a sharding that means `other` for some shape is sure to mean this layout for `shape`.
    #[inline]
    pub fn is_cut_like(&self, other: &Layout, shape: &[i64]) -> bool {
        let (own, theirs) = (&self.splits[..], &other.splits[..]);
        let is_standard =
            |splits: &[Split<Dim>]| Split::are_standard(splits, shape[splits[0].place.index()]);
        own.len() == theirs.len()
            && own.iter().zip(theirs).all(|(a, b)| (a.place, a.axis) == (b.place, b.axis))
            && (self.tilings.is_empty()
                && other.tilings.is_empty()
                && self.partial == other.partial)
            && self.splits.by_place().all(is_standard)
    }
}

#[inline(always)]
fn axes_of(grid: &Grid, numbers: &[i64]) -> Axes {
    let mut axes = Axes::new();
    numbers
        .iter()
        .filter_map(|&number| Axis::of(grid, number as usize))
        .for_each(|it| axes.push(it));
    axes
}

fn take_halo(halos: &mut &[i64], dim: usize) -> Result<Option<Tiling>, AnnotationError> {
    let Some(&[low, high]) = halos.split_off(..2) else { return Ok(None) };
    if [low, high].iter().any(|&halo| halo as u64 > limits::ELEMENTS) {
        return Err(AnnotationError::Halo(dim));
    }
    Ok((low > 0 || high > 0).then_some(Tiling::Halo { low, high }))
}

fn take_offsets(
    offsets: &mut &[i64],
    dim: usize,
    size: i64,
    devices: usize,
) -> Result<Option<Tiling>, AnnotationError> {
    if offsets.is_empty() {
        return Ok(None);
    }
    let spans = |list: &&[i64]| {
        list[0] == 0 && list.is_sorted() && (size == DYNAMIC || list[devices] == size)
    };
    let list =
        offsets.split_off(..devices + 1).filter(spans).ok_or(AnnotationError::Offsets(dim))?;
    Ok(Some(Tiling::Offsets(list.into())))
}
