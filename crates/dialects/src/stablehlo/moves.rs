//! Ops that move elements by offsets that are the same for all of them.

use shardwright_emit::axes_of;
use shardwright_emit::stablehlo::{Hlo, first_indices, index_type};
use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::views::Slice;
use shardwright_ir::{Body, Key, Mixed, OpId, OpKind, Scalar, Shape, ValueId};
use shardwright_sharding::{Access, Combiner, Dim, Factor, FactorKind, TensorSize, Tilings};

use super::{borders, combiners};
use crate::arith::ELEMENTWISE;
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::facts::Facts;
use crate::local::Local;
use crate::movement;
use crate::movement::SUMMARY;
use crate::reshape::RESHAPE;

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        StablehloReshape => RESHAPE,
        StablehloBroadcastInDim => Entry::new(broadcast, ELEMENTWISE),
        StablehloBroadcast => Entry::new(broadcast, ELEMENTWISE).local(local_broadcast),
        StablehloTranspose => Entry::new(transpose, ELEMENTWISE),
        StablehloReverse => Entry::new(reverse, SUMMARY),
        StablehloSlice => Entry::new(slice, SUMMARY).local(local_slice),
        StablehloDynamicSlice => Entry::new(
            slice,
            "Each dimension of which it takes all, one index, or a run at a constant offset.",
        )
        .local(local_slice)
        .always(),
        StablehloDynamicUpdateSlice => {
            Entry::new(update, "Every dimension. Each device writes what it has of the update.")
                .local(local_update)
        }
        StablehloPad => Entry::new(pad, SUMMARY).local(local_pad),
        StablehloConcatenate => Entry::new(concatenate, SUMMARY).local(local_concatenate).always(),
        _ => return None,
    })
}

fn broadcast(rule: &mut RuleBuilder) -> Option<()> {
    let (factors, shapes) = (rule.result_factors(), [rule.shape(0), rule.result_shape()]);
    let access = |(&size, &dim): (&i64, &i64)| {
        if size == shapes[1][dim as usize] { factors[dim as usize].into() } else { Access::Whole }
    };
    let last = Shape::from_iter((shapes[1].len() - shapes[0].len()) as i64..shapes[1].len() as i64);
    let dims = Some(rule.body.array_attr(rule.op, Key::BROADCAST_DIMENSIONS))
        .filter(|dims| !dims.is_empty());
    rule.operand(0, shapes[0].iter().zip(dims.unwrap_or(&last)).map(access)).linear(None, [0]);
    // The older op has the new sizes as an attribute.
    if rule.body.kind(rule.op) == OpKind::StablehloBroadcastInDim {
        rule.tilings(Tilings::Any);
    }
    Some(())
}

fn local_broadcast(local: &mut Local) -> Option<ValueId> {
    let shape = local.result_layout().shard_shape(local.shape(1));
    let dims = Vec::from_iter(shape.len() - local.shape(0).len()..shape.len());
    Some(Hlo(local.out).broadcast(local.operands[0], &shape, &dims))
}

fn transpose(rule: &mut RuleBuilder) -> Option<()> {
    let factors = Vec::from_iter(rule.shape(0).iter().map(|_| rule.factor(FactorKind::Parallel)));
    let order = rule.body.array_attr(rule.op, Key::PERMUTATION);
    rule.result(0, order.iter().map(|&dim| factors[dim as usize]));
    rule.operand(0, factors).linear(None, [0]).tilings(Tilings::Any);
    Some(())
}

fn reverse(rule: &mut RuleBuilder) -> Option<()> {
    let (dims, shape) = (rule.body.array_attr(rule.op, Key::DIMENSIONS), rule.shape(0));
    let access = |(dim, factor): (usize, Factor)| match dims.contains(&(dim as i64)) {
        true => Access::Window { factor, stride: -1, offset: shape[dim] - 1, extent: 1 },
        false => factor.into(),
    };
    let factors = rule.result_factors();
    rule.operand(0, factors.into_iter().enumerate().map(access)).linear(None, [0]);
    rule.tilings(Tilings::Windows).takes_pieces();
    Some(())
}

/// A `slice` or a `dynamic_slice`, whose constant offsets are clamped already.
fn slice_of(body: &Body, facts: &Facts, op: OpId) -> Slice {
    let (operands, part) = (body.operands(op), body.result(op));
    let (shape, sizes) = (body.shape(operands[0]), body.shape(part));
    let listed = |key, dim: usize| body.array_attr(op, key).get(dim).copied();
    let offset = |dim: usize| {
        let constant = || {
            let (offset, scalar) = (
                facts.int(body, operands[1 + dim])?,
                body.table().scalar(body.ty(operands[1 + dim])),
            );
            let is_huge = offset < 0 && matches!(scalar, Some(Scalar::Unsigned(_)));
            Some(if is_huge { i64::MAX } else { offset }.clamp(0, shape[dim] - sizes[dim]))
        };
        let known = listed(Key::START_INDICES, dim)
            .or((shape[dim] == sizes[dim]).then_some(0))
            .or_else(constant);
        known.map_or_else(|| Mixed::Dynamic(operands[1 + dim]), Mixed::Static)
    };
    Slice {
        whole: operands[0],
        part,
        offsets: (0..sizes.len()).map(offset).collect(),
        sizes: sizes.iter().copied().map(Mixed::Static).collect(),
        strides: (0..sizes.len())
            .map(|dim| Mixed::Static(listed(Key::STRIDES, dim).unwrap_or(1)))
            .collect(),
    }
}

fn slice(rule: &mut RuleBuilder) -> Option<()> {
    let (slice, lookup) = (slice_of(rule.body, rule.facts, rule.op), combiners::of_lookup(rule));
    movement::extract_by(rule, &slice, lookup)
}

fn local_slice(local: &mut Local) -> Option<ValueId> {
    let (slice, shape) = (slice_of(local.body, local.facts, local.op), local.shape(0));
    let (lookups, layout) = (local.reduced_dims(0), local.layouts[0]);
    let lens = TensorSize::of(local.out.table(), local.result_types[0]).shape;
    let (mut starts, mut strides) =
        (Shape::from_elem(0, lens.len()), Shape::from_elem(1, lens.len()));
    let (mut dynamic, mut conditions) = (Vec::new(), Vec::new());
    let mut out = Hlo(local.out);
    let mut spans = out.dims(local.operands[0]);
    for (dim, &size) in shape.iter().enumerate() {
        let (is_lookup, is_split) =
            (lookups.contains(&dim), !layout.splits.of(Dim::new(dim)).is_empty());
        // The shard of a single row may have padding, which a stride would skip past.
        if slice.sizes[dim] != Mixed::Static(1) {
            strides[dim] = slice.strides[dim].or_marker();
        }
        let mut start = match slice.offsets[dim] {
            _ if is_split && !is_lookup => continue,
            Mixed::Static(offset) if !is_lookup => {
                starts[dim] = offset;
                continue;
            }
            Mixed::Static(offset) => {
                let ty = out.typed(&[], index_type(size));
                out.hlo_splat(offset as u64, ty)
            }
            Mixed::Dynamic(_) => out.clamped(local.operands[1 + dim], [0, size - lens[dim]], size),
        };
        if is_lookup {
            let [holds, own] = out.locate(layout, Dim::new(dim), size, start);
            conditions.push(holds);
            start = own;
        }
        dynamic.push((dim, start));
        spans[dim] = lens[dim];
    }
    let part = if dynamic.is_empty() {
        local.operands[0]
    } else {
        out.dynamic_slice(local.operands[0], &dynamic, &spans)
    };
    let part = out.slice(part, &starts, &lens, &strides);
    Some(conditions.into_iter().fold(part, |part, holds| {
        let nothing = out.zero(part);
        out.select((holds, &[]), part, nothing)
    }))
}

fn update(rule: &mut RuleBuilder) -> Option<()> {
    let (factors, [shape, lens]) = (rule.result_factors(), [0, 1].map(|port| rule.shape(port)));
    let mut part = Vec::new();
    for (dim, &factor) in factors.iter().enumerate() {
        let start = rule.facts.int(rule.body, rule.operands()[2 + dim]);
        part.push(match start.filter(|&start| start >= 0) {
            _ if lens[dim] == shape[dim] => factor.into(),
            Some(start) if is_run(lens[dim], shape[dim]) => {
                movement::shifted(factor, start.min(shape[dim] - lens[dim]))
            }
            _ => {
                rule.info(factor).contiguous = true;
                Access::Whole
            }
        });
    }
    rule.operand(0, factors).operand(1, part);
    Some(())
}

/// Whether an update of `len` indices out of `size` is better shifted into place than given to every device.
pub(super) fn is_run(len: i64, size: i64) -> bool {
    len > 1 && len >= size / 8
}

/// Which of this device's indices along `dim` of operand 0 an update covers, if its dimension `own` is split
/// and shifted into place.
pub(super) fn run_mask(
    local: &mut Local,
    dim: usize,
    (port, own): (usize, usize),
) -> Option<ValueId> {
    let Access::Window { offset, .. } = local.access(port, own) else { return None };
    local.is_split(0, dim).then_some(())?;
    let (size, len, mut out) = (local.shape(0)[dim], local.shape(port)[own], Hlo(local.out));
    let indices = out.global_indices(local.layouts[0], Dim::new(dim), size);
    let indices = out.with(OpKind::StablehloAdd, indices, offset);
    Some(out.is_below(indices, len))
}

/// Where a device may lack some of the update, it writes a window of its own in which the rest stays.
fn local_update(local: &mut Local) -> Option<ValueId> {
    let (shape, layout) = (local.shape(0), local.layouts[0]);
    let is_cut = |&dim: &usize| local.is_split(0, dim) && local.access(1, dim) == Access::Whole;
    let cut = Vec::from_iter((0..shape.len()).filter(is_cut));
    let run = |dim: usize| Some((dim, run_mask(local, dim, (1, dim))?));
    let mut masks = Vec::from_iter((0..shape.len()).filter_map(run));
    (cut.len() + masks.len() > 0).then_some(())?;
    let (whole, mut part, lens) = (local.operands[0], local.operands[1], local.shape(1));
    let (mut out, mut starts) = (Hlo(local.out), Vec::new());
    for (dim, (&size, &len)) in
        shape.iter().zip(lens).enumerate().filter(|(_, (size, len))| size != len)
    {
        if masks.iter().any(|it| it.0 == dim) {
            continue;
        }
        let mut start = out.clamped(local.operands[2 + dim], [0, size - len], size);
        if cut.contains(&dim) {
            let (block, axes) = (out.shape(whole)[dim], axes_of(layout.splits.of(Dim::new(dim))));
            let (window, first) =
                (len.min(block), out.own(&axes, &first_indices(layout, Dim::new(dim), size)));
            let wanted = out.with_scalar(OpKind::StablehloSubtract, start, first);
            start = out.clamped(wanted, [0, block - window], size);
            // The index of the update at which the window starts.
            let skipped = out.binary(OpKind::StablehloSubtract, start, wanted);
            let indices = out.iota(window, index_type(size));
            let indices = out.with_scalar(OpKind::StablehloAdd, indices, skipped);
            masks.push((dim, out.is_below(indices, len)));
            if len > 1 {
                let (filler, mut sizes) = (out.zero(part), out.dims(part));
                let padded = out.pad_dim(part, filler, dim, [window, window, 0]);
                let offset = out.with(OpKind::StablehloAdd, skipped, window);
                let offset = out.clamped(offset, [0, len + window], size);
                sizes[dim] = window;
                part = out.dynamic_slice(padded, &[(dim, offset)], &sizes);
            }
        }
        starts.push((dim, start));
    }
    let old = out.dynamic_slice(whole, &starts, &out.dims(part));
    let part =
        masks.into_iter().fold(part, |part, (dim, mask)| out.select((mask, &[dim]), part, old));
    let operands = [vec![whole, part], out.starts(shape.len(), &starts)].concat();
    Some(local.copy_with(&operands, local.body[local.op].attrs)[0])
}

fn paddings(body: &Body, op: OpId) -> [Shape; 3] {
    [Key::EDGE_PADDING_LOW, Key::EDGE_PADDING_HIGH, Key::INTERIOR_PADDING]
        .map(|key| body.array_attr(op, key).into())
}

fn pad(rule: &mut RuleBuilder) -> Option<()> {
    let ([low, high, interior], factors) = (paddings(rule.body, rule.op), rule.result_factors());
    let access = |(dim, factor): (usize, Factor)| match [low[dim], high[dim], interior[dim]] {
        [0, 0, 0] => factor.into(),
        [low, _, 0] => {
            Access::Window { factor, stride: 1, offset: low.saturating_neg(), extent: 1 }
        }
        [low, _, gap] => {
            Access::Spaced { factor, stride: gap.saturating_add(1), offset: low, extent: 1 }
        }
    };
    rule.operand(0, factors.into_iter().enumerate().map(access))
        .tilings(Tilings::Windows)
        .takes_pieces();
    if rule.facts.splat(rule.body, rule.operands()[1]) == Some(0) {
        rule.linear(Some(Combiner::Sum), [0]);
    }
    Some(())
}

fn local_pad(local: &mut Local) -> Option<ValueId> {
    let [mut low, mut high, mut interior] = paddings(local.body, local.op);
    let is_shifted =
        |&dim: &usize| local.is_split(0, dim) && !matches!(local.access(0, dim), Access::Factor(_));
    let (shifted, filler) = (Vec::from_iter((0..low.len()).filter(is_shifted)), local.operands[1]);
    let held = local.held(0);
    let mut value = Hlo(local.out).masked(held, shifted.iter().copied(), |_| filler);
    for dim in shifted {
        [low[dim], high[dim], interior[dim]] = spaced_out(local, &mut value, filler, [dim; 2]);
    }
    Some(Hlo(local.out).pad(value, filler, [&low, &high, &interior]))
}

/// The low, high and interior padding that takes `value`, the shard of operand 0, to the positions that
/// this device reads along a split dimension of it and of the result. Where that differs from device to
/// device, it is added to `value` instead.
pub(super) fn spaced_out(
    local: &mut Local,
    value: &mut ValueId,
    filler: ValueId,
    [dim, of_result]: [usize; 2],
) -> [i64; 3] {
    let Access::Spaced { stride, offset, extent, .. } = local.access(0, dim) else { return [0; 3] };
    let (layout, size) = (local.result_layout(), local.shape(local.operands.len())[of_result]);
    let len = layout.shard_size(Dim::new(of_result), size) + extent - 1;
    let held = first_indices(local.layouts[0], Dim::new(dim), local.shape(0)[dim]);
    let wanted = first_indices(layout, Dim::new(of_result), size);
    let starts = Vec::from_iter(
        wanted.iter().zip(held).map(|(wanted, held)| wanted - offset - held * stride),
    );
    let (axes, mut out) = (axes_of(layout.splits.of(Dim::new(of_result))), Hlo(local.out));
    let spread = (out.shape(*value)[dim] - 1) * stride + 1;
    if starts.iter().all(|&start| start == starts[0] && start <= 0 && spread - start <= len) {
        return [-starts[0], len - spread + starts[0], stride - 1];
    }
    let padded = out.pad_dim(*value, filler, dim, [0, 0, stride - 1]);
    *value = out.shifted(padded, filler, (dim, len), &axes, &starts);
    [0; 3]
}

fn concatenate(rule: &mut RuleBuilder) -> Option<()> {
    borders::describe(rule)
        .or_else(|| movement::join(rule, rule.body.int_attr(rule.op, Key::DIMENSION)?))
}

fn local_concatenate(local: &mut Local) -> Option<ValueId> {
    borders::write(local).or_else(|| joined(local))
}

/// `None` unless its dimension is split, along which each operand arrives shifted into place.
fn joined(local: &mut Local) -> Option<ValueId> {
    let (dim, result) =
        (local.body.int_attr(local.op, Key::DIMENSION)? as usize, local.operands.len());
    let ports = movement::joined_ports(local, dim)?;
    if let [only] = ports[..] {
        return Some(local.operands[only]);
    }
    let lens = Vec::from_iter((0..=result).map(|port| local.shape(port)[dim]));
    let (layout, mut out) = (local.result_layout(), Hlo(local.out));
    let indices = out.global_indices(layout, Dim::new(dim), lens[result]);
    let (mut joined, mut start) = (local.operands[ports[0]], 0);
    for pair in ports.windows(2) {
        let next = local.operands[pair[1]];
        start += lens[pair[0]];
        let first = out.like(indices, start);
        let is_before = out.compare(ComparisonDirection::Lt, indices, first);
        joined = out.select((is_before, &[dim]), joined, next);
    }
    Some(joined)
}
