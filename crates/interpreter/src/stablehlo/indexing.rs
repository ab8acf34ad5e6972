//! `gather` and `scatter`.

use shardwright_ir::Key;
use shardwright_ir::stablehlo::{GatherDimensions, ScatterDimensions};

use super::numbers::int;
use super::regions::{Host, fold_at, promoted};
use crate::error::{Result, bad_shape, malformed};
use crate::tensor::{
    Array, Dims, Tensor, View, checked_sizes, defined, element_count, for_each_index,
};
use crate::value::{Invocation, Values};

pub(super) fn gather(op: &Invocation<'_>) -> Result<Array> {
    let dims = GatherDimensions::of(op.body, op.op).ok_or_else(|| malformed("dimensions"))?;
    let (operand, indices) = (op.operand(0)?.array()?, op.tensor(1)?);
    let sizes = match op.operands.get(2) {
        Some(sizes) => checked_sizes(&sizes.tensor()?.ints("a size")?)?,
        None => op.dims(Key::SLICE_SIZES)?,
    };
    let mut shape = Dims::from_elem(0, op.result_shape()?.len());
    for (own, of_indices) in dims.batch_dims(shape.len()) {
        shape[own] = indices.size(of_indices as i64)?;
    }
    for (&own, sliced) in dims.offset_dims.iter().zip(dims.sliced_dims(sizes.len())) {
        shape[own] = sizes[sliced];
    }
    let positions: Option<Vec<usize>> =
        positions(dims, operand.shape(), indices, &shape, true)?.into_iter().collect();
    operand
        .take(&positions.ok_or_else(|| bad_shape("a slice is larger than the operand"))?)
        .reshaped(&shape)
}

pub(super) fn scatter(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let dims = ScatterDimensions::of(op.body, op.op).ok_or_else(|| malformed("dimensions"))?;
    let operands = op.arrays()?;
    let (inputs, rest) = operands.split_at(operands.len() / 2);
    let (inputs, updates) = (promoted(host, op, inputs)?, promoted(host, op, &rest[1..])?);
    let targets =
        positions(&dims.as_gather(), inputs[0].shape(), rest[0].real(), updates[0].shape(), false)?;
    fold_at(host, op, 0, inputs, &updates, &targets)
}

/// For each element of the slices, which together have this `shape`, its position in a tensor of the
/// shape `whole`. A slice that sticks out is moved inside if the op `clamps`, and otherwise has none.
fn positions(
    dims: &GatherDimensions,
    whole: &[usize],
    indices: &Tensor,
    shape: &[usize],
    clamps: bool,
) -> Result<Vec<Option<usize>>> {
    let (sliced, batch) =
        (dims.sliced_dims(whole.len()), Vec::from_iter(dims.batch_dims(shape.len())));
    let mut sizes = Dims::from_elem(1, whole.len());
    sliced.iter().zip(&dims.offset_dims).for_each(|(&sliced, &own)| sizes[sliced] = shape[own]);
    let (view, mut positions) = (View::whole(whole), Vec::with_capacity(element_count(shape)?));
    let (mut in_indices, mut starts) =
        (Dims::from_elem(0, indices.rank()), vec![0i128; whole.len()]);
    for_each_index(shape, |at| {
        batch.iter().for_each(|&(own, of_indices)| in_indices[of_indices] = at[own]);
        for (entry, &dimension) in dims.start_index_map.iter().enumerate() {
            if let Some(place) = in_indices.get_mut(dims.index_vector_dim) {
                *place = entry;
            }
            let start = int(defined(indices.at(&in_indices)?, "the index")?, indices.scalar());
            let last = whole[dimension].saturating_sub(sizes[dimension]) as i128;
            starts[dimension] = if clamps { start.clamp(0, last) } else { start };
        }
        for (&dimension, &of_indices) in
            dims.operand_batching_dims.iter().zip(&dims.start_indices_batching_dims)
        {
            starts[dimension] = in_indices[of_indices] as i128;
        }
        let fits = (0..whole.len())
            .all(|it| (0..=whole[it] as i128 - sizes[it] as i128).contains(&starts[it]));
        let corner =
            starts.iter().zip(view.strides()).map(|(&start, stride)| start as i64 * stride);
        let inside = sliced
            .iter()
            .zip(&dims.offset_dims)
            .map(|(&it, &own)| at[own] as i64 * view.strides()[it]);
        positions.push(fits.then(|| corner.chain(inside).sum::<i64>() as usize));
        Result::<()>::Ok(())
    })?;
    Ok(positions)
}
