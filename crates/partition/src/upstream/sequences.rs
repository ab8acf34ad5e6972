//! The op sequences in which mlir-opt differs from us, each for the cases that it gets right.

use shardwright_ir::shard::Sharding;
use shardwright_ir::{Attr, DYNAMIC, Key, Mixed, OpKind, Scalar, TypeId, ValueId};
use shardwright_sharding::{Axis, Dim, Layout, Split, TensorSize, Tiling};

use crate::Style;
use crate::emit::{Emitter, Sizes};
use crate::lower::Local;

impl Emitter {
    /// mlir-opt asks for the size of the group that shares a reduction's init, and does not use it.
    pub(crate) fn ask_group_size(&mut self, axes: &[Axis]) {
        if self.style == Style::Upstream {
            let group = self.group(axes);
            self.grid_shape(&group.grid.name, &group.axes);
        }
    }

    /// One `update_halo` for all dimensions, if a reshard only adds halos that neighbours can fill.
    pub(crate) fn add_halos_at_once(
        &mut self,
        shard: ValueId,
        global: TypeId,
        [from, to]: [&Layout; 2],
    ) -> Option<ValueId> {
        let only_tilings_differ = from.splits == to.splits && from.partial == to.partial;
        if self.style != Style::Upstream || !only_tilings_differ || !from.tilings.is_empty() {
            return None;
        }
        let shape = TensorSize::of(self.table(), global).shape;
        let sharding =
            self.sharding(to, &shape).filter(|sharding| !sharding.halo_sizes.is_empty())?;
        let blocks = from.shard_shape(&shape);
        let low_halo = |(index, &block): (usize, &i64)| {
            let dim = Dim::new(index);
            let (low, high) = match to.tiling(dim) {
                Some(&Tiling::Halo { low, high }) => (low, high),
                _ => (0, 0),
            };
            let fits = block != DYNAMIC && low.max(high) <= block;
            (fits && !Split::pad(to.splits.of(dim), shape[index])).then_some(Mixed::Static(low))
        };
        let offsets: Sizes = blocks.iter().enumerate().map(low_halo).collect::<Option<_>>()?;
        let sizes: Sizes = to.shard_shape(&shape).into_iter().map(Mixed::Static).collect();
        let element = self.table().element(global);
        let larger = self.empty(&sizes, element);
        let larger = self.insert_slice(shard, larger, &offsets);
        let attrs = [
            self.grid_attr(&sharding.grid),
            (Key::SPLIT_AXES, self.table_mut().intern_attr(Attr::AxisLists(sharding.split_axes))),
            (Key::STATIC_HALO_SIZES, self.table_mut().array(Scalar::Int(64), &sharding.halo_sizes)),
        ];
        let (ty, wanted) = (self.ty(larger), to.shard_type(self.table_mut(), global));
        let updated = self.value_op(OpKind::ShardUpdateHalo, &[larger], ty, &attrs);
        Some(self.cast(updated, wanted))
    }

    /// The sharding for `layout` on the function's grid, without the whole dimensions at its end.
    fn sharding(&self, layout: &Layout, shape: &[i64]) -> Option<Sharding> {
        let sharding = layout.finished().to_sharding(self.grid.as_ref()?, shape)?;
        let last = sharding.split_axes.iter().rposition(|axes| !axes.is_empty())?;
        Some(Sharding { split_axes: sharding.split_axes[..=last].into(), ..sharding })
    }
}

/// A `tensor.empty` with listed offsets, sized by one `shard_shape` of the whole tensor.
pub(crate) fn empty(local: &mut Local) -> Option<ValueId> {
    let (out, ty) = (&mut *local.out, local.result_types[0]);
    let (layout, shape) = (*local.layouts.last()?, local.body.shape(local.body.result(local.op)));
    if out.style != Style::Upstream || out.table().tensor(ty)?.is_static() {
        return None;
    }
    let sharding = out.sharding(layout, shape).filter(|sharding| !sharding.offsets.is_empty())?;
    let mut dynamic = local.operands.iter().copied().map(Mixed::Dynamic);
    let size =
        |&size: &i64| if size == DYNAMIC { dynamic.next() } else { Some(Mixed::Static(size)) };
    let dims: Sizes = shape.iter().map(size).collect::<Option<_>>()?;
    let rank = out.grid.as_ref()?.shape.len();

    let (grid, sharding) = (out.grid_attr(&sharding.grid), sharding.write(out));
    let every_axis = (Key::AXES, out.table_mut().array(Scalar::Int(16), &[]));
    let attrs = out.table_mut().dictionary(&[grid, every_axis]);
    let query = out.op(OpKind::ShardProcessMultiIndex, &[], &vec![TypeId::INDEX; rank], attrs, &[]);
    let device: Sizes = out.results(query).map(Mixed::Dynamic).collect();
    let attrs = [
        out.static_list(Key::DIMS, &dims),
        out.static_list(Key::DEVICE, &device),
        out.operand_groups(&[local.operands.len() as i64, 1, rank as i64]),
    ];
    let attrs = out.table_mut().dictionary(&attrs);
    let mut operands = [local.operands, &[sharding]].concat();
    operands.extend(out.results(query));
    let query =
        out.op(OpKind::ShardShardShape, &operands, &vec![TypeId::INDEX; dims.len()], attrs, &[]);

    let dynamic_size = |(index, listed): (usize, ValueId)| {
        let dim = Dim::new(index);
        let own = dims[index].value().filter(|_| layout.splits.of(dim).is_empty());
        (layout.shard_size(dim, shape[index]) == DYNAMIC).then_some(own.unwrap_or(listed))
    };
    let sizes: Vec<ValueId> = out.results(query).enumerate().filter_map(dynamic_size).collect();
    let empty = out.op(OpKind::TensorEmpty, &sizes, &[ty], local.body[local.op].attrs, &[]);
    Some(out.result(empty))
}
