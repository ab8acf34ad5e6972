//! TOSA ops that only move elements.

use shardwright_ir::{Key, OpKind};

use super::{ints, quantization_entry};
use crate::error::{Result, bad_shape, malformed};
use crate::ops::unknown;
use crate::tensor::{
    Dims, Span, Tensor, checked_size, checked_sizes, defined, for_each_index, shape_text,
};
use crate::value::{Invocation, Value};

pub(super) fn execute(op: &Invocation<'_>) -> Result<Tensor> {
    use OpKind::*;
    let input = op.tensor(0)?;
    match op.kind() {
        TosaConcat => {
            let parts = op.operands.iter().cloned().map(Value::into_tensor);
            Tensor::concat(&parts.collect::<Result<Vec<_>>>()?, op.int(Key::AXIS)?)
        }
        TosaPad => {
            let word = match op.operands.get(2) {
                Some(value) => value.word()?,
                None => {
                    let zero = op.int(Key::INPUT_ZP).ok().or(quantization_entry(op, "input_zp"));
                    input.scalar().bits_of(zero.unwrap_or(0))
                }
            };
            input.padded(op.tensor(1)?.ints("the padding")?.as_chunks().0, word)
        }
        TosaReshape => reshape(input, &ints(op, 1, Key::NEW_SHAPE)?),
        TosaReverse => input.reversed(op.int(Key::AXIS)?),
        TosaSlice => {
            let (starts, sizes) = (ints(op, 1, Key::START)?, ints(op, 2, Key::SIZE)?);
            let span = |((start, size), &whole): ((i64, i64), &usize)| {
                let size = if size == -1 { whole as i128 - i128::from(start) } else { size.into() };
                Ok(Span { start, size: checked_size(size)?, step: 1 })
            };
            input.slice(
                &starts
                    .into_iter()
                    .zip(sizes)
                    .zip(input.shape())
                    .map(span)
                    .collect::<Result<Vec<_>>>()?,
            )
        }
        TosaTile => tile(input, &checked_sizes(&ints(op, 1, Key::MULTIPLES)?)?),
        TosaTranspose => input.transposed(&checked_sizes(&ints(op, 1, Key::PERMS)?)?),
        TosaGather => {
            let indices = op.tensor(1)?;
            let ([_, _, channels], [batch, count]) = (input.sizes()?, indices.sizes()?);
            check_batch(input, batch)?;
            let element = |at: &[usize]| Ok(input.words()[selected(input, indices, at)?]);
            Tensor::generate(input.scalar(), &[batch, count, channels], element)
        }
        TosaScatter => {
            let (mut result, indices, updates) = (input.clone(), op.tensor(1)?, op.tensor(2)?);
            check_batch(input, updates.sizes::<3>()?[0])?;
            for_each_index(updates.shape(), |at| {
                result.words_mut()[selected(input, indices, at)?] = updates.at(at)?;
                Result::<()>::Ok(())
            })?;
            Ok(result)
        }
        _ => unknown(op),
    }
}

fn check_batch(values: &Tensor, batch: usize) -> Result<()> {
    let differs = || {
        bad_shape(format!(
            "{batch} batches of indices for values of {}",
            shape_text(values.shape())
        ))
    };
    if values.size(0)? == batch { Ok(()) } else { Err(differs()) }
}

/// The position of `values[n, indices[n, w], c]`, where `at` is `[n, w, c]`.
fn selected(values: &Tensor, indices: &Tensor, at: &[usize]) -> Result<usize> {
    let row = indices.scalar().int_value(defined(indices.at(&at[..2])?, "the index")?);
    values.offset([at[0] as i64, row, at[2] as i64].into_iter())
}

/// A size of -1 takes what the others leave.
fn reshape(input: &Tensor, sizes: &[i64]) -> Result<Tensor> {
    let known = sizes
        .iter()
        .filter(|&&size| size != -1)
        .fold(1i64, |product, &size| product.saturating_mul(size));
    let rest = (input.words().len() as i64).checked_div(known).unwrap_or(0);
    let sizes = sizes.iter().map(|&size| checked_size(if size == -1 { rest } else { size }.into()));
    input.reshaped(&sizes.collect::<Result<Dims>>()?)
}

fn tile(input: &Tensor, multiples: &[usize]) -> Result<Tensor> {
    if multiples.len() != input.rank() {
        return Err(malformed("multiples"));
    }
    let pairs = || multiples.iter().zip(input.shape());
    let spaced =
        input.reshaped(&input.shape().iter().flat_map(|&size| [1, size]).collect::<Dims>())?;
    let repeated =
        spaced.broadcast(&pairs().flat_map(|(&times, &size)| [times, size]).collect::<Dims>())?;
    repeated.reshaped(&pairs().map(|(times, size)| times * size).collect::<Dims>())
}
