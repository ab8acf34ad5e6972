//! Integers that are computed from constants, such as the clamped offsets of a JAX slice.

use shardwright_ir::{Body, IntPredicate, Key, OpId, OpKind};

use super::{Fact, Facts};

pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Fact> {
    use OpKind::*;
    let (result, operands) = (body.result(op), body.operands(op));
    let operand = |index: usize| facts.int(body, operands[index]);
    let value = match body.kind(op) {
        TensorExtract | ArithIndexCast | ArithExtsi | ArithTrunci => operand(0)?,
        ArithAddi => operand(0)?.wrapping_add(operand(1)?),
        ArithSubi => operand(0)?.wrapping_sub(operand(1)?),
        ArithMuli => operand(0)?.wrapping_mul(operand(1)?),
        ArithMaxsi => operand(0)?.max(operand(1)?),
        ArithMinsi => operand(0)?.min(operand(1)?),
        ArithSelect => operand(if operand(0)? != 0 { 1 } else { 2 })?,
        ArithCmpi => compare(body.int_attr(op, Key::PREDICATE)?, operand(0)?, operand(1)?)?.into(),
        _ => return None,
    };
    // The sign of a single bit is a matter of reading.
    let is_wide = |value| body.table().scalar(body.ty(value)).is_some_and(|int| int.width() > 1);
    let scalar = body.table().scalar(body.ty(result))?;
    is_wide(*operands.last()?)
        .then(|| Fact { splat: Some(scalar.bits_of(value)), ..Fact::default() })
}

fn compare(predicate: i64, left: i64, right: i64) -> Option<bool> {
    Some(match IntPredicate::from_number(predicate)? {
        IntPredicate::Eq => left == right,
        IntPredicate::Ne => left != right,
        IntPredicate::Slt => left < right,
        IntPredicate::Sle => left <= right,
        IntPredicate::Sgt => left > right,
        IntPredicate::Sge => left >= right,
        _ => return None,
    })
}
