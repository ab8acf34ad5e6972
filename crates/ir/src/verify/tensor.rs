//! The ops of the tensor dialect.

use super::site::{Check, Site, dynamic_count, ensure, product, shapes_fit, sizes_fit, sum};
use crate::views::{Pad, Reassociation, Slice};
use crate::{DYNAMIC, Key, Mixed, Number, OpKind, Shape, ValueId};

pub(super) fn signature(site: Site) -> Check {
    use OpKind::*;
    let operands = site.operands();
    match site.kind() {
        TensorBitcast => site.compatible_shapes(operands[0], site.result()),
        TensorCast => {
            site.same_element(operands[0], site.result())?;
            site.compatible_shapes(operands[0], site.result())
        }
        TensorCollapseShape | TensorExpandShape => reassociation(site),
        TensorConcat => concat(site, Key::DIM),
        TensorEmpty | TensorGenerate => dynamic_sizes(site, operands),
        TensorSplat => {
            element_of(site, operands[0], site.result())?;
            dynamic_sizes(site, &operands[1..])
        }
        TensorExtract => element_access(site, site.result(), operands[0], &operands[1..]),
        TensorInsert => {
            site.same_type(operands[1], site.result())?;
            element_access(site, operands[0], operands[1], &operands[2..])
        }
        TensorExtractSlice => {
            let [whole, lists @ ..] = site.groups::<4>()?;
            ensure!(whole.len() == 1, "needs one source");
            slice(site, lists)
        }
        TensorInsertSlice | TensorParallelInsertSlice => {
            let [part, whole, lists @ ..] = site.groups::<5>()?;
            ensure!(part.len() == 1 && whole.len() == 1, "needs one source and one destination");
            site.body.results(site.op).try_for_each(|result| site.same_type(whole[0], result))?;
            slice(site, lists)
        }
        TensorFromElements => {
            let (count, found) = (element_count(site, site.result()), operands.len());
            let result = site.show(site.result());
            ensure!(count == found as i64, "cannot fill {result} with {found} elements");
            operands.iter().try_for_each(|&element| element_of(site, element, site.result()))
        }
        TensorGather => indexed(site, Key::GATHER_DIMS, operands[0], operands[1], site.result()),
        TensorScatter => {
            site.same_type(operands[1], site.result())?;
            indexed(site, Key::SCATTER_DIMS, operands[1], operands[2], operands[0])
        }
        TensorPad => pad(site),
        TensorReshape => {
            let &[rank] = site.shape(operands[1]) else {
                return Err("needs a shape of rank 1".to_owned());
            };
            let result = site.body.tensor(site.result());
            let fits = result.is_none_or(|result| result.shape.len() as i64 == rank);
            ensure!(fits, "needs one entry of its shape for each dimension of its result");
            same_elements(site)
        }
        _ => Ok(()),
    }
}

/// The result has the first operand's elements, in another shape.
pub(super) fn same_elements(site: Site) -> Check {
    let (source, result) = (site.operand(0), site.result());
    ensure!(
        sizes_fit(element_count(site, source), element_count(site, result)),
        "cannot reshape {} to {}: the numbers of elements differ",
        site.show(source),
        site.show(result)
    );
    site.same_element(source, result)
}

/// The operands are joined along the dimension under `key`.
pub(super) fn concat(site: Site, key: Key) -> Check {
    let operands = site.operands();
    operands.iter().try_for_each(|&operand| site.same_element(operand, site.result()))?;
    if operands.iter().any(|&operand| site.body.tensor(operand).is_none()) {
        return Ok(());
    }
    let mut shape = Shape::from_slice(site.shape(operands[0]));
    let along = site.dimension(key, shape.len())?;
    shape[along] = DYNAMIC;
    for &operand in operands {
        let (first, other) = (site.show(operands[0]), site.show(operand));
        ensure!(shapes_fit(&shape, site.shape(operand)), "cannot join {first} and {other}");
        for (dim, (known, &size)) in shape.iter_mut().zip(site.shape(operand)).enumerate() {
            *known = if dim == along { DYNAMIC } else { size.max(*known) };
        }
    }
    shape[along] = sum(operands.iter().map(|&operand| site.shape(operand)[along]));
    site.result_shape(&shape)
}

fn element_count(site: Site, value: ValueId) -> i64 {
    site.body.tensor(value).map_or(DYNAMIC, |tensor| product(tensor.shape.iter().copied()))
}

fn dynamic_sizes(site: Site, sizes: &[ValueId]) -> Check {
    let (expected, found) = (dynamic_count(site.shape(site.result())), sizes.len());
    ensure!(expected == found, "needs {expected} dynamic sizes, but has {found}");
    Ok(())
}

fn element_of(site: Site, element: ValueId, tensor: ValueId) -> Check {
    let fits = site.body.ty(element) == site.element(tensor);
    ensure!(fits, "has {} as an element of {}", site.show(element), site.show(tensor));
    Ok(())
}

fn element_access(site: Site, element: ValueId, tensor: ValueId, indices: &[ValueId]) -> Check {
    let (rank, found) = (site.shape(tensor).len(), indices.len());
    ensure!(rank == found, "needs {rank} indices, but has {found}");
    element_of(site, element, tensor)
}

fn reassociation(site: Site) -> Check {
    let cause = "needs groups that list the dimensions of the larger rank in order";
    let reshape = Reassociation::of(site.body, site.op).ok_or(cause)?;
    let (collapsed, expanded) = (site.shape(reshape.collapsed), site.shape(reshape.expanded));
    let covers = match reshape.groups.last() {
        Some(last) => last.end == expanded.len(),
        None => expanded.iter().all(|&size| size == 1),
    };
    ensure!(covers && reshape.groups.len() == collapsed.len(), "{cause}");
    for (dim, (group, &size)) in reshape.groups.iter().zip(collapsed).enumerate() {
        ensure!(
            product(expanded[group.clone()].iter().copied()) == size,
            "needs dimension {dim} of {} to be the product of its group in {}",
            site.show(reshape.collapsed),
            site.show(reshape.expanded)
        );
    }
    if site.kind() == OpKind::TensorExpandShape {
        let sizes = site.array(Key::STATIC_OUTPUT_SHAPE);
        site.dynamic_entries(Key::STATIC_OUTPUT_SHAPE, &site.operands()[1..])?;
        let is_valid = |&size: &i64| size >= 0 || size == DYNAMIC;
        ensure!(sizes.iter().all(is_valid), "has a negative size in its output shape");
        site.result_shape(sizes)?;
    }
    site.same_element(reshape.collapsed, reshape.expanded)
}

fn slice(site: Site, dynamic: [&[ValueId]; 3]) -> Check {
    let slice = Slice::of(site.body, site.op).ok_or("is no slice")?;
    let whole = site.shape(slice.whole);
    let keys = [Key::STATIC_OFFSETS, Key::STATIC_SIZES, Key::STATIC_STRIDES];
    for (key, values) in keys.into_iter().zip(dynamic) {
        site.array_length(key, whole.len())?;
        site.dynamic_entries(key, values)?;
    }
    for (dim, &extent) in whole.iter().enumerate() {
        let [offset, size, stride] = [&slice.offsets, &slice.sizes, &slice.strides]
            .map(|list| list[dim].constant().map(i128::from));
        let is_negative = offset.unwrap_or(0) < 0 || size.unwrap_or(0) < 0;
        ensure!(!is_negative, "has a negative offset or size in dimension {dim}");
        if let (Some(offset), Some(size @ 1..), Some(stride), 0..) = (offset, size, stride, extent)
        {
            let is_inside = |index| (0..i128::from(extent)).contains(&index);
            ensure!(
                is_inside(offset) && is_inside(offset + (size - 1) * stride),
                "reaches outside dimension {dim} of {}",
                site.show(slice.whole)
            );
        }
    }
    let part = site.show(slice.part);
    ensure!(slice.part_dims(site.body).is_some(), "has sizes that do not give {part}");
    site.same_element(slice.whole, slice.part)
}

fn pad(site: Site) -> Check {
    let [source, low, high] = site.groups()?;
    let pad =
        Pad::of(site.body, site.op).filter(|_| source.len() == 1).ok_or("needs one source")?;
    let shape = site.shape(pad.source);
    for (key, values) in [(Key::STATIC_LOW, low), (Key::STATIC_HIGH, high)] {
        site.array_length(key, shape.len())?;
        site.dynamic_entries(key, values)?;
    }
    let size = |dim: usize| {
        sum([Mixed::Static(shape[dim]), pad.low[dim], pad.high[dim]].map(Mixed::or_marker))
    };
    site.result_shape(&(0..shape.len()).map(size).collect::<Shape>())?;
    site.same_element(pad.source, site.result())
}

/// `part` holds the slices of `whole` that `indices` choose along the dimensions under `key`.
fn indexed(site: Site, key: Key, whole: ValueId, indices: ValueId, part: ValueId) -> Check {
    let (dims, shape) = (site.array(key), site.shape(whole));
    site.distinct_dimensions(key, shape.len())?;
    let (&coordinates, batch) = site.shape(indices).split_last().ok_or("needs indices")?;
    let is_float =
        matches!(Number::of(site.table(), site.body.ty(indices)), Some(Number::Float(_)));
    ensure!(
        !is_float && !dims.is_empty() && dims.is_sorted() && coordinates == dims.len() as i64,
        "needs rising dimensions in `{}`, and an integer coordinate for each",
        site.key_name(key)
    );
    let expected = |unit: Option<i64>| {
        let size =
            move |dim: usize| if dims.contains(&(dim as i64)) { unit } else { Some(shape[dim]) };
        batch.iter().copied().chain((0..shape.len()).filter_map(size))
    };
    let fits =
        [Some(1), None].iter().any(|&unit| expected(unit).eq(site.shape(part).iter().copied()));
    ensure!(fits, "has {}, which its indices do not give", site.show(part));
    site.same_element(whole, part)
}
