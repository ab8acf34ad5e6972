//! TOSA's fixed-point ops.

use shardwright_ir::{Key, Scalar};

use super::{centred, saturated, signed, zero_point};
use crate::calculator::{Calculator, constant, map_elements};
use crate::error::{Result, malformed};
use crate::tensor::{POISON, Tensor};
use crate::value::{Invocation, Value};

const WIDE: Scalar = Scalar::Int(64);

/// `value * multiplier / 2^shift`, rounded. `None` for a shift that TOSA does not allow.
pub(super) fn scale(value: i128, multiplier: i128, shift: u64, rounds_twice: bool) -> Option<i128> {
    let extra =
        if rounds_twice && shift > 31 { if value >= 0 { 1 << 30 } else { -1 << 30 } } else { 0 };
    (shift < 64).then(|| (value * multiplier + (1 << shift >> 1) + extra) >> shift)
}

fn rounds_twice(op: &Invocation<'_>) -> bool {
    op.flag(Key::DOUBLE_ROUND) || op.text(Key::ROUNDING_MODE) == "DOUBLE_ROUND"
}

pub(super) fn apply_scale(op: &Invocation<'_>) -> Result<Tensor> {
    let operand = |number| op.operand(number).cloned().and_then(Value::into_tensor);
    let (value, multiplier, twice) = (operand(0)?, operand(1)?, rounds_twice(op));
    map_elements([&value, &multiplier, &operand(2)?], op.result_scalar()?, |[x, factor, shift]| {
        Some(scale(signed(x, value.scalar()), signed(factor, multiplier.scalar()), shift, twice)?
            as u64)
    })
}

pub(super) fn rescale(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let (input, to) = (op.tensor(0)?, op.result_scalar()?);
    let read_as = |scalar: Scalar, key| {
        if op.flag(key) { Scalar::Unsigned(scalar.width() as u8) } else { scalar }
    };
    let with_sign = |tensor: Tensor, key| {
        let scalar = read_as(tensor.scalar(), key);
        tensor.reinterpreted(scalar)
    };
    let per_channel = |operand: usize, key| match op.operands.get(operand) {
        Some(value) => value.tensor().cloned(),
        None => Ok(Tensor::new(
            WIDE,
            &[op.array(key).len()],
            op.array(key).iter().map(|&n| n as u64).collect(),
        )),
    };
    let (multiplier, shift) = (per_channel(1, Key::MULTIPLIER)?, per_channel(2, Key::SHIFT)?);
    let before = zero_point(op, 3, "input_zp")?.map(|zero| with_sign(zero, Key::INPUT_UNSIGNED));
    let after = zero_point(op, 4, "output_zp")?
        .map_or(constant(0, WIDE), |zero| with_sign(zero, Key::OUTPUT_UNSIGNED));
    let values = centred(calculator, &with_sign(input.clone(), Key::INPUT_UNSIGNED), before, WIDE)?;
    let (twice, range) =
        (rounds_twice(op) && op.flag(Key::SCALE32), read_as(to, Key::OUTPUT_UNSIGNED));
    let scaled =
        map_elements([&values, &multiplier, &shift, &after], to, |[x, factor, shift, zero]| {
            let scaled = scale(signed(x, WIDE), signed(factor, multiplier.scalar()), shift, twice)?;
            Some(saturated(scaled + i128::from(after.scalar().int_value(zero)), range))
        })?;
    scaled.reshaped(input.shape())
}

/// An `i8` looks its entry up; an `i16` interpolates between two.
pub(super) fn table(op: &Invocation<'_>) -> Result<Tensor> {
    let (input, table) = (op.tensor(0)?, op.tensor(1)?);
    let interpolates = input.scalar().width() > 8;
    if table.words().len() != if interpolates { 513 } else { 256 } {
        return Err(malformed("table"));
    }
    let entry = |index: i128| {
        let word = *table.words().get(usize::try_from(index).ok()?)?;
        (word != POISON).then(|| signed(word, table.scalar()))
    };
    map_elements([input], op.result_scalar()?, |[word]| {
        let value = signed(word, input.scalar());
        if !interpolates {
            return Some(entry(value + 128)? as u64);
        }
        let (base, next) = (entry((value >> 7) + 256)?, entry((value >> 7) + 257)?);
        Some(((base << 7) + (next - base) * (value & 127)) as u64)
    })
}
