//! TOSA's reductions and products, whose padding is masked and whose parts are added.

use shardwright_emit::Emitter;
use shardwright_emit::shard::Shorthands;
use shardwright_ir::{
    Attr, AttrId, FloatPredicate, IntPredicate, Key, OpKind, Scalar, Shape, TypeId, ValueId,
};
use shardwright_sharding::{Access, Axes, Axis, Combiner, Effort, Factor, FactorKind, TensorSize};
use smallvec::SmallVec;

use super::attributes::{accumulator, axis, combiner, zero_point};
use crate::builder::RuleBuilder;
use crate::local::{Local, Operands};

/// `c[b, m, n] = sum over k of a[b, m, k] * w[b, k, n]`. Every device needs both zero points.
pub(super) fn matmul(rule: &mut RuleBuilder) -> Option<()> {
    let [b, m, n] = rule.parallel();
    let k = rule.reduction();
    rule.operand(0, [b, m, k]).operand(1, [b, k, n]).result(0, [b, m, n]).takes_pieces();
    sum_of_products(rule, k, None);
    Some(())
}

/// Declares that operands 0 and 1 are multiplied and summed over `summed`, after `bias` if there is one.
pub(super) fn sum_of_products(rule: &mut RuleBuilder, summed: Factor, bias: Option<usize>) {
    rule.work(Effort::Contraction, 2);
    let (body, zeros) =
        (rule.body, [0, 1].map(|operand| zero_point(rule.body, rule.facts, rule.op, operand)));
    let element = |value| body.table().element(body.ty(value));
    let has_own_type =
        |port: usize| element(rule.operands()[port]) == element(body.result(rule.op));
    let (is_plain, bias_adds_up) = (
        zeros == [Some(0); 2] && has_own_type(0) && has_own_type(1),
        bias.is_none_or(has_own_type),
    );
    if rule.combiner(0, Combiner::Sum) != Some(Combiner::Sum) || !bias_adds_up {
        rule.info(summed).kind = FactorKind::Fixed;
        return;
    }
    rule.info(summed).exact = zeros.contains(&None);
    if let Some(wide) = accumulator(body, rule.op) {
        let widens = |port: usize| {
            body.table()
                .scalar(element(rule.operands()[port]))
                .is_some_and(|it| it.is_float() && it.width() < wide.width())
        };
        if !(0..2).all(widens) {
            rule.info(summed).kind = FactorKind::Fixed;
        }
        return;
    }
    rule.combine(0, Combiner::Sum, bias);
    let is_linear = is_plain && !rule.is_float(0);

    let counted = bias.filter(|&bias| !rule.is_neutral(bias, Combiner::Sum));
    for input in (0..2).filter(|_| is_linear) {
        rule.linear(Some(Combiner::Sum), counted.into_iter().chain([input]));
    }
}

pub(super) fn local_product(local: &mut Local) -> Option<ValueId> {
    let mut zeros = [0, 1].map(|operand| zero_point(local.body, local.facts, local.op, operand));
    // The product of the two is then neutral.
    if let Some(float) = local.rule.ports[1].scalar.filter(|scalar| scalar.is_float()) {
        zeros[1] = zeros[1].map(|_| Combiner::Sum.neutral(float));
    }
    Some(with_fillers(local, &zeros))
}

pub(super) fn reduce(rule: &mut RuleBuilder) -> Option<()> {
    let (axis, combiner) = (axis(rule)?, combiner(rule.body, rule.op));
    let mut accesses: SmallVec<[Access; 5]> =
        rule.shape(0).iter().map(|_| rule.parallel::<1>()[0].into()).collect();
    rule.operand(0, accesses.iter().copied()).work(Effort::Light, 1).takes_pieces();
    let along = std::mem::replace(&mut accesses[axis], Access::Whole).factor()?;
    rule.result(0, accesses).info(along).kind =
        combiner.map_or(FactorKind::Fixed, |_| FactorKind::Reduction);
    if let Some(combiner) = combiner.filter(|_| accumulator(rule.body, rule.op).is_none()) {
        rule.combine(0, combiner, None).linear(Some(combiner), [0]);
    }
    Some(())
}

pub(super) fn local_reduce(local: &mut Local) -> Option<ValueId> {
    let neutral = combiner(local.body, local.op)?.neutral(local.rule.ports[0].scalar?);
    Some(with_fillers(local, &[Some(neutral)]))
}

/// The op, with these bit patterns wherever its first operands have padding that it would read.
/// The padding that it adds itself along a split dimension is then part of the shards.
fn with_fillers(local: &mut Local, fillers: &[Option<u64>]) -> ValueId {
    let mut pads = Shape::from_slice(local.body.array_attr(local.op, Key::PAD));
    let mut operands = Operands::from_slice(local.operands);
    for (port, filler) in fillers.iter().enumerate() {
        let mut dims = local.reduced_dims(port);
        for (space, pad) in pads.chunks_mut(2).enumerate().filter(|_| port == 0) {
            if local.is_split(port, space + 1) && pad != [0, 0] {
                dims.push(space + 1);
                pad.fill(0);
            }
        }
        if let Some(filler) = *filler {
            operands[port] = local.masked(port, dims, |_| filler);
        }
    }
    let (table, mut attrs) = (local.out.table_mut(), local.body[local.op].attrs);
    if !pads.is_empty() {
        let pads = table.array(Scalar::Int(64), &pads);
        attrs = table.updated(attrs, &[(Key::PAD, pads)]);
    }
    let axes: Axes = local.rule.reduced_axes(local.option).collect();
    match accumulator(local.body, local.op).filter(|_| !axes.is_empty()) {
        Some(wide) => sum_in(local, wide, &axes, (&operands, attrs)),
        None => local.copy_with(&operands, attrs)[0],
    }
}

/// A convolution or a sum whose parts are made and added over `axes` in the type `wide`.
fn sum_in(
    local: &mut Local,
    wide: Scalar,
    axes: &[Axis],
    (operands, attrs): (&[ValueId], AttrId),
) -> ValueId {
    let (out, ty) = (&mut *local.out, local.result_types[0]);
    let element = out.table_mut().scalar_type(wide);
    let widened = |out: &mut Emitter, ty: TypeId| {
        let shape = TensorSize::of(out.table(), ty).shape;
        out.table_mut().tensor_type(&shape, element)
    };
    let widen = |(port, &operand): (usize, &ValueId)| {
        let ty = widened(out, out.ty(operand));
        if port > 2 {
            // The zero point of floats is a constant zero.
            let zero =
                out.table_mut().intern_attr(Attr::Dense { ty, literal: "0.0".to_owned().into() });
            return out.value_op(OpKind::ArithConstant, &[], ty, &[(Key::VALUE, zero)]);
        }
        let cast = out.value_op(OpKind::TosaCast, &[operand], ty, &[]);
        if port == 2 { out.make_partial(cast, axes, Combiner::Sum) } else { cast }
    };
    let operands: Operands = operands.iter().enumerate().map(widen).collect();
    let wide_type = widened(out, ty);
    let part = out.op(local.body.kind(local.op), &operands, &[wide_type], attrs, &[]);
    let part = out.result(part);
    let sum = out.all_reduce(part, axes, Combiner::Sum);
    out.value_op(OpKind::TosaCast, &[sum], ty, &[])
}

pub(super) fn argmax(rule: &mut RuleBuilder) -> Option<()> {
    let (axis, mut factors) = (axis(rule)?, rule.result_factors());
    let can_compare = combiner(rule.body, rule.op) == Some(Combiner::Max)
        && rule.combiner(0, Combiner::Min) == Some(Combiner::Min);
    let along = rule.factor(if can_compare { FactorKind::Reduction } else { FactorKind::Fixed });
    (axis <= factors.len()).then(|| factors.insert(axis, along))?;
    rule.operand(0, factors).work(Effort::Light, 1);
    Some(())
}

/// The least global index among the devices whose own maximum is the overall one.
pub(super) fn local_argmax(local: &mut Local) -> Option<ValueId> {
    let axis = *local.reduced_dims(0).first()?;
    let (scalar, index_scalar) = (local.rule.ports[0].scalar?, local.rule.results()[0].scalar?);
    let (axes, map): (Axes, _) =
        (local.rule.reduced_axes(local.option).collect(), local.dim_map(0, axis));
    // A row of padding gets a position too, which is used as an index.
    let input = local.masked(0, 0..local.shape(0).len(), |scalar| Combiner::Max.neutral(scalar));
    let positions = local.copy_with(&[input], local.body[local.op].attrs)[0];

    let out = &mut *local.out;
    let (element, index_type) =
        (out.table_mut().scalar_type(scalar), out.table_mut().scalar_type(index_scalar));
    let rank = out.shape(positions).len();
    let best = out.pointwise(&[positions], element, |out, position| {
        let mut operands: Operands =
            [input].into_iter().chain((0..rank).map(|dim| out.loop_index(dim))).collect();
        operands.insert(1 + axis, out.index_cast(position[0], TypeId::INDEX));
        out.value_op(OpKind::TensorExtract, &operands, element, &[])
    });
    let overall = out.all_reduce(best, &axes, Combiner::Max);
    let offered = out.pointwise(&[positions, best, overall], index_type, |out, elements| {
        let wins = if scalar.is_float() {
            // A NaN is the maximum, and equal to nothing.
            let equal = out.compare_floats(FloatPredicate::Oeq, elements[1], elements[2]);
            let is_nan = out.compare_floats(FloatPredicate::Uno, elements[1], elements[1]);

            out.binary(OpKind::ArithOri, equal, is_nan)
        } else {
            out.compare(IntPredicate::Eq, elements[1], elements[2])
        };
        let own = out.index_cast(elements[0], TypeId::INDEX);
        let global = map.global(out, own);
        let global = out.index_cast(global, index_type);
        let none = out.constant(Combiner::Min.neutral(index_scalar), index_scalar);
        out.select(wins, global, none)
    });
    Some(out.all_reduce(offered, &axes, Combiner::Min))
}
