//! The ops of StableHLO and CHLO: what later stages need in order to index by their attributes.

mod contractions;
mod dims;
mod indexing;
mod movement;
mod regions;

pub(super) use regions::regions;

use super::arith;
use super::site::{Check, Site, ensure, product};
use crate::stablehlo::{FftType, flag, matrix};
use crate::{Attr, DYNAMIC, Family, Key, OpKind, Shape, Type, ValueId, limits};
use dims::{all_alike, boolean, has_shape, same_elements, same_shapes};

pub(super) fn signature(site: Site) -> Check {
    use OpKind::*;
    let (kind, operands, table) = (site.kind(), site.operands(), site.table());
    for value in operands.iter().copied().chain(site.body.results(site.op)) {
        let is_unranked = matches!(table[site.body.ty(value)], Type::UnrankedTensor(_));
        ensure!(!is_unranked, "needs ranked tensors, but has {}", site.show(value));
    }
    match kind {
        _ if kind.family() == Family::Constant => {
            arith::constant(site, site.body.attr_id(site.op, Key::VALUE))
        }
        _ if kind.family() == Family::HloElementwise => elementwise(site),
        _ if kind.family() == Family::HloBroadcasting => broadcasting(site),
        _ if kind.family() == Family::HloCollective => collective(site),
        StablehloDot | StablehloDotGeneral => contractions::dot(site),
        ChloRaggedDot => contractions::ragged_dot(site),
        StablehloConvolution | StablehloDynamicConv => contractions::convolution(site),
        StablehloReduce | StablehloReduceWindow => contractions::reduction(site),
        StablehloSelectAndScatter => contractions::select_and_scatter(site),
        StablehloGather | StablehloDynamicGather => indexing::gather(site),
        StablehloScatter => indexing::scatter(site),
        StablehloFft => fft(site),
        StablehloCholesky | StablehloTriangularSolve => matrices(site),
        StablehloBatchNormGrad | StablehloBatchNormInference | StablehloBatchNormTraining => {
            batch_norm(site)
        }
        StablehloUniformQuantize | StablehloUniformDequantize => {
            same_shapes(site, site.result(), operands)
        }
        StablehloMap => same_shapes(site, site.result(), operands),
        StablehloOptimizationBarrier | StablehloWhile => {
            all_alike(site, operands, site.body.results(site.op))
        }
        StablehloCase => {
            ensure!(!site.body.regions(site.op).is_empty(), "needs at least one branch");
            dims::integers(site, operands)
        }
        StablehloIf => boolean(site, operands[0]),
        StablehloTuple => {
            let Type::Tuple(items) = &table[site.body.ty(site.result())] else {
                return Err("needs a tuple as its result".to_owned());
            };
            site.expect_types("its operands", site.types(operands), items.iter().copied())
        }
        StablehloGetTupleElement => {
            let Type::Tuple(items) = &table[site.body.ty(operands[0])] else {
                return Err("needs a tuple as its operand".to_owned());
            };
            let index = site.body.int_attr(site.op, Key::INDEX).unwrap_or(-1);
            let item = items
                .get(index as usize)
                .ok_or_else(|| format!("has no element {index} to get"))?;
            site.expect_types("its result", site.result_types(), std::iter::once(*item))
        }
        _ => movement::signature(site),
    }
}

fn elementwise(site: Site) -> Check {
    use OpKind::*;
    let (kind, operands, result) = (site.kind(), site.operands(), site.result());
    for (index, &operand) in operands.iter().enumerate() {
        let may_be_single = matches!((kind, index), (StablehloSelect, 0) | (StablehloClamp, 0 | 2));
        if !(may_be_single && site.shape(operand).is_empty()) {
            site.compatible_shapes(operand, result)?;
        }
    }
    let table = site.table();
    let is_part_of = |part: ValueId, whole: ValueId| {
        let fits = table.complex_part(site.body.ty(whole)) == table.scalar(site.body.ty(part));
        ensure!(fits, "has {}, which is no part of {}", site.show(part), site.show(whole));
        Ok(())
    };
    match kind {
        StablehloConvert | ChloConstantLike => Ok(()),
        StablehloCompare | StablehloIsFinite | ChloIsInf | ChloIsNegInf | ChloIsPosInf => {
            boolean(site, result).and_then(|()| same_elements(site, operands[0], operands))
        }
        StablehloSelect => {
            boolean(site, operands[0]).and_then(|()| same_elements(site, result, &operands[1..]))
        }
        StablehloComplex => operands.iter().try_for_each(|&part| is_part_of(part, result)),
        StablehloAbs | StablehloReal | StablehloImag
            if table.complex_part(site.body.ty(operands[0])).is_some() =>
        {
            is_part_of(result, operands[0])
        }
        StablehloReducePrecision => {
            let bits = |key| site.body.int_attr(site.op, key).unwrap_or(-1);
            let fits = bits(Key::EXPONENT_BITS) >= 1 && bits(Key::MANTISSA_BITS) >= 0;
            ensure!(fits, "needs at least one bit of exponent, and no negative count");
            same_elements(site, result, operands)
        }
        _ => same_elements(site, result, operands),
    }
}

/// Each dimension of an operand is 1 or like its own in the result. Those are the last, unless they are named.
fn broadcasting(site: Site) -> Check {
    let whole = site.shape(site.result());
    site.distinct_dimensions(Key::BROADCAST_DIMENSIONS, whole.len())?;
    for &operand in site.operands() {
        let (own, named) = (site.shape(operand), site.array(Key::BROADCAST_DIMENSIONS));
        let first = whole
            .len()
            .checked_sub(own.len())
            .ok_or("has an operand of higher rank than its result")?;
        let dims = match first > 0 && !own.is_empty() && !named.is_empty() {
            true => Shape::from_slice(named),
            false => (first as i64..whole.len() as i64).collect(),
        };
        movement::broadcast(site, operand, &dims)?;
    }
    Ok(())
}

fn collective(site: Site) -> Check {
    use OpKind::*;
    let (kind, operands) = (site.kind(), site.operands());
    if operands.is_empty() {
        return Ok(());
    }
    // A broadcast may take its root as a last operand.
    let has_root =
        kind == StablehloCollectiveBroadcast && flag(site.body, site.op, Key::HAS_DYNAMIC_ROOT);
    ensure!(
        operands.len() == site.result_count() + usize::from(has_root),
        "needs one result for each operand"
    );
    let size = group_size(site)?;
    let (cut, joined) = match kind {
        StablehloAllGather => (None, Some(Key::ALL_GATHER_DIM)),
        StablehloReduceScatter => (Some(Key::SCATTER_DIMENSION), None),
        StablehloAllToAll => (Some(Key::SPLIT_DIMENSION), Some(Key::CONCAT_DIMENSION)),
        _ => (None, None),
    };
    // How many devices a group stands for also depends on the channel and on how the module is run.
    let count = site.body.int_attr(site.op, Key::SPLIT_COUNT).filter(|_| kind == StablehloAllToAll);
    if let Some(count) = count {
        ensure!(
            count >= 1 && size.is_none_or(|size| size == count),
            "needs groups of `split_count` devices"
        );
    }
    for (&operand, result) in operands.iter().zip(site.body.results(site.op)) {
        let mut shape = Shape::from_slice(site.shape(operand));
        if let Some(key) = cut {
            let dim = site.dimension(key, shape.len())?;
            let parts = count.filter(|_| shape[dim] != DYNAMIC);
            ensure!(
                parts.is_none_or(|parts| shape[dim] % parts == 0),
                "cannot divide dimension {dim} evenly"
            );
            shape[dim] = parts.map_or(DYNAMIC, |parts| shape[dim] / parts);
        }
        if let Some(key) = joined {
            let dim = site.dimension(key, shape.len())?;
            shape[dim] = product([shape[dim], count.unwrap_or(DYNAMIC)]);
        }
        has_shape(site, result, &shape)?;
        if site.body.regions(site.op).is_empty() {
            same_elements(site, operand, &[result])?;
        }
    }
    Ok(())
}

/// The size of the groups, if they are listed. No device is in two, or at the same end of two pairs.
fn group_size(site: Site) -> Check<Option<i64>> {
    let are_distinct = |mut devices: Vec<i64>| {
        devices.sort_unstable();
        devices.is_sorted_by(|a, b| a < b)
            && devices.iter().all(|&it| (it as u64) < limits::DEVICES)
    };
    if site.kind() == OpKind::StablehloCollectivePermute {
        let pairs = matrix(site.body, site.op, Key::SOURCE_TARGET_PAIRS);
        let fits = pairs.is_some_and(|pairs| {
            pairs.iter().all(|pair| pair.len() == 2)
                && (0..2).all(|end| are_distinct(pairs.iter().map(|pair| pair[end]).collect()))
        });
        ensure!(fits, "needs pairs of devices with distinct sources and distinct targets");
        return Ok(None);
    }
    if let Some(Attr::MeshAxes(_)) = site.body.attr(site.op, Key::REPLICA_GROUPS) {
        return Ok(None);
    }
    let groups = matrix(site.body, site.op, Key::REPLICA_GROUPS);
    let groups =
        groups.ok_or("needs `replica_groups` to be a matrix of devices, or the axes of a mesh")?;
    let devices = groups.iter().flatten().copied().filter(|&device| device != -1);
    ensure!(are_distinct(devices.collect()), "needs distinct devices in `replica_groups`");
    Ok(groups.first().map(|group| group.len() as i64))
}

fn fft(site: Site) -> Check {
    let (lengths, kind) = (site.array(Key::FFT_LENGTH), FftType::of(site.body, site.op));
    let (operand, result) = (site.operand(0), site.result());
    let (mut shape, count) = (Shape::from_slice(site.shape(operand)), lengths.len());
    let fits =
        (1..=shape.len().min(3)).contains(&count) && lengths.iter().all(|&length| length >= 0);
    ensure!(fits, "needs one to three lengths, and a dimension for each");
    let is_complex = |value| site.table().complex_part(site.body.ty(value)).is_some();
    let wanted = (kind != Some(FftType::Rfft), kind != Some(FftType::Irfft));
    ensure!(
        (is_complex(operand), is_complex(result)) == wanted,
        "cannot transform {} to {}",
        site.show(operand),
        site.show(result)
    );
    let (real, complex) = match kind {
        Some(FftType::Rfft) => (operand, result),
        Some(FftType::Irfft) => (result, operand),
        _ => return site.result_shape(&shape),
    };
    shape.truncate(shape.len() - count);
    shape.extend_from_slice(lengths);
    has_shape(site, real, &shape)?;
    if let Some(last @ 1..) = shape.last_mut() {
        *last = *last / 2 + 1;
    }
    has_shape(site, complex, &shape)
}

/// `cholesky` and `triangular_solve` take a batch of square matrices.
fn matrices(site: Site) -> Check {
    let (square, last) = (site.operand(0), site.operands()[site.operands().len() - 1]);
    let &[ref batch @ .., rows, columns] = site.shape(square) else {
        return Err("needs matrices".to_owned());
    };
    let size = rows.max(columns);
    has_shape(site, square, &[batch, &[size, size]].concat())?;
    let is_left = site.body.int_attr(site.op, Key::LEFT_SIDE) != Some(0);
    has_shape(
        site,
        last,
        &[batch, &if is_left { [size, DYNAMIC] } else { [DYNAMIC, size] }].concat(),
    )?;
    all_alike(site, &[last], site.body.results(site.op))?;
    same_elements(site, square, &[last])
}

/// The operand, the first result and any gradient have one shape, and the rest an entry for each feature.
fn batch_norm(site: Site) -> Check {
    let (operands, shape) = (site.operands(), site.shape(site.operand(0)));
    let features = [shape[site.dimension(Key::FEATURE_INDEX, shape.len())?]];
    let is_whole = |index: usize| {
        index == operands.len() || index == 4 && site.kind() == OpKind::StablehloBatchNormGrad
    };
    let mut values = operands.iter().copied().chain(site.body.results(site.op)).enumerate().skip(1);
    values.try_for_each(|(index, value)| {
        has_shape(site, value, if is_whole(index) { shape } else { &features })
    })
}
