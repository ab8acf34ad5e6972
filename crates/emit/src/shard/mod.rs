//! The shard dialect as a target, with linalg, tensor, arith and scf for what a device does by itself.

mod grids;
mod indices;
mod partial;
mod retile;
mod shorthands;
mod sizes;
mod upstream;

use shardwright_ir::{
    AffineMap, Attr, AttrId, Builder, IntPredicate, IteratorKind, Key, Mixed, OpKind, Scalar,
    Shape, TypeId, ValueId,
};
use shardwright_sharding::reshard::Retiling;
use shardwright_sharding::{Axis, Combiner, Dim, Layout};
use smallvec::SmallVec;

use crate::{Collective, Emitter, Held, Sizes, Target};

pub use indices::IndexMap;
pub use shorthands::Shorthands;

/// The shard dialect.
#[derive(Clone, Copy, Debug)]
pub struct ShardDialect;

impl Target for ShardDialect {
    fn collective(
        &self,
        out: &mut Emitter,
        collective: Collective,
        shard: ValueId,
        ty: TypeId,
    ) -> ValueId {
        let Collective { axes, gathered, split, combiner } = collective;
        let (kind, keys) = match (gathered, split, combiner) {
            (Some(_), Some(_), _) => (OpKind::ShardAllToAll, [Key::CONCAT_AXIS, Key::SPLIT_AXIS]),
            (Some(_), None, _) => (OpKind::ShardAllGather, [Key::GATHER_AXIS; 2]),
            (None, Some(_), None) => (OpKind::ShardAllSlice, [Key::SLICE_AXIS; 2]),
            (None, Some(_), Some(_)) => (OpKind::ShardReduceScatter, [Key::SCATTER_AXIS; 2]),
            (None, None, _) => (OpKind::ShardAllReduce, [Key::AXIS; 2]),
        };
        let dims = keys.into_iter().zip([gathered, split]);
        let attrs: SmallVec<[_; 3]> =
            dims.filter_map(|(key, dim)| Some(out.index_attr(key, dim?))).collect();
        match combiner {
            Some(combiner) => out.reduce(kind, (shard, ty), axes, combiner, &attrs),
            None => out.collective_over(kind, axes, shard, ty, &attrs),
        }
    }

    fn only_on_first(
        &self,
        out: &mut Emitter,
        shard: ValueId,
        axes: &[Axis],
        combiner: Combiner,
    ) -> ValueId {
        let position = out.position(axes);
        out.ask_group_size(axes);
        let is_first = out.test(IntPredicate::Eq, position, Mixed::Static(0));
        out.or_neutral(is_first, shard, combiner)
    }

    fn permute(&self, out: &mut Emitter, shard: ValueId, from: &[Axis], to: &[Axis]) -> ValueId {
        let (receivers, held) = (out.group(to), out.position(from));
        out.transfer(OpKind::ShardSend, &receivers, held, shard);
        let (senders, wanted) = (out.group(from), out.position(to));
        out.transfer(OpKind::ShardRecv, &senders, wanted, shard)
    }

    fn retile(
        &self,
        out: &mut Emitter,
        held: Held,
        dim: Dim,
        retiling: Retiling,
        next: &Layout,
    ) -> ValueId {
        out.retile(held, dim, retiling, next)
    }

    fn expand(
        &self,
        out: &mut Emitter,
        tensor: ValueId,
        groups: &[usize],
        sizes: &[Mixed],
    ) -> ValueId {
        let (shape, ty): (Shape, _) =
            (sizes.iter().map(|size| size.or_marker()).collect(), out.ty(tensor));
        let ty = out.table_mut().with_shape(ty, &shape);
        let attrs = [reassociation(out, groups), out.static_list(Key::STATIC_OUTPUT_SHAPE, sizes)];
        let operands: SmallVec<[ValueId; 3]> =
            [tensor].into_iter().chain(sizes.iter().filter_map(|size| size.value())).collect();
        out.value_op(OpKind::TensorExpandShape, &operands, ty, &attrs)
    }

    fn collapse(
        &self,
        out: &mut Emitter,
        tensor: ValueId,
        groups: &[usize],
        ty: TypeId,
    ) -> ValueId {
        let attrs = [reassociation(out, groups)];
        out.value_op(OpKind::TensorCollapseShape, &[tensor], ty, &attrs)
    }

    fn arrange(
        &self,
        out: &mut Emitter,
        tensor: ValueId,
        dims: &[usize],
        sizes: &[Mixed],
    ) -> ValueId {
        if dims.len() == sizes.len() && dims.is_sorted() {
            return tensor;
        }
        let (rank, element) = (sizes.len(), out.table().element(out.ty(tensor)));
        let (init, iterators) = (out.empty(sizes, element), vec![IteratorKind::Parallel; rank]);
        let maps = [AffineMap::projection(rank, dims.iter().copied()), AffineMap::identity(rank)];
        out.generic(&[tensor], &[init], maps, &iterators, |_, it| [it[0]]).next().unwrap_or(init)
    }

    fn resize(&self, out: &mut Emitter, tensor: ValueId, dim: usize, len: i64) -> ValueId {
        let mut sizes = out.sizes(tensor);
        sizes[dim] = Mixed::Static(len);
        let origin = Sizes::from_elem(Mixed::Static(0), sizes.len());
        if len < out.shape(tensor)[dim] {
            return out.extract_slice(tensor, &origin, &sizes);
        }
        let element = out.table().element(out.ty(tensor));
        let larger = out.empty(&sizes, element);
        out.insert_slice(tensor, larger, &origin)
    }

    fn reshape(&self, out: &mut Emitter, tensor: ValueId, shape: &[i64]) -> ValueId {
        crate::bucket::reshape_in_two(out, tensor, shape)
    }

    fn transpose(&self, out: &mut Emitter, tensor: ValueId, order: &[i64]) -> ValueId {
        let sizes: Sizes = order.iter().map(|&dim| out.size(tensor, dim as usize)).collect();
        let element = out.table().element(out.ty(tensor));
        let (empty, order) = (out.empty(&sizes, element), out.array_entry(Key::PERMUTATION, order));
        let ty = out.ty(empty);
        out.value_op(OpKind::LinalgTranspose, &[tensor, empty], ty, &[order])
    }

    fn join_columns(&self, out: &mut Emitter, matrices: &[ValueId]) -> ValueId {
        let columns = matrices.iter().map(|&matrix| out.shape(matrix)[1]).sum();
        let (shape, ty) = ([out.shape(matrices[0])[0], columns], out.ty(matrices[0]));
        let (ty, dim) = (out.table_mut().with_shape(ty, &shape), out.int_entry(Key::DIM, 1));
        out.value_op(OpKind::TensorConcat, matrices, ty, &[dim])
    }

    fn columns(&self, out: &mut Emitter, matrix: ValueId, start: i64, len: i64) -> ValueId {
        let sizes = [out.shape(matrix)[0], len].map(Mixed::Static);
        out.extract_slice(matrix, &[0, start].map(Mixed::Static), &sizes)
    }

    fn blank(&self, out: &mut Emitter, held: Held, to: &Layout) -> ValueId {
        let size = |(dim, &size)| out.global_size(held.shard, held.layout, Dim::new(dim), size);
        let sizes: Sizes = held.shape.iter().enumerate().map(size).collect();
        let (sizes, element) =
            (out.shard_sizes(to, &sizes), out.table().element(out.ty(held.shard)));
        out.empty(&sizes, element)
    }

    fn copy(&self, out: &mut Emitter, value: ValueId, ty: TypeId) -> ValueId {
        if out.tensor(value).is_some() {
            return out.value_op(OpKind::TensorCast, &[value], ty, &[]);
        }
        let always = out.constant(1, Scalar::Int(1));
        out.select(always, value, value)
    }

    fn assert_divides(&self, out: &mut Emitter, size: Mixed, axes: &[Axis], unit: i64) {
        let devices = out.group_size(axes);
        let divisor = out.mul(devices, Mixed::Static(unit));
        out.assert_divides(size, divisor);
    }

    fn reshard(&self, out: &mut Emitter, held: Held, to: &Layout) -> Option<ValueId> {
        out.add_halos_at_once(held, to)
    }
}

fn reassociation(out: &mut Builder, groups: &[usize]) -> (Key, AttrId) {
    let mut dims = 0..;
    let mut group = |&len: &usize| {
        let numbers =
            dims.by_ref().take(len).map(|bits| Attr::Number { bits, ty: Scalar::Int(64) });
        out.list(numbers)
    };
    let lists = groups.iter().map(&mut group).collect();
    (Key::REASSOCIATION, out.table_mut().intern_attr(Attr::List(lists)))
}
