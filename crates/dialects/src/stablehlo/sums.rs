//! Products and reductions.

use shardwright_emit::stablehlo::Hlo;
use shardwright_ir::stablehlo::{DotAlgorithm, DotDimensions};
use shardwright_ir::{Body, Key, OpId, OpKind, Scalar, ValueId};
use shardwright_sharding::{Access, Axes, Combiner, Effort, Factor, FactorKind, TensorSize};

use super::combiners;
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::local::{Local, Results};
use crate::routed::{self, Routed};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        StablehloDot | StablehloDotGeneral => Entry::new(dot, "Batch, rows, columns and the sum. A matrix that is looked up in a split table may stay where it is.").local(local_dot),
        StablehloReduce => Entry::new(reduce, "Every dimension. Along its own the result is partial, or the devices compare their candidates.").locals(local_reduce),
        _ => return None,
    })
}

/// Describes a product whose result has `factors`. The dimensions `groups` of its right operand stay whole.
pub(super) fn product(
    rule: &mut RuleBuilder,
    dims: &DotDimensions,
    factors: &[Factor],
    groups: &[usize],
) -> Option<()> {
    let [mut left, mut right] = [0, 1].map(|port| vec![Access::Whole; rule.shape(port).len()]);
    let mut of_result = factors.iter().copied().map(Access::from);
    for (&one, &other) in dims.lhs_batching_dimensions.iter().zip(&dims.rhs_batching_dimensions) {
        (left[one], right[other]) = of_result.next().map(|access| (access, access))?;
    }
    for dim in dims.lhs_free(left.len()) {
        left[dim] = of_result.next()?;
    }
    for dim in dims.rhs_free(right.len()).into_iter().filter(|dim| !groups.contains(dim)) {
        right[dim] = of_result.next()?;
    }
    for (&one, &other) in
        dims.lhs_contracting_dimensions.iter().zip(&dims.rhs_contracting_dimensions)
    {
        let summed = summed_factor(rule).into();
        (left[one], right[other]) = (summed, summed);
    }
    rule.operand(0, left).operand(1, right).work(Effort::Contraction, 2);
    Some(())
}

fn dot(rule: &mut RuleBuilder) -> Option<()> {
    let (dims, factors) = (DotDimensions::of_any_dot(rule.body, rule.op)?, rule.result_factors());
    product(rule, &dims, &factors, &[])?;
    rule.takes_pieces();
    if let Some(lookup) = combiners::of_lookup(rule).filter(|_| rule.result_combiner(0).is_some()) {
        routed::describe(rule, 2, lookup);
    }
    Some(())
}

/// A factor over which the products of the first two operands are summed.
pub(super) fn summed_factor(rule: &mut RuleBuilder) -> Factor {
    let (body, table) = (rule.body, rule.body.table());
    let Some(sum) = combiners::of_op(table, OpKind::StablehloAdd, body.ty(body.result(rule.op)))
    else {
        return rule.factor(FactorKind::Fixed);
    };
    if accumulator(body, rule.op).is_none() {
        rule.combine(0, sum, None);
    }
    let has_zero = |&operand: &ValueId| match table.scalar(body.ty(operand)) {
        Some(scalar) => !scalar.is_float() || scalar.float_value(0) == 0.0,
        None => table.complex_part(body.ty(operand)).is_some(),
    };
    let factor = rule.reduction();
    rule.info(factor).exact = !rule.operands().iter().all(has_zero);
    factor
}

/// The type that the `algorithm` of a product sums in, if that is not the type of its result.
fn accumulator(body: &Body, op: OpId) -> Option<Scalar> {
    let result =
        body.table().scalar(body.ty(body.result(op))).filter(|scalar| scalar.is_float())?;
    DotAlgorithm::of(body, op)?
        .accumulation_type
        .filter(|&own| own != result && !matches!(own, Scalar::Small(_)))
}

/// The first two operands, with zeros where a sum runs over their padding.
pub(super) fn masked_factors(local: &mut Local) -> [ValueId; 2] {
    [0, 1].map(|port| {
        let (held, dims) = (local.held(port), local.reduced_dims(port));
        Hlo(local.out).masked(held, dims, |out| out.zero(held.shard))
    })
}

fn local_dot(local: &mut Local) -> Option<ValueId> {
    if let Some(routed) = Routed::of(local) {
        return super::routed::write(local, &routed);
    }
    let axes: Axes = local.rule.reduced_axes(local.option).collect();
    axes.first()?;
    let (operands, attrs) = (masked_factors(local), local.body[local.op].attrs);
    let Some(wide) = accumulator(local.body, local.op) else {
        return Some(local.copy_with(&operands, attrs)[0]);
    };
    let (mut out, ty) = (Hlo(local.out), local.result_types[0]);
    let wide = out.typed(&TensorSize::of(out.table(), ty).shape, wide);
    let product = out.op(local.body.kind(local.op), &operands, &[wide], attrs, &[]);
    let part = out.result(product);
    let sum = out.all_reduce(part, &axes, Combiner::Sum);
    Some(out.convert(sum, out.table().element(ty)))
}

fn reduce(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op, count) = (rule.body, rule.op, rule.operands().len() / 2);
    let element = |value| body.table().element(body.ty(value));
    let keeps_types = body
        .results(op)
        .zip(rule.operands())
        .all(|(result, &input)| element(result) == element(input));
    let plain: Option<Vec<Combiner>> =
        (0..count).map(|result| combiners::of_region(body, op, 0, result)).collect();
    let plain = plain.filter(|_| keeps_types);
    // Candidates are compared in the order of their devices, which must be that of the elements.
    let mut selects = plain.is_none() && keeps_types && only_selects(body, op);
    let (reduced, mut accesses, mut kept) =
        (body.array_attr(op, Key::DIMENSIONS), Vec::new(), Vec::new());
    for dim in 0..rule.shape(0).len() as i64 {
        let factor = rule.factor(FactorKind::Parallel);
        accesses.push(factor);
        if !reduced.contains(&dim) {
            kept.push(factor);
            continue;
        }
        let info = rule.info(factor);
        info.contiguous = std::mem::take(&mut selects);
        info.kind = if plain.is_some() || info.contiguous {
            FactorKind::Reduction
        } else {
            FactorKind::Fixed
        };
    }
    for result in 0..count {
        rule.operand(result, accesses.iter().copied()).result(result, kept.iter().copied());
    }
    for (result, &combiner) in plain.iter().flatten().enumerate() {
        rule.combine(result, combiner, Some(count + result));
    }
    if let Some(&[combiner]) = plain.as_deref() {
        let counted = (!rule.is_neutral(1, combiner)).then_some(1);
        rule.linear(Some(combiner), counted.into_iter().chain([0]));
    }
    rule.work(Effort::Light, 1).takes_pieces();
    Some(())
}

/// Whether the region of `op` only picks among its arguments or their bits, so that it may meet its init again.
fn only_selects(body: &Body, op: OpId) -> bool {
    use OpKind::*;
    let mut selects = true;
    body.walk(op, &mut |inner| {
        selects &= matches!(
            body.kind(inner),
            StablehloCompare
                | StablehloSelect
                | StablehloAnd
                | StablehloOr
                | StablehloMaximum
                | StablehloMinimum
                | StablehloReturn
        );
    });
    selects
}

fn local_reduce(local: &mut Local) -> Option<Results> {
    let (axes, count): (Axes, _) =
        (local.rule.reduced_axes(local.option).collect(), local.result_types.len());
    axes.first()?;
    let (mut operands, attrs) = (local.own_operands().to_vec(), local.body[local.op].attrs);
    for (port, result) in local.rule.results().iter().enumerate() {
        let (held, dims, init) =
            (local.held(port), local.reduced_dims(port), operands[count + port]);
        let filler =
            |out: &mut Hlo| result.combiner.map_or(init, |combiner| out.neutral(init, combiner));
        operands[port] = Hlo(local.out).masked(held, dims, filler);
    }
    let own = local.copy_with(&operands, attrs);
    if local.rule.results()[0].combiner.is_some() {
        return Some(own);
    }
    for (operand, candidate) in operands.iter_mut().zip(own) {
        *operand = local.out.stack(candidate, &axes);
    }
    let first = local.out.array_entry(Key::DIMENSIONS, &[0]);
    let attrs = local.out.table_mut().updated(attrs, &[first]);
    Some(local.copy_with(&operands, attrs))
}
