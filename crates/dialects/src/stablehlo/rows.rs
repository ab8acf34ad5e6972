//! Ops on whole rows that can still be split along them: the largest elements, running totals, and transforms.

use shardwright_emit::axes_of;
use shardwright_emit::stablehlo::{Hlo, first_indices, reducer};
use shardwright_ir::stablehlo::{
    ComparisonDirection, FftType, GatherDimensions, Window, Windows, other_dims,
};
use shardwright_ir::{Body, Key, OpId, OpKind, Scalar, ValueId};
use shardwright_sharding::{Axis, Combiner, Dim, Effort};

use super::combiners;
use super::elementwise::except;
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::facts::{Facts, Margins};
use crate::local::{Local, Results};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    Some(match kind {
        OpKind::ChloTopK => Entry::new(
            top_k,
            "Every dimension. Along its own, the devices compare their candidates.",
        )
        .locals(local_top_k),
        OpKind::StablehloFft => {
            Entry::new(fft, "The batch dimensions, and the first of several that it transforms.")
                .local(local_fft)
        }
        _ => return None,
    })
}

fn top_k(rule: &mut RuleBuilder) -> Option<()> {
    let last = rule.shape(0).len() - 1;
    let mut accesses = except(rule, &[last]);
    let row = rule.reduction();
    // Padding could tie with an element, and equal elements keep the order of their devices.
    (rule.info(row).exact, rule.info(row).contiguous, accesses[last]) = (true, true, row.into());
    rule.operand(0, accesses).work(Effort::Light, 1);
    Some(())
}

fn local_top_k(local: &mut Local) -> Option<Results> {
    let (held, last) = (local.held(0), local.shape(0).len() - 1);
    local.is_split(0, last).then_some(())?;
    let (k, axes) =
        (local.body.int_attr(local.op, Key::K)?, axes_of(held.layout.splits.of(Dim::new(last))));
    let mut out = Hlo(local.out);
    let [values, indices] = largest(
        &mut out,
        held.shard,
        k.min(held.layout.shard_size(Dim::new(last), held.shape[last])),
    );
    let first = out.own(&axes, &first_indices(held.layout, Dim::new(last), held.shape[last]));
    let indices = out.with_scalar(OpKind::StablehloAdd, indices, first);
    let [values, indices] = [values, indices].map(|own| out.all_gather(own, &axes, last));
    let [values, picks] = largest(&mut out, values, k);
    let dims = GatherDimensions {
        collapsed_slice_dims: [last].into_iter().collect(),
        start_index_map: [last].into_iter().collect(),
        operand_batching_dims: (0..last).collect(),
        start_indices_batching_dims: (0..last).collect(),
        index_vector_dim: last + 1,
        ..GatherDimensions::default()
    };
    let indices = out.gather([indices, picks], dims, &vec![1; last + 1], local.result_types[1]);
    Some(Results::from_slice(&[values, indices]))
}

fn largest(out: &mut Hlo, value: ValueId, k: i64) -> [ValueId; 2] {
    let mut shape = out.dims(value);
    shape.last_mut().into_iter().for_each(|last| *last = k);
    let (types, k) =
        ([out.shaped(value, &shape), out.typed(&shape, Scalar::Int(32))], out.int_entry(Key::K, k));
    let attrs = out.table_mut().dictionary(&[k]);
    let op = out.op(OpKind::ChloTopK, &[value], &types, attrs, &[]);
    let results = Vec::from_iter(out.results(op));
    [results[0], results[1]]
}

/// The `window` of `op` along `dim`, with the padding that an earlier pad has added, if that is its init.
pub(super) fn with_margins(
    facts: &Facts,
    body: &Body,
    op: OpId,
    (dim, window): (usize, &Window),
) -> Window {
    let (input, init) = (body.operands(op)[0], facts.splat(body, body.operands(op)[1]));
    match facts.of(input).and_then(|fact| fact.margins) {
        Some(Margins { dim: own, lens: [low, high], filler })
            if own == dim
                && low.min(high) >= 0
                && Some(filler) == init
                && [window.low, window.high] == [0, 0] =>
        {
            Window { low, high, ..*window }
        }
        _ => *window,
    }
}

/// Whether `window` takes all that comes before each of `size` elements, or all that comes after.
pub(super) fn is_cumulative(window: &Window, size: i64) -> bool {
    let Window { size: len, stride, low, high, base_dilation, dilation, .. } = *window;
    size > 1
        && [len, stride, base_dilation, dilation, low.min(high), low.max(high)]
            == [size, 1, 1, 1, 0, size - 1]
}

/// A `reduce_window` that is cumulative along the split `dim`. Each device adds the totals of those before it.
pub(super) fn local_running(
    local: &mut Local,
    mut windows: Windows,
    dim: usize,
) -> Option<ValueId> {
    let (held, init) = (local.held(0), local.operands[1]);
    let (combiner, axes) = (
        combiners::of_region(local.body, local.op, 0, 0)?,
        axes_of(held.layout.splits.of(Dim::new(dim))),
    );
    let (window, len) = (&mut windows[dim], local.out.shape(held.shard)[dim]);
    *window = with_margins(local.facts, local.body, local.op, (dim, window));
    let is_forward = window.high == 0;
    (window.size, window.low, window.high) =
        if is_forward { (len, len - 1, 0) } else { (len, 0, len - 1) };
    let shard = Hlo(local.out).masked(held, [dim], |_| init);
    let attrs = local.out.window_entries(OpKind::StablehloReduceWindow, &windows);
    let attrs = local.out.table_mut().updated(local.body[local.op].attrs, &attrs);
    let own = local.copy_with(&[shard, init], attrs)[0];

    let mut out = Hlo(local.out);
    let total = out.rows(own, dim, if is_forward { len - 1 } else { 0 }, 1);
    let totals = out.all_gather(total, &axes, dim);
    let before = totals_before(&mut out, (totals, dim), &axes, is_forward, (init, combiner));
    let (shape, kept) = (out.dims(own), other_dims(out.shape(own).len(), &[&[dim]]));
    let before = out.broadcast(before, &shape, &kept);
    Some(out.binary(reducer(combiner), before, own))
}

/// `totals` has one entry along `dim` for each device of `axes`. Combines those that a run meets before this
/// device's. `init` is neutral.
pub(super) fn totals_before(
    out: &mut Hlo,
    (totals, dim): (ValueId, usize),
    axes: &[Axis],
    is_forward: bool,
    (init, combiner): (ValueId, Combiner),
) -> ValueId {
    let (devices, position) =
        (out.iota(out.shape(totals)[dim], Scalar::Int(32)), out.position(axes));
    let position = out.fill(position, &out.dims(devices));
    let counts = out.compare(
        if is_forward { ComparisonDirection::Lt } else { ComparisonDirection::Gt },
        devices,
        position,
    );
    let totals = out.select((counts, &[dim]), totals, init);
    out.reduce(totals, init, &[dim], combiner)
}

fn fft(rule: &mut RuleBuilder) -> Option<()> {
    let (rank, lengths) = (rule.shape(0).len(), rule.body.array_attr(rule.op, Key::FFT_LENGTH));
    let first = rank.checked_sub(lengths.len())?;
    let mut accesses = except(rule, &Vec::from_iter(first..rank));
    let is_split = lengths.len() > 1;
    if is_split {
        accesses[first] = rule.reduction().into();
    }
    let count =
        |lengths: &[i64]| lengths.iter().fold(1i64, |count, &len| count.saturating_mul(len.max(1)));
    let work =
        count(&lengths[is_split.into()..]).saturating_mul(5 * i64::from(count(lengths).ilog2()));
    rule.operand(0, accesses.iter().copied())
        .result(0, accesses)
        .work(Effort::Contraction, work.try_into().unwrap_or(u32::MAX));
    Some(())
}

/// The first dimension is transformed by itself, while its devices split the last one instead.
fn local_fft(local: &mut Local) -> Option<ValueId> {
    let (body, op, last) = (local.body, local.op, local.shape(0).len() - 1);
    let (lengths, kind) = (body.array_attr(op, Key::FFT_LENGTH), FftType::of(body, op)?);
    let first = (last + 1).checked_sub(lengths.len()).filter(|&first| local.is_split(0, first))?;
    let (ty, mut out) = (local.result_types[0], Hlo(local.out));
    let transform = |out: &mut Hlo, value, ty, kind: FftType, lengths: &[i64]| {
        let attrs = [out.entry_of(Key::FFT_TYPE, kind), out.array_entry(Key::FFT_LENGTH, lengths)];
        out.value_op(OpKind::StablehloFft, &[value], ty, &attrs)
    };
    let across = |out: &mut Hlo, shard, tensor: ValueId, kind| {
        let (rows, mut columns) = (local.layouts[0], local.layouts[0].clone());
        columns.splits.retain(|split| split.place.index() != first);
        columns.splits.insert_standard(
            Dim::new(last),
            body.shape(tensor)[last],
            axes_of(rows.splits.of(Dim::new(first))).into_iter(),
        );
        let shard = out.reshard(shard, body.ty(tensor), rows, &columns);
        let turned = out.swap(shard, [first, last]);
        let ty = out.ty(turned);
        let turned = transform(out, turned, ty, kind, &lengths[..1]);
        let shard = out.swap(turned, [first, last]);
        out.reshard(shard, body.ty(tensor), &columns, rows)
    };
    if matches!(kind, FftType::Ifft | FftType::Irfft) {
        let shard = across(&mut out, local.operands[0], body.operands(op)[0], FftType::Ifft);
        return Some(transform(&mut out, shard, ty, kind, &lengths[1..]));
    }
    let shard = transform(&mut out, local.operands[0], ty, kind, &lengths[1..]);
    Some(across(&mut out, shard, body.result(op), FftType::Fft))
}
