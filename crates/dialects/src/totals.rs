//! A running total along a split dimension: each device runs over its shard, and adds the totals before it.

use shardwright_emit::Emitter;
use shardwright_emit::shard::Shorthands;
use shardwright_ir::{AffineMap, IntPredicate, IteratorKind, Mixed, OpKind, Scalar, ValueId};
use shardwright_sharding::{Axis, Combiner};

/// How a running total goes.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    /// The dimension that it runs along.
    pub(crate) along: usize,
    /// Whether it starts at index 0, and not at the last one.
    pub(crate) is_forward: bool,
    pub(crate) combiner: Combiner,
}

impl Running {
    /// This device's shard of the result, and the total of all. `own` runs only over its own elements, and
    /// `axes` split the dimension in runs.
    pub(crate) fn finish(
        self,
        out: &mut Emitter,
        own: ValueId,
        axes: &[Axis],
    ) -> Option<[ValueId; 2]> {
        let (Running { along, is_forward, combiner }, mut sizes) = (self, out.sizes(own));
        let (scalar, element) =
            (out.table().scalar(out.ty(own))?, out.table().element(out.ty(own)));
        let (rank, mut offsets) = (sizes.len(), vec![Mixed::Static(0); sizes.len()]);
        if is_forward {
            offsets[along] = out.sub(sizes[along], Mixed::Static(1));
        }
        sizes[along] = Mixed::Static(1);
        let last = out.extract_slice(own, &offsets, &sizes);
        let (totals, position) = (out.stack(last, axes), out.position(axes));

        sizes.remove(along);
        let (neutral, room) =
            (out.constant(combiner.neutral(scalar), scalar), out.empty(&sizes, element));
        let (neutral, kind) = (out.fill(neutral, room), combining_op(combiner, scalar));
        let is_kept = |dim: usize| dim != 0 && dim != along + 1;
        let kept = AffineMap::projection(rank + 1, (0..=rank).filter(|&dim| is_kept(dim)));
        let iterator =
            |dim| if is_kept(dim) { IteratorKind::Parallel } else { IteratorKind::Reduction };
        let maps = [AffineMap::identity(rank + 1), kept.clone(), kept];
        let iterators = Vec::from_iter((0..=rank).map(iterator));
        let sums = out.generic(&[totals], &[neutral, neutral], maps, &iterators, |out, it| {
            let device = Mixed::Dynamic(out.loop_index(0));
            let order = if is_forward { IntPredicate::Ult } else { IntPredicate::Ugt };
            let (is_before, with_own) =
                (out.test(order, device, position), out.binary(kind, it[1], it[0]));
            [out.select(is_before, with_own, it[1]), out.binary(kind, it[2], it[0])]
        });

        let others = AffineMap::projection(rank, (0..rank).filter(|&dim| dim != along));
        let (maps, iterators) =
            ([others, AffineMap::identity(rank)], vec![IteratorKind::Parallel; rank]);
        let finished = out.generic(&[sums.get(0)?], &[own], maps, &iterators, |out, it| {
            [out.binary(kind, it[0], it[1])]
        });
        Some([finished.get(0)?, sums.get(1)?])
    }
}

/// The arith op that is `combiner` on `scalar`.
fn combining_op(combiner: Combiner, scalar: Scalar) -> OpKind {
    use OpKind::*;
    let [of_floats, of_integers] = match combiner {
        Combiner::Sum | Combiner::Average => [ArithAddf, ArithAddi],
        Combiner::Product => [ArithMulf, ArithMuli],
        Combiner::Max => [ArithMaximumf, ArithMaxsi],
        Combiner::Min => [ArithMinimumf, ArithMinsi],
        Combiner::UnsignedMax => [ArithMaxui; 2],
        Combiner::UnsignedMin => [ArithMinui; 2],
        Combiner::And => [ArithAndi; 2],
        Combiner::Or => [ArithOri; 2],
        Combiner::Xor => [ArithXori; 2],
    };
    if scalar.is_float() { of_floats } else { of_integers }
}
