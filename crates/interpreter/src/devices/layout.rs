//! How a whole tensor lies on the devices, as the shard dialect or sdy defines it.

use shardwright_ir::sdy::{AxisRef, Mesh, TensorSharding};
use shardwright_ir::shard::{ReductionKind, Sharding};

use super::collectives::{combine, combiner};
use super::place::{Place, checked_axes};
use crate::calculator::neutral;
use crate::error::{Result, malformed};
use crate::tensor::{Dims, POISON, Tensor, checked_sizes};

/// A sharding together with its grid's shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) grid: Dims,
    /// For the leading dimensions.
    cuts: Vec<Cut>,
    partial_axes: Dims,
    partial_kind: ReductionKind,
    /// The device at each place of the grid, unless they count up from 0.
    pub(crate) devices: Dims,
}

/// How one dimension is split.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Cut {
    axes: Dims,
    /// Where each shard starts and the last ends, or nothing for shards of one size.
    offsets: Dims,
    halo: [usize; 2],
}

/// The indices of one dimension that a device owns. Those past the tensor's end are padding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub(crate) start: usize,
    pub(crate) size: usize,
    pub(crate) halo: [usize; 2],
}

impl Window {
    pub(crate) fn shard_size(&self) -> usize {
        self.size.saturating_add(self.halo[0]).saturating_add(self.halo[1])
    }
}

impl Layout {
    pub(crate) fn new(sharding: &Sharding, grid: &[usize]) -> Result<Layout> {
        let (halos, offsets) =
            (checked_sizes(&sharding.halo_sizes)?, checked_sizes(&sharding.offsets)?);
        let (mut halos, mut offsets) = (halos.as_chunks().0.iter(), &offsets[..]);
        let mut layout = Layout::replicated(grid);
        for axes in &sharding.split_axes {
            let mut cut = Cut { axes: checked_axes(axes, grid.len())?, ..Cut::default() };
            if !axes.is_empty() {
                cut.halo = halos.next().copied().unwrap_or_default();
            }
            if !axes.is_empty() && !sharding.offsets.is_empty() {
                let shards: usize = cut.axes.iter().map(|&axis| grid[axis]).product();
                let own = offsets.split_off(..=shards).filter(|own| own.is_sorted());
                cut.offsets = own.ok_or_else(|| malformed("shard offsets"))?.into();
            }
            layout.cuts.push(cut);
        }
        layout.partial_axes = checked_axes(&sharding.partial_axes, grid.len())?;
        layout.partial_kind = sharding.partial_kind;
        Ok(layout)
    }

    /// What the `kept` axes of an sdy sharding do. Its grid has a cut wherever an axis or a part of one ends.
    pub(crate) fn on_mesh(
        sharding: &TensorSharding,
        mesh: &Mesh,
        kept: impl Fn(&AxisRef) -> bool,
    ) -> Result<Layout> {
        let mut ends = vec![1, mesh.device_count()];
        for axis in sharding.dimensions.iter().flat_map(|it| &it.axes).chain(&sharding.unreduced) {
            let (stride, size) =
                mesh.stride_and_size(axis).ok_or_else(|| malformed("mesh axis"))?;
            ends.extend([stride, stride * size]);
        }
        ends.sort_unstable_by(|a, b| b.cmp(a));
        ends.dedup();
        let refined = |axes: &[AxisRef]| {
            let mut refined = Dims::new();
            for (stride, size) in
                axes.iter().filter(|axis| kept(axis)).filter_map(|it| mesh.stride_and_size(it))
            {
                let is_inside = |&axis: &usize| (stride..stride * size).contains(&ends[axis + 1]);
                refined.extend((0..ends.len() - 1).filter(is_inside));
            }
            refined
        };
        Ok(Layout {
            grid: ends.windows(2).map(|pair| (pair[0] / pair[1]) as usize).collect(),
            cuts: sharding
                .dimensions
                .iter()
                .map(|it| Cut { axes: refined(&it.axes), ..Cut::default() })
                .collect(),
            partial_axes: refined(&sharding.unreduced),
            partial_kind: ReductionKind::Sum,
            devices: checked_sizes(&mesh.device_ids)?,
        })
    }

    /// The place of device `rank` out of `count`.
    pub(crate) fn place(&self, rank: usize, count: usize) -> Result<Place<'_>> {
        Place::of(&self.grid, self.devices.iter().position(|&it| it == rank).unwrap_or(rank), count)
    }

    /// The whole tensor, from the `shard` at `place` and those that `exchange` gets from a group.
    pub(crate) fn assembled(
        &self,
        mut shard: Tensor,
        place: &Place<'_>,
        exchange: impl Fn(&[usize], &Tensor) -> Result<Vec<Tensor>>,
    ) -> Result<Tensor> {
        if !self.partial_axes.is_empty() {
            let terms = exchange(&self.group(place, &self.partial_axes), &shard)?;
            shard = combine(self.partial_kind, &terms, shard.scalar())?;
        }
        for (dimension, cut) in self.cuts.iter().enumerate().filter(|it| !it.1.axes.is_empty()) {
            shard = Tensor::concat(
                &exchange(&self.group(place, &cut.axes), &shard)?,
                dimension as i64,
            )?;
        }
        Ok(shard)
    }

    /// The devices whose places differ from `place` only along `axes`.
    fn group(&self, place: &Place<'_>, axes: &[usize]) -> Vec<usize> {
        place
            .group(axes)
            .into_iter()
            .map(|it| self.devices.get(it).copied().unwrap_or(it))
            .collect()
    }

    pub(crate) fn replicated(grid: &[usize]) -> Layout {
        Layout {
            grid: grid.into(),
            cuts: Vec::new(),
            partial_axes: Dims::new(),
            partial_kind: ReductionKind::Sum,
            devices: Dims::new(),
        }
    }

    /// Every layout that `split_axes` can express and that gives `whole` shards for which `fits`
    /// holds, by dimension and size. Axes of size 1 change nothing, and are left out.
    pub(crate) fn fitting(
        grid: &[usize],
        whole: &[usize],
        fits: impl Fn(usize, usize) -> bool,
    ) -> Vec<Layout> {
        let shard_size = |cuts: &[Cut], dimension: usize| {
            whole[dimension].div_ceil(cuts[dimension].axes.iter().map(|&axis| grid[axis]).product())
        };
        let mut choices = vec![vec![Cut::default(); whole.len()]];
        for axis in (0..grid.len()).filter(|&axis| grid[axis] > 1) {
            for cuts in choices.clone() {
                for dimension in 0..whole.len() {
                    for position in 0..=cuts[dimension].axes.len() {
                        let mut cuts = cuts.clone();
                        cuts[dimension].axes.insert(position, axis);
                        choices.push(cuts);
                    }
                }
            }
        }
        choices.retain(|cuts| {
            (0..whole.len()).all(|dimension| fits(dimension, shard_size(cuts, dimension)))
        });
        choices.into_iter().map(|cuts| Layout { cuts, ..Layout::replicated(grid) }).collect()
    }

    /// Into how many shards `dimension` is split.
    pub(crate) fn shard_count(&self, dimension: usize) -> usize {
        self.cuts
            .get(dimension)
            .map_or(1, |cut| cut.axes.iter().map(|&axis| self.grid[axis]).product())
    }

    /// One window per dimension of `shape`.
    pub(crate) fn windows(&self, shape: &[usize], place: &Place<'_>) -> Vec<Window> {
        let window = |(dimension, &size): (usize, &usize)| {
            let Some(cut) = self.cuts.get(dimension) else {
                return Window { start: 0, size, halo: [0, 0] };
            };
            let (position, even) =
                (place.position(&cut.axes), size.div_ceil(place.group_size(&cut.axes)));
            match cut.offsets.get(position..position + 2) {
                Some(&[start, end]) => Window { start, size: end - start, halo: cut.halo },
                _ => Window { start: position * even, size: even, halo: cut.halo },
            }
        };
        shape.iter().enumerate().map(window).collect()
    }

    /// The shard of `whole` at `place`. What lies outside `whole` is poison.
    pub(crate) fn shard(&self, whole: &Tensor, place: &Place<'_>) -> Result<Tensor> {
        let margin = |(window, &size): (&Window, &usize)| {
            let start = (window.start as i64).saturating_sub(window.halo[0] as i64);
            [
                -start,
                start
                    .saturating_add_unsigned(window.shard_size() as u64)
                    .saturating_sub(size as i64),
            ]
        };
        let margins: Vec<[i64; 2]> =
            self.windows(whole.shape(), place).iter().zip(whole.shape()).map(margin).collect();
        let term = self.term(whole, place)?;
        if margins.iter().all(|&margin| margin == [0, 0]) {
            Ok(term)
        } else {
            term.padded(&margins, POISON)
        }
    }

    /// The shard at `place` once the reduction of a partial layout is finished.
    pub(crate) fn finished(&self, shards: &[&Tensor], place: &Place<'_>) -> Result<Tensor> {
        let terms: Vec<Tensor> = self
            .group(place, &self.partial_axes)
            .iter()
            .map(|&rank| shards[rank].clone())
            .collect();
        match &terms[..] {
            [only] => Ok(only.clone()),
            _ => combine(self.partial_kind, &terms, terms[0].scalar()),
        }
    }

    /// One device's term of `whole`. The elements are dealt out in turn, so every term matters.
    fn term(&self, whole: &Tensor, place: &Place<'_>) -> Result<Tensor> {
        let (mut term, terms) = (whole.clone(), place.group_size(&self.partial_axes));
        if terms > 1 && self.partial_kind != ReductionKind::Average {
            let nothing = neutral(combiner(self.partial_kind, whole.scalar())?, whole.scalar());
            let own = place.position(&self.partial_axes);
            let others =
                term.words_mut().iter_mut().enumerate().filter(|entry| entry.0 % terms != own);
            others.for_each(|(_, word)| *word = nothing);
        }
        Ok(term)
    }
}
