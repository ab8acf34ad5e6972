//! What TOSA ops say in attributes or in constant operands.

use shardwright_ir::{Attr, Body, Key, OpId, OpKind, Scalar, Shape};
use shardwright_sharding::Combiner;

use crate::arith::propagates_nan;
use crate::builder::RuleBuilder;
use crate::facts::Facts;

/// A list that older releases give as the attribute `key`, and newer ones as operand number `operand`.
pub(super) fn list(
    body: &Body,
    facts: &Facts,
    op: OpId,
    operand: usize,
    key: Key,
) -> Option<Shape> {
    match body.attr_id(op, key) {
        Some(_) => Some(body.array_attr(op, key).into()),
        None => facts.ints(*body.operands(op).get(operand)?).map(Shape::from),
    }
}

/// The combiner of a TOSA reduction, unless it skips NaNs, which no collective does, or
/// [multiplies floats](crate::arith::combiner_of).
pub(super) fn combiner(body: &Body, op: OpId) -> Option<Combiner> {
    let scalar = body.table().scalar(body.ty(body.operands(op)[0]))?;
    let combiner = match body.kind(op) {
        OpKind::TosaReduceSum => Combiner::Sum,
        OpKind::TosaReduceProduct if scalar.is_float() => return None,
        OpKind::TosaReduceProduct => Combiner::Product,
        OpKind::TosaReduceAll => Combiner::And,
        OpKind::TosaReduceAny => Combiner::Or,
        OpKind::TosaReduceMin => Combiner::Min,
        _ => Combiner::Max,
    };
    combiner.on(scalar).filter(|_| propagates_nan(body, op))
}

/// The type in which an op sums floats, if that is not the type of its result. The devices add their
/// parts in it before anything is rounded.
pub(super) fn accumulator(body: &Body, op: OpId) -> Option<Scalar> {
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
pub(super) fn zero_point(body: &Body, facts: &Facts, op: OpId, operand: usize) -> Option<u64> {
    let operands = body.operands(op);
    Combiner::Sum.on(body.table().scalar(body.ty(operands[operand]))?)?;
    match operands.len() {
        4.. => facts.splat(body, operands[operands.len() - 2 + operand]),
        _ => body.attr_id(op, Key::QUANTIZATION_INFO).is_none().then_some(0),
    }
}

/// The dimension that the op works along.
pub(super) fn axis(rule: &RuleBuilder) -> Option<usize> {
    usize::try_from(rule.body.int_attr(rule.op, Key::AXIS)?)
        .ok()
        .filter(|&axis| axis < rule.shape(0).len())
}
