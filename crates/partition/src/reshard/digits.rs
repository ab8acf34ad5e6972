//! Collectives on digits of an index.
//!
//! A collective works on the leading digit of a dimension. Any other digit is first made a leading
//! one by a local reshape.

use shardwright_ir::{Attr, AttrId, DYNAMIC, Key, Mixed, OpKind, Scalar, Shape, ValueId};
use shardwright_sharding::reshard::Run;
use shardwright_sharding::{Axis, Dim, EVEN, Layout};
use smallvec::SmallVec;

use super::{Held, partial};
use crate::emit::{Emitter, Shorthands, Sizes, axes_of};

/// A place in the local index of a dimension: the product of the sizes below it, or the top.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cut {
    dim: usize,
    below: Option<i64>,
}

impl Emitter {
    /// A collective of `kind` that gathers the first run and splits the second, where there is one.
    pub(super) fn move_digits(
        &mut self,
        kind: OpKind,
        held: Held,
        runs: [Option<&Run>; 2],
        next: &Layout,
    ) -> ValueId {
        let [gathered, split] = runs;
        let axes = &gathered.or(split).expect("a step has a run").axes;
        let mut shard = held.shard;
        if let Some(run) = split {
            shard = self.make_divisible(held, run);
        }
        let cuts = [
            gathered.map(|run| cut(held.layout, run, run.block)),
            split.map(|run| cut(held.layout, run, run.block * run.devices())),
        ];
        let cuts = cuts.map(|cut| {
            let cut = cut?;
            Some(Cut {
                below: cut.below.filter(|&below| below != self.shape(shard)[cut.dim]),
                ..cut
            })
        });
        let (exposed, groups, [concat_dim, split_dim]) = self.expose(shard, cuts);

        let mut shape = Shape::from_slice(self.shape(exposed));
        let devices = if axes.iter().any(|axis| axis.dynamic) {
            DYNAMIC
        } else {
            Axis::group_size(axes.iter().copied())
        };
        let scale = |size: i64, by: fn(i64, i64) -> i64| {
            if size == DYNAMIC || devices == DYNAMIC { DYNAMIC } else { by(size, devices) }
        };
        if concat_dim != split_dim {
            concat_dim
                .into_iter()
                .for_each(|dim| shape[dim] = scale(shape[dim], |size, devices| size * devices));
            split_dim
                .into_iter()
                .for_each(|dim| shape[dim] = scale(shape[dim], |size, devices| size / devices));
        }
        let exposed_type = self.ty(exposed);
        let ty = self.table_mut().with_shape(exposed_type, &shape);
        let (concat_key, split_key) = match kind {
            OpKind::ShardAllToAll => (Key::CONCAT_AXIS, Key::SPLIT_AXIS),
            OpKind::ShardReduceScatter => (Key::GATHER_AXIS, Key::SCATTER_AXIS),
            _ => (Key::GATHER_AXIS, Key::SLICE_AXIS),
        };
        let dims = [(concat_key, concat_dim), (split_key, split_dim)];
        let attrs: SmallVec<[_; 3]> =
            dims.into_iter().filter_map(|(key, dim)| Some(self.index_attr(key, dim?))).collect();
        let moved = match kind {
            OpKind::ShardReduceScatter => {
                self.reduce(kind, (exposed, ty), axes, partial::combiner(held.layout), &attrs)
            }
            _ => self.collective_over(kind, axes, exposed, ty, &attrs),
        };
        let merged = self.collapse(moved, &groups);
        gathered.map_or(merged, |run| {
            let dim = run.dim.index();
            self.resize(merged, dim, next.shard_size(run.dim, held.shape[dim]))
        })
    }

    /// Pads a static dimension to a multiple of the period of `run`, or asserts that a dynamic one is.
    fn make_divisible(&mut self, held: Held, run: &Run) -> ValueId {
        let (dim, splits) = (run.dim.index(), held.layout.splits.of(run.dim));
        let local = self.size(held.shard, dim);
        if run.block == EVEN {
            let fixed = &splits[splits.partition_point(|split| split.block == EVEN)..];
            let unit =
                fixed.first().map_or(1, |first| first.period() / Axis::group_size(axes_of(fixed)));
            let devices = self.group_size(&run.axes);
            let divisor = self.mul(devices, Mixed::Static(unit));
            self.assert_divides(local, divisor);
            return held.shard;
        }
        let period = cut(held.layout, run, run.block * run.devices()).below.unwrap_or(1);
        let Mixed::Static(local) = local else {
            self.assert_divides(local, Mixed::Static(period));
            return held.shard;
        };
        self.resize(held.shard, dim, (local.max(1) as u64).next_multiple_of(period as u64) as i64)
    }

    /// Expands `tensor` so that a dimension starts at each cut. Returns the result, how many of its
    /// dimensions each old one became, and the dimension that starts at each cut.
    fn expose(
        &mut self,
        tensor: ValueId,
        cuts: [Option<Cut>; 2],
    ) -> (ValueId, SmallVec<[usize; 5]>, [Option<usize>; 2]) {
        let rank = self.shape(tensor).len();
        if cuts.iter().flatten().all(|cut| cut.below.is_none()) {
            return (tensor, SmallVec::from_elem(1, rank), cuts.map(|cut| cut.map(|cut| cut.dim)));
        }
        let (mut sizes, mut groups, mut starts) = (Sizes::new(), SmallVec::new(), [None; 2]);
        for dim in 0..rank {
            let mut places: SmallVec<[_; 3]> = cuts
                .iter()
                .flatten()
                .filter(|cut| cut.dim == dim)
                .filter_map(|cut| cut.below.map(Some))
                .collect();
            places.sort_unstable_by(|a, b| b.cmp(a));
            places.dedup();
            places.insert(0, None);
            groups.push(places.len());
            for (index, &below) in places.iter().enumerate() {
                for (start, cut) in starts.iter_mut().zip(cuts) {
                    *start = start.or((cut == Some(Cut { dim, below })).then_some(sizes.len()));
                }
                let above = below.map_or_else(|| self.size(tensor, dim), Mixed::Static);
                let next = places.get(index + 1).copied().flatten().unwrap_or(1);
                sizes.push(self.index_op(OpKind::ArithDivui, above, Mixed::Static(next)));
            }
        }
        (self.expand(tensor, &groups, &sizes), groups, starts)
    }

    /// `tensor.expand_shape`, in which each dimension becomes as many as `groups` says.
    pub(crate) fn expand(&mut self, tensor: ValueId, groups: &[usize], sizes: &[Mixed]) -> ValueId {
        let (shape, ty): (Shape, _) =
            (sizes.iter().map(|size| size.or_marker()).collect(), self.ty(tensor));
        let ty = self.table_mut().with_shape(ty, &shape);
        let attrs = [self.reassociation(groups), self.static_list(Key::STATIC_OUTPUT_SHAPE, sizes)];
        let operands: SmallVec<[ValueId; 3]> =
            [tensor].into_iter().chain(sizes.iter().filter_map(|size| size.value())).collect();
        self.value_op(OpKind::TensorExpandShape, &operands, ty, &attrs)
    }

    fn collapse(&mut self, tensor: ValueId, groups: &[usize]) -> ValueId {
        let (mut sizes, ty) = (self.shape(tensor), self.ty(tensor));
        if groups.len() == sizes.len() {
            return tensor;
        }
        let product = |&len: &usize| match sizes.split_off(..len).unwrap_or_default() {
            group if group.contains(&DYNAMIC) => DYNAMIC,
            group => group.iter().product(),
        };
        let shape: Shape = groups.iter().map(product).collect();
        let ty = self.table_mut().with_shape(ty, &shape);
        let attrs = [self.reassociation(groups)];
        self.value_op(OpKind::TensorCollapseShape, &[tensor], ty, &attrs)
    }

    fn reassociation(&mut self, groups: &[usize]) -> (Key, AttrId) {
        let mut dims = 0..;
        let mut group = |&len: &usize| {
            let numbers =
                dims.by_ref().take(len).map(|bits| Attr::Number { bits, ty: Scalar::Int(64) });
            self.list(numbers)
        };
        let lists = groups.iter().map(&mut group).collect();
        (Key::REASSOCIATION, self.table_mut().intern_attr(Attr::List(lists)))
    }
}

/// Where the global place value `place` lies in the local index of the dimension of `run`.
fn cut(layout: &Layout, run: &Run, place: i64) -> Cut {
    let lower =
        layout.splits.of(run.dim).iter().filter(|split| split.block != EVEN && split.block < place);
    // The run may be a part of a merged split, of which only what lies below counts.
    let devices: i64 = lower.map(|split| split.period().min(place) / split.block).product();
    Cut { dim: Dim::index(run.dim), below: (run.block != EVEN).then_some(place / devices) }
}
