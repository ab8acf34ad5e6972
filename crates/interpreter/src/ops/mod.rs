//! Ops without regions that compute their results from their operands alone.

mod affine;
mod constant;
mod linalg;
pub(crate) mod quant;
mod tensor;
mod tosa;

use shardwright_ir::{Family, Key, OpKind};
use smallvec::{SmallVec, smallvec};

use crate::calculator::{Calculator, check_same_shape};
use crate::error::{Result, unsupported};
use crate::scalar::{Operation, three};
use crate::tensor::Tensor;
use crate::value::{Invocation, Value, Values, scalar_of};

pub(crate) use constant::{constant, decode, initial_value};
pub(crate) use tensor::{dynamic_shape, insert_slice};

pub(crate) fn execute(op: Invocation<'_>, calculator: &mut Calculator) -> Result<Values> {
    use OpKind::*;
    let kind = op.kind();
    let is_complex = |value| op.body.table().complex_part(op.body.ty(value)).is_some();
    if op.body.results(op.op).any(is_complex) {
        return Err(unsupported(format!("`{}` on complex numbers", op.body.op_name(op.op))));
    }
    match (kind, kind.family()) {
        (CfAssert, _) => {
            calculator.unit.assert(op.operand(0)?.condition()?, op.text(Key::MSG))?;
            Ok(SmallVec::new())
        }
        (Unknown, _) if op.body.op_name(op.op).starts_with("quant.") => {
            quant::execute(&op).map(Tensor::into)
        }
        (AffineApply | AffineMin | AffineMax, _) => affine::apply(&op),
        (AffineDelinearizeIndex, _) => affine::delinearize(&op),
        (AffineLinearizeIndex, _) => affine::linearize(&op),
        (IndexSizeof, _) => Ok(smallvec![Value::index(64)]),
        (BuiltinUnrealizedConversionCast, _) => same_values(op),
        (LinalgSoftmax, _) => linalg::softmax(&op, calculator).map(Tensor::into),
        (LinalgPack, _) => linalg::pack(&op).map(Tensor::into),
        (LinalgUnpack, _) => linalg::unpack(&op).map(Tensor::into),
        (IndexCmp, _) | (_, Family::IndexBinary) => arithmetic(&op, calculator),
        _ if kind.is_arithmetic() => arithmetic(&op, calculator),
        (_, Family::TosaElementwise | Family::TosaReduction | Family::TosaShape | Family::Tosa) => {
            tosa::execute(&op, calculator)
        }
        _ => Ok(smallvec![tensor::execute(op)?]),
    }
}

/// The error for an op whose meaning is not known.
pub(crate) fn unknown<T>(op: &Invocation<'_>) -> Result<T> {
    Err(unsupported(format!("`{}`", op.body.op_name(op.op))))
}

fn arithmetic(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Values> {
    let result = |(number, result)| {
        let ty = op.body.ty(result);
        scalar_of(op.body, ty)?;
        let Some(operation) = Operation::of(op.body, op.op, number) else { return unknown(op) };
        if op.operands.iter().all(|operand| matches!(operand, Value::Scalar(..))) {
            let [a, b, c] = three(&op.operands, |index| op.operands[index].word());
            let (words, mut out) = ([a?, b?, c?], [0]);
            let rows = words.each_ref().map(std::slice::from_ref);
            calculator.unit.apply(&operation, rows, &mut out, 0..1)?;
            return Ok(Value::Scalar(operation.result_type(), out[0]));
        }
        // One condition selects between whole tensors, which may differ in shape.
        if let (OpKind::ArithSelect, &Value::Scalar(_, condition @ (0 | 1))) =
            (op.kind(), op.operand(0)?)
        {
            return op.operand(2 - condition as usize).cloned();
        }
        let operands =
            op.operands.iter().cloned().map(Value::into_tensor).collect::<Result<Vec<_>>>()?;
        let operands: Vec<&Tensor> = operands.iter().collect();
        check_same_shape(&operands)?;
        calculator.apply(operation, &operands).map(Value::Tensor)
    };
    op.body.results(op.op).enumerate().map(result).collect()
}

/// A cast that changes only what a type says about the sizes or the sign.
fn same_values(op: Invocation<'_>) -> Result<Values> {
    let to = op.result_scalar()?;
    match op.operands.first().cloned().map(Value::into_tensor).transpose()? {
        Some(tensor)
            if (tensor.scalar().width(), tensor.scalar().is_float())
                == (to.width(), to.is_float()) =>
        {
            Ok(smallvec![Value::typed(tensor.reinterpreted(to), op.body, op.result_type()?)?])
        }
        _ => unknown(&op),
    }
}
