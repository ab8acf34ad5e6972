//! `sort` and `top_k`. Both are stable.

use shardwright_ir::Scalar;
use shardwright_ir::stablehlo::{other_dims, sort_dimension};
use smallvec::smallvec;

use super::numbers::order;
use super::regions::{Host, test};
use crate::error::{Result, malformed};
use crate::tensor::{Array, Dims, Tensor, checked_size};
use crate::value::{Invocation, Value, Values};

/// A sorting network, so that the comparator runs on many pairs at once.
pub(super) fn sort(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    let (mut operands, dimension) =
        (op.arrays()?, sort_dimension(op.body, op.op).ok_or_else(|| malformed("dimension"))?);
    let (shape, count) = (Dims::from(operands[0].shape()), operands[0].len());
    operands.iter().try_for_each(|operand| operand.reshaped(&shape).map(drop))?;
    let rows = Tensor::new(Scalar::Index, &shape, (0..count as u64).collect());
    let rows =
        rows.transposed(&[&other_dims(shape.len(), &[&[dimension]])[..], &[dimension]].concat())?;
    let places = Vec::from_iter(rows.words().iter().map(|&it| it as usize));
    let (mut sources, size) = (places.clone(), shape[dimension].max(1));
    for stage in merge_network(size) {
        let starts = (0..count).step_by(size);
        let pairs = Vec::from_iter(
            starts.flat_map(|row| stage.iter().map(move |pair| pair.map(|it| row + it))),
        );
        // Each pair is asked in both directions, which tells a tie.
        let side = |first: usize| {
            Vec::from_iter(pairs.iter().flat_map(|it| [sources[it[first]], sources[it[1 - first]]]))
        };
        let sides = [side(0), side(1)];
        let arguments: Vec<Array> =
            operands.iter().flat_map(|it| sides.each_ref().map(|side| it.take(side))).collect();
        for (&[a, b], &[keeps, swaps]) in
            pairs.iter().zip(test(host, op, 0, &arguments)?.as_chunks().0)
        {
            let is_tie = keeps == swaps;
            if is_tie && sources[a] > sources[b] || !is_tie && swaps {
                sources.swap(a, b);
            }
        }
    }
    operands.iter_mut().for_each(|operand| operand.put(&places, &operand.take(&sources)));
    Ok(operands.into_iter().map(Value::from).collect())
}

/// The stages of Batcher's odd-even merge sort of `size` elements. No two pairs of a stage meet.
fn merge_network(size: usize) -> impl Iterator<Item = Vec<[usize; 2]>> {
    let runs = (0..size.next_power_of_two().ilog2()).map(|level| 1 << level);
    runs.flat_map(move |run: usize| {
        (0..=run.ilog2()).rev().map(move |level| {
            let distance = 1 << level;
            let is_first = |&low: &usize| (low / distance).is_multiple_of(2) == (distance == run);
            let pairs = (0..size.saturating_sub(distance))
                .filter(is_first)
                .map(|low| [low, low + distance]);
            pairs.filter(|[low, high]| low / (2 * run) == high / (2 * run)).collect()
        })
    })
}

pub(super) fn top_k(op: &Invocation<'_>) -> Result<Values> {
    let (input, k) = (op.tensor(0)?, op.result_shape()?.last().ok_or_else(|| malformed("result"))?);
    let (k, scalar, mut shape) =
        (checked_size((*k).into())?, input.scalar(), Dims::from(input.shape()));
    let size = shape.pop().filter(|&size| k <= size).ok_or_else(|| malformed("k"))?;
    shape.push(k);
    let (mut values, mut indices) = (Vec::new(), Vec::new());
    for row in input.words().chunks(size.max(1)) {
        let mut best = Vec::from_iter(0..size);
        best.sort_by(|&a, &b| order([row[b], row[a]], scalar, true).unwrap_or(a.cmp(&b)));
        values.extend(best[..k].iter().map(|&it| row[it]));
        indices.extend(best[..k].iter().map(|&it| it as u64));
    }
    let tensor = |scalar, words| Value::Tensor(Tensor::new(scalar, &shape, words));
    Ok(smallvec![tensor(scalar, values), tensor(Scalar::Int(32), indices)])
}
