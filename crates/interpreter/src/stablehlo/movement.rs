//! Ops that only move elements, or make them from their indices.

use shardwright_ir::stablehlo::Window;
use shardwright_ir::{Key, OpKind, Scalar};

use super::numbers::{convert, int};
use crate::calculator::Calculator;
use crate::error::{Result, malformed};
use crate::ops::unknown;
use crate::tensor::{Array, Dims, Ints, Span, Tensor, View, checked_size, checked_sizes, defined};
use crate::value::Invocation;

pub(super) fn execute(op: &Invocation<'_>) -> Result<Array> {
    use OpKind::*;
    match op.kind() {
        StablehloIota | StablehloDynamicIota => {
            let dimension = op.int(Key::IOTA_DIMENSION)? as usize;
            let index =
                |at: &[usize]| Ok(*at.get(dimension).ok_or_else(|| malformed("dimension"))? as u64);
            let iota = Tensor::generate(Scalar::Int(64), &result_shape(op, 0)?, index)?;
            convert(&mut Calculator::default(), &iota.into(), op.body, op.result_type()?)
        }
        StablehloGetDimensionSize => {
            let size = op.operand(0)?.array()?.real().size(op.int(Key::DIMENSION)?)?;
            Ok(Tensor::single(Scalar::Int(32), u64::from(size as u32)).into())
        }
        StablehloBitcastConvert => bitcast(op),
        _ => Array::zip(&op.arrays()?, |parts| moved(op, parts)),
    }
}

/// What `op` makes of the real parts of its operands, or of the imaginary ones.
fn moved(op: &Invocation<'_>, operands: &[&Tensor]) -> Result<Tensor> {
    use OpKind::*;
    let x = *operands.first().ok_or_else(|| malformed("operand"))?;
    // The dynamic form of an op has operands in the place of attributes.
    let list = |number: usize, key| match operands.get(number) {
        Some(operand) => operand.ints("a size or an offset"),
        None => Ok(Ints::from(op.array(key))),
    };
    match op.kind() {
        StablehloReshape | StablehloDynamicReshape => x.reshaped(&result_shape(op, 1)?),
        StablehloBroadcast => x.broadcast(&[&op.dims(Key::BROADCAST_SIZES)?, x.shape()].concat()),
        StablehloBroadcastInDim | StablehloDynamicBroadcastInDim => {
            broadcast_in_dim(x, &op.dims(Key::BROADCAST_DIMENSIONS)?, &result_shape(op, 1)?)
        }
        StablehloTranspose => x.transposed(&op.dims(Key::PERMUTATION)?),
        StablehloReverse => {
            op.array(Key::DIMENSIONS).iter().try_fold(x.clone(), |x, &it| x.reversed(it))
        }
        StablehloConcatenate => Tensor::concat(
            &Vec::from_iter(operands.iter().copied().cloned()),
            op.int(Key::DIMENSION)?,
        ),
        StablehloSlice | StablehloRealDynamicSlice => {
            let (starts, limits, steps) = (
                list(1, Key::START_INDICES)?,
                list(2, Key::LIMIT_INDICES)?,
                list(3, Key::STRIDES)?,
            );
            let span = |((start, limit), step): ((i64, i64), i64)| {
                let length = checked_size(i128::from(limit) - i128::from(start))?;
                Ok(Span { start, size: length.div_ceil(step.max(1) as usize), step })
            };
            x.slice(
                &starts.into_iter().zip(limits).zip(steps).map(span).collect::<Result<Vec<_>>>()?,
            )
        }
        StablehloDynamicSlice => x.slice(&clamped(x, &op.dims(Key::SLICE_SIZES)?, &operands[1..])?),
        StablehloDynamicUpdateSlice => {
            let (mut whole, part) = (x.clone(), operands[1]);
            View::slice(x.shape(), &clamped(x, part.shape(), &operands[2..])?)?
                .write(&mut whole, part)?;
            Ok(whole)
        }
        StablehloPad | StablehloDynamicPad => {
            let (low, high) = (list(2, Key::EDGE_PADDING_LOW)?, list(3, Key::EDGE_PADDING_HIGH)?);
            let margins = Vec::from_iter(low.into_iter().zip(high).map(<[i64; 2]>::from));
            let steps = Ints::from_iter(
                list(4, Key::INTERIOR_PADDING)?.iter().map(|it| it.saturating_add(1)),
            );
            let filler = operands[1].at(&[])?;
            dilated(x, &steps, filler)?.padded(&margins, filler)
        }
        _ => unknown(op),
    }
}

/// The shape in operand number `operand`, or without that the declared one.
fn result_shape(op: &Invocation<'_>, operand: usize) -> Result<Dims> {
    match op.operands.get(operand) {
        Some(sizes) => checked_sizes(&sizes.tensor()?.ints("a size")?),
        None => checked_sizes(op.result_shape()?),
    }
}

/// The tensor of this `shape` in which dimension `n` of `x` is `dimensions[n]`.
pub(super) fn broadcast_in_dim(
    x: &Tensor,
    dimensions: &[usize],
    shape: &[usize],
) -> Result<Tensor> {
    let mut order = Dims::from_iter(0..dimensions.len());
    order.sort_by_key(|&own| dimensions[own]);
    let size = |at| dimensions.iter().zip(x.shape()).find(|it| *it.0 == at).map_or(1, |it| *it.1);
    x.transposed(&order)?.reshaped(&Dims::from_iter((0..shape.len()).map(size)))?.broadcast(shape)
}

/// `input`, dilated and padded for `windows` along its leading dimensions.
pub(super) fn padded(input: &Tensor, windows: &[Window], filler: u64) -> Result<Tensor> {
    let (mut steps, mut margins) = (vec![1; input.rank()], vec![[0, 0]; input.rank()]);
    for ((step, margin), window) in steps.iter_mut().zip(&mut margins).zip(windows) {
        (*step, *margin) = (window.base_dilation, [window.low, window.high]);
    }
    dilated(input, &steps, filler)?.padded(&margins, filler)
}

/// `x` with its elements so many `steps` apart, and `filler` between them.
fn dilated(x: &Tensor, steps: &[i64], filler: u64) -> Result<Tensor> {
    if steps.iter().all(|&step| step == 1) {
        return Ok(x.clone());
    }
    let spans = Vec::from_iter(x.shape().iter().zip(steps).map(|(&size, &step)| Span {
        start: 0,
        size,
        step,
    }));
    let size =
        |span: &Span| checked_size(((span.size as i128 - 1) * i128::from(span.step) + 1).max(0));
    let mut wide =
        Tensor::filled(x.scalar(), &spans.iter().map(size).collect::<Result<Dims>>()?, filler)?;
    View::slice(wide.shape(), &spans)?.write(&mut wide, x)?;
    Ok(wide)
}

/// The slice of these `sizes` from `starts`, moved as far as it takes to lie inside `whole`.
fn clamped(whole: &Tensor, sizes: &[usize], starts: &[&Tensor]) -> Result<Vec<Span>> {
    let span = |((&whole, &size), start): ((&usize, &usize), &&Tensor)| {
        let start = int(defined(start.at(&[])?, "the index")?, start.scalar());
        Ok(Span::dense(start.clamp(0, whole.saturating_sub(size) as i128) as usize, size))
    };
    whole.shape().iter().zip(sizes).zip(starts).map(span).collect()
}

/// A wider element is made of narrower ones, the least significant first.
fn bitcast(op: &Invocation<'_>) -> Result<Array> {
    let (operand, to) = (op.operand(0)?.array()?, op.result_scalar()?);
    let is_complex = op.body.table().complex_part(op.result_type()?).is_some();
    let (from, width) = (operand.real().scalar().width().max(1), to.width().max(1));
    if (from, operand.is_complex()) == (width, is_complex) {
        return operand.map(|part| Ok(part.clone().reinterpreted(to)));
    }
    let source = operand.into_tensor()?;
    let words =
        Vec::from_iter(source.words().chunks((width / from).max(1) as usize).flat_map(|group| {
            let joined =
                group.iter().rfold(0u128, |joined, &word| joined << from | u128::from(word));
            (0..(from / width).max(1))
                .map(move |piece| (joined >> (piece * width)) as u64 & to.mask())
        }));
    let mut shape = checked_sizes(op.result_shape()?)?;
    shape.extend(is_complex.then_some(2));
    let tensor = Tensor::new(to, &[words.len()], words).reshaped(&shape)?;
    if is_complex { Array::of_pairs(&tensor) } else { Ok(tensor.into()) }
}
