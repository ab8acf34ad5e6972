//! Grid axes, and parts of them.

use shardwright_ir::DYNAMIC;
use shardwright_ir::shard::Grid;
use smallvec::SmallVec;

/// A few axes, the most significant first.
pub type Axes = SmallVec<[Axis; 2]>;

/// An axis of a grid, a part of one, or several neighbouring ones taken together.
///
/// The device with row-major rank `r` has the coordinate `r / stride % size`. Every grid is a
/// row-major view of the same devices, so an axis needs no grid to mean something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Axis {
    /// The distance in rank between neighbours.
    pub stride: u32,
    /// The number of coordinates; at least 2. If `dynamic`, [`Axis::NOMINAL_SIZE`].
    pub size: u32,
    /// Whether the size is known only at run time. Such an axis is never cut or merged.
    pub dynamic: bool,
}

impl Axis {
    /// What a dynamic axis counts as, in strides and in costs.
    pub const NOMINAL_SIZE: u32 = 2;

    /// Axis number `index` of `grid`, unless it is absent or has size 1 and so splits nothing.
    #[inline]
    pub fn of(grid: &Grid, index: usize) -> Option<Axis> {
        let size = *grid.shape.get(index).filter(|&&size| size != 1)?;
        let stride =
            grid.shape[index + 1..].iter().map(|&size| nominal(size)).fold(1, u32::saturating_mul);
        Some(Axis { stride, size: nominal(size), dynamic: size == DYNAMIC })
    }

    /// Whether each grid views the same devices, so that their axes can be compared.
    pub fn same_devices(one: &Grid, other: &Grid) -> bool {
        let devices = |grid: &Grid| {
            (!grid.shape.contains(&DYNAMIC)).then(|| grid.shape.iter().product::<i64>())
        };
        let [ours, theirs] =
            [one, other].map(|grid| grid.mesh.as_ref().map_or(&[][..], |it| &it.device_ids));
        let have_one_order = ours == theirs || ours.is_sorted() && theirs.is_sorted();
        one == other
            || have_one_order && devices(one).is_some_and(|count| Some(count) == devices(other))
    }

    /// The axes of `grid` that make up this one, unless it starts or ends inside one of them.
    pub fn in_grid(self, grid: &Grid) -> Option<SmallVec<[i64; 4]>> {
        let (mut found, mut size) = (SmallVec::new(), 1u32);
        for index in 0..grid.shape.len() {
            if let Some(axis) = Axis::of(grid, index).filter(|&axis| self.contains(axis)) {
                found.push(index as i64);
                size = size.saturating_mul(axis.size);
            }
        }
        (size == self.size).then_some(found)
    }

    /// Whether it is made of axes of `grid` and of parts of them, instead of cutting across one.
    pub fn nests_in(self, grid: &Grid) -> bool {
        let mut borders =
            (0..grid.shape.len()).filter_map(|index| Some(Axis::of(grid, index)?.stride));
        borders.all(|border| {
            [self.stride, self.end()]
                .iter()
                .all(|own| own.is_multiple_of(border) || border.is_multiple_of(*own))
        })
    }

    /// The stride of the next more significant axis.
    #[inline]
    pub fn end(self) -> u32 {
        self.stride.saturating_mul(self.size)
    }

    /// Whether a device's coordinate on one says something about the other.
    #[inline]
    pub fn overlaps(self, other: Axis) -> bool {
        let (minor, major) = if self.stride < other.stride { (self, other) } else { (other, self) };
        // Most pairs are settled without a division.
        major.stride != minor.end()
            && (major.stride < minor.end() || !major.stride.is_multiple_of(minor.end()))
    }

    /// Whether `other` is this axis or a part of it.
    pub fn contains(self, other: Axis) -> bool {
        other.stride.is_multiple_of(self.stride) && self.end().is_multiple_of(other.end())
    }

    /// The part with `size` coordinates, each of which spans `below` coordinates of this axis.
    pub fn part(self, below: u32, size: u32) -> Axis {
        Axis { stride: self.stride * below, size, ..self }
    }

    /// This axis and `minor` as one, if `minor` comes right after it.
    pub fn merged(self, minor: Axis) -> Option<Axis> {
        let adjacent = self.stride == minor.end() && !self.dynamic && !minor.dynamic;
        adjacent.then(|| Axis { size: self.size * minor.size, ..minor })
    }

    /// The parts above and below `other` that are independent of it.
    pub fn without(self, other: Axis) -> Axes {
        if !self.overlaps(other) {
            return Axes::from_slice(&[self]);
        }
        let between = |stride: u32, end: u32| Axis { stride, size: end / stride, ..self };
        let parts = [between(other.end(), self.end()), between(self.stride, other.stride)];
        let independent =
            |part: &Axis| part.size > 1 && self.contains(*part) && !part.overlaps(other);
        parts.into_iter().filter(independent).collect()
    }

    /// The parts that are independent of all of `others`.
    pub fn without_all<'a>(self, others: impl IntoIterator<Item = &'a Axis>) -> Axes {
        others.into_iter().fold(Axes::from_slice(&[self]), |parts, &other| {
            parts.iter().flat_map(|part| part.without(other)).collect()
        })
    }

    /// `axes`, with neighbours [merged](Axis::merged). Positions in the group stay the same.
    pub fn merge(axes: impl IntoIterator<Item = Axis>) -> Axes {
        let mut axes: Axes = axes.into_iter().collect();
        axes.dedup_by(|minor, major| major.merged(*minor).map(|merged| *major = merged).is_some());
        axes
    }

    /// How many of the first `devices` are in the first device's group along `axes`.
    pub fn members(axes: &[Axis], devices: u32) -> f64 {
        axes.iter().map(|axis| f64::from(devices.div_ceil(axis.stride).min(axis.size))).product()
    }

    /// The number of devices in a group that spans `axes`.
    pub fn group_size(axes: impl IntoIterator<Item = Axis>) -> i64 {
        axes.into_iter().map(|axis| i64::from(axis.size)).product()
    }
}

fn nominal(size: i64) -> u32 {
    if size == DYNAMIC { Axis::NOMINAL_SIZE } else { size as u32 }
}
