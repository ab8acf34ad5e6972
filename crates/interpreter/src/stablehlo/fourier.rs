//! `fft`, by the sums that define it.

use std::f64::consts::TAU;

use num_complex::Complex64;
use shardwright_ir::Key;
use shardwright_ir::stablehlo::FftType;

use crate::error::{Result, malformed};
use crate::scalar::Unit;
use crate::tensor::{Array, Dims, element_count};
use crate::value::Invocation;

pub(super) fn transform(op: &Invocation<'_>, unit: &mut Unit) -> Result<Array> {
    let kind = FftType::of(op.body, op.op).ok_or_else(|| malformed("type"))?;
    let (input, lengths) = (op.operand(0)?.array()?, op.dims(Key::FFT_LENGTH)?);
    let (mut numbers, mut shape, scalar) =
        (input.numbers(), Dims::from(input.shape()), input.real().scalar());
    let first = shape.len().checked_sub(lengths.len()).ok_or_else(|| malformed("length"))?;
    let is_inverse = matches!(kind, FftType::Ifft | FftType::Irfft);
    // The last dimension comes last, because a real signal has only half of its spectrum there.
    for (dimension, length) in (first..).zip(lengths) {
        let (is_last, given) = (dimension + 1 == shape.len(), shape[dimension]);
        let wanted =
            if kind == FftType::Rfft && is_last && length > 0 { length / 2 + 1 } else { length };
        let (sign, scale) = if is_inverse { (TAU, 1.0 / length as f64) } else { (-TAU, 1.0) };
        shape[dimension] = wanted;
        let (count, step) = (element_count(&shape)?, element_count(&shape[dimension + 1..])?);
        let roots = Vec::from_iter(
            (0..length).map(|it| Complex64::from_polar(scale, sign * it as f64 / length as f64)),
        );
        let element = |position: usize| {
            let (line, frequency) = (
                position / (wanted * step) * given * step + position % step,
                position / step % wanted,
            );
            let at = |index: usize| numbers.get(line + index * step).copied().unwrap_or_default();
            let term = |it: usize| {
                roots[it * frequency % length]
                    * if it < given { at(it) } else { at(length - it).conj() }
            };
            let add = |(sum, squares), it: Complex64| (sum + it, squares + it.norm_sqr());
            let (sum, squares) = (0..length).map(term).fold((Complex64::ZERO, 0.0), add);
            let [re, im] = [(); 2].map(|()| unit.rounding_error(f64::sqrt(squares), scalar));
            sum + Complex64::new(re, im)
        };
        numbers = (0..count).map(element).collect();
    }
    Ok(Array::of_numbers(scalar, kind != FftType::Irfft, &shape, &numbers))
}
