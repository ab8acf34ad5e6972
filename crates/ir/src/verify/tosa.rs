//! The ops of TOSA, in the forms of every supported release.

use super::site::{Check, Site, ensure, product, sizes_fit, sum};
use super::{arith, tensor};
use crate::{DYNAMIC, Family, Key, OpKind, Shape, Type, TypeId, ValueId};

pub(super) fn signature(site: Site) -> Check {
    use OpKind::*;
    let (kind, operands) = (site.kind(), site.operands());
    if kind.family() == Family::Constant {
        let value =
            [Key::VALUES, Key::VALUE].iter().find_map(|&key| site.body.attr_id(site.op, key));
        return arith::constant(site, value);
    }
    let is_unranked = |value| matches!(site.table()[site.body.ty(value)], Type::UnrankedTensor(_));
    if operands.iter().copied().any(is_unranked) || site.result_count() != 1 {
        return Ok(());
    }
    let input = operands.first().map_or(&[][..], |&input| site.shape(input));
    match kind {
        _ if kind.family() == Family::TosaElementwise => elementwise(site),
        _ if kind.family() == Family::TosaReduction => {
            let mut shape = Shape::from_slice(input);
            shape[site.dimension(Key::AXIS, input.len())?] = 1;
            site.result_shape(&shape)
        }
        TosaArgmax => {
            let mut shape = Shape::from_slice(input);
            shape.remove(site.dimension(Key::AXIS, input.len())?);
            site.result_shape(&shape)
        }
        TosaDim => site.dimension(Key::AXIS, input.len()).map(drop),
        TosaReverse => {
            site.dimension(Key::AXIS, input.len()).and_then(|_| site.result_shape(input))
        }
        TosaRescale | TosaTable => site.result_shape(input),
        TosaConcat => tensor::concat(site, Key::AXIS),
        TosaMatmul => {
            zero_points(site, 2)?;
            einsum(site, "bmk bkn", "bmn")
        }
        TosaGather => einsum(site, "nkc nw", "nwc"),
        TosaScatter => einsum(site, "nkc nw nwc", "nkc"),
        TosaResize => einsum(site, "n..c", "n..c"),
        TosaAvgPool2d | TosaMaxPool2d => {
            zero_points(site, 1)?;
            einsum(site, "n..c", "n..c")?;
            windows(site, site.array(Key::KERNEL))
        }
        TosaConv2d | TosaConv3d | TosaDepthwiseConv2d | TosaTransposeConv2d => convolution(site),
        TosaReshape => {
            if let Some(result) = site.body.tensor(site.result()) {
                list(site, 1, Key::NEW_SHAPE, result.shape.len())?;
            }
            tensor::same_elements(site)
        }
        TosaPad => {
            if site.body.tensor(operands[1]).is_none() {
                list(site, 1, Key::PAD, 2 * input.len())?;
            }
            same_rank(site)
        }
        TosaSlice => {
            list(site, 1, Key::START, input.len())?;
            list(site, 2, Key::SIZE, input.len())?;
            same_rank(site)
        }
        TosaTile => list(site, 1, Key::MULTIPLES, input.len()).and_then(|()| same_rank(site)),
        TosaTranspose => {
            same_rank(site)?;
            if operands.len() == 2 {
                return tensor::same_elements(site);
            }
            site.array_length(Key::PERMS, input.len())?;
            site.distinct_dimensions(Key::PERMS, input.len())?;
            let shape = site.array(Key::PERMS).iter().map(|&dim| input[dim as usize]);
            site.result_shape(&shape.collect::<Shape>())
        }
        _ => Ok(()),
    }
}

fn elementwise(site: Site) -> Check {
    use OpKind::*;
    let (kind, result) = (site.kind(), site.result());
    let count = match kind {
        TosaMul => 2,
        TosaNegate => 1,
        _ => site.operands().len(),
    };
    zero_points(site, count)?;
    let inputs = &site.operands()[..count];
    // Before LLVM 20 an operand could lack leading dimensions.
    let rank = inputs.iter().map(|&input| site.shape(input).len()).max().unwrap_or(0);
    let mut shape = Shape::from_elem(1, rank);
    for &input in inputs {
        for (joint, &size) in shape.iter_mut().rev().zip(site.shape(input).iter().rev()) {
            let fits = size == 1 || *joint == 1 || sizes_fit(size, *joint);
            ensure!(fits, "cannot broadcast {} with its other operands", site.show(input));
            if *joint == 1 || (*joint == DYNAMIC && size != 1) {
                *joint = size;
            }
        }
    }
    site.result_shape(&shape)?;
    let boolean = |value: ValueId| {
        ensure!(site.element(value) == TypeId::BOOL, "needs i1, but has {}", site.show(value));
        Ok(())
    };
    match kind {
        TosaCast => Ok(()),
        TosaMul => site.same_element(inputs[0], inputs[1]),
        TosaEqual | TosaGreater | TosaGreaterEqual => {
            boolean(result).and_then(|()| site.same_element(inputs[0], inputs[1]))
        }
        TosaSelect => {
            boolean(inputs[0])?;
            inputs[1..].iter().try_for_each(|&input| site.same_element(input, result))
        }
        TosaClamp => {
            let has_bounds = [[Key::MIN_VAL, Key::MAX_VAL], [Key::MIN_FP, Key::MAX_FP]]
                .iter()
                .any(|keys| keys.iter().all(|&key| site.has(key)));
            ensure!(has_bounds, "needs `min_val` and `max_val`");
            site.same_element(inputs[0], result)
        }
        _ => inputs.iter().try_for_each(|&input| site.same_element(input, result)),
    }
}

/// The operands from `first` on hold one element each.
fn zero_points(site: Site, first: usize) -> Check {
    for &operand in &site.operands()[first..] {
        let is_single = sizes_fit(product(site.shape(operand).iter().copied()), 1);
        ensure!(is_single, "needs a single element, but has {}", site.show(operand));
    }
    Ok(())
}

fn same_rank(site: Site) -> Check {
    site.result_shape(&Shape::from_elem(DYNAMIC, site.shape(site.operand(0)).len()))?;
    site.same_element(site.operand(0), site.result())
}

/// The shape in operand number `operand`, or else the array under `key`, has `length` entries.
fn list(site: Site, operand: usize, key: Key, length: usize) -> Check {
    let Some(&shape) = site.operands().get(operand) else { return site.array_length(key, length) };
    let fits = site.table()[site.body.ty(shape)] == Type::TosaShape(length as u32);
    ensure!(fits, "needs {length} entries in operand {operand}, but has {}", site.show(shape));
    Ok(())
}

/// Dimensions with the same letter have the same size. A dot stands for any.
fn einsum(site: Site, operands: &str, result: &str) -> Check {
    let mut sizes = [DYNAMIC; 26];
    let slot = |letter: u8| letter.checked_sub(b'a').map(usize::from);
    for (operand, (letters, &value)) in operands.split(' ').zip(site.operands()).enumerate() {
        for (dim, (letter, &size)) in letters.bytes().zip(site.shape(value)).enumerate() {
            let Some(known) = slot(letter).map(|slot| &mut sizes[slot]) else { continue };
            ensure!(
                sizes_fit(*known, size),
                "needs size {known} in dimension {dim} of operand {operand}, but has {size}"
            );
            *known = size.max(*known);
        }
    }
    let size = |letter| slot(letter).map_or(DYNAMIC, |slot| sizes[slot]);
    site.result_shape(&result.bytes().map(size).collect::<Shape>())
}

fn convolution(site: Site) -> Check {
    zero_points(site, 3)?;
    let weight = site.shape(site.operand(1));
    let (operands, result, kernel) = match site.kind() {
        OpKind::TosaConv3d => ("n...c f...c", "n...f", &weight[1..4]),
        OpKind::TosaDepthwiseConv2d => {
            site.result_shape(&[DYNAMIC, DYNAMIC, DYNAMIC, product([weight[2], weight[3]])])?;
            ("n..c ..c.", "n...", &weight[..2])
        }
        _ => ("n..c f..c", "n..f", &weight[1..3]),
    };
    einsum(site, operands, result)?;
    let bias = site.shape(site.operand(2))[0];
    let channels = site.shape(site.result()).last().copied().unwrap_or(DYNAMIC);
    ensure!(bias == 1 || sizes_fit(bias, channels), "has {bias} biases for {channels} channels");
    if site.kind() == OpKind::TosaTransposeConv2d { Ok(()) } else { windows(site, kernel) }
}

/// The result has one element for each place of a window of size `kernel` in the padded input.
fn windows(site: Site, kernel: &[i64]) -> Check {
    let (input, pad) = (site.shape(site.operand(0)), site.array(Key::PAD));
    let mut shape = Shape::from_elem(DYNAMIC, input.len());
    for (window, (&taps, &stride)) in kernel.iter().zip(site.array(Key::STRIDE)).enumerate() {
        let dilation = site.array(Key::DILATION).get(window).copied().unwrap_or(1);
        let padded = sum([input[1 + window], pad[2 * window], pad[2 * window + 1]]);
        if padded != DYNAMIC && taps != DYNAMIC {
            let slack = (padded - 1).saturating_sub((taps - 1).saturating_mul(dilation));
            shape[1 + window] = slack.div_euclid(stride).saturating_add(1);
        }
    }
    site.result_shape(&shape)
}
