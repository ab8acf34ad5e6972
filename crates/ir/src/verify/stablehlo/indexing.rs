//! `gather` and `scatter`.

use super::dims::{distinct, has_shape, integers, paired, same_elements, same_shapes};
use crate::stablehlo::{GatherDimensions, ScatterDimensions};
use crate::verify::site::{Check, Site, ensure, sizes_fit};
use crate::{DYNAMIC, Key, OpKind, Shape, ValueId};

pub(super) fn gather(site: Site) -> Check {
    let dims = GatherDimensions::of(site.body, site.op).ok_or("needs dimension numbers")?;
    let (operand, result) = (site.operand(0), site.result());
    slices(site, dims, operand, site.operand(1), result)?;
    same_elements(site, operand, &[result])?;
    let shape = site.shape(operand);
    if site.kind() == OpKind::StablehloDynamicGather {
        return has_shape(site, site.operand(2), &[shape.len() as i64]);
    }
    site.array_length(Key::SLICE_SIZES, shape.len())?;
    let (sizes, sliced) = (site.array(Key::SLICE_SIZES), dims.sliced_dims(shape.len()));
    for (dim, (&size, &extent)) in sizes.iter().zip(shape).enumerate() {
        let most = if extent == DYNAMIC { i64::MAX } else { extent };
        let most = if sliced.contains(&dim) { most } else { most.min(1) };
        ensure!(
            (0..=most).contains(&size),
            "has a slice of size {size} in dimension {dim}, where at most {most} fits"
        );
    }
    let mut expected = Shape::from_slice(site.shape(result));
    dims.offset_dims.iter().zip(sliced).for_each(|(&offset, dim)| expected[offset] = sizes[dim]);
    site.result_shape(&expected)
}

pub(super) fn scatter(site: Site) -> Check {
    let dims =
        ScatterDimensions::of(site.body, site.op).ok_or("needs dimension numbers")?.as_gather();
    let (operands, count) = (site.operands(), site.result_count());
    ensure!(
        operands.len() == 2 * count + 1,
        "needs an input and an update for each result, and indices"
    );
    let (inputs, updates) = (&operands[..count], &operands[count + 1..]);
    same_shapes(site, inputs[0], inputs)?;
    same_shapes(site, updates[0], updates)?;
    for ((&input, &update), result) in inputs.iter().zip(updates).zip(site.body.results(site.op)) {
        same_shapes(site, input, &[result])?;
        same_elements(site, input, &[update])?;
    }
    slices(site, &dims, inputs[0], operands[count], updates[0])
}

/// `part` holds the slices of `whole` that `indices` choose.
fn slices(
    site: Site,
    dims: &GatherDimensions,
    whole: ValueId,
    indices: ValueId,
    part: ValueId,
) -> Check {
    integers(site, &[indices])?;
    let (rank, of_indices, of_part) =
        (site.shape(whole).len(), site.shape(indices), site.shape(part));
    let (vector, batch) = (dims.index_vector_dim, &dims.operand_batching_dims[..]);
    ensure!(
        vector <= of_indices.len(),
        "has `index_vector_dim = {vector}`, but indices of rank {}",
        of_indices.len()
    );
    distinct("the dimensions that its slices lack", rank, &[&dims.collapsed_slice_dims, batch])?;
    distinct("the dimensions that it indexes", rank, &[&dims.start_index_map, batch])?;
    distinct("the dimensions of its slices", of_part.len(), &[&dims.offset_dims])?;
    let vectors = &[vector][..usize::from(vector < of_indices.len())];
    distinct(
        "the batch dimensions of its indices",
        of_indices.len(),
        &[&dims.start_indices_batching_dims, vectors],
    )?;
    paired(site, "batch", (whole, batch), (indices, &dims.start_indices_batching_dims))?;
    let (length, mapped) =
        (of_indices.get(vector).copied().unwrap_or(1), dims.start_index_map.len());
    ensure!(
        sizes_fit(length, mapped as i64),
        "has index vectors of {length} entries for {mapped} dimensions"
    );

    let sliced = dims.sliced_dims(rank);
    let fits = dims.offset_dims.is_sorted() && dims.offset_dims.len() == sliced.len();
    ensure!(fits, "needs {} rising dimensions for its slices", sliced.len());
    let mut expected = Shape::from_elem(DYNAMIC, sliced.len() + of_indices.len() - vectors.len());
    if expected.len() == of_part.len() {
        dims.batch_dims(of_part.len()).for_each(|(dim, index)| expected[dim] = of_indices[index]);
    }
    has_shape(site, part, &expected)?;
    for (&offset, dim) in dims.offset_dims.iter().zip(sliced) {
        let extent = site.shape(whole)[dim];
        ensure!(
            extent == DYNAMIC || of_part[offset] <= extent,
            "has slices that are larger than dimension {dim} of {}",
            site.show(whole)
        );
    }
    Ok(())
}
