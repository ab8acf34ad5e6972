//! Slices, insertions, pads and concatenations, in any dialect. Along a dimension that they shift, an
//! operand is a window of one element.

use shardwright_ir::views::Slice;
use shardwright_ir::{DYNAMIC, Mixed};
use smallvec::SmallVec;

use crate::{Access, Combiner, Factor, FactorKind, RuleBuilder, Tilings};

pub(super) const SUMMARY: &str =
    "Every dimension. Along one that it shifts, only the elements that change device are sent.";

/// `part[i] = whole[offset + stride * i]`, where `whole` is operand 0.
pub(super) fn extract(rule: &mut RuleBuilder, slice: &Slice) -> Option<()> {
    let (whole, factors) = (rule.body.shape(slice.whole), rule.result_factors());
    let sum = rule.combiner(0, Combiner::Sum);
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, kept) in slice.part_dims(rule.body)?.into_iter().enumerate() {
        let factor = kept.map(|kept| factors[kept]);
        let access = match (factor, slice.offsets[dim], slice.sizes[dim], slice.strides[dim]) {
            (Some(factor), ..) if takes_all(rule, slice, dim, factor) => factor.into(),
            (Some(position), Mixed::Static(offset), Mixed::Static(1), _)
                if whole[dim] > 1 && sum.is_some() =>
            {
                let sum = rule.sized_factor(FactorKind::Reduction, whole[dim]);
                accesses.push(Access::Row { sum, position, offset });
                continue;
            }
            // One device has the row, and the others add nothing to it.
            (_, _, Mixed::Static(1), _) if whole[dim] != 1 && sum.is_some() => {
                rule.reduction().into()
            }
            (
                Some(factor),
                Mixed::Static(offset),
                Mixed::Static(2..),
                Mixed::Static(stride @ 1..),
            ) => Access::Window { factor, stride, offset, extent: 1 },
            _ => Access::Whole,
        };
        if let Some(factor) = factor.filter(|&factor| access.factor() != Some(factor)) {
            rule.info(factor).kind = FactorKind::Fixed;
        }
        accesses.push(access);
    }
    if let Some(sum) = sum {
        rule.combine(0, sum, None);
    }
    rule.operand(0, accesses).linear(None, [0]);
    Some(())
}

/// The result is operand 1, with operand 0 in the place of the slice.
pub(super) fn insert(rule: &mut RuleBuilder, slice: &Slice) -> Option<()> {
    let factors = rule.result_factors();
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, _) in
        slice.part_dims(rule.body)?.into_iter().enumerate().filter(|entry| entry.1.is_some())
    {
        accesses.push(match (slice.offsets[dim], slice.sizes[dim], slice.strides[dim]) {
            _ if takes_all(rule, slice, dim, factors[dim]) => factors[dim].into(),
            (Mixed::Static(offset), Mixed::Static(2..), Mixed::Static(1))
                if rule.result_shape()[dim] != DYNAMIC =>
            {
                shifted(factors[dim], offset)
            }
            (Mixed::Static(offset), Mixed::Static(2..), Mixed::Static(stride @ 2..))
                if rule.result_shape()[dim] != DYNAMIC =>
            {
                Access::Spaced { factor: factors[dim], stride, offset }
            }
            _ => Access::Whole,
        });
    }
    rule.operand(0, accesses).operand(1, factors).linear(None, [0, 1]).tilings(Tilings::Windows);
    Some(())
}

/// Whether the slice takes all of `dim`. A dynamic size may turn out smaller, and the lowering then
/// moves the borders at run time.
fn takes_all(rule: &mut RuleBuilder, slice: &Slice, dim: usize, factor: Factor) -> bool {
    let size = rule.body.shape(slice.whole)[dim];
    let starts_at_zero = size != DYNAMIC || slice.offsets[dim] == Mixed::Static(0);
    rule.info(factor).contiguous |= size == DYNAMIC;
    slice.sizes[dim].or_marker() == size && slice.strides[dim] == Mixed::Static(1) && starts_at_zero
}

/// Operand 0, with `low` and `high` more elements in each dimension.
pub(super) fn pad(
    rule: &mut RuleBuilder,
    low: &[Mixed],
    high: &[Mixed],
    is_zero: bool,
) -> Option<()> {
    let (factors, source) = (rule.result_factors(), rule.shape(0));
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, &factor) in factors.iter().enumerate() {
        let sides = (*low.get(dim)?, *high.get(dim)?);
        // TOSA's padding is a value, which the verifier has not compared with the types.
        if let (Mixed::Static(low), Mixed::Static(high), size @ 0..) =
            (sides.0, sides.1, source[dim])
        {
            let padded = size.checked_add(low)?.checked_add(high)?;
            [padded, DYNAMIC].contains(&rule.result_shape()[dim]).then_some(())?;
        }
        accesses.push(match sides {
            (Mixed::Static(0), Mixed::Static(0)) => factor.into(),
            (Mixed::Static(low @ 0..), Mixed::Static(0..)) if source[dim] != DYNAMIC => {
                shifted(factor, low)
            }
            _ => {
                rule.info(factor).kind = FactorKind::Fixed;
                Access::Whole
            }
        });
    }
    rule.operand(0, accesses).tilings(Tilings::Windows);
    if is_zero {
        rule.linear(Some(Combiner::Sum), [0]);
    }
    Some(())
}

/// The operands, one after the other along `axis`.
pub(super) fn concat(rule: &mut RuleBuilder, axis: i64) -> Option<()> {
    let (factors, axis) = (rule.result_factors(), usize::try_from(axis).ok()?);
    let mut start = Some(0);
    for (port, &operand) in rule.operands().iter().enumerate() {
        let len = *rule.body.shape(operand).get(axis)?;
        let along = start.map_or(Access::Whole, |start| shifted(factors[axis], start));
        rule.operand(
            port,
            factors
                .iter()
                .enumerate()
                .map(|(dim, &factor)| if dim == axis { along } else { factor.into() }),
        );
        start = start.filter(|_| len != DYNAMIC).and_then(|start: i64| start.checked_add(len));
    }
    if start.is_none() {
        rule.info(factors[axis]).kind = FactorKind::Fixed;
    }
    rule.linear(None, 0..rule.operands().len());
    Some(())
}

/// An operand that starts at index `start` of `factor`.
fn shifted(factor: Factor, start: i64) -> Access {
    Access::Window { factor, stride: 1, offset: start.saturating_neg(), extent: 1 }
}
