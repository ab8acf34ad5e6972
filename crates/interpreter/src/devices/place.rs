//! Where a device is in a grid.

use crate::error::{Fault, Result, malformed, unsupported};
use crate::tensor::{Dims, shape_text};

/// A grid and a position in it.
#[derive(Clone, Debug)]
pub(crate) struct Place<'a> {
    grid: &'a [usize],
    coordinates: Dims,
}

impl<'a> Place<'a> {
    /// The place of device `rank` out of `devices`.
    pub(crate) fn of(grid: &'a [usize], rank: usize, devices: usize) -> Result<Place<'a>> {
        if Place::count(grid) != devices {
            return Err(unsupported(format!(
                "a grid of {} on {devices} devices",
                shape_text(grid)
            )));
        }
        let origin = Place { grid, coordinates: Dims::from_elem(0, grid.len()) };
        Ok(origin.with_position(&(0..grid.len()).collect::<Dims>(), rank))
    }

    /// The place with coordinates that a program computed.
    pub(crate) fn at(grid: &'a [usize], coordinates: &[i64]) -> Result<Place<'a>> {
        let origin = Place { grid, coordinates: Dims::from_elem(0, grid.len()) };
        origin.moved(&(0..grid.len()).collect::<Dims>(), coordinates)
    }

    /// The number of devices of a grid.
    pub(crate) fn count(grid: &[usize]) -> usize {
        grid.iter().copied().fold(1, usize::saturating_mul)
    }

    pub(crate) fn coordinates(&self) -> &[usize] {
        &self.coordinates
    }

    pub(crate) fn grid(&self) -> &'a [usize] {
        self.grid
    }

    pub(crate) fn rank(&self) -> usize {
        self.coordinates.iter().zip(self.grid).fold(0, |rank, (&at, &size)| rank * size + at)
    }

    /// The place that differs from this one only along `axes`, where it has `coordinates`.
    pub(crate) fn moved(&self, axes: &[usize], coordinates: &[i64]) -> Result<Place<'a>> {
        if axes.len() != coordinates.len() {
            return Err(malformed("number of device coordinates"));
        }
        let mut place = self.clone();
        for (&axis, &at) in axes.iter().zip(coordinates) {
            let size = self.grid[axis];
            let outside = || {
                Fault::Communication(format!("grid axis {axis} of size {size} has no device {at}"))
            };
            place.coordinates[axis] =
                usize::try_from(at).ok().filter(|&at| at < size).ok_or_else(outside)?;
        }
        Ok(place)
    }

    /// The number of devices that differ only along `axes`.
    pub(crate) fn group_size(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.grid[axis]).product()
    }

    /// The device's index among them. The first axis is the most significant.
    pub(crate) fn position(&self, axes: &[usize]) -> usize {
        axes.iter().fold(0, |position, &axis| position * self.grid[axis] + self.coordinates[axis])
    }

    /// Their ranks, in order.
    pub(crate) fn group(&self, axes: &[usize]) -> Vec<usize> {
        (0..self.group_size(axes))
            .map(|position| self.with_position(axes, position).rank())
            .collect()
    }

    fn with_position(&self, axes: &[usize], mut position: usize) -> Place<'a> {
        let mut place = self.clone();
        for &axis in axes.iter().rev() {
            place.coordinates[axis] = position % self.grid[axis];
            position /= self.grid[axis];
        }
        place
    }
}

/// Axes that a program named, which must be distinct and below `rank`.
pub(crate) fn checked_axes(axes: &[i64], rank: usize) -> Result<Dims> {
    let checked = |(position, &axis): (usize, &i64)| {
        let is_new = !axes[..position].contains(&axis);
        usize::try_from(axis)
            .ok()
            .filter(|&axis| is_new && axis < rank)
            .ok_or_else(|| malformed("grid axes"))
    };
    axes.iter().enumerate().map(checked).collect()
}
