//! The ops of the affine dialect that compute indices.

use shardwright_ir::{Attr, DYNAMIC, Key};
use smallvec::smallvec;

use crate::error::{Result, bad_shape, malformed};
use crate::tensor::{Ints, POISON};
use crate::value::{Invocation, Value, Values, affine_result};

/// `affine.apply`, `affine.min` or `affine.max`.
pub(super) fn apply(op: &Invocation<'_>) -> Result<Values> {
    let Some(Attr::Map(map)) = op.attr(Key::MAP) else { return Err(malformed("map")) };
    let operands: Ints =
        op.operands.iter().map(|value| Ok(value.word()? as i64)).collect::<Result<_>>()?;
    Ok(smallvec![Value::index(affine_result(op.kind(), map, &operands)? as i64)])
}

/// The digits of an index. The first has no bound, whether or not the basis states one.
pub(super) fn delinearize(op: &Invocation<'_>) -> Result<Values> {
    let (basis, count) = (basis(op, 1)?, op.body.results(op.op).len());
    let index = op.operand(0)?.word()?;
    if index == POISON {
        return Ok(smallvec![op.operand(0)?.clone(); count]);
    }
    let (mut rest, mut digits) = (index as i64, Values::new());
    for &size in basis.iter().rev().take(count.saturating_sub(1)) {
        digits.push(Value::index(rest.rem_euclid(size)));
        rest = rest.div_euclid(size);
    }
    digits.push(Value::index(rest));
    digits.reverse();
    Ok(digits)
}

/// The index that has these digits. The size of the first, if the basis states one, does not matter.
pub(super) fn linearize(op: &Invocation<'_>) -> Result<Values> {
    let dynamic = op.array(Key::STATIC_BASIS).iter().filter(|&&size| size == DYNAMIC).count();
    let count = op.operands.len().saturating_sub(dynamic);
    let mut sizes = basis(op, count)?.into_iter().rev();
    let (mut index, mut stride) = (0i64, 1i64);
    for digit in op.operands[..count].iter().rev() {
        let word = digit.word()?;
        if word == POISON {
            return Ok(smallvec![digit.clone()]);
        }
        index = index.wrapping_add((word as i64).wrapping_mul(stride));
        stride = stride.wrapping_mul(sizes.next().unwrap_or(1));
    }
    Ok(smallvec![Value::index(index)])
}

/// The sizes of the basis, whose dynamic ones are the operands from number `first`.
fn basis(op: &Invocation<'_>, first: usize) -> Result<Ints> {
    let [basis] = op.mixed([Key::STATIC_BASIS], first)?;
    match basis.iter().find(|&&size| size <= 0) {
        Some(size) => Err(bad_shape(format!("the basis has the size {size}"))),
        None => Ok(basis),
    }
}
