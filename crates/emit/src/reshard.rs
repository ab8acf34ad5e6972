//! Writing the steps of a reshard, for any target.
//!
//! A collective works on the leading digit of a dimension. Any other digit is first made a leading
//! one by a local reshape.

use shardwright_ir::{DYNAMIC, Mixed, OpKind, Shape, TypeId, ValueId};
use shardwright_sharding::reshard::{Action, Run, Step, plan};
use shardwright_sharding::{Axis, Combiner, Dim, EVEN, Layout, TensorSize};
use smallvec::SmallVec;

use crate::{Collective, Emitter, Held, Sizes, axes_of};

/// A place in the local index of a dimension: the product of the sizes below it, or the top.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cut {
    dim: usize,
    pub(crate) below: Option<i64>,
}

impl Emitter {
    /// Takes `shard`, of a tensor of type `global`, from one layout to another. The result has
    /// exactly the shard type of `to`. If `from` has windows, it covers `to`.
    pub fn reshard(
        &mut self,
        shard: ValueId,
        global: TypeId,
        from: &Layout,
        to: &Layout,
    ) -> ValueId {
        let moves = plan(&TensorSize::of(self.table(), global), from, to);
        self.reshard_by(shard, global, [from, to], &moves)
    }

    /// The same, with its planned `moves`.
    pub fn reshard_by(
        &mut self,
        shard: ValueId,
        global: TypeId,
        [from, to]: [&Layout; 2],
        moves: &[Step],
    ) -> ValueId {
        let (target, shape) = (self.target, TensorSize::of(self.table(), global).shape);
        let mut held = Held { shard, shape: &shape, layout: from };
        // Without elements there is nothing to send, and no way to pad a dimension.
        let short = target.reshard(self, held, to);
        if let Some(shard) =
            short.or_else(|| shape.contains(&0).then(|| target.blank(self, held, to)))
        {
            let ty = to.shard_type(self.table_mut(), global);
            return self.cast(shard, ty);
        }
        for Step { action, layout: next, .. } in moves {
            let combiner =
                |layout: &Layout| layout.partial.as_ref().map_or(Combiner::Sum, |it| it.combiner);
            let shard = match action {
                Action::Slice(run) => self.move_digits(held, [None, Some(run)], None, next),
                Action::Gather(run) => self.move_digits(held, [Some(run), None], None, next),
                Action::AllToAll(from, to) => {
                    self.move_digits(held, [Some(from), Some(to)], None, next)
                }
                Action::ReduceScatter(run) => {
                    self.move_digits(held, [None, Some(run)], Some(combiner(held.layout)), next)
                }
                Action::AllReduce(axes) => self.all_reduce(held.shard, axes, combiner(held.layout)),
                Action::MakePartial(axes) => self.make_partial(held.shard, axes, combiner(next)),
                Action::Permute { from, to } => target.permute(self, held.shard, from, to),
                Action::Cut(pieces) => self.cut_pieces(held.shard, pieces),
                Action::Join(pieces) => self.join_pieces(held.shard, pieces),
                Action::Retile(dim, retiling) => target.retile(self, held, *dim, *retiling, next),
            };
            let ty = next.shard_type(self.table_mut(), global);
            held = Held { shard: self.cast(shard, ty), layout: next, ..held };
        }
        held.shard
    }

    /// Combines `shard` over `axes`.
    pub fn all_reduce(&mut self, shard: ValueId, axes: &[Axis], combiner: Combiner) -> ValueId {
        let collective = Collective { axes, combiner: Some(combiner), ..Collective::default() };
        self.target.collective(self, collective, shard, self.ty(shard))
    }

    /// A part that the devices along `axes`, which all have `shard`, combine to `shard`.
    pub fn make_partial(&mut self, shard: ValueId, axes: &[Axis], combiner: Combiner) -> ValueId {
        if combiner.is_idempotent() {
            shard
        } else {
            self.target.only_on_first(self, shard, axes, combiner)
        }
    }

    /// The `shard` of each device along `axes`, in a new first dimension.
    pub fn stack(&mut self, shard: ValueId, axes: &[Axis]) -> ValueId {
        let mut sizes = self.sizes(shard);
        let groups: SmallVec<[usize; 5]> =
            (0..sizes.len()).map(|dim| if dim == 0 { 2 } else { 1 }).collect();
        sizes.insert(0, Mixed::Static(1));
        let row = self.target.expand(self, shard, &groups, &sizes);
        self.all_gather(row, axes, 0)
    }

    /// The `shard` of each device along `axes`, one after the other in `dim`.
    pub fn all_gather(&mut self, shard: ValueId, axes: &[Axis], dim: usize) -> ValueId {
        let (mut shape, ty) = (Shape::from_slice(self.shape(shard)), self.ty(shard));
        shape[dim] = if [shape[dim], devices(axes)].contains(&DYNAMIC) {
            DYNAMIC
        } else {
            shape[dim] * devices(axes)
        };
        let ty = self.table_mut().with_shape(ty, &shape);
        self.target.collective(
            self,
            Collective { axes, gathered: Some(dim), ..Collective::default() },
            shard,
            ty,
        )
    }

    /// A collective that gathers the first run and splits the second, where there is one.
    fn move_digits(
        &mut self,
        held: Held,
        runs: [Option<&Run>; 2],
        combiner: Option<Combiner>,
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
        let devices = devices(axes);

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
        let collective = Collective { axes, gathered: concat_dim, split: split_dim, combiner };
        let moved = self.target.collective(self, collective, exposed, ty);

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
            self.target.assert_divides(self, local, &run.axes, unit);

            return held.shard;
        }
        let period = cut(held.layout, run, run.block * run.devices()).below.unwrap_or(1);
        let Mixed::Static(local) = local else {
            self.target.assert_divides(self, local, &[], period);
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
        (self.target.expand(self, tensor, &groups, &sizes), groups, starts)
    }

    pub(crate) fn collapse(&mut self, tensor: ValueId, groups: &[usize]) -> ValueId {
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
        self.target.collapse(self, tensor, groups, ty)
    }

    fn resize(&mut self, tensor: ValueId, dim: usize, len: i64) -> ValueId {
        let size = self.shape(tensor)[dim];
        if size == len || size < 0 || len < 0 {
            tensor
        } else {
            self.target.resize(self, tensor, dim, len)
        }
    }
}

/// Where the global place value `place` lies in the local index of the dimension of `run`.
pub(crate) fn cut(layout: &Layout, run: &Run, place: i64) -> Cut {
    let lower =
        layout.splits.of(run.dim).iter().filter(|split| split.block != EVEN && split.block < place);
    // The run may be a part of a merged split, of which only what lies below counts.
    let devices: i64 = lower.map(|split| split.period().min(place) / split.block).product();
    Cut { dim: Dim::index(run.dim), below: (run.block != EVEN).then_some(place / devices) }
}

/// The size of a group that spans `axes`, which may be dynamic.
fn devices(axes: &[Axis]) -> i64 {
    if axes.iter().any(|axis| axis.dynamic) {
        DYNAMIC
    } else {
        Axis::group_size(axes.iter().copied())
    }
}
