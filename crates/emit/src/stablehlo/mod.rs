//! StableHLO as a target. Every shard has a static shape, and a device finds its place by `partition_id`.

mod collectives;
mod indices;
mod ops;
mod retile;

use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{Key, Mixed, OpKind, Shape, TypeId, ValueId};
use shardwright_sharding::reshard::Retiling;
use shardwright_sharding::{Axis, Combiner, Dim, Layout};

use crate::{Collective, Emitter, Held, Target};

pub use indices::{first_indices, index_type};
pub use ops::{Hlo, reducer};

/// StableHLO.
#[derive(Clone, Copy, Debug)]
pub struct StableHlo;

impl Target for StableHlo {
    fn collective(
        &self,
        out: &mut Emitter,
        collective: Collective,
        shard: ValueId,
        ty: TypeId,
    ) -> ValueId {
        Hlo(out).collective(collective, shard, ty)
    }

    fn only_on_first(
        &self,
        out: &mut Emitter,
        shard: ValueId,
        axes: &[Axis],
        combiner: Combiner,
    ) -> ValueId {
        let mut out = Hlo(out);
        let position = out.position(axes);
        let (first, neutral) = (out.like(position, 0), out.neutral(shard, combiner));
        let is_first = out.compare(ComparisonDirection::Eq, position, first);
        out.select((is_first, &[]), shard, neutral)
    }

    fn permute(&self, out: &mut Emitter, shard: ValueId, from: &[Axis], to: &[Axis]) -> ValueId {
        let mut out = Hlo(out);
        let [senders, receivers] = [from, to].map(|axes| out.groups(axes).concat());
        out.permute(
            shard,
            &Vec::from_iter(senders.into_iter().zip(receivers).map(<[i64; 2]>::from)),
        )
    }

    fn retile(
        &self,
        out: &mut Emitter,
        held: Held,
        dim: Dim,
        retiling: Retiling,
        next: &Layout,
    ) -> ValueId {
        Hlo(out).retile(held, dim, retiling, next)
    }

    fn expand(&self, out: &mut Emitter, tensor: ValueId, _: &[usize], sizes: &[Mixed]) -> ValueId {
        Hlo(out).reshape(tensor, &Shape::from_iter(sizes.iter().map(|size| size.or_marker())))
    }

    fn collapse(&self, out: &mut Emitter, tensor: ValueId, _: &[usize], ty: TypeId) -> ValueId {
        out.value_op(OpKind::StablehloReshape, &[tensor], ty, &[])
    }

    fn arrange(
        &self,
        out: &mut Emitter,
        tensor: ValueId,
        dims: &[usize],
        sizes: &[Mixed],
    ) -> ValueId {
        let shape = Shape::from_iter(sizes.iter().map(|size| size.or_marker()));
        Hlo(out).broadcast(tensor, &shape, dims)
    }

    fn resize(&self, out: &mut Emitter, tensor: ValueId, dim: usize, len: i64) -> ValueId {
        let (size, mut out) = (out.shape(tensor)[dim], Hlo(out));
        if len < size {
            return out.rows(tensor, dim, 0, len);
        }
        let filler = out.zero(tensor);
        out.pad_dim(tensor, filler, dim, [0, len - size, 0])
    }

    fn reshape(&self, out: &mut Emitter, tensor: ValueId, shape: &[i64]) -> ValueId {
        Hlo(out).reshape(tensor, shape)
    }

    fn transpose(&self, out: &mut Emitter, tensor: ValueId, order: &[i64]) -> ValueId {
        let shape = Shape::from_iter(order.iter().map(|&dim| out.shape(tensor)[dim as usize]));
        let (ty, order) =
            (Hlo(out).shaped(tensor, &shape), out.array_entry(Key::PERMUTATION, order));
        out.value_op(OpKind::StablehloTranspose, &[tensor], ty, &[order])
    }

    fn join_columns(&self, out: &mut Emitter, matrices: &[ValueId]) -> ValueId {
        Hlo(out).concatenate(matrices, 1)
    }

    fn columns(&self, out: &mut Emitter, matrix: ValueId, start: i64, len: i64) -> ValueId {
        Hlo(out).rows(matrix, 1, start, len)
    }

    fn blank(&self, out: &mut Emitter, held: Held, to: &Layout) -> ValueId {
        let ty = Hlo(out).shaped(held.shard, &to.shard_shape(held.shape));
        out.hlo_splat(0, ty)
    }

    fn barrier(&self, out: &mut Emitter, value: ValueId) -> ValueId {
        let ty = out.ty(value);
        out.value_op(OpKind::StablehloOptimizationBarrier, &[value], ty, &[])
    }

    fn copy(&self, out: &mut Emitter, value: ValueId, ty: TypeId) -> ValueId {
        let is_static = out.tensor(value).is_some_and(|tensor| tensor.is_static());
        let kind =
            if is_static { OpKind::StablehloReshape } else { OpKind::StablehloOptimizationBarrier };
        out.value_op(kind, &[value], ty, &[])
    }
}
