//! TOSA, as its specification defines it, with the operands and attributes of LLVM 19 to 22.

mod elementwise;
mod layout;
mod quantized;
mod resample;
mod shape;
mod windows;

use shardwright_ir::{AffineMap, Attr, Family, Key, OpKind, Scalar};

use crate::calculator::{ADD, Calculator, MULTIPLY, SUBTRACT, constant, for_type, saturated};
use crate::error::Result;
use crate::scalar::Int;
use crate::tensor::{Dims, Ints, POISON, Tensor};
use crate::value::{Invocation, Value, Values};

pub(super) fn execute(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Values> {
    use OpKind::*;
    let tensor = match (op.kind(), op.kind().family()) {
        (_, Family::TosaElementwise) => elementwise::execute(op, calculator),
        (_, Family::TosaReduction) => reduce(op, calculator),
        (_, Family::TosaShape) => shape::execute(op),
        (TosaArgmax, _) => argmax(op),
        (TosaMatmul, _) => matmul(op, calculator),
        (TosaConv2d | TosaConv3d | TosaDepthwiseConv2d | TosaTransposeConv2d, _) => {
            windows::convolve(op, calculator)
        }
        (TosaMaxPool2d, _) => windows::max_pool(op, calculator),
        (TosaAvgPool2d, _) => windows::average_pool(op, calculator),
        (TosaApplyScale, _) => quantized::apply_scale(op),
        (TosaRescale, _) => quantized::rescale(op, calculator),
        (TosaTable, _) => quantized::table(op),
        (TosaResize, _) => resample::resize(op),
        (TosaFft2d | TosaRfft2d, _) => return resample::fourier(op),
        _ => layout::execute(op),
    }?;
    Ok([Value::typed(tensor, op.body, op.result_type()?)?].into_iter().collect())
}

/// Operand number `operand`, which older releases write as the attribute `key`.
fn ints(op: &Invocation<'_>, operand: usize, key: Key) -> Result<Ints> {
    match op.operands.get(operand) {
        Some(value) => value.tensor()?.ints("a size or an offset"),
        None => Ok(op.ints(key)),
    }
}

/// Operand number `operand` as a tensor of rank 0. Older releases write an attribute called `name`,
/// alone or inside `quantization_info`. `None` if it is absent or zero.
fn zero_point(op: &Invocation<'_>, operand: usize, name: &'static str) -> Result<Option<Tensor>> {
    let tensor = match op.operands.get(operand) {
        Some(value) => value.tensor()?.reshaped(&[])?,
        None => {
            let own = op.key(name).and_then(|key| op.int(key)).ok();
            constant(own.or_else(|| quantization_entry(op, name)).unwrap_or(0), Scalar::Int(64))
        }
    };
    Ok(Some(tensor).filter(|tensor| tensor.words() != [0]))
}

fn quantization_entry(op: &Invocation<'_>, name: &str) -> Option<i64> {
    let text: &str = match op.attr(Key::QUANTIZATION_INFO)? {
        Attr::Opaque(text) => text,
        Attr::Enum { case, .. } => case,
        _ => return None,
    };
    let mut entries = text.split(['<', ',', '>']).filter_map(|entry| entry.split_once('='));
    entries.find(|entry| entry.0.trim() == name)?.1.split(':').next()?.trim().parse().ok()
}

/// `tensor` as the type `to`, less its zero point.
fn centred(
    calculator: &mut Calculator,
    tensor: &Tensor,
    zero: Option<Tensor>,
    to: Scalar,
) -> Result<Tensor> {
    let wide = calculator.convert(tensor, to)?;
    let Some(zero) = zero else { return Ok(wide) };
    let zero = calculator.convert(&zero, to)?;
    calculator.binary(SUBTRACT, &wide, &zero)
}

fn ignores_nan(op: &Invocation<'_>) -> bool {
    op.text(Key::NAN_MODE) == "IGNORE"
}

/// The arith op that takes the larger of two elements as `op` does.
fn maximum(op: &Invocation<'_>, scalar: Scalar) -> OpKind {
    let float = if ignores_nan(op) { OpKind::ArithMaxnumf } else { OpKind::ArithMaximumf };
    let int =
        if matches!(scalar, Scalar::Unsigned(_)) { OpKind::ArithMaxui } else { OpKind::ArithMaxsi };
    for_type([float, int], scalar)
}

fn minimum(op: &Invocation<'_>, scalar: Scalar) -> OpKind {
    let float = if ignores_nan(op) { OpKind::ArithMinnumf } else { OpKind::ArithMinimumf };
    let int =
        if matches!(scalar, Scalar::Unsigned(_)) { OpKind::ArithMinui } else { OpKind::ArithMinsi };
    for_type([float, int], scalar)
}

fn signed(word: u64, scalar: Scalar) -> i128 {
    Int::new(word, scalar).signed().into()
}

fn reduce(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let input = op.tensor(0)?;
    let combiner = match op.kind() {
        OpKind::TosaReduceAll => OpKind::ArithAndi,
        OpKind::TosaReduceAny => OpKind::ArithOri,
        OpKind::TosaReduceMax => maximum(op, input.scalar()),
        OpKind::TosaReduceMin => minimum(op, input.scalar()),
        OpKind::TosaReduceProduct => for_type(MULTIPLY, input.scalar()),
        _ => for_type(ADD, input.scalar()),
    };
    calculator.reduce(combiner, input, op.int(Key::AXIS)?)
}

/// The first of the largest elements wins. Unless it is ignored, NaN is the largest.
///
/// Whatever a row holds, the result is an index into it, so it is never poison. An undefined element
/// wins instead, which is the worst that it could do.
fn argmax(op: &Invocation<'_>) -> Result<Tensor> {
    let (input, axis, to) = (op.tensor(0)?, op.int(Key::AXIS)?, op.result_scalar()?);
    let (size, axis, scalar) = (input.size(axis)?, axis as usize, input.scalar());
    let beats = |word: u64, best: u64| {
        if !scalar.is_float() {
            return scalar.int_value(word) > scalar.int_value(best);
        }
        let (value, best) = (scalar.float_value(word), scalar.float_value(best));
        value > best || value.is_nan() != best.is_nan() && value.is_nan() != ignores_nan(op)
    };
    let mut order: Dims = (0..input.rank()).filter(|&dimension| dimension != axis).collect();
    order.push(axis);
    let rows = input.transposed(&order)?;
    let mut next = 0;
    Tensor::generate(to, &rows.shape()[..rows.rank() - 1], |_| {
        let row = &rows.words()[next..next + size];
        next += size;
        let best = (1..size)
            .fold(0, |best, index| if beats(row[index], row[best]) { index } else { best });
        Ok(row.iter().rposition(|&word| word == POISON).unwrap_or(best) as u64 & to.mask())
    })
}

fn matmul(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let to = op.result_scalar()?;
    let a = centred(calculator, op.tensor(0)?, zero_point(op, 2, "a_zp")?, to)?;
    let b = centred(calculator, op.tensor(1)?, zero_point(op, 3, "b_zp")?, to)?;
    let ([batch, rows, _], [_, _, columns]) = (a.sizes()?, b.sizes()?);
    let maps = [[0, 1, 3], [0, 3, 2], [0, 1, 2]].map(|loops| AffineMap::projection(4, loops));
    calculator.contract(&maps, [&a, &b], Tensor::filled(to, &[batch, rows, columns], 0)?)
}
