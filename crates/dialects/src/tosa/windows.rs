//! TOSA's convolutions and pools. Space lies between the batch and the channels.

use shardwright_ir::{DYNAMIC, Key, OpKind};
use shardwright_sharding::{Access, Combiner, Effort, Factor, FactorKind};
use smallvec::SmallVec;

use super::attributes::{combiner, zero_point};
use super::sums::sum_of_products;
use crate::builder::RuleBuilder;

type Accesses = SmallVec<[Access; 5]>;

pub(super) fn convolution(rule: &mut RuleBuilder) -> Option<()> {
    let (factors, weights) = (rule.result_factors(), rule.shape(1));
    let channels = *factors.last()?;
    let is_depthwise = rule.body.kind(rule.op) == OpKind::TosaDepthwiseConv2d;
    let kernel = weights.get(usize::from(!is_depthwise)..)?.get(..factors.len().checked_sub(2)?)?;
    let mut input =
        spatial(rule, &factors, kernel, zero_point(rule.body, rule.facts, rule.op, 0).is_some())?;
    let mut filter: Accesses =
        kernel.iter().map(|_| rule.factor(FactorKind::Fixed).into()).collect();
    bias(rule, channels);
    if is_depthwise {
        // Each input channel gives a run of output channels.
        let per_input = *weights.last()?;
        let digit = if per_input == 1 {
            channels.into()
        } else {
            Access::Digit { factor: channels, stride: per_input, major: true }
        };
        if per_input != 1 {
            let info = rule.info(channels);
            (info.exact, info.contiguous) = (true, true);
        }
        let within = if per_input == 1 {
            Access::Whole
        } else {
            Access::Digit { factor: channels, stride: 1, major: false }
        };
        input.push(digit);
        filter.extend([digit, within]);
        rule.operand(0, input).operand(1, filter).work(Effort::Contraction, 2);
        return Some(());
    }
    let summed = rule.reduction();
    input.push(summed.into());
    filter.insert(0, channels.into());
    filter.push(summed.into());
    rule.operand(0, input).operand(1, filter);
    sum_of_products(rule, summed, Some(2));
    Some(())
}

pub(super) fn transposed_convolution(rule: &mut RuleBuilder) -> Option<()> {
    let ([n, channels], summed) = (rule.parallel(), rule.reduction());
    let ends =
        |first: Factor, last: Factor| [first.into(), Access::Whole, Access::Whole, last.into()];
    rule.operand(0, ends(n, summed))
        .operand(1, ends(channels, summed))
        .result(0, ends(n, channels));
    bias(rule, channels);
    sum_of_products(rule, summed, Some(2));
    let points = rule
        .shape(0)
        .iter()
        .chain(rule.shape(1))
        .enumerate()
        .filter(|(dim, _)| matches!(dim % 4, 1 | 2))
        .fold(2u32, |points, (_, &size)| {
            points.saturating_mul(size.clamp(1, u32::MAX.into()) as u32)
        });
    rule.work(Effort::Contraction, points);
    Some(())
}

/// A bias of size 1 is broadcast, and a dynamic one may be.
fn bias(rule: &mut RuleBuilder, channels: Factor) {
    match rule.shape(2).first() {
        Some(1) => {}
        Some(&DYNAMIC) => rule.info(channels).kind = FactorKind::Fixed,
        _ => _ = rule.operand(2, [channels]),
    }
}

pub(super) fn pool(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op, factors) = (rule.body, rule.op, rule.result_factors());
    // An average divides by the number of real elements, which a device could not count.
    let can_fill =
        body.kind(op) == OpKind::TosaMaxPool2d && combiner(body, op) == Some(Combiner::Max);
    let mut input = spatial(rule, &factors, body.array_attr(op, Key::KERNEL), can_fill)?;
    input.push((*factors.last()?).into());
    rule.operand(0, input).work(Effort::Light, 1);
    Some(())
}

/// The accesses of the input's batch and space. Where the op pads, it is split only if the lowering
/// `can_fill` the padding in itself.
fn spatial(
    rule: &mut RuleBuilder,
    factors: &[Factor],
    kernel: &[i64],
    can_fill: bool,
) -> Option<Accesses> {
    let attr = |key| rule.body.array_attr(rule.op, key);
    let (strides, dilations, pads) = (attr(Key::STRIDE), attr(Key::DILATION), attr(Key::PAD));
    let mut accesses = Accesses::from_elem((*factors.first()?).into(), 1);
    (kernel.len() + 2 == factors.len()).then_some(())?;
    for (dim, (&factor, &taps)) in factors[1..].iter().zip(kernel).enumerate() {
        let (stride, pad) =
            (*strides.get(dim).filter(|&&stride| stride > 0)?, pads.get(2 * dim..2 * dim + 2)?);
        let extent = taps
            .saturating_sub(1)
            .checked_mul(*dilations.get(dim).unwrap_or(&1))
            .filter(|&reach| reach >= 0 && taps > 0);
        if extent.is_none() || !can_fill && pad != [0, 0] {
            rule.info(factor).kind = FactorKind::Fixed;
        }
        accesses.push(Access::Window {
            factor,
            stride,
            offset: pad[0].checked_neg()?,
            extent: extent.unwrap_or(0).checked_add(1)?,
        });
    }
    Some(accesses)
}
