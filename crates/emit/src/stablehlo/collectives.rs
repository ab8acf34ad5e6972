//! StableHLO's collectives, as XLA wants them.

use shardwright_ir::stablehlo::{ChannelHandle, ComparisonDirection};
use shardwright_ir::{AttrId, Key, OpKind, Scalar, TypeId, ValueId};
use shardwright_sharding::{Axis, Combiner, TensorSize};

use super::ops::{Hlo, reducer};
use crate::Collective;

impl Hlo<'_> {
    pub(super) fn collective(
        &mut self,
        collective: Collective,
        shard: ValueId,
        ty: TypeId,
    ) -> ValueId {
        let Collective { axes, gathered, split, combiner } = collective;
        let count = Axis::group_size(axes.iter().copied()) as usize;
        if let (None, Some(dim), None) = (gathered, split, combiner) {
            let lens = TensorSize::of(self.table(), ty).shape;
            let start = self.own(axes, &Vec::from_iter((0..count as i64).map(|it| it * lens[dim])));
            return self.dynamic_slice(shard, &[(dim, start)], &lens);
        }
        let mut attrs = vec![self.channel(), (Key::REPLICA_GROUPS, self.replica_groups(axes))];
        let (kind, numbers): (_, &[(Key, usize)]) = match (gathered, split) {
            (Some(joined), Some(dealt)) => (
                OpKind::StablehloAllToAll,
                &[
                    (Key::CONCAT_DIMENSION, joined),
                    (Key::SPLIT_DIMENSION, dealt),
                    (Key::SPLIT_COUNT, count),
                ],
            ),
            (Some(dim), None) => (OpKind::StablehloAllGather, &[(Key::ALL_GATHER_DIM, dim)]),
            (None, Some(dim)) => (OpKind::StablehloReduceScatter, &[(Key::SCATTER_DIMENSION, dim)]),
            (None, None) => (OpKind::StablehloAllReduce, &[]),
        };
        attrs.extend(numbers.iter().map(|&(key, number)| self.int_entry(key, number as i64)));
        if kind != OpKind::StablehloAllToAll {
            attrs.push((Key::USE_GLOBAL_DEVICE_IDS, AttrId::UNIT));
        }
        let Some(combiner) = combiner else { return self.value_op(kind, &[shard], ty, &attrs) };
        let (element, shape) = (self.table().element(ty), TensorSize::of(self.table(), ty).shape);
        let part = self.encoded(shard, combiner);
        let (ty, travels) = (self.shaped(part, &shape), self.table().element(self.ty(part)));
        let (region, attrs) =
            (self.hlo_reducer(reducer(combiner), travels), self.table_mut().dictionary(&attrs));
        let op = self.op(kind, &[part], &[ty], attrs, &[region]);
        let mut combined = self.result(op);
        if travels != element && combiner != Combiner::UnsignedMax {
            combined = self.in_order(combined);
        }
        self.bitcast(combined, element)
    }

    /// What travels for `shard`. XLA's collectives skip NaNs on some devices, so floats are compared as
    /// integers. An unsigned maximum is that of the bits, whatever their type.
    fn encoded(&mut self, shard: ValueId, combiner: Combiner) -> ValueId {
        let Some(scalar) = self.table().scalar(self.ty(shard)) else { return shard };
        let int = match combiner {
            Combiner::UnsignedMax => Scalar::Unsigned(scalar.width() as u8),
            Combiner::Max | Combiner::Min if scalar.is_float() => Scalar::Int(scalar.width() as u8),
            _ => return shard,
        };
        let element = self.table_mut().scalar_type(int);
        let bits = self.bitcast(shard, element);
        if combiner == Combiner::UnsignedMax {
            return bits;
        }
        let (key, is_number) =
            (self.in_order(bits), self.compare(ComparisonDirection::Eq, shard, shard));
        // Each extreme is the key of a NaN.
        let extreme = self
            .neutral(key, if combiner == Combiner::Max { Combiner::Min } else { Combiner::Max });
        self.select((is_number, &[]), key, extreme)
    }

    /// Between the bits of floats and integers that have their order, in either direction.
    fn in_order(&mut self, bits: ValueId) -> ValueId {
        let width = self.table().scalar(self.ty(bits)).map_or(1, Scalar::width);
        let sign = self.with(OpKind::StablehloShiftRightArithmetic, bits, i64::from(width) - 1);
        let flips = self.with(OpKind::StablehloShiftRightLogical, sign, 1);
        self.binary(OpKind::StablehloXor, bits, flips)
    }

    /// Sends `value` from one position to another for each of `pairs`, in every group that spans `axes`.
    pub(super) fn send(&mut self, value: ValueId, axes: &[Axis], pairs: &[[usize; 2]]) -> ValueId {
        let groups = self.groups(axes);
        let pairs =
            groups.iter().flat_map(|group| pairs.iter().map(|pair| pair.map(|end| group[end])));
        self.permute(value, &Vec::from_iter(pairs))
    }

    pub(super) fn permute(&mut self, value: ValueId, pairs: &[[i64; 2]]) -> ValueId {
        let (attrs, ty) = (
            [self.channel(), self.matrix_entry(Key::SOURCE_TARGET_PAIRS, pairs, 2)],
            self.ty(value),
        );
        self.value_op(OpKind::StablehloCollectivePermute, &[value], ty, &attrs)
    }

    fn replica_groups(&mut self, axes: &[Axis]) -> AttrId {
        self.0.groups.get(axes).copied().unwrap_or_else(|| {
            let groups = self.groups(axes);
            let (_, attr) = self.matrix_entry(Key::REPLICA_GROUPS, &groups, groups[0].len());
            self.0.groups.insert(axes.into(), attr);
            attr
        })
    }

    /// The devices of each group that spans `axes`, by their positions.
    pub(super) fn groups(&self, axes: &[Axis]) -> Vec<Vec<i64>> {
        let devices = self.devices();
        let offsets = axes.iter().fold(vec![0], |offsets, axis| {
            offsets
                .iter()
                .flat_map(|offset| (0..axis.size).map(move |at| offset + at * axis.stride))
                .collect()
        });
        let is_first =
            |place: &u32| axes.iter().all(|axis| (place / axis.stride).is_multiple_of(axis.size));
        let group =
            |first: u32| offsets.iter().map(|offset| devices[(first + offset) as usize]).collect();
        (0..devices.len() as u32).filter(is_first).map(group).collect()
    }

    /// Without a channel, a collective is among replicas. All may share one.
    fn channel(&mut self) -> (Key, AttrId) {
        self.entry_of(Key::CHANNEL_HANDLE, ChannelHandle { handle: 1, r#type: 1 })
    }
}
