//! The ops of the linalg dialect.

use std::cell::LazyCell;

use super::site::{Check, Site, ensure, single_block, sizes_fit, terminated};
use crate::structured::{self, Loops};
use crate::{AffineExpr, DYNAMIC, Key, OpKind, Shape, Type, ValueId, limits};

pub(super) fn signature(site: Site) -> Check {
    use OpKind::*;
    let operands = site.operands();
    match site.kind() {
        kind if kind.is_structured() => structured_op(site),
        LinalgSoftmax => {
            let key = site.table().named_entry(site.body[site.op].attrs, "dimension");
            let rank = site.table().rank(site.body.ty(operands[0])).unwrap_or(0);
            site.dimension(key.ok_or("needs the attribute `dimension`")?.0, rank)?;
            site.compatible_shapes(operands[0], operands[1])?;
            results_match(site, &operands[1..])
        }
        LinalgPack | LinalgUnpack => pack(site),
        _ => Ok(()),
    }
}

/// The scalar body takes an element of each operand and yields one of each init.
pub(super) fn region(site: Site) -> Check {
    let block = single_block(site, 0)?;
    let (inputs, inits) = structured::inputs_and_inits(site.body, site.op);
    let (arguments, yielded) =
        (site.body.arguments(block), terminated(site, block, OpKind::LinalgYield)?);
    let omits_init = site.kind() == OpKind::LinalgMap && arguments.len() == inputs.len();
    let operands = if omits_init { inputs } else { site.operands() };
    for (what, scalars, operands) in
        [("its body's arguments", arguments, operands), ("what its body yields", yielded, inits)]
    {
        // The element type of a memref is opaque to us.
        let element = |(index, &operand): (usize, &ValueId)| match scalars.get(index) {
            Some(&scalar) if matches!(site.table()[site.body.ty(operand)], Type::Opaque(_)) => {
                site.body.ty(scalar)
            }
            _ => site.element(operand),
        };
        site.expect_types(what, site.types(scalars), operands.iter().enumerate().map(element))?;
    }
    Ok(())
}

/// `linalg.index` names a loop of `parent`.
pub(super) fn index(site: Site, parent: Option<Site>) -> Check {
    let parent = parent.filter(|parent| parent.kind().is_structured());
    let parent = parent.ok_or("must stand directly in the body of a linalg op")?;
    let loops = match parent.kind() {
        OpKind::LinalgGeneric => parent.body.list_attr(parent.op, Key::ITERATOR_TYPES).len(),
        _ => parent.table().rank(parent.body.ty(parent.operand(0))).unwrap_or(0),
    };
    site.dimension(Key::DIM, loops).map(drop)
}

fn structured_op(site: Site) -> Check {
    let (kind, operands) = (site.kind(), site.operands());
    let (inputs, inits) = structured::inputs_and_inits(site.body, site.op);
    if kind == OpKind::LinalgGeneric || site.has(Key::OPERAND_SEGMENT_SIZES) {
        let [_, outs] = site.groups()?;
        ensure!(outs.len() == inits.len(), "needs {} inits, but has {}", inits.len(), outs.len());
    }
    if structured::has_implicit_body(kind) {
        let expected = structured::implicit_input_count(site.body, site.op);
        let (expected, found) = (expected.ok_or("names no known function")?, inputs.len());
        ensure!(expected == found, "needs {expected} inputs, but has {found}");
    }
    if kind == OpKind::LinalgReduce {
        ensure!(inputs.len() == inits.len(), "needs as many inputs as inits");
        ensure!(site.array(Key::DIMENSIONS).is_sorted(), "needs its `dimensions` in rising order");
    }
    if matches!(kind, OpKind::LinalgTranspose | OpKind::LinalgBroadcast) {
        let is_memref = site.body.tensor(inputs[0]).is_none();
        is_memref.then_some(()).map_or_else(|| site.same_element(inputs[0], inits[0]), Ok)?;
    }
    for &operand in operands {
        let is_unranked = matches!(site.table()[site.body.ty(operand)], Type::UnrankedTensor(_));
        ensure!(!is_unranked, "needs ranked operands, but has {}", site.show(operand));
    }
    results_match(site, inits)?;
    let loops = structured::loops(site.body, site.op).ok_or_else(|| why_no_loops(site))?;
    let keys = site.table().entries(site.body[site.op].attrs).iter().map(|entry| entry.0);
    for key in keys.filter(|key| [Key::STRIDES, Key::DILATIONS].contains(key)) {
        let steps = structured::window_steps(site.body, site.op, key).unwrap_or_default();
        let is_valid = |step: &i64| (1..=i32::MAX.into()).contains(step);
        ensure!(steps.iter().all(is_valid), "needs positive `{}`", site.key_name(key));
    }
    maps(site, &loops)?;
    bounds(site, &loops)
}

fn why_no_loops(site: Site) -> String {
    match site.kind() {
        OpKind::LinalgTranspose => "needs a `permutation` of its init's dimensions".to_owned(),
        OpKind::LinalgBroadcast | OpKind::LinalgReduce => {
            "needs distinct `dimensions` that the larger operand has".to_owned()
        }
        kind if structured::takes_indexing_maps(kind) => format!(
            "needs an affine map for each operand, and at most {} parallel or reduction loops",
            limits::RANK
        ),
        _ => "needs one integer for each window in `strides` and `dilations`".to_owned(),
    }
}

/// There is one result for each init that is a tensor.
fn results_match(site: Site, inits: &[ValueId]) -> Check {
    let is_ranked = |&init: &ValueId| site.table().rank(site.body.ty(init)).is_some();
    ensure!(inits.iter().all(is_ranked), "needs ranked tensors or memrefs as its inits");
    let tensors = site.types(inits).filter(|&ty| site.table().tensor(ty).is_some());
    site.expect_types("its results", site.result_types(), tensors)
}

fn maps(site: Site, loops: &Loops) -> Check {
    let count = loops.iterators.len();
    ensure!(count <= limits::RANK, "has {count} loops, but at most {} are supported", limits::RANK);
    let mut sized = [false; limits::RANK];
    for (index, (map, &operand)) in loops.maps.iter().zip(site.operands()).enumerate() {
        ensure!(
            map.dims as usize == count && map.symbols == 0,
            "has {count} loops, so the map of operand {index} needs {count} dimensions and no symbol"
        );
        let (rank, found) = (map.results.len(), site.table().rank(site.body.ty(operand)));
        ensure!(
            found.unwrap_or(0) == rank,
            "needs rank {rank} in operand {index}, but has {}",
            site.show(operand)
        );
        for index in &map.results {
            if let AffineExpr::Dim(position) = *index
                && let Some(is_sized) = sized.get_mut(position as usize)
            {
                *is_sized = true;
            }
        }
    }
    for (position, &is_sized) in sized[..count].iter().enumerate() {
        ensure!(is_sized, "has no dimension of an operand that gives the size of loop {position}");
    }
    Ok(())
}

/// Every map stays inside its operand.
fn bounds(site: Site, loops: &Loops) -> Check {
    let sizes = loops.sizes(site.body, site.op);
    let corners = LazyCell::new(|| {
        [Shape::from_elem(0, sizes.len()), sizes.iter().map(|&size| size.max(1) - 1).collect()]
    });
    for (operand, (map, &value)) in loops.maps.iter().zip(site.operands()).enumerate() {
        for (dim, (index, &size)) in map.results.iter().zip(site.shape(value)).enumerate() {
            if let AffineExpr::Dim(position) = *index {
                let trips = *sizes.get(position as usize).ok_or("names a loop that it lacks")?;
                ensure!(
                    sizes_fit(trips, size),
                    "needs size {trips} in dimension {dim} of operand {operand}, but has {size}"
                );
                continue;
            }
            for corner in &*corners {
                let reached = index.evaluate(corner, &[]);
                let reached = reached.ok_or("has a map that overflows or divides by zero")?;
                ensure!(
                    sizes.contains(&0)
                        || size == DYNAMIC
                        || sizes.contains(&DYNAMIC)
                        || (0..size).contains(&reached),
                    "reaches index {reached} in dimension {dim} of operand {operand}, whose size is {size}"
                );
            }
        }
    }
    Ok(())
}

fn pack(site: Site) -> Check {
    let (source, destination) = (site.operand(0), site.operand(1));
    let (plain, packed, tiles) = if site.kind() == OpKind::LinalgPack {
        let [sources, destinations, padding, tiles] = site.groups()?;
        let fits = sources.len() == 1 && destinations.len() == 1 && padding.len() <= 1;
        ensure!(fits, "needs a source, a destination and at most one padding value");
        (source, destination, tiles)
    } else {
        (destination, source, &site.operands()[2..])
    };
    let rank_of = |value| site.table().rank(site.body.ty(value)).unwrap_or(0);
    let (rank, tiled) = (rank_of(plain), site.array(Key::INNER_DIMS_POS).len());
    site.distinct_dimensions(Key::INNER_DIMS_POS, rank)?;
    site.distinct_dimensions(Key::OUTER_DIMS_PERM, rank)?;
    if !site.array(Key::OUTER_DIMS_PERM).is_empty() {
        site.array_length(Key::OUTER_DIMS_PERM, rank)?;
    }
    site.array_length(Key::STATIC_INNER_TILES, tiled)?;
    site.dynamic_entries(Key::STATIC_INNER_TILES, tiles)?;
    let is_valid = |&tile: &i64| tile > 0 || tile == DYNAMIC;
    ensure!(site.array(Key::STATIC_INNER_TILES).iter().all(is_valid), "needs positive tiles");
    ensure!(rank_of(packed) == rank + tiled, "needs a packed operand of rank {}", rank + tiled);
    results_match(site, &[destination])
}
