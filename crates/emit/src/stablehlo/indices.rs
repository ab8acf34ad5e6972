//! Where this device is, and which indices it holds.

use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{Attr, Key, OpKind, Scalar, ValueId};
use shardwright_sharding::{Axis, Dim, Intervals, Layout, Split};

use super::ops::Hlo;
use crate::{Held, axes_of};

/// The narrowest usual integer type with room for sums of two indices into `size` elements.
pub fn index_type(size: i64) -> Scalar {
    Scalar::Int(if size < 1 << 30 { 32 } else { 64 })
}

impl Hlo<'_> {
    /// The number of each device, in the row-major order of the grid.
    pub(super) fn devices(&self) -> Vec<i64> {
        let grid = self.grid.as_ref().expect("a function that splits something has a grid");
        match grid.mesh.as_ref().filter(|mesh| !mesh.device_ids.is_empty()) {
            Some(mesh) => mesh.device_ids.clone(),
            None => (0..grid.shape.iter().product()).collect(),
        }
    }

    /// This device's position in the group that spans `axes`, the first being the most significant.
    pub fn position(&mut self, axes: &[Axis]) -> ValueId {
        let (devices, ty) = (self.devices(), self.typed(&[], Scalar::Unsigned(32)));
        let id = self.value_op(OpKind::StablehloPartitionId, &[], ty, &[]);
        let int = self.table_mut().scalar_type(Scalar::Int(32));
        let mut place = self.convert(id, int);
        if !devices.is_sorted() {
            let mut places = Vec::from_iter(0..devices.len() as i64);
            places.sort_by_key(|&place| devices[place as usize]);
            place = self.look_up(&places, place);
        }
        let digit = |position: Option<ValueId>, axis: &Axis| {
            let mut own = self.with(OpKind::StablehloDivide, place, axis.stride.into());
            if (axis.end() as usize) < devices.len() {
                own = self.with(OpKind::StablehloRemainder, own, axis.size.into());
            }
            let Some(position) = position else { return Some(own) };
            let above = self.with(OpKind::StablehloMultiply, position, axis.size.into());
            Some(self.binary(OpKind::StablehloAdd, above, own))
        };
        axes.iter().fold(None, digit).unwrap_or_else(|| self.like(place, 0))
    }

    /// The one of `values` that is for this device's position along `axes`.
    pub fn own(&mut self, axes: &[Axis], values: &[i64]) -> ValueId {
        let step = values.get(1).map_or(0, |second| second - values[0]);
        let position = self.position(axes);
        if values.windows(2).any(|pair| pair[1] - pair[0] != step) {
            return self.look_up(values, position);
        }
        let element = self.table_mut().scalar_type(wide_enough(values));
        let position = self.convert(position, element);
        let offset = self.with(OpKind::StablehloMultiply, position, step);
        self.with(OpKind::StablehloAdd, offset, values[0])
    }

    fn look_up(&mut self, values: &[i64], position: ValueId) -> ValueId {
        let ty = self.typed(&[values.len() as i64], wide_enough(values));
        let literal =
            self.entry_of(Key::VALUE, Attr::Dense { ty, literal: format!("{values:?}").into() });
        let table = self.value_op(OpKind::StablehloConstant, &[], ty, &[literal]);
        let found = self.dynamic_slice(table, &[(0, position)], &[1]);
        self.reshape(found, &[])
    }

    /// The global index of each of this device's indices of `dim`. In padding it lies outside `0..size`.
    pub fn global_indices(&mut self, layout: &Layout, dim: Dim, size: i64) -> ValueId {
        let (splits, len) = (layout.splits.of(dim), layout.shard_size(dim, size));
        let starts = first_indices(layout, dim, size);
        let mut indices = self.iota(len, wide_enough(&[&starts[..], &[size, len]].concat()));
        if layout.tiling(dim).is_some() || Split::are_contiguous(splits, size) {
            let start = self.own(&axes_of(splits), &starts);
            return self.with_scalar(OpKind::StablehloAdd, indices, start);
        }
        for split in splits.iter().rev() {
            let [above, below] = self.divide(indices, split.block);
            let above = self.with(OpKind::StablehloMultiply, above, split.axis.size.into());
            let own = self.position(&[split.axis]);
            let blocks = self.with_scalar(OpKind::StablehloAdd, above, own);
            let start = self.with(OpKind::StablehloMultiply, blocks, split.block);
            indices = self.binary(OpKind::StablehloAdd, start, below);
        }
        indices
    }

    /// For each of the global `indices` of `dim`: whether this device holds it, and if so at which of its own.
    pub fn locate(
        &mut self,
        layout: &Layout,
        dim: Dim,
        size: i64,
        mut indices: ValueId,
    ) -> [ValueId; 2] {
        if layout.tiling(dim).is_some() {
            let start =
                self.own(&axes_of(layout.splits.of(dim)), &first_indices(layout, dim, size));
            let own = self.with_scalar(OpKind::StablehloSubtract, indices, start);
            return [self.is_below(own, layout.shard_size(dim, size)), own];
        }
        let mut holds = self.is_below(indices, size);
        for split in layout.splits.of(dim) {
            let [blocks, below] = self.divide(indices, split.block);
            let [above, owner] = self.divide(blocks, split.axis.size.into());
            let own = self.position(&[split.axis]);
            let distance = self.with_scalar(OpKind::StablehloSubtract, owner, own);
            let zero = self.like(distance, 0);
            let is_own = self.compare(ComparisonDirection::Eq, distance, zero);
            holds = self.binary(OpKind::StablehloAnd, holds, is_own);
            let start = self.with(OpKind::StablehloMultiply, above, split.block);
            indices = self.binary(OpKind::StablehloAdd, start, below);
        }
        [holds, indices]
    }

    fn divide(&mut self, indices: ValueId, divisor: i64) -> [ValueId; 2] {
        [OpKind::StablehloDivide, OpKind::StablehloRemainder]
            .map(|kind| self.with(kind, indices, divisor))
    }

    /// Integers of any type, clamped to `low..=high`, as the [`index_type`] of `size`.
    pub fn clamped(&mut self, mut indices: ValueId, [low, high]: [i64; 2], size: i64) -> ValueId {
        let (own, wanted) = (self.table().scalar(self.ty(indices)), index_type(size));
        if own == Some(Scalar::Unsigned(64)) {
            indices = self.with(OpKind::StablehloMinimum, indices, high);
        }
        let fits = own.is_some_and(|own| own.width() < 32 || own == Scalar::Int(32));
        let [wide, wanted] = [if fits { wanted } else { Scalar::Int(64) }, wanted]
            .map(|it| self.table_mut().scalar_type(it));
        let indices = self.convert(indices, wide);
        let indices = self.with(OpKind::StablehloMaximum, indices, low);
        let indices = self.with(OpKind::StablehloMinimum, indices, high);
        self.convert(indices, wanted)
    }

    /// The shard with the element `filler` wherever its index in one of `dims` lies outside the tensor.
    pub fn masked(
        &mut self,
        Held { mut shard, shape, layout }: Held,
        dims: impl IntoIterator<Item = usize>,
        mut filler: impl FnMut(&mut Hlo) -> ValueId,
    ) -> ValueId {
        for dim in dims.into_iter().filter(|&dim| layout.has_padding(Dim::new(dim), shape[dim])) {
            let indices = self.global_indices(layout, Dim::new(dim), shape[dim]);
            let (is_inside, filler) = (self.is_below(indices, shape[dim]), filler(self));
            shard = self.select((is_inside, &[dim]), shard, filler);
        }
        shard
    }

    /// `len` indices of `dim` of `value`, from this device's one of `starts`. Those outside it are `filler`.
    pub fn shifted(
        &mut self,
        value: ValueId,
        filler: ValueId,
        (dim, len): (usize, i64),
        axes: &[Axis],
        starts: &[i64],
    ) -> ValueId {
        let size = self.shape(value)[dim];
        let starts = Vec::from_iter(starts.iter().map(|&start| start.clamp(-len, size)));
        let (least, most) = starts.iter().fold((size, -len), |(a, b), &it| (a.min(it), b.max(it)));
        let low = (-least).max(0);
        let padded = self.pad_dim(value, filler, dim, [low, (most + len - size).max(0), 0]);
        if least == most {
            return self.rows(padded, dim, least + low, len);
        }
        let start = self.own(axes, &Vec::from_iter(starts.iter().map(|start| start + low)));
        let mut lens = self.dims(padded);
        lens[dim] = len;
        self.dynamic_slice(padded, &[(dim, start)], &lens)
    }
}

/// The first index of `dim` on each device of its group, if each has one run.
pub fn first_indices(layout: &Layout, dim: Dim, size: i64) -> Vec<i64> {
    let (intervals, devices) =
        (Intervals::of(layout, dim, size), Axis::group_size(axes_of(layout.splits.of(dim))));
    (0..devices).map(|device| intervals.at(device).map_or(0, |run| run.start)).collect()
}

fn wide_enough(values: &[i64]) -> Scalar {
    index_type(values.iter().map(|value| value.saturating_abs()).max().unwrap_or(0))
}
