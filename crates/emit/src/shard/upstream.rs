//! The op sequences in which mlir-opt differs from us, each for the cases that it gets right.

use shardwright_ir::shard::Sharding;
use shardwright_ir::{Attr, DYNAMIC, Key, Mixed, OpKind, Scalar, ValueId};
use shardwright_sharding::{Axis, Dim, Layout, Split, Tiling};

use crate::{Emitter, Held, Sizes, Style};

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
        Held { shard, shape, layout: from }: Held,
        to: &Layout,
    ) -> Option<ValueId> {
        let only_tilings_differ = from.splits == to.splits && from.partial == to.partial;
        if self.style != Style::Upstream || !only_tilings_differ || !from.tilings.is_empty() {
            return None;
        }

        let sharding =
            self.sharding(to, shape).filter(|sharding| !sharding.halo_sizes.is_empty())?;
        let blocks = from.shard_shape(shape);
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
        let sizes: Sizes = to.shard_shape(shape).into_iter().map(Mixed::Static).collect();
        let element = self.table().element(self.ty(shard));
        let larger = self.empty(&sizes, element);
        let larger = self.insert_slice(shard, larger, &offsets);
        let attrs = [
            self.grid_attr(&sharding.grid),
            (Key::SPLIT_AXES, self.table_mut().intern_attr(Attr::AxisLists(sharding.split_axes))),
            (Key::STATIC_HALO_SIZES, self.table_mut().array(Scalar::Int(64), &sharding.halo_sizes)),
        ];
        let ty = self.ty(larger);
        Some(self.value_op(OpKind::ShardUpdateHalo, &[larger], ty, &attrs))
    }

    /// The sharding for `layout` on the function's grid, without the whole dimensions at its end.
    pub fn sharding(&self, layout: &Layout, shape: &[i64]) -> Option<Sharding> {
        let sharding = layout.finished().to_sharding(self.grid.as_ref()?, shape)?;
        let last = sharding.split_axes.iter().rposition(|axes| !axes.is_empty())?;
        Some(Sharding { split_axes: sharding.split_axes[..=last].into(), ..sharding })
    }
}
