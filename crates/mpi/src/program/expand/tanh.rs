//! A hyperbolic tangent that LLVM can vectorise, where it would call the C library for each element.

use shardwright_ir::OpKind::*;
use shardwright_ir::{Builder, FloatPredicate, Scalar, ValueId};

use super::nests::{compare, float};

/// Below this, `1 - 2 / (exp(2x) + 1)` would lose digits, and the series has converged.
const SMALL: f64 = 0.4;
/// Of Taylor's series of `tanh(x) / x` in `x * x`, the highest power first.
const COEFFICIENTS: [f64; 7] = [
    21844.0 / 6081075.0,
    -1382.0 / 155925.0,
    62.0 / 2835.0,
    -17.0 / 315.0,
    2.0 / 15.0,
    -1.0 / 3.0,
    1.0,
];

/// That of an `f32`, to within a few units in the last place.
pub(super) fn tanh(out: &mut Builder, x: ValueId) -> ValueId {
    let ty = out.ty(x);
    let [zero, one, two, small] = [0.0, 1.0, 2.0, SMALL].map(|it| float(out, it, Scalar::F32));
    let (size, square) = (out.value_op(MathAbsf, &[x], ty, &[]), out.binary(ArithMulf, x, x));
    let series = COEFFICIENTS.into_iter().fold(zero, |sum, coefficient| {
        let (scaled, coefficient) =
            (out.binary(ArithMulf, sum, square), float(out, coefficient, Scalar::F32));
        out.binary(ArithAddf, scaled, coefficient)
    });
    let near_zero = out.binary(ArithMulf, size, series);
    let doubled = out.binary(ArithAddf, size, size);
    let power = out.value_op(MathExp, &[doubled], ty, &[]);
    let divisor = out.binary(ArithAddf, power, one);
    let gap = out.binary(ArithDivf, two, divisor);
    let elsewhere = out.binary(ArithSubf, one, gap);
    let is_small = compare(out, FloatPredicate::Olt, size, small);
    let unsigned = out.select(is_small, near_zero, elsewhere);
    out.binary(MathCopysign, unsigned, x)
}
