//! Several reshards with one collective for each of their steps, for any target.
//!
//! Each shard becomes a matrix with one row for each device that it is sent to or comes from, and the matrices
//! travel side by side.

use shardwright_ir::{Mixed, Shape, TypeId, ValueId};
use shardwright_sharding::reshard::{Action, Step};
use shardwright_sharding::{Layout, TensorSize};

use crate::reshard::cut;
use crate::{Collective, Emitter};

/// A reshard of a tensor with a static shape.
#[derive(Clone, Copy, Debug)]
pub struct Packed<'a> {
    /// This device's part.
    pub shard: ValueId,
    /// The type of the whole tensor.
    pub global: TypeId,
    /// The layout that it has.
    pub layout: &'a Layout,
    /// The steps that it has yet to take.
    pub moves: &'a [Step],
}

impl Emitter {
    /// The last shard of each of `members`. Their moves are the same slices, gathers and reductions over the
    /// same axes, on any dimensions, and add or drop no padding.
    pub fn reshard_together(&mut self, mut members: Vec<Packed>) -> Vec<ValueId> {
        while let Some(step) = members[0].moves.first() {
            let shards = match step.traffic() {
                Some(_) => self.collective_together(&members),
                None => Vec::from_iter(members.iter().map(|it| {
                    self.reshard_by(
                        it.shard,
                        it.global,
                        [it.layout, &it.moves[0].layout],
                        &it.moves[..1],
                    )
                })),
            };
            for (member, shard) in members.iter_mut().zip(shards) {
                let (layout, moves) = (&member.moves[0].layout, &member.moves[1..]);
                *member = Packed { shard, layout, moves, ..*member };
            }
        }
        members.iter().map(|member| member.shard).collect()
    }

    fn collective_together(&mut self, members: &[Packed]) -> Vec<ValueId> {
        let combiner = members[0].layout.partial.as_ref().map(|partial| partial.combiner);
        let (collective, rows) = match &members[0].moves[0].action {
            Action::Gather(run) => (
                Collective { axes: &run.axes, gathered: Some(0), ..Collective::default() },
                [1, run.devices()],
            ),
            Action::ReduceScatter(run) => (
                Collective { axes: &run.axes, split: Some(0), combiner, gathered: None },
                [run.devices(), 1],
            ),
            Action::AllReduce(axes) => {
                (Collective { axes, combiner, ..Collective::default() }, [1, 1])
            }
            other => unreachable!("no bucket has {other:?}"),
        };
        // The elements of each member for one device, as runs that are apart in the larger shard, and their length.
        let runs = |member: &Packed| {
            let (shape, layout) = (self.shape(member.shard), member.layout);
            let (dim, len) = match &member.moves[0].action {
                Action::Gather(run) => (run.dim.index(), cut(layout, run, run.block).below),
                Action::ReduceScatter(run) => (
                    run.dim.index(),
                    cut(layout, run, run.block * rows[0]).below.map(|it| it / rows[0]),
                ),
                _ => return [1, shape.iter().product()],
            };
            let len = len.unwrap_or(1) * shape[dim + 1..].iter().product::<i64>();
            [shape.iter().product::<i64>() / rows[0] / len, len]
        };
        let runs = Vec::from_iter(members.iter().map(runs));
        let parts = members.iter().zip(&runs).map(|(member, &[count, len])| {
            self.swapped(member.shard, [count, rows[0], len], &[rows[0], count * len])
        });
        let parts = Vec::from_iter(parts);
        let packed = self.target.join_columns(self, &parts);
        let (ty, columns) = (self.ty(packed), self.shape(packed)[1]);
        let ty = self.table_mut().with_shape(ty, &[rows[1], columns]);
        let (moved, mut start) = (self.target.collective(self, collective, packed, ty), 0);
        let unpacked = |(member, [count, len]): (&Packed, [i64; 2])| {
            let part = self.target.columns(self, moved, start, count * len);
            start += count * len;
            let shape = member.moves[0]
                .layout
                .shard_shape(&TensorSize::of(self.table(), member.global).shape);
            self.swapped(part, [rows[1], count, len], &shape)
        };
        members.iter().zip(runs).map(unpacked).collect()
    }

    /// `tensor`, seen with the shape `view`, with the first two dimensions of that swapped, and then as `shape`.
    fn swapped(&mut self, mut tensor: ValueId, view: [i64; 3], shape: &[i64]) -> ValueId {
        if view[0] > 1 && view[1] > 1 {
            tensor = self.reshaped(tensor, &view);
            tensor = self.target.transpose(self, tensor, &[1, 0, 2]);
        }
        self.reshaped(tensor, shape)
    }

    fn reshaped(&mut self, tensor: ValueId, shape: &[i64]) -> ValueId {
        if self.shape(tensor) == shape { tensor } else { self.target.reshape(self, tensor, shape) }
    }
}

/// [`Target::reshape`](crate::Target::reshape) for a language that can only merge or divide dimensions.
pub(crate) fn reshape_in_two(out: &mut Emitter, mut tensor: ValueId, shape: &[i64]) -> ValueId {
    let (target, old, ty) = (out.target, Shape::from_slice(out.shape(tensor)), out.ty(tensor));
    if !old.is_empty() && (old.len() > 1 || shape.is_empty()) {
        // A tensor of rank 0 has no groups of dimensions.
        let (merged, groups): (&[i64], &[usize]) =
            if shape.is_empty() { (&[], &[]) } else { (&[old.iter().product()], &[old.len()]) };
        let ty = out.table_mut().with_shape(ty, merged);
        tensor = target.collapse(out, tensor, groups, ty);
    }
    if out.shape(tensor) == shape {
        return tensor;
    }
    let (sizes, groups) = (Vec::from_iter(shape.iter().copied().map(Mixed::Static)), [shape.len()]);
    target.expand(out, tensor, &groups[..old.len().min(1)], &sizes)
}
