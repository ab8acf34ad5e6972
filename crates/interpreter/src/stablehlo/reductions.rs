//! Ops that run a region along dimensions or over windows.

use shardwright_ir::stablehlo::{Window, Windows, other_dims};
use shardwright_ir::{Key, Scalar};

use super::movement::padded;
use super::regions::{Host, apply, fold, fold_at, promoted, test};
use crate::error::{Result, malformed};
use crate::tensor::{
    Array, Dims, POISON, Span, Tensor, checked_size, checked_sizes, element_count, for_each_index,
};
use crate::value::{Invocation, Value, Values};

/// How many elements of windows are laid side by side at once.
const SLAB: usize = 1 << 20;

pub(super) fn reduce(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let (inputs, inits) = inputs_and_inits(host, op)?;
    let (whole, mut reduced) = (inputs[0].shape(), op.dims(Key::DIMENSIONS)?);
    reduced.sort_unstable();
    let kept = other_dims(whole.len(), &[&reduced]);
    let [rows, shape] =
        [&reduced[..], &kept].map(|list| Dims::from_iter(list.iter().map(|&it| whole[it])));
    let (order, matrix) =
        ([&reduced[..], &kept].concat(), [element_count(&rows)?, element_count(&shape)?]);
    let terms: Vec<Array> =
        inputs.iter().map(|it| it.transposed(&order)?.reshaped(&matrix)).collect::<Result<_>>()?;
    shaped(fold(host, op, 0, repeated(&inits, matrix[1]), &terms)?, &shape)
}

pub(super) fn reduce_window(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let (inputs, inits) = inputs_and_inits(host, op)?;
    let (windows, counts) = windows(op, inputs[0].shape())?;
    let pad = |pair: (&Array, &Array)| {
        Array::zip([pair.0, pair.1], |it| padded(it[0], &windows, it[1].at(&[])?))
    };
    let inputs: Vec<Array> = inputs.iter().zip(&inits).map(pad).collect::<Result<_>>()?;
    let lanes = element_count(&counts)?;
    let mut totals = repeated(&inits, lanes);
    for offsets in offsets(&windows, &counts)?.chunks(SLAB.div_ceil(lanes.max(1))) {
        let stack = |part: &Tensor| {
            let rows = offsets.iter().map(|offset| part.slice(offset)?.reshaped(&[1, lanes]));
            Tensor::concat(&rows.collect::<Result<Vec<_>>>()?, 0)
        };
        let terms: Vec<Array> = inputs.iter().map(|it| it.map(stack)).collect::<Result<_>>()?;
        totals = fold(host, op, 0, totals, &terms)?;
    }
    shaped(totals, &counts)
}

pub(super) fn select_and_scatter(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let [operand, source, init] = &op.arrays()?[..] else { return Err(malformed("operands")) };
    let (windows, counts) = windows(op, operand.shape())?;
    let positions =
        Tensor::new(Scalar::Index, operand.shape(), (0..operand.len() as u64).collect());
    let positions = padded(&positions, &windows, POISON)?;
    let mut chosen = vec![None; source.reshaped(&counts)?.len()];
    for offset in offsets(&windows, &counts)? {
        let (mut lanes, mut pairs) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (lane, &next) in
            positions.slice(&offset)?.words().iter().enumerate().filter(|it| *it.1 != POISON)
        {
            if let Some(best) = chosen[lane].replace(next as usize) {
                lanes.push(lane);
                pairs.iter_mut().zip([best, next as usize]).for_each(|(side, it)| side.push(it));
            }
        }
        let keeps = test(host, op, 0, &pairs.each_ref().map(|side| operand.take(side)))?;
        for ((lane, &best), _) in lanes.into_iter().zip(&pairs[0]).zip(keeps).filter(|it| it.1) {
            chosen[lane] = Some(best);
        }
    }
    let totals = promoted(host, op, &[init.map(|part| part.broadcast(operand.shape()))?])?;
    let updates = promoted(host, op, std::slice::from_ref(source))?;
    fold_at(host, op, 1, totals, &updates, &chosen)
}

pub(super) fn map(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let operands = op.arrays()?;
    let flat: Vec<Array> =
        operands.iter().map(|it| it.reshaped(&[operands[0].len()])).collect::<Result<_>>()?;
    shaped(apply(host, op, 0, &flat)?, operands[0].shape())
}

/// The body takes a slice of each input and the carried values, and gives a slice of each output and new ones.
pub(super) fn scan(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let (dimension, count) = (op.int(Key::DIMENSION)?, op.body.operand_group(op.op, 0).len());
    let (inputs, mut carried) = (&op.arrays()?[..count], Values::from(&op.operands[count..]));
    let size = match inputs.first() {
        Some(input) => input.real().size(dimension)?,
        None => checked_size(op.int(Key::SCAN_DIM_SIZE)?.into())?,
    };
    let outputs = op.body.results(op.op).len().saturating_sub(carried.len());
    let (mut slices, is_reverse) = (vec![Vec::new(); outputs], op.flag(Key::IS_REVERSE));
    for step in 0..size {
        let slice = |part: &Tensor| {
            let mut shape = Dims::from(part.shape());
            part.size(dimension).map(|_| shape.remove(dimension as usize))?;
            part.rows(dimension as usize, if is_reverse { size - 1 - step } else { step }, 1)?
                .reshaped(&shape)
        };
        let arguments =
            inputs.iter().map(|it| Ok(it.map(slice)?.into())).chain(carried.into_iter().map(Ok));
        carried = host.run_region(op.op, 0, arguments.collect::<Result<_>>()?, false)?;
        for (slices, slice) in slices.iter_mut().zip(carried.drain(..outputs.min(carried.len()))) {
            let mut shape = Dims::from(slice.array()?.shape());
            shape.insert((dimension as usize).min(shape.len()), 1);
            slices.push(slice.array()?.reshaped(&shape)?);
        }
    }
    let join = |mut slices: Vec<Array>| {
        if is_reverse {
            slices.reverse();
        }
        let joined = Array::zip(&slices, |parts| {
            Tensor::concat(&Vec::from_iter(parts.iter().copied().cloned()), dimension)
        });
        joined.map(Value::from)
    };
    slices.into_iter().map(join).chain(carried.into_iter().map(Ok)).collect()
}

fn inputs_and_inits(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
) -> Result<(Vec<Array>, Vec<Array>)> {
    let operands = op.arrays()?;
    let (inputs, inits) = operands.split_at(operands.len() / 2);
    Ok((promoted(host, op, inputs)?, promoted(host, op, inits)?))
}

fn repeated(inits: &[Array], lanes: usize) -> Vec<Array> {
    inits.iter().map(|init| init.take(&vec![0; lanes])).collect()
}

fn shaped(arrays: Vec<Array>, shape: &[usize]) -> Result<Values> {
    arrays.iter().map(|array| Ok(array.reshaped(shape)?.into())).collect()
}

/// The window of `op`, and how many places it has along each dimension of `input`.
fn windows(op: &Invocation<'_>, input: &[usize]) -> Result<(Windows, Dims)> {
    let windows = Window::all_of(op.body, op.op).ok_or_else(|| malformed("window"))?;
    let counts =
        windows.iter().zip(input).map(|(it, &size)| checked_size(it.count(size as i64).into()));
    let counts = counts.collect::<Result<_>>()?;
    Ok((windows, counts))
}

/// For each offset inside the window, where that is at each of its places in the padded input.
fn offsets(windows: &[Window], counts: &[usize]) -> Result<Vec<Vec<Span>>> {
    let (sizes, mut offsets) =
        (checked_sizes(&Vec::from_iter(windows.iter().map(|it| it.size)))?, Vec::new());
    if element_count(counts)? > 0 {
        for_each_index(&sizes, |offset| {
            let each = windows.iter().zip(counts).zip(offset);
            offsets.push(
                each.map(|((it, &size), &at)| Span {
                    start: at as i64 * it.dilation,
                    size,
                    step: it.stride,
                })
                .collect(),
            );
            Result::<()>::Ok(())
        })?;
    }
    Ok(offsets)
}
