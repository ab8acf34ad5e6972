//! The ops that move elements, or that name a dimension.

use super::dims::{all_alike, has_shape, integers, same_elements, same_shapes};
use crate::stablehlo::sort_dimension;
use crate::verify::site::{Check, Site, ensure, product, sizes_fit, sum};
use crate::verify::tensor;
use crate::{DYNAMIC, Key, OpKind, Shape, ValueId};

pub(super) fn signature(site: Site) -> Check {
    use OpKind::*;
    let operands = site.operands();
    let input = operands.first().map_or(&[][..], |&input| site.shape(input));
    let rank = input.len();
    let result_rank = || site.shape(site.result()).len();
    // Those that go on give a result with the element type of their first operand.
    match site.kind() {
        StablehloIota => return site.dimension(Key::IOTA_DIMENSION, result_rank()).map(drop),
        StablehloDynamicIota => {
            site.dimension(Key::IOTA_DIMENSION, result_rank())?;
            return lists(site, operands, result_rank());
        }
        StablehloGetDimensionSize => return site.dimension(Key::DIMENSION, rank).map(drop),
        StablehloBitcastConvert => return bitcast(site),
        StablehloSort => {
            sort_dimension(site.body, site.op).ok_or("sorts along a dimension that it lacks")?;
            same_shapes(site, operands[0], operands)?;
            return all_alike(site, operands, site.body.results(site.op));
        }
        ChloTopK => {
            let (k, size) = (site.body.int_attr(site.op, Key::K).unwrap_or(-1), input[rank - 1]);
            ensure!(k >= 0 && (size == DYNAMIC || k <= size), "cannot take {k} of {size} elements");
            let shape = [&input[..rank - 1], &[k]].concat();
            site.body.results(site.op).try_for_each(|result| has_shape(site, result, &shape))
        }
        StablehloSetDimensionSize => {
            let mut shape = Shape::from_slice(input);
            shape[site.dimension(Key::DIMENSION, rank)?] = DYNAMIC;
            site.result_shape(&shape)
        }
        StablehloReshape => {
            let [from, to] =
                [input, site.shape(site.result())].map(|it| product(it.iter().copied()));
            ensure!(sizes_fit(from, to), "cannot reshape {from} elements to {to}");
            Ok(())
        }
        StablehloDynamicReshape => lists(site, &operands[1..], result_rank()),
        StablehloBroadcast => {
            site.result_shape(&[site.array(Key::BROADCAST_SIZES), input].concat())
        }
        StablehloBroadcastInDim | StablehloDynamicBroadcastInDim => {
            site.distinct_dimensions(Key::BROADCAST_DIMENSIONS, result_rank())?;
            lists(site, &operands[1..], result_rank())?;
            broadcast(site, operands[0], site.array(Key::BROADCAST_DIMENSIONS))
        }
        StablehloTranspose => {
            site.array_length(Key::PERMUTATION, rank)?;
            site.distinct_dimensions(Key::PERMUTATION, rank)?;
            site.result_shape(&Shape::from_iter(
                site.array(Key::PERMUTATION).iter().map(|&dim| input[dim as usize]),
            ))
        }
        StablehloReverse => {
            site.distinct_dimensions(Key::DIMENSIONS, rank).and_then(|()| site.result_shape(input))
        }
        StablehloConcatenate => tensor::concat(site, Key::DIMENSION),
        StablehloSlice => per_dimension(
            site,
            [Key::START_INDICES, Key::LIMIT_INDICES, Key::STRIDES],
            |size, [start, limit, stride]| {
                let is_inside = 0 <= start && start <= limit && (size == DYNAMIC || limit <= size);
                (is_inside && stride >= 1)
                    .then(|| ((limit - start) as u64).div_ceil(stride as u64) as i64)
            },
        ),
        StablehloPad => {
            same_elements(site, operands[0], operands)?;
            per_dimension(
                site,
                [Key::EDGE_PADDING_LOW, Key::EDGE_PADDING_HIGH, Key::INTERIOR_PADDING],
                |size, [low, high, interior]| {
                    let is_modest = |amount: &i64| amount.unsigned_abs() <= crate::limits::ELEMENTS;
                    let padded = sum([size, low, high, product([size.max(1) - 1, interior])]);
                    ([low, high, interior].iter().all(is_modest)
                        && interior >= 0
                        && (padded >= 0 || size == DYNAMIC))
                        .then_some(padded)
                },
            )
        }
        StablehloDynamicPad | StablehloRealDynamicSlice => {
            lists(site, &operands[operands.len() - 3..], rank)?;
            site.result_shape(&Shape::from_elem(DYNAMIC, rank))
        }
        StablehloDynamicSlice => {
            starts(site, &operands[1..], rank)?;
            per_dimension(site, [Key::SLICE_SIZES], |size, [part]| {
                (part >= 0 && (size == DYNAMIC || part <= size)).then_some(part)
            })
        }
        StablehloDynamicUpdateSlice => {
            let (update, fits) = (site.shape(operands[1]), |(&part, &size): (&i64, &i64)| {
                size == DYNAMIC || part <= size
            });
            ensure!(
                update.len() == rank && update.iter().zip(input).all(fits),
                "cannot fit {} into {}",
                site.show(operands[1]),
                site.show(operands[0])
            );
            starts(site, &operands[2..], rank)?;
            same_elements(site, operands[0], &operands[1..2])?;
            site.result_shape(input)
        }
        _ => return Ok(()),
    }?;
    same_elements(site, operands[0], &[site.result()])
}

/// Each dimension of `operand` is 1, or like the one of the result that `dims` names for it.
pub(super) fn broadcast(site: Site, operand: ValueId, dims: &[i64]) -> Check {
    let (own, whole) = (site.shape(operand), site.shape(site.result()));
    let fits = |(&size, &dim): (&i64, &i64)| size == 1 || sizes_fit(size, whole[dim as usize]);
    ensure!(
        own.len() == dims.len() && own.iter().zip(dims).all(fits),
        "cannot broadcast {} to dimensions {dims:?} of {}",
        site.show(operand),
        site.show(site.result())
    );
    Ok(())
}

/// The arrays under `keys` have an entry for each dimension, from which `size` gives that of the result.
fn per_dimension<const N: usize>(
    site: Site,
    keys: [Key; N],
    size: impl Fn(i64, [i64; N]) -> Option<i64>,
) -> Check {
    let input = site.shape(site.operand(0));
    keys.iter().try_for_each(|&key| site.array_length(key, input.len()))?;
    let arrays = keys.map(|key| site.array(key));
    let size = |dim: usize| {
        let entries = arrays.map(|array| array[dim]);
        size(input[dim], entries).ok_or_else(|| {
            format!(
                "has {entries:?} for dimension {dim}, which does not fit {}",
                site.show(site.operand(0))
            )
        })
    };
    site.result_shape(&(0..input.len()).map(size).collect::<Check<Shape>>()?)
}

fn starts(site: Site, starts: &[ValueId], rank: usize) -> Check {
    ensure!(starts.len() == rank, "needs {rank} start indices, but has {}", starts.len());
    integers(site, starts)
}

/// Each of `lists` has an integer for each of `rank` dimensions.
fn lists(site: Site, lists: &[ValueId], rank: usize) -> Check {
    lists.iter().try_for_each(|&list| has_shape(site, list, &[rank as i64]))?;
    integers(site, lists)
}

/// The side with the narrower elements has one more dimension, which makes up a wider one.
fn bitcast(site: Site) -> Check {
    let width = |value| {
        let (table, ty) = (site.table(), site.body.ty(value));
        table.scalar(ty).map(|it| it.width()).or(table.complex_part(ty).map(|it| 2 * it.width()))
    };
    let mut sides = [site.operand(0), site.result()];
    sides.sort_by_key(|&side| width(side));
    let [narrow, wide] = sides;
    let (Some(least), Some(most)) = (width(narrow), width(wide)) else { return Ok(()) };
    ensure!(most % least == 0, "cannot convert between elements of {least} and {most} bits");
    let parts = [i64::from(most / least)];
    has_shape(site, narrow, &[site.shape(wide), &parts[..usize::from(most > least)]].concat())
}
