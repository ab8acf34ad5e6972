//! The ops of `tm_tensor` and `iree_linalg_ext`.

use super::site::{Check, Site, ensure, shapes_fit, single_block, sizes_fit, terminated};
use crate::linalg_ext::{Attention, Extension, Scatter, ScatterDim};
use crate::{DYNAMIC, Key, Number, OpKind, Shape, TypeId, ValueId};

pub(super) fn signature(site: Site) -> Check {
    let Some(extension) = Extension::of(site.kind()) else { return Ok(()) };
    let operands = site.operands();
    let destinations = &operands[operands.len().saturating_sub(site.result_count())..];
    site.expect_types("its results", site.result_types(), site.types(destinations))?;
    let along = || site.dimension(Key::DIMENSION, site.shape(operands[0]).len());
    match extension {
        Extension::Attention => attention(site),
        Extension::Scatter => scatter(site),
        Extension::Scan => {
            let mut others = Shape::from_slice(site.shape(operands[0]));
            others.remove(along()?);
            let fits = shapes_fit(&others, site.shape(operands[2]));
            ensure!(fits, "needs an accumulator with all the other dimensions of its input");
            site.compatible_shapes(operands[0], operands[1])?;
            destinations.iter().try_for_each(|&it| site.same_element(operands[0], it))
        }
        Extension::Sort => {
            ensure!(operands.len() == site.result_count(), "needs a result for each operand");
            along()?;
            operands.iter().try_for_each(|&operand| site.compatible_shapes(operands[0], operand))
        }
        Extension::TopK => {
            let mut best = Shape::from_slice(site.shape(operands[0]));
            best[along()?] = DYNAMIC;
            site.result_shape(&best)?;
            site.same_element(operands[0], destinations[0])?;
            site.compatible_shapes(destinations[0], destinations[1])?;
            if let &[values, indices, _, _] = operands {
                site.compatible_shapes(values, indices)?;
                site.same_element(indices, destinations[1])?;
            }
            integers(site, destinations[1])
        }
    }
}

/// The region of an op whose signature has passed takes and gives the right types.
pub(super) fn region(site: Site) -> Check {
    let Some(extension) = Extension::of(site.kind()) else { return Ok(()) };
    let block = single_block(site, 0)?;
    let (arguments, element) = (site.body.arguments(block), site.element(site.operand(0)));
    let (taken, yielded) = match extension {
        Extension::Attention => {
            let score = arguments.first().filter(|&&score| is_float(site, score));
            let score = site.element(*score.ok_or("needs a region that takes a float")?);
            (vec![score], score)
        }
        Extension::Scan | Extension::Scatter => (vec![element; 2], element),
        Extension::Sort => {
            (site.operands().iter().flat_map(|&it| [site.element(it); 2]).collect(), TypeId::BOOL)
        }
        Extension::TopK => (vec![element; 2], TypeId::BOOL),
    };
    site.expect_types("a region's arguments", site.types(arguments), taken.into_iter())?;
    let is_iree = site.kind().dialect() == OpKind::IreeYield.dialect();
    let terminator = if is_iree { OpKind::IreeYield } else { OpKind::TmTensorYield };
    let found = site.types(terminated(site, block, terminator)?);
    site.expect_types("what a region yields", found, std::iter::once(yielded))
}

fn is_float(site: Site, value: ValueId) -> bool {
    matches!(Number::of(site.table(), site.body.ty(value)), Some(Number::Float(_)))
}

fn integers(site: Site, indices: ValueId) -> Check {
    let fits = site.table().scalar(site.body.ty(indices)).is_some_and(|it| !it.is_float());
    ensure!(fits, "needs integers as indices, but has {}", site.show(indices));
    Ok(())
}

fn scatter(site: Site) -> Check {
    let [updates, indices, whole] = [0, 1, 2].map(|at| site.shape(site.operand(at)));
    site.distinct_dimensions(Key::DIMENSION_MAP, whole.len())?;
    let Scatter { batch_rank, dims } = Scatter::of(site.body, site.op)
        .ok_or("needs an index or a dimension of its updates for each dimension of its result")?;
    let has_vectors = shapes_fit(&updates[..batch_rank], &indices[..batch_rank]);
    ensure!(has_vectors, "needs one index vector for each update");
    let fits = |(dim, &size): (&ScatterDim, &i64)| {
        size == DYNAMIC || dim.update.is_none_or(|own| updates[own] <= size)
    };
    ensure!(dims.iter().zip(whole).all(fits), "has updates that are larger than its result");
    integers(site, site.operand(1))?;
    site.same_element(site.operand(0), site.operand(2))
}

fn attention(site: Site) -> Check {
    let attention = Attention::of(site.body, site.op)
        .ok_or("needs each dimension of an operand to follow a loop of its own")?;
    let mut sizes = std::collections::BTreeMap::new();
    for (index, (loops, &operand)) in attention.loops.iter().zip(site.operands()).enumerate() {
        let is_kept = Some(index) == attention.mask && site.element(operand) == TypeId::BOOL;
        let shown = site.show(operand);
        ensure!(is_kept || is_float(site, operand), "needs floats, but has {shown}");
        for (number, &size) in loops.iter().zip(site.shape(operand)) {
            let known = sizes.entry(number).or_insert(size);
            ensure!(sizes_fit(*known, size), "has {shown}, which does not fit its other operands");
            *known = size.max(*known);
        }
    }
    let [rows, keys] = attention.scores();
    let masked = attention.mask.map_or(&[][..], |mask| &attention.loops[mask]);
    let fits = keys.iter().all(|it| attention.loops[1].contains(it))
        && masked.iter().all(|it| rows.contains(it) || keys.contains(it));
    ensure!(fits, "needs a key for each value, and a mask for the scores");
    Ok(())
}
