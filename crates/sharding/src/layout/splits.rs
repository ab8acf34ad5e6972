//! Axes assigned to dimensions or to factors.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use shardwright_ir::DYNAMIC;
use smallvec::SmallVec;

use super::Axis;

/// The [block](Split::block) of a split whose size or axis is dynamic: what is left of the index
/// range is cut in equal contiguous parts. That it divides is asserted at run time.
pub const EVEN: i64 = 0;

/// One axis on one place, which is a dimension or a factor.
///
/// Index `i` lies on the devices whose coordinate is `i / block % axis.size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Split<Place> {
    /// What is split.
    pub place: Place,
    /// What it is split over.
    pub axis: Axis,
    /// How many consecutive indices share a coordinate, or [`EVEN`].
    pub block: i64,
}

impl<Place: Copy> Split<Place> {
    /// After how many indices the coordinates repeat.
    #[inline]
    pub fn period(self) -> i64 {
        self.block.saturating_mul(self.axis.size.into())
    }

    /// The key by which [`Splits`] are sorted.
    #[inline]
    pub fn order(&self) -> (Place, bool, i64) {
        (self.place, self.block != EVEN, -self.block)
    }

    /// The same split on another place.
    #[inline]
    pub fn on<Other>(self, place: Other) -> Split<Other> {
        Split { place, axis: self.axis, block: self.block }
    }

    /// What this split says about `part` of its axis.
    pub fn restricted(self, part: Axis) -> Self {
        Split { axis: part, block: self.block * i64::from(part.stride / self.axis.stride), ..self }
    }

    /// Whether `splits`, all of one place, give each device a single run of a range of `size`.
    pub fn are_contiguous(splits: &[Self], size: i64) -> bool {
        let covers = |first: &Self| size != DYNAMIC && first.period() >= size;
        splits.iter().all(|split| split.block == EVEN)
            || splits.first().is_some_and(covers)
                && splits.windows(2).all(|pair| pair[0].block == pair[1].period())
    }

    /// Whether `splits`, all of one place, are the [standard](Splits::insert_standard) ones for `size`.
    #[inline]
    pub(crate) fn are_standard(splits: &[Self], size: i64) -> bool {
        let expected = standard((), size, splits.iter().map(|split| split.axis));
        expected.zip(splits).all(|(expected, split)| expected.block == split.block)
    }

    /// Whether `splits`, all of one place, are a valid way to cut a range of `size`.
    #[inline(always)]
    pub fn fit(splits: &[Self], size: i64) -> bool {
        matches!(splits, [only] if only.period() >= size) || Self::nest(splits, size)
    }

    fn nest(splits: &[Self], size: i64) -> bool {
        let (even, fixed) = splits.split_at(splits.partition_point(|split| split.block == EVEN));
        let Some(first) = fixed.first() else {
            // A static size has even splits only for the sake of a dynamic axis.
            let known = even.iter().map(|split| split.axis).filter(|axis| !axis.dynamic);
            return size == DYNAMIC
                || even.is_empty()
                || Self::have_dynamic_axis(even) && size % Axis::group_size(known) == 0;
        };
        let tiles = size == DYNAMIC
            || even.is_empty() && (first.period() >= size || size % first.period() == 0);
        tiles && fixed.windows(2).all(|pair| pair[0].block % pair[1].period() == 0)
    }

    /// Whether the axis of any of `splits` is dynamic.
    #[inline]
    pub fn have_dynamic_axis(splits: &[Self]) -> bool {
        splits.iter().any(|split| split.axis.dynamic)
    }

    /// Whether `splits`, all of one place, leave padding after a range of `size`.
    #[inline]
    pub fn pad(splits: &[Self], size: i64) -> bool {
        size != DYNAMIC
            && splits.first().is_some_and(|first| first.block != EVEN && size % first.period() != 0)
    }

    /// How many indices of a range of `size` each device holds, padding included.
    #[inline]
    pub fn local_size(splits: &[Self], size: i64) -> i64 {
        match splits.first() {
            None => size,
            Some(first) if size == DYNAMIC || first.block == EVEN => DYNAMIC,
            Some(first) if splits.len() == 1 && first.period() >= size && size > 0 => first.block,
            Some(first) => {
                let padded = (size as u64).next_multiple_of(first.period() as u64) as i64;
                padded / Axis::group_size(splits.iter().map(|split| split.axis))
            }
        }
    }
}

/// Splits whose axes don't overlap, sorted by place and then from the most significant.
///
/// On one place each period divides the block before it. Only the first may reach past the size,
/// which is padding. Splits that can be merged are, so equal distributions compare equal. A device
/// keeps its indices in ascending order.
#[derive(Debug, PartialEq, Eq)]
pub struct Splits<Place>(SmallVec<[Split<Place>; 2]>);

/// A derived one would copy element by element, which shows in profiles.
impl<Place: Copy> Clone for Splits<Place> {
    #[inline]
    fn clone(&self) -> Self {
        Splits(SmallVec::from_slice(&self.0))
    }
}

/// The size of an axis nearly always follows from its stride.
impl<Place: Hash> Hash for Splits<Place> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        for split in self.iter() {
            (&split.place, split.axis.stride, split.block).hash(state);
        }
    }
}

impl<Place> Splits<Place> {
    /// No split.
    pub const NONE: Self = Splits(SmallVec::new_const());
}

impl<Place> Default for Splits<Place> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<Place> Deref for Splits<Place> {
    type Target = [Split<Place>];

    #[inline]
    fn deref(&self) -> &[Split<Place>] {
        &self.0
    }
}

impl<Place: Copy + Ord> Splits<Place> {
    /// The splits of one place.
    #[inline]
    pub fn of(&self, place: Place) -> &[Split<Place>] {
        let mut rest = &self[..];
        while let [first, later @ ..] = rest
            && first.place < place
        {
            rest = later;
        }
        &rest[..rest.iter().take_while(|split| split.place == place).count()]
    }

    /// The splits of each place that has some.
    pub fn by_place(&self) -> impl Iterator<Item = &[Split<Place>]> {
        self.0.chunk_by(|a, b| a.place == b.place)
    }

    /// Every axis.
    pub fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.0.iter().map(|split| split.axis)
    }

    /// Adds a split. An [`EVEN`] one comes after the other even ones of its place.
    #[inline(always)]
    pub fn insert(&mut self, split: Split<Place>) {
        match self.0.last() {
            Some(last) if last.place >= split.place => self.insert_within(split),
            _ => self.0.push(split),
        }
    }

    #[inline(never)]
    fn insert_within(&mut self, split: Split<Place>) {
        let at = self.0.iter().take_while(|other| other.order() <= split.order()).count();
        self.0.insert(at, split);
        self.merge_with_next(at);
        if at > 0 {
            self.merge_with_next(at - 1);
        }
    }

    /// Cuts `place`, of `size`, in contiguous shards of `ceil(size / devices)`, as `split_axes` does.
    pub fn insert_standard(
        &mut self,
        place: Place,
        size: i64,
        axes: impl Iterator<Item = Axis> + Clone,
    ) {
        standard(place, size, axes).for_each(|split| self.insert(split));
    }

    /// Removes every split.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Keeps the splits for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&Split<Place>) -> bool) {
        self.0.retain(|split| keep(split));
    }

    fn merge_with_next(&mut self, at: usize) {
        if let Some(&[major, minor]) = self.0.get(at..at + 2)
            && major.place == minor.place
            && major.block == minor.period()
            && let Some(axis) = major.axis.merged(minor.axis)
        {
            self.0[at] = Split { axis, ..minor };
            self.0.remove(at + 1);
        }
    }
}

/// The splits that cut `place`, of `size`, in contiguous shards over `axes`.
#[inline]
fn standard<Place: Copy>(
    place: Place,
    size: i64,
    axes: impl Iterator<Item = Axis> + Clone,
) -> impl Iterator<Item = Split<Place>> {
    let devices = Axis::group_size(axes.clone());
    let even = size == DYNAMIC || axes.clone().any(|axis| axis.dynamic);
    let mut period =
        if even { EVEN } else { (size.max(1) as u64).next_multiple_of(devices as u64) as i64 };
    axes.map(move |axis| {
        period /= i64::from(axis.size);
        Split { place, axis, block: period }
    })
}
