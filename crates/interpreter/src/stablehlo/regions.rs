//! Running a region that is written for single elements on many at once.

use shardwright_ir::stablehlo::reducer_op;
use shardwright_ir::{AffineMap, Family, OpId, OpKind};

use super::elementwise::arith_form;
use super::numbers::convert;
use crate::calculator::Calculator;
use crate::devices::Device;
use crate::error::{Result, malformed};
use crate::program::Program;
use crate::tensor::{Array, Tensor};
use crate::value::{Invocation, Value, Values};

/// What the ops of StableHLO need of the machine that runs them.
pub(crate) trait Host<'a> {
    fn program(&self) -> &'a Program<'a>;
    fn calculator(&mut self) -> &mut Calculator;
    fn device(&mut self) -> Option<&mut Device<'a>>;
    /// Runs a region of `op`. If it `is_lifted`, tensors of any shape stand for those of rank 0.
    fn run_region(
        &mut self,
        op: OpId,
        region: usize,
        arguments: Values,
        is_lifted: bool,
    ) -> Result<Values>;
}

/// Applies a region of `op` to the elements at each index of `arguments`, which have rank 1.
pub(super) fn apply(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
    region: usize,
    arguments: &[Array],
) -> Result<Vec<Array>> {
    let (body, lanes) = (op.body, arguments.first().map_or(0, Array::len));
    let block = body.region_entry(op.op, region).ok_or_else(|| malformed("region"))?;
    let is_elementwise = |&inner: &OpId| {
        let mut values = body.operands(inner).iter().copied().chain(body.results(inner));
        values.all(|value| body.shape(value).is_empty())
            && matches!(
                body.kind(inner).family(),
                Family::HloElementwise | Family::Constant | Family::Terminator
            )
    };
    if lanes == 0 || body.ops(block).iter().all(is_elementwise) {
        let results = host.run_region(
            op.op,
            region,
            arguments.iter().cloned().map(Value::from).collect(),
            true,
        )?;
        return results.iter().map(|it| it.array()?.map(|part| part.broadcast(&[lanes]))).collect();
    }
    let mut results = Vec::new();
    for lane in 0..lanes {
        let elements = arguments.iter().map(|it| Ok(it.take(&[lane]).reshaped(&[])?.into()));
        let yielded = host.run_region(op.op, region, elements.collect::<Result<_>>()?, false)?;
        for (number, value) in yielded.iter().enumerate() {
            if lane == 0 {
                results.push(value.array()?.take(&vec![0; lanes]));
            }
            results[number].put(&[lane], &value.array()?);
        }
    }
    Ok(results)
}

/// In which lanes a region of `op` that yields one Boolean holds.
pub(super) fn test(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
    region: usize,
    arguments: &[Array],
) -> Result<Vec<bool>> {
    let verdict =
        apply(host, op, region, arguments)?.pop().ok_or_else(|| malformed("predicate"))?;
    Ok(verdict.real().words().iter().map(|&word| word == 1).collect())
}

/// `arrays` with the element types of the results of `op`, which its reducer may have widened.
pub(super) fn promoted(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
    arrays: &[Array],
) -> Result<Vec<Array>> {
    let pairs = arrays.iter().zip(op.body.results(op.op));
    pairs
        .map(|(array, result)| convert(host.calculator(), array, op.body, op.body.ty(result)))
        .collect()
}

/// Combines `totals`, of rank 1, with each row of `terms` in turn, by a region of `op`.
pub(super) fn fold(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
    region: usize,
    mut totals: Vec<Array>,
    terms: &[Array],
) -> Result<Vec<Array>> {
    let first = terms.first().ok_or_else(|| malformed("operand"))?;
    let [rows, lanes] = first.real().sizes()?;
    let kind = reducer_op(op.body, op.op, region).map(|only| op.body.kind(only));
    let kind = kind.filter(|&kind| !first.is_complex() || kind == OpKind::StablehloAdd);
    if let (Some(combiner), [total]) =
        (kind.and_then(|it| arith_form(it, first.real().scalar())), &totals[..])
    {
        let maps = [AffineMap::identity(2), AffineMap::projection(2, [1])];
        let sum = |parts: &[&Tensor]| {
            host.calculator().accumulate(&maps, &parts[..1], parts[1].clone(), None, combiner)
        };
        return Ok(vec![Array::zip([first, total], sum)?]);
    }
    for row in 0..rows {
        let positions = Vec::from_iter(row * lanes..(row + 1) * lanes);
        totals.extend(terms.iter().map(|term| term.take(&positions)));
        totals = apply(host, op, region, &totals)?;
    }
    Ok(totals)
}

/// Combines each element of `updates` into the element of `totals` at its target, if it has one.
pub(super) fn fold_at(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
    region: usize,
    mut totals: Vec<Array>,
    updates: &[Array],
    targets: &[Option<usize>],
) -> Result<Values> {
    // The elements that have equally many updates are folded together.
    let mut pairs = Vec::from_iter(
        targets.iter().enumerate().filter_map(|(source, &target)| Some((target?, source))),
    );
    pairs.sort_unstable();
    let mut groups = Vec::from_iter(pairs.chunk_by(|a, b| a.0 == b.0));
    groups.sort_by_key(|group| group.len());
    for alike in groups.chunk_by(|a, b| a.len() == b.len()) {
        let (rows, places) = (alike[0].len(), Vec::from_iter(alike.iter().map(|group| group[0].0)));
        let sources =
            Vec::from_iter((0..rows).flat_map(|row| alike.iter().map(move |it| it[row].1)));
        let terms = updates.iter().map(|it| it.take(&sources).reshaped(&[rows, places.len()]));
        let old = totals.iter().map(|total| total.take(&places)).collect();
        let new = fold(host, op, region, old, &terms.collect::<Result<Vec<_>>>()?)?;
        totals.iter_mut().zip(&new).for_each(|(total, new)| total.put(&places, new));
    }
    Ok(totals.into_iter().map(Value::from).collect())
}
