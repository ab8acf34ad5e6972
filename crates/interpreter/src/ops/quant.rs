//! Casts to and from quantised types.

use shardwright_ir::Scalar;

use crate::error::{Result, bad_shape};
use crate::quantization::Quantization;
use crate::tensor::{POISON, Tensor};
use crate::value::Invocation;

pub(super) fn execute(op: &Invocation<'_>) -> Result<Tensor> {
    match op.body.op_name(op.op) {
        "quant.scast" => {
            let input = op.tensor(0)?;
            sides(op, input.shape())?;
            Ok(input.clone().reinterpreted(op.result_scalar()?))
        }
        "quant.qcast" | "quant.dcast" => convert(op),
        _ => super::unknown(op),
    }
}

/// Converts by value, where the operand, the result or both are quantised.
pub(crate) fn convert(op: &Invocation<'_>) -> Result<Tensor> {
    let (input, to) = (op.tensor(0)?, op.result_scalar()?);
    let [before, after] = sides(op, input.shape())?;
    let step = |side: &Quantization, at: &[usize]| side.steps[side.axis.map_or(0, |axis| at[axis])];
    let from = input.scalar();
    let expressed = [from, to].into_iter().find(|it| it.is_float()).unwrap_or(Scalar::F32);
    let rounded = |value: f64| expressed.float_value(expressed.float_bits(value));
    Tensor::generate(to, input.shape(), |at| {
        let value = match (input.at(at)?, &before) {
            (POISON, _) => return Ok(POISON),
            (word, None) => from.float_value(word),
            (word, Some(side)) => {
                let (scale, zero) = step(side, at);
                rounded((from.int_value(word) as f64 - zero as f64) * rounded(scale))
            }
        };
        let Some(side) = &after else { return Ok(to.float_bits(value)) };
        let (scale, zero) = step(side, at);
        let stored = rounded(rounded(value / rounded(scale)) + zero as f64).round_ties_even();
        Ok(to.bits_of((stored as i64).max(side.range[0]).min(side.range[1])))
    })
}

/// The quantisation of the operand and of the result, each of which must suit `shape`.
fn sides(op: &Invocation<'_>, shape: &[usize]) -> Result<[Option<Quantization>; 2]> {
    let types = [op.body.ty(op.body.operands(op.op)[0]), op.result_type()?];
    let sides = types.map(|ty| Quantization::of(op.body.table(), ty));
    for Quantization { axis, steps, .. } in sides.iter().flatten() {
        if let Some(axis) = axis.filter(|&axis| shape.get(axis) != Some(&steps.len())) {
            let message =
                format!("dimension {axis} does not have the size of its {} scales", steps.len());
            return Err(bad_shape(message));
        }
    }
    Ok(sides)
}
