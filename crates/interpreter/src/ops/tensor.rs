//! The ops of the tensor dialect that have no region.

use shardwright_ir::views::Reassociation;
use shardwright_ir::{DYNAMIC, Key, OpKind};

use crate::error::{Result, bad_shape, malformed};
use crate::tensor::{
    Dims, Ints, POISON, Span, Tensor, View, checked_size, checked_sizes, for_each_index, shape_text,
};
use crate::value::{Invocation, Value};

pub(super) fn execute(mut op: Invocation<'_>) -> Result<Value> {
    use OpKind::*;
    Ok(Value::Tensor(match op.kind() {
        TensorDim => {
            let size = op.tensor(0)?.size(op.operand(1)?.int("the dimension")?)?;
            return Ok(Value::index(size as i64));
        }
        TensorRank => return Ok(Value::index(op.tensor(0)?.rank() as i64)),
        TensorExtract => {
            let tensor = op.tensor(0)?;
            let position = tensor.offset(op.indices(1)?.into_iter())?;
            return Ok(Value::Scalar(tensor.scalar(), tensor.words()[position]));
        }
        TensorInsert => {
            let mut tensor = op.take_tensor(1)?;
            let position = tensor.offset(op.indices(2)?.into_iter())?;
            tensor.words_mut()[position] = op.operand(0)?.word()?;
            tensor
        }
        TensorCast => op.take_tensor(0)?,
        TensorBitcast => op.take_tensor(0)?.reinterpreted(op.result_scalar()?),
        TensorEmpty => Tensor::filled(op.result_scalar()?, &dynamic_shape(&op, 0)?, POISON)?,
        TensorSplat => {
            Tensor::filled(op.result_scalar()?, &dynamic_shape(&op, 1)?, op.operand(0)?.word()?)?
        }
        TensorFromElements => {
            let words: Vec<u64> = op.operands.iter().map(Value::word).collect::<Result<_>>()?;
            Tensor::new(op.result_scalar()?, &[words.len()], words)
                .reshaped(&dynamic_shape(&op, 0)?)?
        }
        TensorCollapseShape | TensorExpandShape => regroup(&op)?,
        TensorReshape => {
            op.tensor(0)?.reshaped(&checked_sizes(&op.tensor(1)?.ints("the shape")?)?)?
        }
        TensorConcat => {
            let dimension = op.int(Key::DIM)?;
            Tensor::concat(&op.into_tensors()?, dimension)?
        }
        TensorExtractSlice => extract_slice(&op)?,
        TensorInsertSlice => insert_slice(&mut op)?,
        TensorGather => gather(&op)?,
        TensorScatter => scatter(&mut op)?,
        _ => return super::unknown(&op),
    }))
}

/// The result's shape, whose dynamic sizes are the operands from number `first`.
pub(crate) fn dynamic_shape(op: &Invocation<'_>, first: usize) -> Result<Dims> {
    let mut sizes = Ints::from(op.result_shape()?);
    for (size, operand) in sizes.iter_mut().filter(|size| **size == DYNAMIC).zip(first..) {
        *size = op.operand(operand)?.int("a size")?;
    }
    checked_sizes(&sizes)
}

pub(crate) fn insert_slice(op: &mut Invocation<'_>) -> Result<Tensor> {
    let mut whole = op.take_tensor(1)?;
    View::slice(whole.shape(), &spans(op, 2)?)?.write(&mut whole, op.tensor(0)?)?;
    Ok(whole)
}

fn extract_slice(op: &Invocation<'_>) -> Result<Tensor> {
    let slice = op.tensor(0)?.slice(&spans(op, 1)?)?;
    if slice.rank() == op.result_shape()?.len() {
        return Ok(slice);
    }
    let mut declared = op.result_shape()?.iter().peekable();
    let written = op.array(Key::STATIC_SIZES).iter().zip(slice.shape());
    let kept = written.filter(|&(size, _)| declared.next_if_eq(&size).is_some() || *size != 1);
    slice.reshaped(&kept.map(|(_, &size)| size).collect::<Dims>())
}

fn spans(op: &Invocation<'_>, first: usize) -> Result<Vec<Span>> {
    let [offsets, sizes, strides] =
        op.mixed([Key::STATIC_OFFSETS, Key::STATIC_SIZES, Key::STATIC_STRIDES], first)?;
    let span = |((start, size), step): ((i64, i64), i64)| {
        Ok(Span { start, size: checked_size(size.into())?, step })
    };
    offsets.into_iter().zip(sizes).zip(strides).map(span).collect()
}

fn regroup(op: &Invocation<'_>) -> Result<Tensor> {
    let source = op.tensor(0)?;
    let groups =
        Reassociation::of(op.body, op.op).ok_or_else(|| malformed("reassociation"))?.groups;
    let collapse = |shape: &[usize]| {
        let sizes = groups.iter().map(|group| Some(shape.get(group.clone())?.iter().product()));
        sizes.collect::<Option<Dims>>().ok_or_else(|| malformed("reassociation"))
    };
    if op.kind() == OpKind::TensorCollapseShape {
        return source.reshaped(&collapse(source.shape())?);
    }
    let [sizes] = op.mixed([Key::STATIC_OUTPUT_SHAPE], 1)?;
    let expanded = source.reshaped(&checked_sizes(&sizes)?)?;
    if collapse(expanded.shape())?[..] != *source.shape() {
        let (from, to) = (shape_text(source.shape()), shape_text(expanded.shape()));
        return Err(bad_shape(format!("the groups of {to} do not multiply to {from}")));
    }
    Ok(expanded)
}

/// The slices of `whole` that the index vectors in the last dimension of `indices` select.
fn selected_slices(whole: &Tensor, indices: &Tensor, dimensions: &[i64]) -> Result<Vec<View>> {
    let (&length, batch) = indices.shape().split_last().ok_or_else(|| malformed("indices"))?;
    if length != dimensions.len() {
        return Err(malformed("length of its index vectors"));
    }
    let (mut views, mut coordinates) = (Vec::new(), indices.ints("the index")?.into_iter());
    for_each_index(batch, |_| {
        let narrow = |view: View, (&dimension, start)| {
            whole.size(dimension)?;
            view.narrowed(dimension as usize, Span { start, size: 1, step: 1 })
        };
        let view =
            dimensions.iter().zip(&mut coordinates).try_fold(View::whole(whole.shape()), narrow);
        view.map(|view| views.push(view))
    })?;
    Ok(views)
}

fn gather(op: &Invocation<'_>) -> Result<Tensor> {
    let (source, indices, dimensions) = (op.tensor(0)?, op.tensor(1)?, op.array(Key::GATHER_DIMS));
    let mut words = Vec::new();
    for view in selected_slices(source, indices, dimensions)? {
        words.extend_from_slice(view.read(source)?.words());
    }
    let mut shape = Dims::from(&indices.shape()[..indices.rank() - 1]);
    let keeps_ones = op.result_shape()?.len() == shape.len() + source.rank();
    for (dimension, &size) in source.shape().iter().enumerate() {
        shape.extend(if dimensions.contains(&(dimension as i64)) {
            keeps_ones.then_some(1)
        } else {
            Some(size)
        });
    }
    Tensor::new(source.scalar(), &[words.len()], words).reshaped(&shape)
}

fn scatter(op: &mut Invocation<'_>) -> Result<Tensor> {
    let mut whole = op.take_tensor(1)?;
    let views = selected_slices(&whole, op.tensor(2)?, op.array(Key::SCATTER_DIMS))?;
    let length = views.first().map_or(0, |view| view.sizes().iter().product());
    let rows = op.tensor(0)?.reshaped(&[views.len(), length])?;
    for (row, view) in views.iter().enumerate() {
        view.write(&mut whole, &rows.rows(0, row, 1)?.reshaped(view.sizes())?)?;
    }
    Ok(whole)
}
