//! Finishing a split argmax or the like: each device's best candidate competes with the others'.

use shardwright_ir::{AffineMap, Builder, IteratorKind, ValueId};
use shardwright_sharding::Axes;

use super::dataflow::unwrapped;
use super::selection::Selection;
use crate::local::{Local, Operands, Results};

/// The selection that the devices must finish, because some result that is used has no combiner.
pub(super) fn selection(local: &Local) -> Option<Selection> {
    local.rule.reduced_axes(local.option).next()?;
    let mut results = local.rule.results().iter().zip(local.used);
    results.any(|(port, &used)| used && port.combiner.is_none()).then_some(())?;
    Selection::of(local.body, local.facts, local.op)
}

/// The finished results. `own` are this device's, and then any value from before a NaN.
pub(super) fn settle(local: &mut Local, selection: &Selection, own: &[ValueId]) -> Results {
    let (body, count) = (local.body, selection.yielded.len());
    let axes: Axes = local.rule.reduced_axes(local.option).collect();

    let rank = local.out.shape(own[0]).len();
    let candidates: Operands = own.iter().map(|&it| local.out.stack(it, &axes)).collect();

    let inits = &local.own_operands()[local.own_operands().len() - count..];
    let maps = std::iter::repeat_n(AffineMap::identity(rank + 1), own.len())
        .chain(std::iter::repeat_n(AffineMap::projection(rank + 1, 1..=rank), count));

    let mut iterators = vec![IteratorKind::Parallel; rank + 1];
    iterators[0] = IteratorKind::Reduction;
    let choose = |out: &mut Builder, next: &[ValueId], best: &[ValueId]| {
        let mut known: Vec<(ValueId, ValueId)> = selection
            .candidates
            .iter()
            .chain(&selection.accumulators)
            .copied()
            .zip(next.iter().chain(best).copied())
            .collect();
        let new = |known: &[(ValueId, ValueId)], old: &[ValueId]| -> Operands {
            old.iter()
                .filter_map(|&old| known.iter().find(|entry| entry.0 == unwrapped(body, old)))
                .map(|entry| entry.1)
                .collect()
        };
        for &op in &selection.ops {
            let copy = out.op(
                body.kind(op),
                &new(&known, body.operands(op)),
                &[body.ty(body.result(op))],
                body[op].attrs,
                &[],
            );
            known.push((body.result(op), out.result(copy)));
        }
        new(&known, &selection.yielded)
    };
    let iteration = |out: &mut Builder, elements: &[ValueId]| {
        let (next, best) = (&elements[..count], &elements[own.len()..]);
        let Some(result) = selection.stops_at_nan else { return choose(out, next, best) };
        let mut earlier = Operands::from_slice(next);
        earlier[result] = elements[count];
        let best = choose(out, &earlier, best);
        choose(out, next, &best)
    };
    local.out.generic(&candidates, inits, maps, &iterators, iteration).collect()
}
