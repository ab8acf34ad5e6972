//! TOSA ops on single elements.

use shardwright_ir::{Attr, FloatPredicate, IntPredicate, Key, OpKind, Scalar};

use super::{maximum, minimum, saturated, signed, zero_point};
use crate::calculator::{
    ADD, Calculator, DIVIDE, MULTIPLY, SUBTRACT, constant, for_type, map_elements, operation,
};
use crate::error::{Result, malformed};
use crate::tensor::Tensor;
use crate::value::{Invocation, Value};

pub(super) fn execute(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    use OpKind::*;
    let input = op.tensor(0)?;
    let scalar = input.scalar();
    let one = constant(1, scalar);
    if let Some(kind) = arith_form(op, scalar) {
        return calculator
            .op(kind, &op.operands.iter().map(Value::tensor).collect::<Result<Vec<_>>>()?);
    }
    match op.kind() {
        TosaIdentity => Ok(input.clone()),
        TosaBitwiseNot | TosaLogicalNot => {
            calculator.op(ArithXori, &[input, &constant(-1, scalar)])
        }
        TosaReciprocal => calculator.binary(DIVIDE, &one, input),
        TosaSigmoid => {
            let negated = calculator.op(ArithNegf, &[input])?;
            let power = calculator.op(MathExp, &[&negated])?;
            let sum = calculator.binary(ADD, &power, &one)?;
            calculator.binary(DIVIDE, &one, &sum)
        }
        TosaEqual => compare(op, calculator, FloatPredicate::Oeq, IntPredicate::Eq),
        TosaGreater => compare(op, calculator, FloatPredicate::Ogt, IntPredicate::Sgt),
        TosaGreaterEqual => compare(op, calculator, FloatPredicate::Oge, IntPredicate::Sge),
        TosaMul if scalar.is_float() => calculator.binary(MULTIPLY, input, op.tensor(1)?),
        TosaMul => scaled_product(op),
        TosaNegate if scalar.is_float() => calculator.op(ArithNegf, &[input]),
        TosaNegate => negate(op),
        TosaArithmeticRightShift => {
            let rounds = op.flag(Key::ROUND);
            map_elements([input, op.tensor(1)?], scalar, |[value, shift]| {
                let half = if rounds && shift > 0 { 1 << (shift - 1).min(64) } else { 0 };
                (shift < scalar.width().into())
                    .then(|| ((signed(value, scalar) + half) >> shift) as u64)
            })
        }
        TosaClamp => {
            let low = bound(op, Key::MIN_VAL, [Key::MIN_FP, Key::MIN_INT], scalar)?;
            let high = bound(op, Key::MAX_VAL, [Key::MAX_FP, Key::MAX_INT], scalar)?;
            let raised = calculator.op(maximum(op, scalar), &[input, &low])?;
            calculator.op(minimum(op, scalar), &[&raised, &high])
        }
        _ => cast(input, op.result_scalar()?, calculator),
    }
}

/// The arith or math op that does the same to the same operands.
fn arith_form(op: &Invocation<'_>, scalar: Scalar) -> Option<OpKind> {
    use OpKind::*;
    Some(match op.kind() {
        TosaAbs => for_type([MathAbsf, MathAbsi], scalar),
        TosaAdd => for_type(ADD, scalar),
        TosaSub => for_type(SUBTRACT, scalar),
        TosaMaximum => maximum(op, scalar),
        TosaMinimum => minimum(op, scalar),
        TosaBitwiseAnd | TosaLogicalAnd => ArithAndi,
        TosaBitwiseOr | TosaLogicalOr => ArithOri,
        TosaBitwiseXor | TosaLogicalXor => ArithXori,
        TosaLogicalLeftShift => ArithShli,
        TosaLogicalRightShift => ArithShrui,
        TosaIntdiv => ArithDivsi,
        TosaSelect => ArithSelect,
        TosaCeil => MathCeil,
        TosaClz => MathCtlz,
        TosaCos => MathCos,
        TosaErf => MathErf,
        TosaExp => MathExp,
        TosaFloor => MathFloor,
        TosaLog => MathLog,
        TosaPow => MathPowf,
        TosaRsqrt => MathRsqrt,
        TosaSin => MathSin,
        TosaTanh => MathTanh,
        _ => return None,
    })
}

fn compare(
    op: &Invocation<'_>,
    calculator: &mut Calculator,
    float: FloatPredicate,
    int: IntPredicate,
) -> Result<Tensor> {
    let scalar = op.tensor(0)?.scalar();
    let (kind, predicate) = if scalar.is_float() {
        (OpKind::ArithCmpf, float as i64)
    } else {
        (OpKind::ArithCmpi, int as i64)
    };
    let comparison = operation(kind, scalar, Scalar::Int(1))?.with_predicate(predicate);
    calculator.apply(comparison, &[op.tensor(0)?, op.tensor(1)?])
}

fn scaled_product(op: &Invocation<'_>) -> Result<Tensor> {
    let (a, b) = (op.tensor(0)?, op.tensor(1)?);
    let shift = match op.operands.get(2) {
        Some(shift) => shift.tensor()?.reshaped(&[])?,
        None => constant(op.int(Key::SHIFT).unwrap_or(0), Scalar::Int(8)),
    };
    map_elements([a, b, &shift], op.result_scalar()?, |[x, y, shift]| {
        let product = signed(x, a.scalar()) * signed(y, b.scalar());
        (shift < 64).then(|| ((product + (1 << shift >> 1)) >> shift) as u64)
    })
}

fn negate(op: &Invocation<'_>) -> Result<Tensor> {
    let input = op.tensor(0)?;
    let scalar = input.scalar();
    let old_name = if op.key("input1_zp").is_ok() { "input1_zp" } else { "input_zp" };
    let [before, after] = [zero_point(op, 1, old_name)?, zero_point(op, 2, "output_zp")?]
        .map(|zero| zero.unwrap_or_else(|| constant(0, scalar)));
    map_elements([input, &before, &after], scalar, |[value, from, to]| {
        Some(saturated(
            signed(from, before.scalar()) - signed(value, scalar) + signed(to, after.scalar()),
            scalar,
        ))
    })
}

/// A limit of `tosa.clamp`. Older releases have one attribute for floats and one for integers.
fn bound(op: &Invocation<'_>, key: Key, [float, int]: [Key; 2], scalar: Scalar) -> Result<Tensor> {
    let Some(&Attr::Number { bits, ty }) =
        op.attr(key).or(op.attr(if scalar.is_float() { float } else { int }))
    else {
        return Err(malformed("limit"));
    };
    let word = if scalar.is_float() {
        scalar.float_bits(ty.float_value(bits))
    } else {
        saturated(ty.int_value(bits).into(), scalar)
    };
    Ok(Tensor::single(scalar, word & scalar.mask()))
}

fn cast(input: &Tensor, to: Scalar, calculator: &mut Calculator) -> Result<Tensor> {
    let from = input.scalar();
    match (from.is_float(), to) {
        (true, Scalar::Int(1)) => {
            map_elements([input], to, |[x]| Some((from.float_value(x) != 0.0).into()))
        }
        (false, Scalar::Int(1)) => map_elements([input], to, |[n]| Some((n != 0).into())),
        (true, _) if !to.is_float() => map_elements([input], to, |[x]| {
            let value = from.float_value(x);
            (!value.is_nan()).then(|| saturated(value.round_ties_even() as i128, to))
        }),
        _ => calculator.convert(input, to),
    }
}
