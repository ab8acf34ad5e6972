//! Writing a reshard plan.

mod digits;
mod partial;
mod retile;

use shardwright_ir::{Mixed, OpKind, TypeId, ValueId};
use shardwright_sharding::reshard::{Action, plan};
use shardwright_sharding::{Axis, Dim, Intervals, Layout, Split, TensorSize};
use smallvec::SmallVec;

use crate::emit::{Emitter, Shorthands, Sizes, axes_of};

/// A shard with what is needed to reshard it.
#[derive(Clone, Copy)]
struct Held<'a> {
    shard: ValueId,
    /// The global shape.
    shape: &'a [i64],
    layout: &'a Layout,
}

impl Emitter {
    /// Takes `shard`, of a tensor of type `global`, from one layout to another. The result has
    /// exactly the shard type of `to`.  If `from` has windows, it covers `to`.
    pub(crate) fn reshard(
        &mut self,
        shard: ValueId,
        global: TypeId,
        from: &Layout,
        to: &Layout,
    ) -> ValueId {
        if let Some(shard) = self.add_halos_at_once(shard, global, [from, to]) {
            return shard;
        }
        let size = TensorSize::of(self.table(), global);
        if size.shape.contains(&0) {
            // There is nothing to send, and no way to pad a dimension to no elements.
            let (blank, ty) =
                (self.blank(shard, global, from, to), to.shard_type(self.table_mut(), global));
            return self.cast(blank, ty);
        }
        let steps = self
            .plans
            .entry((global, from.clone(), to.clone()))
            .or_insert_with(|| plan(&size, from, to).into())
            .clone();
        let mut held = Held { shard, shape: &size.shape, layout: from };
        for step in steps.iter() {
            let next = &step.layout;
            let shard = match &step.action {
                Action::Slice(run) => {
                    self.move_digits(OpKind::ShardAllSlice, held, [None, Some(run)], next)
                }
                Action::Gather(run) => {
                    self.move_digits(OpKind::ShardAllGather, held, [Some(run), None], next)
                }
                Action::AllToAll(from, to) => {
                    self.move_digits(OpKind::ShardAllToAll, held, [Some(from), Some(to)], next)
                }
                Action::ReduceScatter(run) => {
                    self.move_digits(OpKind::ShardReduceScatter, held, [None, Some(run)], next)
                }
                Action::AllReduce(axes) => {
                    self.all_reduce(held.shard, axes, partial::combiner(held.layout))
                }
                Action::MakePartial(axes) => {
                    self.make_partial(held.shard, axes, partial::combiner(next))
                }
                Action::Permute { from, to } => self.permute(held.shard, from, to),
                Action::Retile(dim, retiling) => self.retile(held, *dim, *retiling, next),
            };
            let ty = next.shard_type(self.table_mut(), global);
            held = Held { shard: self.cast(shard, ty), layout: next, ..held };
        }
        held.shard
    }

    /// Like [`Emitter::reshard`], for a tensor whose elements nobody reads.
    pub(crate) fn blank(
        &mut self,
        shard: ValueId,
        global: TypeId,
        from: &Layout,
        to: &Layout,
    ) -> ValueId {
        let shape = TensorSize::of(self.table(), global).shape;
        let size = |(dim, &size)| self.global_size(shard, from, Dim::new(dim), size);
        let sizes: Sizes = shape.iter().enumerate().map(size).collect();
        let (sizes, element) = (self.shard_sizes(to, &sizes), self.table().element(global));
        self.empty(&sizes, element)
    }

    /// `shard`, of a tensor of `shape`, with the scalar `filler` wherever its index in one of `dims`
    /// lies outside the tensor.
    pub(crate) fn mask_padding(
        &mut self,
        shard: ValueId,
        (shape, layout): (&[i64], &Layout),
        dims: impl IntoIterator<Item = usize>,
        filler: impl FnOnce(&mut Emitter) -> ValueId,
    ) -> ValueId {
        let padded = dims.into_iter().filter(|&dim| has_padding(layout, Dim::new(dim), shape[dim]));
        let maps: SmallVec<[_; 2]> = padded
            .map(|dim| (dim, self.dim_map(shard, layout, Dim::new(dim), shape[dim])))
            .collect();
        if maps.is_empty() {
            return shard;
        }
        let (filler, ty) = (filler(self), self.ty(shard));
        let element = self.table().element(ty);
        let masked = self.pointwise(&[shard], element, |out, elements| {
            let inside = |(dim, map): &(usize, crate::emit::IndexMap)| {
                let index = out.loop_index(*dim);
                map.is_inside(out, index, shape[*dim])
            };
            let conditions: SmallVec<[ValueId; 2]> = maps.iter().map(inside).collect();
            let inside = out.all(&conditions);
            out.select(inside, elements[0], filler)
        });
        self.cast(masked, ty)
    }

    fn permute(&mut self, shard: ValueId, from: &[Axis], to: &[Axis]) -> ValueId {
        let (receivers, held) = (self.group(to), self.position(from));
        self.transfer(OpKind::ShardSend, &receivers, held, shard);
        let (senders, wanted) = (self.group(from), self.position(to));
        self.transfer(OpKind::ShardRecv, &senders, wanted, shard)
    }

    /// `tensor` with the size `len` in `dim`. It loses its end there, or gains undefined elements.
    fn resize(&mut self, tensor: ValueId, dim: usize, len: i64) -> ValueId {
        let size = self.shape(tensor)[dim];
        if size == len || size < 0 || len < 0 {
            return tensor;
        }
        let mut sizes = self.sizes(tensor);
        sizes[dim] = Mixed::Static(len);
        let origin = Sizes::from_elem(Mixed::Static(0), sizes.len());
        if len < size {
            return self.extract_slice(tensor, &origin, &sizes);
        }
        let element = self.table().element(self.ty(tensor));
        let larger = self.empty(&sizes, element);
        self.insert_slice(tensor, larger, &origin)
    }
}

/// Whether some device holds indices of `dim` that lie outside `0..size`.
fn has_padding(layout: &Layout, dim: Dim, size: i64) -> bool {
    let splits = layout.splits.of(dim);
    if layout.tiling(dim).is_none() {
        return Split::pad(splits, size);
    }
    let ends = [0, Axis::group_size(axes_of(splits)) - 1]
        .map(|device| Intervals::of(layout, dim, size).at(device));
    ends.into_iter()
        .any(|interval| interval.is_none_or(|interval| interval.start < 0 || interval.end > size))
}
