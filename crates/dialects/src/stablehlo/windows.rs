//! Convolutions and pools. Along a split dimension, the shard of the input brings its own halos and padding.

use shardwright_emit::stablehlo::{Hlo, first_indices};
use shardwright_emit::{Held, axes_of};
use shardwright_ir::stablehlo::{ConvolutionDimensions, Window};
use shardwright_ir::{Key, OpKind, ValueId};
use shardwright_sharding::{Access, Axis, Dim, Effort, Factor, FactorInfo, FactorKind, Layout};
use smallvec::smallvec;

use super::moves::spaced_out;
use super::sums::{masked_factors, summed_factor};
use super::{combiners, rows};
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::local::{Local, Results};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        StablehloConvolution => {
            Entry::new(convolution, "Batch, features, whole groups, and space with halos.")
                .local(local_convolution)
        }
        StablehloReduceWindow => {
            Entry::new(pool, "Every dimension, with halos. In a running total, the devices exchange only their own totals.").locals(local_pool)
        }
        StablehloSelectAndScatter => {
            Entry::new(unpool, "Every dimension that it does not pad, with halos.")
                .local(local_unpool)
        }
        _ => return None,
    })
}

/// How the input is read if `factor` is the position of `window`.
fn sliding(rule: &mut RuleBuilder, factor: Factor, window: &Window) -> Access {
    let (extent, low) = (window.extent(), window.low);
    match (window.stride, window.base_dilation) {
        (1, 1) if [extent, low, window.high] == [1, 0, 0] => factor.into(),
        (stride, 1) if extent > 0 => {
            Access::Window { factor, stride, offset: low.saturating_neg(), extent }
        }
        (1, stride) if extent > 0 && rule.body.kind(rule.op) == OpKind::StablehloConvolution => {
            Access::Spaced { factor, stride, offset: low, extent }
        }
        _ => {
            rule.info(factor).kind = FactorKind::Fixed;
            Access::Whole
        }
    }
}

fn convolution(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let (dims, windows) = (ConvolutionDimensions::of(body, op)?, Window::all_of(body, op)?);
    let (shapes, rank) = ([rule.shape(0), rule.shape(1), rule.result_shape()], rule.shape(0).len());
    let [mut input, mut kernel, mut output] = [(); 3].map(|()| vec![Access::Whole; rank]);
    let groups = |key| body.int_attr(op, key).unwrap_or(1);
    let (by_feature, by_batch) = (groups(Key::FEATURE_GROUP_COUNT), groups(Key::BATCH_GROUP_COUNT));
    if by_batch == 1 {
        let batch = rule.factor(FactorKind::Parallel).into();
        (input[dims.input_batch_dimension], output[dims.output_batch_dimension]) = (batch, batch);
    }
    if by_feature == 1 {
        let summed = summed_factor(rule).into();
        (input[dims.input_feature_dimension], kernel[dims.kernel_input_feature_dimension]) =
            (summed, summed);
    }
    let features = match by_feature * by_batch {
        1 => rule.factor(FactorKind::Parallel).into(),
        count => {
            // One factor spans what each group reads and writes, and is cut only between groups.
            let grouped = if by_batch > 1 {
                dims.input_batch_dimension
            } else {
                dims.input_feature_dimension
            };
            let [read, written] = [shapes[0][grouped], shapes[2][dims.output_feature_dimension]]
                .map(|size| (size / count).max(1));
            let unit = read.checked_mul(written)?;
            let factor = rule.sized_factor(FactorKind::Parallel, count.checked_mul(unit)?);
            *rule.info(factor) =
                FactorInfo { exact: true, unit, ..FactorInfo::new(FactorKind::Parallel) };
            input[grouped] = Access::Digit { factor, stride: written, major: true };
            Access::Digit { factor, stride: read, major: true }
        }
    };
    (kernel[dims.kernel_output_feature_dimension], output[dims.output_feature_dimension]) =
        (features, features);
    for (space, window) in windows.iter().enumerate() {
        let (of_input, of_output) =
            (dims.input_spatial_dimensions[space], dims.output_spatial_dimensions[space]);
        let places = shapes[2][of_output];
        // In the gradient of a filter the kernel is the long one, and its taps are summed in parts.
        let is_long =
            window.size > places && window.base_dilation == 1 && !window.is_reversed && places > 0;
        let position = rule.factor(if is_long { FactorKind::Fixed } else { FactorKind::Parallel });
        let taps = if is_long { summed_factor(rule) } else { rule.factor(FactorKind::Fixed) };
        (kernel[dims.kernel_spatial_dimensions[space]], output[of_output]) =
            (taps.into(), position.into());
        // A zero in a padded kernel could meet an infinity.
        rule.info(taps).exact = true;
        input[of_input] = match is_long {
            true => sliding(
                rule,
                taps,
                &Window {
                    size: places,
                    stride: window.dilation,
                    dilation: window.stride,
                    ..*window
                },
            ),
            false => sliding(rule, position, window),
        };
    }
    rule.operand(0, input).operand(1, kernel).result(0, output).work(Effort::Contraction, 2);
    Some(())
}

fn local_convolution(local: &mut Local) -> Option<ValueId> {
    let (body, op) = (local.body, local.op);
    let (dims, mut windows) = (ConvolutionDimensions::of(body, op)?, Window::all_of(body, op)?);
    let [input, kernel] = masked_factors(local);
    let spaces = dims.input_spatial_dimensions.iter().zip(&dims.output_spatial_dimensions);
    let mut held = Held { shard: input, ..local.held(0) };
    for (window, (&dim, &of_result)) in windows.iter_mut().zip(spaces) {
        if local.is_split(0, dim) && !matches!(local.access(0, dim), Access::Factor(_)) {
            let zero = Hlo(local.out).zero(input);
            held.shard = Hlo(local.out).masked(held, [dim], |_| zero);
            let [low, high, gap] = spaced_out(local, &mut held.shard, zero, [dim, of_result]);
            *window = Window { low, high, base_dilation: gap + 1, ..*window };
        }
    }
    let mut attrs = local.out.window_entries(body.kind(op), &windows);
    let features = Dim::new(dims.kernel_output_feature_dimension);
    let devices = Axis::group_size(axes_of(local.layouts[1].splits.of(features)));
    for key in [Key::FEATURE_GROUP_COUNT, Key::BATCH_GROUP_COUNT] {
        attrs.push(local.out.int_entry(key, (body.int_attr(op, key)? / devices).max(1)));
    }
    let attrs = local.out.table_mut().updated(body[op].attrs, &attrs);
    Some(local.copy_with(&[held.shard, kernel], attrs)[0])
}

fn pool(rule: &mut RuleBuilder) -> Option<()> {
    let (windows, factors) = (Window::all_of(rule.body, rule.op)?, rule.result_factors());
    let combiner = combiners::of_region(rule.body, rule.op, 0, 0)
        .filter(|&it| rule.operands().len() == 2 && rule.is_neutral(1, it));
    let (shape, is_alone) = (
        rule.shape(0),
        windows
            .iter()
            .filter(|it| [it.size, it.stride, it.base_dilation, it.low, it.high] != [1, 1, 1, 0, 0])
            .count()
            == 1,
    );
    let mut accesses = Vec::new();
    for (dim, (&factor, window)) in factors.iter().zip(&windows).enumerate() {
        let (padded, size) = (
            rows::with_margins(rule.facts, rule.body, rule.op, (dim, window)),
            rule.result_shape()[dim],
        );
        let margins = padded.low + padded.high - window.low - window.high;
        if combiner.is_none()
            || !is_alone
            || !rows::is_cumulative(&padded, size)
            || shape[dim] != size + margins
        {
            accesses.push(sliding(rule, factor, window));
            continue;
        }
        *rule.info(factor) = FactorInfo {
            contiguous: true,
            exact: margins > 0,
            ..FactorInfo::new(FactorKind::Reduction)
        };
        let own = Access::Window { factor, stride: 1, offset: padded.low, extent: 1 };
        accesses.push(if margins > 0 { own } else { factor.into() });
    }
    for port in 0..rule.operands().len() / 2 {
        rule.operand(port, accesses.iter().copied()).result(port, factors.iter().copied());
    }
    let elements = windows.iter().fold(1i64, |count, window| count.saturating_mul(window.size));
    rule.work(Effort::Light, elements.try_into().unwrap_or(u32::MAX));
    Some(())
}

fn local_pool(local: &mut Local) -> Option<Results> {
    let (mut windows, count) = (Window::all_of(local.body, local.op)?, local.result_types.len());
    if let Some(&dim) = local.reduced_dims(0).first() {
        return Some(smallvec![rows::local_running(local, windows, dim)?]);
    }
    let mut padded = Vec::new();
    for (dim, window) in windows.iter_mut().enumerate().filter(|entry| local.is_split(0, entry.0)) {
        padded.extend((window.low.max(window.high) > 0).then_some(dim));
        (window.low, window.high) = (0, 0);
    }
    let mut operands = local.own_operands().to_vec();
    for port in 0..count {
        let (held, init) = (local.held(port), operands[count + port]);
        operands[port] = Hlo(local.out).masked(held, padded.iter().copied(), |_| init);
    }
    let attrs = local.out.window_entries(local.body.kind(local.op), &windows);
    let attrs = local.out.table_mut().updated(local.body[local.op].attrs, &attrs);
    Some(local.copy_with(&operands, attrs))
}

/// A device runs every window that touches its part of the result.
fn unpool(rule: &mut RuleBuilder) -> Option<()> {
    let (windows, factors) = (Window::all_of(rule.body, rule.op)?, rule.result_factors());
    let can_mask = combiners::of_region(rule.body, rule.op, 1, 0).is_some();
    let (mut operand, mut source) = (Vec::new(), Vec::new());
    for (factor, &Window { size, stride, low, high, .. }) in factors.into_iter().zip(&windows) {
        let accesses = match [size, stride, low, high] {
            [1, 1, 0, 0] => [factor.into(); 2],
            [_, _, 0, 0] if can_mask => [
                Access::Window {
                    factor,
                    stride: 1,
                    offset: 1 - size,
                    extent: size.checked_mul(2)? - 1,
                },
                Access::Spaced { factor, stride, offset: size - 1, extent: size },
            ],
            _ => {
                rule.info(factor).kind = FactorKind::Fixed;
                [Access::Whole; 2]
            }
        };
        operand.push(accesses[0]);
        source.push(accesses[1]);
    }
    rule.operand(0, operand).operand(1, source).work(Effort::Light, 1);
    Some(())
}

fn local_unpool(local: &mut Local) -> Option<ValueId> {
    let (body, op, windows) = (local.body, local.op, Window::all_of(local.body, local.op)?);
    let is_shifted =
        |&dim: &usize| local.is_split(0, dim) && !matches!(local.access(0, dim), Access::Factor(_));
    let shifted = Vec::from_iter((0..windows.len()).filter(is_shifted));
    let combiner = combiners::of_region(body, op, 1, 0).filter(|_| !shifted.is_empty())?;
    let ([operand, source], init, layout) =
        ([0, 1].map(|port| local.held(port)), local.operands[2], local.result_layout());
    let regions = local.copier.regions(local.out, op);
    local.copier.enter(local.out, op);
    let mut out = Hlo(local.out);
    let values = out.masked(source, shifted.iter().copied(), |out| out.neutral(init, combiner));
    // How far each device's shard in `layout` starts past its first window.
    let past = |dim: usize, layout: &Layout| {
        let firsts = first_indices(source.layout, Dim::new(dim), source.shape[dim]);
        let starts = first_indices(layout, Dim::new(dim), operand.shape[dim]);
        Vec::from_iter(
            starts.iter().zip(firsts).map(|(start, first)| start - first * windows[dim].stride),
        )
    };
    let axes = |dim: usize| axes_of(layout.splits.of(Dim::new(dim)));
    let read = shifted.iter().fold(operand.shard, |read, &dim| {
        let len = (out.shape(values)[dim] - 1) * windows[dim].stride + windows[dim].size;
        let (starts, filler) =
            (Vec::from_iter(past(dim, operand.layout).into_iter().map(|it| -it)), out.zero(read));
        out.shifted(read, filler, (dim, len), &axes(dim), &starts)
    });
    let ty = out.table().element(local.result_types[0]);
    let (shape, attrs) = (out.dims(read), body[op].attrs);
    let ty = out.table_mut().tensor_type(&shape, ty);
    let scattered = out.op(body.kind(op), &[read, values, init], &[ty], attrs, &regions);
    Some(shifted.iter().fold(out.result(scattered), |result, &dim| {
        let len = layout.shard_size(Dim::new(dim), operand.shape[dim]);
        out.shifted(result, init, (dim, len), &axes(dim), &past(dim, layout))
    }))
}
