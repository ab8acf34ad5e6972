//! A softmax over a split dimension, for which the devices exchange a maximum and a sum.

use shardwright_emit::Emitter;
use shardwright_ir::{AffineMap, Builder, IteratorKind, Key, OpKind, Scalar, ValueId};
use shardwright_sharding::{Axes, Combiner, Effort, FactorKind, Role};

use crate::builder::RuleBuilder;
use crate::local::Local;

pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let dimension = usize::try_from(rule.body.int_attr(rule.op, Key::DIMENSION)?).ok()?;
    rule.body.results(rule.op).next()?;
    let factors = rule.result_factors();
    let is_float = rule
        .body
        .table()
        .scalar(rule.body.ty(rule.operands()[0]))
        .is_some_and(|scalar| scalar.is_float());
    rule.info(*factors.get(dimension)?).kind =
        if is_float { FactorKind::Reduction } else { FactorKind::Fixed };
    rule.operand(0, factors.iter().copied())
        .operand(1, factors)
        .role(1, Role::Destination)
        .takes_pieces()
        .work(Effort::Light, 3);
    Some(())
}

pub(super) fn local(local: &mut Local) -> Option<ValueId> {
    let dim = *local.reduced_dims(0).first()?;
    let scalar = local.rule.ports[0].scalar?;
    // The exponential of the padding is then zero.
    let scores = local.masked(0, [dim], |scalar| Combiner::Max.neutral(scalar));
    let rows = Rows { dim, scalar, axes: local.rule.reduced_axes(local.option).collect() };
    let out = &mut *local.out;
    let largest = rows.reduce(out, scores, Combiner::Max, OpKind::ArithMaximumf);
    let weights = rows.apply(out, [scores, largest, local.operands[1]], |out, score, largest| {
        let shifted = out.binary(OpKind::ArithSubf, score, largest);
        out.value_op(OpKind::MathExp, &[shifted], out.ty(shifted), &[])
    });
    let total = rows.reduce(out, weights, Combiner::Sum, OpKind::ArithAddf);
    Some(rows.apply(out, [weights, total, local.operands[1]], |out, weight, total| {
        out.binary(OpKind::ArithDivf, weight, total)
    }))
}

/// The rows along `dim`, which `axes` split.
struct Rows {
    dim: usize,
    scalar: Scalar,
    axes: Axes,
}

impl Rows {
    fn per_row(&self, rank: usize) -> AffineMap {
        AffineMap::projection(rank, (0..rank).filter(|&dim| dim != self.dim))
    }

    fn reduce(
        &self,
        out: &mut Emitter,
        input: ValueId,
        combiner: Combiner,
        kind: OpKind,
    ) -> ValueId {
        let mut sizes = out.sizes(input);
        let mut iterators = vec![IteratorKind::Parallel; sizes.len()];
        iterators[self.dim] = IteratorKind::Reduction;
        let maps = [AffineMap::identity(sizes.len()), self.per_row(sizes.len())];
        sizes.remove(self.dim);
        let (neutral, element) = (
            out.constant(combiner.neutral(self.scalar), self.scalar),
            out.table_mut().scalar_type(self.scalar),
        );
        let empty = out.empty(&sizes, element);
        let init = out.fill(neutral, empty);
        let own = out
            .generic(&[input], &[init], maps, &iterators, |out, elements| {
                [out.binary(kind, elements[0], elements[1])]
            })
            .get(0);
        out.all_reduce(own.unwrap_or(init), &self.axes, combiner)
    }

    /// Combines each element with its row's statistic.
    fn apply(
        &self,
        out: &mut Builder,
        [input, statistic, init]: [ValueId; 3],
        function: impl FnOnce(&mut Builder, ValueId, ValueId) -> ValueId,
    ) -> ValueId {
        let rank = out.shape(input).len();
        let maps = [AffineMap::identity(rank), self.per_row(rank), AffineMap::identity(rank)];
        let iterators = vec![IteratorKind::Parallel; rank];
        out.generic(&[input, statistic], &[init], maps, &iterators, |out, elements| {
            [function(out, elements[0], elements[1])]
        })
        .get(0)
        .unwrap_or(init)
    }
}
