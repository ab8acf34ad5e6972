//! Elementwise ops on complex numbers.

use num_complex::Complex64;
use shardwright_ir::OpKind;

use crate::calculator::{ADD, Calculator, MULTIPLY, SUBTRACT, broadcast_together};
use crate::error::Result;
use crate::tensor::{Array, Tensor};

/// `None` if the op takes no complex numbers.
pub(super) fn apply(
    kind: OpKind,
    operands: &[&Array],
    calculator: &mut Calculator,
) -> Option<Result<Array>> {
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    if kind == OpKind::StablehloMultiply {
        return Some(product(calculator, x, y, |calculator, a, b| {
            calculator.binary(MULTIPLY, a, b)
        }));
    }
    let formula = formula(kind)?;
    let parts = broadcast_together(&Vec::from_iter(x.parts.iter().chain(&y.parts)));
    Some(parts.map(|parts| {
        let (x, y) = parts.split_at(2);
        let [x, y] = [x, y].map(|parts| Array { parts: parts.into() }.numbers());
        let numbers = Vec::from_iter(x.into_iter().zip(y).map(|(x, y)| formula(x, y)));
        Array::of_numbers(
            parts[0].scalar(),
            kind != OpKind::StablehloAbs,
            parts[0].shape(),
            &numbers,
        )
    }))
}

/// Extends a product of real tensors, such as a convolution, to two arrays that are both real or both complex.
pub(super) fn product(
    calculator: &mut Calculator,
    x: &Array,
    y: &Array,
    times: impl Fn(&mut Calculator, &Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Array> {
    let ac = times(calculator, x.real(), y.real())?;
    let ([a, b], [c, d]) = (&x.parts[..], &y.parts[..]) else { return Ok(ac.into()) };
    let (bd, ad, bc) =
        (times(calculator, b, d)?, times(calculator, a, d)?, times(calculator, b, c)?);
    Ok(Array::complex(calculator.binary(SUBTRACT, &ac, &bd)?, calculator.binary(ADD, &ad, &bc)?))
}

fn formula(kind: OpKind) -> Option<fn(Complex64, Complex64) -> Complex64> {
    use OpKind::*;
    const I: Complex64 = Complex64::I;
    Some(match kind {
        StablehloAbs => |x, _| x.norm().into(),
        StablehloAtan2 => |y, x| -I * ((x + I * y) / (x * x + y * y).sqrt()).ln(),
        StablehloCbrt => |x, _| x.cbrt(),
        StablehloCosine => |x, _| x.cos(),
        StablehloDivide => |x, y| x.fdiv(y),
        StablehloExp2 => |x, _| x.exp2(),
        StablehloExponential => |x, _| x.exp(),
        StablehloExponentialMinusOne => |x, _| {
            if x.norm() < 1.0 { 2.0 * (x / 2.0).exp() * (x / 2.0).sinh() } else { x.exp() - 1.0 }
        },
        StablehloLog => |x, _| x.ln(),
        StablehloLog2 => |x, _| x.log2(),
        StablehloLogPlusOne => |x, _| (x + 1.0).ln(),
        StablehloLogistic => |x, _| (1.0 + (-x).exp()).finv(),
        StablehloMaximum => |x, y| if (x.re, x.im) > (y.re, y.im) { x } else { y },
        StablehloMinimum => |x, y| if (x.re, x.im) < (y.re, y.im) { x } else { y },
        StablehloPower => |x, y| x.powc(y),
        StablehloRsqrt => |x, _| x.sqrt().finv(),
        StablehloSign => |x, _| if x == Complex64::ZERO { x } else { x / x.norm() },
        StablehloSine => |x, _| x.sin(),
        StablehloSqrt => |x, _| x.sqrt(),
        StablehloTan | ChloTan => |x, _| x.tan(),
        StablehloTanh => |x, _| if x.re.abs() > 300.0 { x.re.signum().into() } else { x.tanh() },
        ChloAcos => |x, _| x.acos(),
        ChloAcosh => |x, _| x.acosh(),
        ChloAsin => |x, _| x.asin(),
        ChloAsinh => |x, _| x.asinh(),
        ChloAtan => |x, _| x.atan(),
        ChloAtanh => |x, _| x.atanh(),
        ChloConj => |x, _| x.conj(),
        ChloCosh => |x, _| x.cosh(),
        ChloSinh => |x, _| x.sinh(),
        _ => return None,
    })
}
