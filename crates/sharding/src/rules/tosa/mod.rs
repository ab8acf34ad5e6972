//! Rules of the TOSA dialect.

mod windows;

use shardwright_ir::views::Slice;
use shardwright_ir::{Attr, Body, DYNAMIC, Family, Key, Mixed, OpId, OpKind, Scalar, Shape};
use smallvec::SmallVec;

use super::reshape::RESHAPE;
use super::{Entry, arith, movement};
use crate::{Access, Combiner, Effort, FactorKind, Facts, RuleBuilder};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        TosaConst => arith::CONSTANT,
        TosaMul => Entry::new(|rule| arith::elementwise(rule, 2), arith::ELEMENTWISE),
        TosaNegate => Entry::new(|rule| arith::elementwise(rule, 1), arith::ELEMENTWISE),
        _ if kind.family() == Family::TosaElementwise || kind == TosaApplyScale => {
            Entry::new(|rule| arith::elementwise(rule, rule.operands().len()), arith::ELEMENTWISE)
        }
        TosaTable => Entry::new(table, arith::ELEMENTWISE),
        TosaRescale => Entry::new(rescale, arith::ELEMENTWISE),
        _ if kind.family() == Family::TosaReduction => {
            Entry::new(reduce, "Every dimension. Along its axis the result is partial.")
        }
        TosaArgmax => Entry::new(
            argmax,
            "Every dimension. Along its axis the devices compare their candidates.",
        ),
        TosaMatmul => Entry::new(matmul, "Batch, rows, columns and the sum."),
        TosaConv2d | TosaConv3d | TosaDepthwiseConv2d => {
            Entry::new(windows::convolution, "Batch, channels, and space with halos.")
        }
        TosaMaxPool2d | TosaAvgPool2d => Entry::new(
            windows::pool,
            "Batch, channels, and space with halos; an average only where it does not pad.",
        ),
        TosaTransposeConv2d => Entry::new(windows::transposed_convolution, "Batch and channels."),
        TosaResize => Entry::new(|rule| independent(rule, &[0, 3], 1), "Batch and channels."),
        TosaFft2d | TosaRfft2d => Entry::new(
            |rule| independent(rule, &[0], 2),
            "Batch. Each result needs its whole image.",
        ),
        TosaReshape => RESHAPE,
        TosaTranspose => Entry::new(transpose, arith::ELEMENTWISE),
        TosaSlice => Entry::new(
            |rule| movement::extract(rule, &slice(rule.body, rule.facts, rule.op)?),
            movement::SUMMARY,
        ),
        TosaPad => Entry::new(pad, movement::SUMMARY),
        TosaConcat => Entry::new(
            |rule| movement::concat(rule, rule.body.int_attr(rule.op, Key::AXIS)?),
            movement::SUMMARY,
        ),
        TosaReverse => Entry::new(reverse, movement::SUMMARY),
        TosaTile => {
            Entry::new(tile, "The dimensions that it does not repeat, and those of size 1.")
        }
        TosaGather => Entry::new(gather, "Every dimension. A split table is masked and summed."),
        TosaScatter => Entry::new(scatter, "Batch and channels."),
        TosaCastFromBlockScaled | TosaCastToBlockScaled => {
            Entry::new(block_cast, "All but the last dimension, which has the blocks.")
        }
        TosaMatmulTBlockScaled => Entry::new(block_matmul, "Rows and columns."),
        TosaDim => Entry::new(
            |_| Some(()),
            "Takes its operand whole, because a TOSA shape must stay a constant expression.",
        ),
        TosaCondIf | TosaWhileLoop => {
            Entry::without_rule("Not split: lower it with `--tosa-to-scf` first.")
        }
        TosaCustom => Entry::without_rule("Split only by a rule of your own."),
        TosaVariable | TosaVariableRead | TosaVariableWrite => {
            Entry::without_rule("Not split: a variable is whole on every device.")
        }
        _ => return None,
    })
}

/// A list that older releases give as the attribute `key`, and newer ones as operand number `operand`.
pub fn list(body: &Body, facts: &Facts, op: OpId, operand: usize, key: Key) -> Option<Shape> {
    match body.attr_id(op, key) {
        Some(_) => Some(body.array_attr(op, key).into()),
        None => facts.ints(*body.operands(op).get(operand)?).map(Shape::from),
    }
}

/// A `tosa.slice` as the tensor dialect would write it. A dynamic size reaches to the end.
pub fn slice(body: &Body, facts: &Facts, op: OpId) -> Option<Slice> {
    let (whole, part) = (body.operands(op)[0], body.result(op));
    let (starts, sizes) = (list(body, facts, op, 1, Key::START)?, body.shape(part));
    (starts.len() == sizes.len() && body.shape(whole).len() == sizes.len()).then_some(())?;
    let mixed = |list: &[i64]| list.iter().copied().map(Mixed::Static).collect();
    // The lists are values, which the verifier has not compared with the types.
    let given = list(body, facts, op, 2, Key::SIZE);
    for (dim, (&size, &len)) in sizes.iter().zip(body.shape(whole)).enumerate() {
        let (start, given) = (starts[dim], given.as_ref().and_then(|it| it.get(dim).copied()));
        let agrees = given.map_or(size != DYNAMIC, |given| given == -1 || given == size);
        let fits = len == DYNAMIC || start.checked_add(size.max(0))? <= len;
        (start >= 0 && agrees && fits).then_some(())?;
    }
    Some(Slice {
        whole,
        part,
        offsets: mixed(&starts),
        sizes: mixed(sizes),
        strides: SmallVec::from_elem(Mixed::Static(1), sizes.len()),
    })
}

/// The combiner of a TOSA reduction, unless it skips NaNs, which no collective does.
pub fn combiner(body: &Body, op: OpId) -> Option<Combiner> {
    let combiner = match body.kind(op) {
        OpKind::TosaReduceSum => Combiner::Sum,
        OpKind::TosaReduceProduct => Combiner::Product,
        OpKind::TosaReduceAll => Combiner::And,
        OpKind::TosaReduceAny => Combiner::Or,
        OpKind::TosaReduceMin => Combiner::Min,
        _ => Combiner::Max,
    };
    combiner
        .on(body.table().scalar(body.ty(body.operands(op)[0]))?)
        .filter(|_| propagates_nan(body, op))
}

/// The type in which an op sums floats, if that is not the type of its result. The devices add their
/// parts in it before anything is rounded.
pub fn accumulator(body: &Body, op: OpId) -> Option<Scalar> {
    let result = body.table().scalar(body.ty(body.result(op)))?;
    let own = match body.attr(op, Key::ACC_TYPE) {
        Some(&Attr::Type(ty)) => body.table().scalar(ty)?,
        _ if body.kind(op) == OpKind::TosaReduceSum && result == Scalar::Bf16 => Scalar::F32,
        _ => result,
    };
    (own != result && own.is_float()).then_some(own)
}

/// The bit pattern that counts as zero in operand number `operand` of a product, if it is known.
/// The zero points of the two factors are the last operands.
pub fn zero_point(body: &Body, facts: &Facts, op: OpId, operand: usize) -> Option<u64> {
    let operands = body.operands(op);
    Combiner::Sum.on(body.table().scalar(body.ty(operands[operand]))?)?;
    match operands.len() {
        4.. => facts.splat(body, operands[operands.len() - 2 + operand]),
        _ => body.attr_id(op, Key::QUANTIZATION_INFO).is_none().then_some(0),
    }
}

pub(super) fn propagates_nan(body: &Body, op: OpId) -> bool {
    body.attr_id(op, Key::NAN_MODE).is_none()
        || body.text_attr(op, Key::NAN_MODE) == Some("PROPAGATE")
}

fn axis(rule: &RuleBuilder) -> Option<usize> {
    usize::try_from(rule.body.int_attr(rule.op, Key::AXIS)?)
        .ok()
        .filter(|&axis| axis < rule.shape(0).len())
}

/// `c[b, m, n] = sum over k of a[b, m, k] * w[b, k, n]`. Every device needs both zero points.
fn matmul(rule: &mut RuleBuilder) -> Option<()> {
    let [b, m, n] = rule.parallel();
    let k = rule.reduction();
    rule.operand(0, [b, m, k]).operand(1, [b, k, n]).result(0, [b, m, n]);
    windows::sum_of_products(rule, k, None);
    Some(())
}

fn reduce(rule: &mut RuleBuilder) -> Option<()> {
    let (axis, combiner) = (axis(rule)?, combiner(rule.body, rule.op));
    let mut accesses: SmallVec<[Access; 5]> =
        rule.shape(0).iter().map(|_| rule.parallel::<1>()[0].into()).collect();
    rule.operand(0, accesses.iter().copied()).work(Effort::Light, 1);
    let along = std::mem::replace(&mut accesses[axis], Access::Whole).factor()?;
    rule.result(0, accesses).info(along).kind =
        combiner.map_or(FactorKind::Fixed, |_| FactorKind::Reduction);
    if let Some(combiner) = combiner.filter(|_| accumulator(rule.body, rule.op).is_none()) {
        rule.combine(0, combiner, None).linear(Some(combiner), [0]);
    }
    Some(())
}

fn argmax(rule: &mut RuleBuilder) -> Option<()> {
    let (axis, mut factors) = (axis(rule)?, rule.result_factors());
    let can_compare = combiner(rule.body, rule.op) == Some(Combiner::Max)
        && rule.combiner(0, Combiner::Min) == Some(Combiner::Min);
    let along = rule.factor(if can_compare { FactorKind::Reduction } else { FactorKind::Fixed });
    (axis <= factors.len()).then(|| factors.insert(axis, along))?;
    rule.operand(0, factors).work(Effort::Light, 1);
    Some(())
}

fn table(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    rule.operand(0, factors).exact();
    Some(())
}

fn rescale(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    if let Some(&channel) =
        factors.last().filter(|_| rule.body.int_attr(rule.op, Key::PER_CHANNEL) == Some(1))
    {
        match rule.operands().len() {
            1 => rule.info(channel).kind = FactorKind::Fixed,
            // The multipliers and shifts arrive whole, and the lowering slices both alike.
            _ => rule.info(channel).exact = true,
        }
    }
    rule.operand(0, factors);
    Some(())
}

/// An op that treats each index of `dims` by itself, in its first `inputs` operands and all its results.
fn independent(rule: &mut RuleBuilder, dims: &[usize], inputs: usize) -> Option<()> {
    let access = |dim: usize| {
        if dims.contains(&dim) { rule.parallel::<1>()[0].into() } else { Access::Whole }
    };
    let accesses: SmallVec<[Access; 5]> = (0..=*dims.last()?).map(access).collect();
    for port in 0..inputs.min(rule.operands().len()) {
        rule.operand(port, accesses.iter().copied());
    }
    for result in 0..rule.body.results(rule.op).len() {
        rule.result(result, accesses.iter().copied());
    }
    rule.work(Effort::Light, 1);
    Some(())
}

fn transpose(rule: &mut RuleBuilder) -> Option<()> {
    let (order, factors) =
        (list(rule.body, rule.facts, rule.op, 1, Key::PERMS)?, rule.result_factors());
    let source = |dim: i64| factors.get(order.iter().position(|&from| from == dim)?).copied();
    let accesses: SmallVec<[_; 5]> =
        (0..factors.len() as i64).map(source).collect::<Option<_>>()?;
    rule.operand(0, accesses).linear(None, [0]);
    Some(())
}

fn pad(rule: &mut RuleBuilder) -> Option<()> {
    let (body, facts) = (rule.body, rule.facts);
    let padding = facts.ints(*rule.operands().get(1)?)?;
    let side = |first: usize| {
        padding
            .iter()
            .skip(first)
            .step_by(2)
            .copied()
            .map(Mixed::Static)
            .collect::<SmallVec<[Mixed; 5]>>()
    };
    let filler = rule.operands().get(2).copied();
    let is_quantized = body.attr_id(rule.op, Key::QUANTIZATION_INFO).is_some()
        || body.attr_id(rule.op, Key::INPUT_ZP).is_some();
    (filler.is_some() || !is_quantized && rule.combiner(0, Combiner::Sum).is_some())
        .then_some(())?;
    movement::pad(
        rule,
        &side(0),
        &side(1),
        filler.is_none_or(|filler| facts.splat(body, filler) == Some(0)),
    )
}

fn reverse(rule: &mut RuleBuilder) -> Option<()> {
    let (axis, factors) = (axis(rule)?, rule.result_factors());
    let offset = rule.shape(0)[axis].saturating_sub(1);
    let access = |(dim, factor)| {
        if dim == axis {
            Access::Window { factor, stride: -1, offset, extent: 1 }
        } else {
            Access::Factor(factor)
        }
    };
    rule.operand(0, factors.into_iter().enumerate().map(access)).linear(None, [0]);
    Some(())
}

fn tile(rule: &mut RuleBuilder) -> Option<()> {
    let (multiples, factors) =
        (list(rule.body, rule.facts, rule.op, 1, Key::MULTIPLES)?, rule.result_factors());
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, (&factor, &size)) in factors.iter().zip(rule.shape(0)).enumerate() {
        let (multiple, tiled) = (*multiples.get(dim)?, rule.result_shape()[dim]);
        if size != DYNAMIC && tiled != DYNAMIC && multiple != -1 {
            (size.checked_mul(multiple)? == tiled).then_some(())?;
        }
        accesses.push(if multiple == 1 { factor.into() } else { Access::Whole });
        if multiple != 1 && (size != 1 || multiple < 1) {
            rule.info(factor).kind = FactorKind::Fixed;
        }
    }
    rule.operand(0, accesses).linear(None, [0]);
    Some(())
}

/// `result[n, w, c] = values[n, indices[n, w], c]`.
fn gather(rule: &mut RuleBuilder) -> Option<()> {
    let [n, w, c] = rule.parallel();
    let counts =
        rule.facts.of(rule.operands()[1]).is_some_and(|fact| fact.iota == Some(crate::Dim::new(1)));
    let rows = match rule.combiner(0, Combiner::Sum) {
        _ if counts
            && rule.shape(0).get(1) == rule.shape(1).get(1)
            && rule.shape(0).get(1) != Some(&DYNAMIC) =>
        {
            w.into()
        }
        Some(sum) => {
            rule.combine(0, sum, None);
            rule.reduction().into()
        }
        None => Access::Whole,
    };
    rule.operand(0, [n.into(), rows, c.into()]).operand(1, [n, w]).result(0, [n, w, c]);
    Some(())
}

fn scatter(rule: &mut RuleBuilder) -> Option<()> {
    let [n, c] = rule.parallel();
    rule.info(n).exact = true;
    let values = [n.into(), Access::Whole, c.into()];
    rule.operand(0, values)
        .operand(1, [n])
        .operand(2, values)
        .result(0, values)
        .linear(None, [0, 2]);
    Some(())
}

fn block_cast(rule: &mut RuleBuilder) -> Option<()> {
    let leading: SmallVec<[usize; 5]> = (0..rule.shape(0).len().checked_sub(1)?).collect();
    independent(rule, &leading, 2)
}

fn block_matmul(rule: &mut RuleBuilder) -> Option<()> {
    let [m, n] = rule.parallel();
    for (port, factor) in [m, m, n, n].into_iter().enumerate().take(rule.operands().len()) {
        rule.operand(port, [Access::Whole, factor.into()]);
    }
    rule.result(0, [Access::Whole, m.into(), n.into()]).work(Effort::Contraction, 2);
    Some(())
}
