//! Between global indices and those of this device's shard.

use shardwright_ir::{Builder, IntPredicate, Mixed, OpKind, ValueId};
use shardwright_sharding::{Axis, Dim, EVEN, Intervals, Layout, Split};
use smallvec::SmallVec;

use super::shorthands::Shorthands;
use crate::{Emitter, axes_of};

/// Converts between this device's indices of one dimension or factor and the global ones.
#[derive(Clone)]
pub struct IndexMap {
    /// The global index at which this device's run starts, and the length of that run.
    run: Option<(Mixed, Mixed)>,
    /// The digits that interleave devices inside that run, the most significant first.
    digits: SmallVec<[Digit; 2]>,
}

#[derive(Clone, Copy)]
struct Digit {
    block: i64,
    devices: i64,
    coordinate: Mixed,
}

impl Emitter {
    /// Writes what this device needs in order to convert indices of one place, outside any loop body.
    /// `size` is the global size, which may be dynamic.
    pub fn index_map<P: Copy>(
        &mut self,
        splits: &[Split<P>],
        size: i64,
        local_size: Mixed,
    ) -> IndexMap {
        let contiguous = if Split::are_contiguous(splits, size) {
            splits.len()
        } else {
            splits.partition_point(|split| split.block == EVEN)
        };
        let (outer, inner) = splits.split_at(contiguous);
        let run = (!outer.is_empty()).then(|| {
            let len = self.mul(
                local_size,
                Mixed::Static(inner.iter().map(|split| i64::from(split.axis.size)).product()),
            );
            let position = self.position(&axes_of(outer));
            (self.mul(position, len), len)
        });
        let digit = |split: &Split<P>| Digit {
            block: split.block,
            devices: split.axis.size.into(),
            coordinate: self.position(&[split.axis]),
        };
        IndexMap { run, digits: inner.iter().map(digit).collect() }
    }

    /// `shard`, of a tensor of `shape`, with the scalar `filler` wherever its index in one of `dims`
    /// lies outside the tensor.
    pub fn mask_padding(
        &mut self,
        shard: ValueId,
        (shape, layout): (&[i64], &Layout),
        dims: impl IntoIterator<Item = usize>,
        filler: impl FnOnce(&mut Emitter) -> ValueId,
    ) -> ValueId {
        let padded = dims.into_iter().filter(|&dim| layout.has_padding(Dim::new(dim), shape[dim]));
        let maps: SmallVec<[_; 2]> = padded
            .map(|dim| (dim, self.dim_map(shard, layout, Dim::new(dim), shape[dim])))
            .collect();
        if maps.is_empty() {
            return shard;
        }
        let (filler, ty) = (filler(self), self.ty(shard));
        let element = self.table().element(ty);
        let masked = self.pointwise(&[shard], element, |out, elements| {
            let inside = |(dim, map): &(usize, IndexMap)| {
                let index = out.loop_index(*dim);
                map.is_inside(out, index, shape[*dim])
            };
            let conditions: SmallVec<[ValueId; 2]> = maps.iter().map(inside).collect();
            let inside = out.all(&conditions);
            out.select(inside, elements[0], filler)
        });
        self.cast(masked, ty)
    }

    /// The index map under which position `p` along `axes` has `len` indices from `start + p * step`.
    pub fn window_map(&mut self, axes: &[Axis], [start, step, len]: [i64; 3]) -> IndexMap {
        let position = self.position(axes);
        let offset = self.mul(position, Mixed::Static(step));
        let run = Some((self.add(offset, Mixed::Static(start)), Mixed::Static(len)));
        IndexMap { run, digits: SmallVec::new() }
    }

    /// The index map of one dimension of `shard`, whose tensor has `size` there. It may be cut in windows.
    pub fn dim_map(&mut self, shard: ValueId, layout: &Layout, dim: Dim, size: i64) -> IndexMap {
        let splits = layout.splits.of(dim);
        match (layout.tiling(dim), Intervals::of(layout, dim, size)) {
            (Some(_), Intervals::Regular { start, step, len }) => {
                self.window_map(&axes_of(splits), [start, step, len])
            }
            _ => {
                let local_size = if splits.is_empty() {
                    Mixed::Static(0)
                } else {
                    self.size(shard, dim.index())
                };
                self.index_map(splits, size, local_size)
            }
        }
    }
}

impl IndexMap {
    /// The global index of `local`. In padding it lies outside the tensor.
    pub fn global(&self, out: &mut Builder, local: ValueId) -> ValueId {
        let mut index = Mixed::Dynamic(local);
        for &Digit { block, devices, coordinate } in self.digits.iter().rev() {
            let (above, below) = divide(out, index, block);
            let above = out.mul(above, Mixed::Static(devices));
            let blocks = out.add(above, coordinate);
            let start = out.mul(blocks, Mixed::Static(block));
            index = out.add(start, below);
        }
        let index = self.run.map_or(index, |(start, _)| out.add(index, start));
        out.materialize(index)
    }

    /// Whether the global index of `local` is in `0..size`.
    pub(crate) fn is_inside(&self, out: &mut Builder, local: ValueId, size: i64) -> ValueId {
        let global = self.global(out, local);
        out.test(IntPredicate::Ult, Mixed::Dynamic(global), Mixed::Static(size))
    }

    /// Whether this device holds `global`, and if so, at which local index; otherwise 0.
    pub fn local(&self, out: &mut Builder, global: Mixed) -> (ValueId, ValueId) {
        let (mut index, mut conditions) = (global, SmallVec::<[ValueId; 2]>::new());
        if let Some((start, len)) = self.run {
            index = out.sub(index, start);
            conditions.push(out.test(IntPredicate::Ult, index, len));
        }
        for &Digit { block, devices, coordinate } in &self.digits {
            let (blocks, below) = divide(out, index, block);
            let (above, owner) = divide(out, blocks, devices);
            conditions.push(out.test(IntPredicate::Eq, owner, coordinate));
            let start = out.mul(above, Mixed::Static(block));
            index = out.add(start, below);
        }
        let (holds, index, zero) = (out.all(&conditions), out.materialize(index), out.index(0));
        (holds, out.select(holds, index, zero))
    }
}

fn divide(out: &mut Builder, index: Mixed, divisor: i64) -> (Mixed, Mixed) {
    let divisor = Mixed::Static(divisor);
    (
        out.index_op(OpKind::ArithDivui, index, divisor),
        out.index_op(OpKind::ArithRemui, index, divisor),
    )
}
