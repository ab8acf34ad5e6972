//! Between global sizes and those of this device's shard.

use shardwright_ir::{Attr, DYNAMIC, IntPredicate, Key, Mixed, OpKind, TypeId, ValueId};
use shardwright_sharding::{Dim, EVEN, Layout, Split, Tiling};

use super::shorthands::Shorthands;
use crate::{Emitter, Sizes, axes_of};

impl Emitter {
    /// The local size of a range of size `global` under `splits`, all of one place. Asserts that a
    /// dynamic size divides.
    pub fn local_size<P: Copy>(&mut self, splits: &[Split<P>], global: Mixed) -> Mixed {
        let known = Split::local_size(splits, global.or_marker());
        if splits.is_empty() || known != DYNAMIC {
            return if splits.is_empty() { global } else { Mixed::Static(known) };
        }
        let (even, fixed) = splits.split_at(splits.partition_point(|split| split.block == EVEN));
        let parts = self.group_size(&axes_of(even));
        let unit = self.mul(parts, Mixed::Static(fixed.first().map_or(1, |split| split.period())));
        self.assert_divides(global, unit);
        let devices = self.mul(
            parts,
            Mixed::Static(fixed.iter().map(|split| i64::from(split.axis.size)).product()),
        );
        self.index_op(OpKind::ArithDivui, global, devices)
    }

    pub(crate) fn assert_divides(&mut self, size: Mixed, divisor: Mixed) {
        let rest = self.index_op(OpKind::ArithRemui, size, divisor);
        if rest != Mixed::Static(0) {
            let divides = self.test(IntPredicate::Eq, rest, Mixed::Static(0));
            self.assert(
                divides,
                "a dynamic size does not divide evenly over the devices that split it",
            );
        }
    }

    /// The size of each dimension of this device's shard, tilings included.
    pub fn shard_sizes(&mut self, layout: &Layout, global: &[Mixed]) -> Sizes {
        global
            .iter()
            .enumerate()
            .map(|(dim, &size)| self.shard_size(layout, Dim::new(dim), size))
            .collect()
    }

    /// The size of one dimension of it.
    pub fn shard_size(&mut self, layout: &Layout, dim: Dim, global: Mixed) -> Mixed {
        let splits = layout.splits.of(dim);
        match (layout.shard_size(dim, global.or_marker()), layout.tiling(dim)) {
            (DYNAMIC, Some(Tiling::Offsets(_))) => self.listed_size(layout, dim),
            (DYNAMIC, Some(Tiling::Halo { low, high })) => {
                let block = self.local_size(splits, global);
                self.add(block, Mixed::Static(low + high))
            }
            (DYNAMIC, _) => self.local_size(splits, global),
            (size, _) => Mixed::Static(size),
        }
    }

    /// The global size of `dim`, which the global type gives as `size`, of a tensor whose shard is `shard`.
    pub fn global_size(&mut self, shard: ValueId, layout: &Layout, dim: Dim, size: i64) -> Mixed {
        let halos = match (size, layout.tiling(dim)) {
            (DYNAMIC, Some(Tiling::Offsets(offsets))) => {
                return Mixed::Static(offsets[offsets.len() - 1]);
            }
            (DYNAMIC, Some(Tiling::Halo { low, high })) => low + high,
            (DYNAMIC, _) => 0,
            _ => return Mixed::Static(size),
        };
        let local = self.size(shard, dim.index());
        let block = self.sub(local, Mixed::Static(halos));
        let devices = self.group_size(&axes_of(layout.splits.of(dim)));
        self.mul(block, devices)
    }

    /// The size of a dimension with listed offsets, from `shard.shard_shape`.
    fn listed_size(&mut self, layout: &Layout, dim: Dim) -> Mixed {
        let Some(Tiling::Offsets(offsets)) = layout.tiling(dim) else { return Mixed::Static(0) };
        let group = self.group(&axes_of(layout.splits.of(dim)));
        let sharding = shardwright_ir::shard::Sharding {
            grid: group.grid.name.clone(),
            split_axes: [group.axes[..].into()].into(),
            offsets: offsets.clone(),
            ..Default::default()
        };
        let sharding = sharding.write(self);
        let every_axis: Vec<i64> = (0..group.grid.shape.len() as i64).collect();
        let device: Vec<ValueId> =
            self.process_multi_index(&group.grid.name, &every_axis).collect();
        let attrs = [
            self.static_list(Key::DIMS, &[Mixed::Static(offsets[offsets.len() - 1])]),
            self.static_list(
                Key::DEVICE,
                &device.iter().copied().map(Mixed::Dynamic).collect::<Sizes>(),
            ),
            self.operand_groups(&[0, 1, device.len() as i64]),
        ];
        Mixed::Dynamic(self.value_op(
            OpKind::ShardShardShape,
            &[&[sharding], &device[..]].concat(),
            TypeId::INDEX,
            &attrs,
        ))
    }

    /// A constant tensor of integers, or a TOSA shape if `kind` is `tosa.const_shape`.
    pub fn int_list(&mut self, kind: OpKind, values: &[i64], element: TypeId) -> ValueId {
        let tensor = self.table_mut().tensor_type(&[values.len() as i64], element);
        let literal = if values.is_empty() { String::new() } else { format!("{values:?}") };
        let literal =
            self.table_mut().intern_attr(Attr::Dense { ty: tensor, literal: literal.into() });
        if kind == OpKind::TosaConstShape {
            let ty =
                self.table_mut().intern_type(shardwright_ir::Type::TosaShape(values.len() as u32));
            return self.value_op(kind, &[], ty, &[(Key::VALUES, literal)]);
        }
        self.value_op(kind, &[], tensor, &[(Key::VALUE, literal)])
    }
}
