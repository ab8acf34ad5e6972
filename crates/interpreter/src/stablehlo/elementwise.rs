//! Ops on single elements.

use std::cmp::Ordering;

use shardwright_ir::stablehlo::{ComparisonDirection, ComparisonType};
use shardwright_ir::{Attr, Family, Key, OpKind, Scalar};

use super::movement::broadcast_in_dim;
use super::numbers::{convert, int, order};
use super::{complex, special};
use crate::calculator::{
    ADD, Calculator, DIVIDE, MULTIPLY, SUBTRACT, broadcast_together, constant, for_type,
    map_elements,
};
use crate::error::{Result, malformed};
use crate::ops::unknown;
use crate::scalar::largest;
use crate::tensor::{Array, Tensor};
use crate::value::Invocation;

pub(super) fn execute(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Array> {
    use OpKind::*;
    let (kind, operands) = plain_form(op)?;
    let x = operands.first().ok_or_else(|| malformed("operand"))?;
    let (real, scalar) = (x.real(), x.real().scalar());
    let test = |holds: fn(f64) -> bool| {
        map_elements([real], Scalar::Int(1), |[word]| Some(holds(scalar.float_value(word)).into()))
    };
    let tensor = match (kind, &operands[..]) {
        (StablehloSelect, _) => {
            return Array::zip(&operands, |parts| calculator.op(ArithSelect, parts));
        }
        (StablehloConvert, _) => return convert(calculator, x, op.body, op.result_type()?),
        (StablehloComplex, [_, imaginary]) => {
            return Ok(Array { parts: broadcast_together(&[real, imaginary.real()])?.into() });
        }
        (StablehloClamp, [low, x, high]) => {
            let raised = apply(op, StablehloMaximum, &[x, low], calculator)?;
            return apply(op, StablehloMinimum, &[&raised, high], calculator);
        }
        (ChloSquare, _) => return apply(op, StablehloMultiply, &[x, x], calculator),
        (ChloConj, _) if !x.is_complex() => real.clone(),
        (StablehloReal, _) => real.clone(),
        (StablehloImag, _) => {
            x.parts.get(1).cloned().map_or_else(|| Tensor::filled(scalar, x.shape(), 0), Ok)?
        }
        (StablehloCompare, [_, y]) => compare(op, x, y)?,
        (StablehloIsFinite, _) => test(f64::is_finite)?,
        (ChloIsInf, _) => test(f64::is_infinite)?,
        (ChloIsPosInf, _) => test(|x| x == f64::INFINITY)?,
        (ChloIsNegInf, _) => test(|x| x == f64::NEG_INFINITY)?,
        (StablehloReducePrecision, _) => reduce_precision(op, real)?,
        (ChloConstantLike, _) => match op.attr(Key::VALUE) {
            Some(&Attr::Number { bits, ty }) => Tensor::filled(ty, x.shape(), bits)?,
            _ => return unknown(op),
        },
        _ => return apply(op, kind, &Vec::from_iter(&operands), calculator),
    };
    Ok(tensor.into())
}

/// The op and its operands. A `chlo.broadcast_add` is a `stablehlo.add` of operands of one rank.
fn plain_form(op: &Invocation<'_>) -> Result<(OpKind, Vec<Array>)> {
    let mut operands = op.arrays()?;
    if op.kind().family() != Family::HloBroadcasting {
        return Ok((op.kind(), operands));
    }
    let name = op.kind().name().trim_start_matches("chlo.broadcast_");
    let kind = OpKind::ALL.iter().copied().find(|it| {
        it.family() == Family::HloElementwise && it.name()[it.dialect().len() + 1..] == *name
    });
    let (dimensions, rank) =
        (op.dims(Key::BROADCAST_DIMENSIONS)?, operands.iter().map(|it| it.shape().len()).max());
    for operand in
        operands.iter_mut().filter(|it| !dimensions.is_empty() && Some(it.shape().len()) < rank)
    {
        let size = |at| {
            dimensions.iter().zip(operand.shape()).find(|it| *it.0 == at).map_or(1, |it| *it.1)
        };
        let shape = Vec::from_iter((0..rank.unwrap_or(0)).map(size));
        *operand = operand.map(|part| broadcast_in_dim(part, &dimensions, &shape))?;
    }
    Ok((kind.ok_or_else(|| malformed("name"))?, operands))
}

/// Applies an op whose result has the type of its operands, or of their parts.
fn apply(
    op: &Invocation<'_>,
    kind: OpKind,
    operands: &[&Array],
    calculator: &mut Calculator,
) -> Result<Array> {
    use OpKind::*;
    let (x, y) = (operands[0].real(), operands[operands.len() - 1].real());
    let (scalar, one) = (x.scalar(), || constant(1, x.scalar()));
    let is_linear = matches!(kind, StablehloAdd | StablehloSubtract | StablehloNegate);
    if operands[0].is_complex() && !is_linear {
        return complex::apply(kind, operands, calculator).unwrap_or_else(|| unknown(op));
    }
    if let Some(kind) = arith_form(kind, scalar) {
        return Array::zip(operands.iter().copied(), |parts| calculator.op(kind, parts));
    }
    let tensor = match kind {
        StablehloLogistic => {
            let negated = calculator.op(ArithNegf, &[x])?;
            let power = calculator.op(MathExp, &[&negated])?;
            let sum = calculator.binary(ADD, &power, &one())?;
            calculator.binary(DIVIDE, &one(), &sum)?
        }
        ChloNextAfter => map_elements([x, y], scalar, |[x, y]| Some(next_after(x, y, scalar)))?,
        _ if scalar.is_float() => {
            let Some(formula) = special::formula(kind) else { return unknown(op) };
            map_elements([x, y], scalar, |words| {
                let [x, y] = words.map(|word| scalar.float_value(word));
                Some(scalar.float_bits(formula(x, y)))
            })?
        }
        _ => {
            let Some(formula) = int_formula(kind) else { return unknown(op) };
            map_elements([x, y], scalar, |words| {
                Some(formula(words.map(|it| int(it, scalar)), scalar) as u64)
            })?
        }
    };
    Ok(tensor.into())
}

/// The arith or math op that does the same to real operands of this type.
pub(super) fn arith_form(kind: OpKind, scalar: Scalar) -> Option<OpKind> {
    use OpKind::*;
    let is_unsigned = matches!(scalar, Scalar::Unsigned(_) | Scalar::Int(1));
    Some(match kind {
        StablehloAdd if scalar == Scalar::Int(1) => ArithOri,
        StablehloAdd => for_type(ADD, scalar),
        StablehloSubtract => for_type(SUBTRACT, scalar),
        StablehloMultiply => for_type(MULTIPLY, scalar),
        StablehloMaximum => {
            for_type([ArithMaximumf, if is_unsigned { ArithMaxui } else { ArithMaxsi }], scalar)
        }
        StablehloMinimum => {
            for_type([ArithMinimumf, if is_unsigned { ArithMinui } else { ArithMinsi }], scalar)
        }
        StablehloAnd => ArithAndi,
        StablehloOr => ArithOri,
        StablehloXor => ArithXori,
        StablehloPopcnt => MathCtpop,
        StablehloCountLeadingZeros => MathCtlz,
        _ if !scalar.is_float() => return None,
        StablehloAbs => MathAbsf,
        StablehloAtan2 => MathAtan2,
        StablehloCbrt => MathCbrt,
        StablehloCeil => MathCeil,
        StablehloCosine => MathCos,
        StablehloDivide => ArithDivf,
        StablehloExp2 => MathExp2,
        StablehloExponential => MathExp,
        StablehloExponentialMinusOne => MathExpm1,
        StablehloFloor => MathFloor,
        StablehloFma => MathFma,
        StablehloLog => MathLog,
        StablehloLog2 => MathLog2,
        StablehloLogPlusOne => MathLog1p,
        StablehloNegate => ArithNegf,
        StablehloPower => MathPowf,
        StablehloRemainder => ArithRemf,
        StablehloRoundNearestAfz => MathRound,
        StablehloRoundNearestEven => MathRoundeven,
        StablehloRsqrt => MathRsqrt,
        StablehloSine => MathSin,
        StablehloSqrt => MathSqrt,
        StablehloTan | ChloTan => MathTan,
        StablehloTanh => MathTanh,
        ChloAcos => MathAcos,
        ChloAcosh => MathAcosh,
        ChloAsin => MathAsin,
        ChloAsinh => MathAsinh,
        ChloAtan => MathAtan,
        ChloAtanh => MathAtanh,
        ChloCosh if scalar == Scalar::F64 => MathCosh,
        ChloErf => MathErf,
        ChloErfc => MathErfc,
        ChloSinh if scalar == Scalar::F64 => MathSinh,
        _ => return None,
    })
}

/// The ops on integers that arith lacks, or leaves undefined for some operands.
fn int_formula(kind: OpKind) -> Option<fn([i128; 2], Scalar) -> i128> {
    use OpKind::*;
    fn shift(count: i128) -> u32 {
        u32::try_from(count).unwrap_or(64).min(64)
    }
    Some(match kind {
        StablehloAbs => |[x, _], _| x.abs(),
        StablehloNegate => |[x, _], _| -x,
        StablehloNot => |[x, _], _| !x,
        StablehloSign => |[x, _], _| x.signum(),
        StablehloDivide => |[x, y], _| x.checked_div(y).unwrap_or(-1),
        StablehloRemainder => |[x, y], _| x.checked_rem(y).unwrap_or(x),
        StablehloShiftLeft => |[x, y], _| x << shift(y),
        StablehloShiftRightLogical => |[x, y], scalar| (x & i128::from(scalar.mask())) >> shift(y),
        StablehloShiftRightArithmetic => |[x, y], scalar| {
            let unused = 128 - scalar.width().max(1);
            x << unused >> unused >> shift(y)
        },
        StablehloPower => |[x, y], _| match y < 0 && x.abs() != 1 {
            true => 0,
            false => (0..64).rev().fold(1i128, |power, bit| {
                power.wrapping_mul(power).wrapping_mul(if y.abs() >> bit & 1 == 1 { x } else { 1 })
            }),
        },
        ChloMulhi => |[x, y], scalar| x.wrapping_mul(y) >> scalar.width(),
        _ => return None,
    })
}

/// Complex numbers are ordered by their real parts first.
fn compare(op: &Invocation<'_>, x: &Array, y: &Array) -> Result<Tensor> {
    use ComparisonDirection::*;
    let direction =
        ComparisonDirection::of(op.body, op.op).ok_or_else(|| malformed("direction"))?;
    let is_total = ComparisonType::of(op.body, op.op) == Some(ComparisonType::TotalOrder);
    let order = |a, b| order([a, b], x.real().scalar(), is_total);
    let test = match direction {
        Eq => Ordering::is_eq,
        Ne => Ordering::is_ne,
        Ge => Ordering::is_ge,
        Gt => Ordering::is_gt,
        Le => Ordering::is_le,
        Lt => Ordering::is_lt,
    };
    let holds = |order: Option<Ordering>| Some(u64::from(order.map_or(direction == Ne, test)));
    match (&x.parts[..], &y.parts[..]) {
        ([a, b], [c, d]) => map_elements([a, b, c, d], Scalar::Int(1), |[a, b, c, d]| {
            holds(if order(a, c) == Some(Ordering::Equal) { order(b, d) } else { order(a, c) })
        }),
        _ => map_elements([x.real(), y.real()], Scalar::Int(1), |[a, b]| holds(order(a, b))),
    }
}

fn next_after(from: u64, toward: u64, scalar: Scalar) -> u64 {
    let (x, y) = (scalar.float_value(from), scalar.float_value(toward));
    match x.partial_cmp(&y) {
        None => scalar.float_bits(f64::NAN),
        Some(Ordering::Equal) => toward,
        _ if x == 0.0 => scalar.float_bits(0f64.copysign(y)) + 1,
        Some(order) if order.is_lt() == (x > 0.0) => from + 1,
        _ => from.wrapping_sub(1),
    }
}

fn reduce_precision(op: &Invocation<'_>, x: &Tensor) -> Result<Tensor> {
    let scalar = x.scalar();
    let dropped = 52 - op.int(Key::MANTISSA_BITS)?.clamp(0, 52);
    let highest = (1 << (op.int(Key::EXPONENT_BITS)?.clamp(1, 12) - 1)) - 1;
    let is_narrower = highest < libm::ilogb(largest(scalar));
    map_elements([x], scalar, |[word]| {
        let value = scalar.float_value(word);
        let bits = value.to_bits();
        let half = if dropped > 0 { (1 << (dropped - 1)) - 1 + (bits >> dropped & 1) } else { 0 };
        let rounded = f64::from_bits(bits.wrapping_add(half) >> dropped << dropped);
        Some(match libm::ilogb(rounded) {
            // Without a mantissa, no pattern is left for NaN.
            _ if value.is_nan() && dropped == 52 => scalar.float_bits(f64::INFINITY),
            _ if value.is_nan() => word,
            exponent if is_narrower && exponent > highest => {
                scalar.float_bits(f64::INFINITY.copysign(value))
            }
            exponent if is_narrower && exponent <= -highest => {
                scalar.float_bits(0f64.copysign(value))
            }
            _ => scalar.float_bits(rounded),
        })
    })
}
