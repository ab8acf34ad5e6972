//! The same loop over a device's own trips.
//!
//! Its counters start as they did, so that XLA still knows how often it runs. The ops of the body see them moved
//! on by the trips before this device's.

use shardwright_emit::axes_of;
use shardwright_emit::stablehlo::{Hlo, reducer};
use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{OpKind, RegionId, ValueId};
use shardwright_sharding::{Axis, Factor, ShardingOption, Split};

use super::carries::Carried;
use super::dimensions::{Step, TRIPS};
use super::rule::Loop;
use crate::local::{Local, Results};
use crate::stablehlo::rows::totals_before;

pub(super) fn write(local: &mut Local) -> Option<Results> {
    let (body, op) = (local.body, local.op);
    let source = Loop::of(body, local.facts, op)?;
    let (splits, trips) = (local.option.splits.of(Factor::new(TRIPS)), source.counting.trips);
    let (axes, len) = (axes_of(splits), Split::local_size(splits, trips));
    let is_forward = source.dimensions.is_forward;
    let runs = (0..Axis::group_size(axes.iter().copied())).map(|device| {
        let [low, high] = [device, device + 1].map(|it| trips.min(it * len));
        (if is_forward { low } else { trips - high }, high - low)
    });
    let (firsts, counts): (Vec<_>, Vec<_>) = runs.unzip();

    let (mut inits, mut out) = (local.own_operands().to_vec(), Hlo(local.out));
    let first = (!axes.is_empty()).then(|| out.own(&axes, &firsts));
    let count = counts.iter().any(|&it| it != len).then(|| out.own(&axes, &counts));
    for (init, carried) in inits.iter_mut().zip(&source.carries).filter(|_| !axes.is_empty()) {
        if let Carried::Running { combiner, .. } = *carried {
            let neutral = out.neutral(*init, combiner);
            *init = out.fill(neutral, &out.dims(*init));
        }
    }
    let regions = [condition(local, &source, len, count)?, trip(local, &source, first)?];
    local.copier.enter(local.out, op);
    let written =
        local.out.op(OpKind::StablehloWhile, &inits, local.result_types, body[op].attrs, &regions);
    let mut results = Results::from_iter(local.out.results(written));

    let mut out = Hlo(local.out);
    for (number, &carried) in source.carries.iter().enumerate().filter(|_| !axes.is_empty()) {
        match carried {
            Carried::Counter(start) if local.used[number] => {
                results[number] = out.like(results[number], start + trips);
            }
            Carried::Running { combiner, stack, along } => {
                let (init, kind) = (local.operands[number], reducer(combiner));
                let own = out.reshape(results[number], &[&[1], &out.dims(init)[..]].concat());
                let (totals, neutral) = (out.all_gather(own, &axes, 0), out.neutral(own, combiner));
                let before =
                    totals_before(&mut out, (totals, 0), &axes, is_forward, (neutral, combiner));
                let (before, shape) = (out.binary(kind, init, before), out.dims(results[stack]));
                let row = Vec::from_iter((0..shape.len()).filter(|&dim| dim != along));
                let before = out.broadcast(before, &shape, &row);
                results[stack] = out.binary(kind, before, results[stack]);
                if local.used[number] {
                    let all = out.reduce(totals, neutral, &[0], combiner);
                    results[number] = out.binary(kind, init, all);
                }
            }
            _ => {}
        }
    }
    Some(results)
}

/// Opens a block that takes the shards of the carries, for region number `region`.
fn open(local: &mut Local, region: usize) -> Option<Vec<ValueId>> {
    let olds = local.body.arguments(local.body.region_entry(local.op, region)?);
    local.out.open_block();
    let typed = olds.iter().zip(local.result_types);
    Some(typed.map(|(&old, &ty)| local.copier.argument(local.out, old, ty)).collect())
}

/// A condition that holds `count` times, or else `len` times.
fn condition(
    local: &mut Local,
    source: &Loop,
    len: i64,
    count: Option<ValueId>,
) -> Option<RegionId> {
    let tested = source.counting.tested;
    let (start, counter) = (source.counting.starts[tested]?, open(local, 0)?[tested]);
    let mut out = Hlo(local.out);
    let end = out.like(counter, start + if count.is_some() { 0 } else { len });
    let end = count.map_or(end, |count| out.with_scalar(OpKind::StablehloAdd, end, count));
    let goes_on = out.compare(ComparisonDirection::Lt, counter, end);
    out.terminator(OpKind::StablehloReturn, &[goes_on]);
    Some(out.close_region())
}

/// The body, for trips that start at `first`.
fn trip(local: &mut Local, source: &Loop, first: Option<ValueId>) -> Option<RegionId> {
    let (body, block) = (local.body, local.body.region_entry(local.op, 1)?);
    let (arguments, is_counter) =
        (open(local, 1)?, |number: usize| source.counting.starts[number].is_some());
    for (number, &old) in body.arguments(block).iter().enumerate().filter(|it| is_counter(it.0)) {
        let Some(first) = first else { break };
        let global = Hlo(local.out).with_scalar(OpKind::StablehloAdd, arguments[number], first);
        local.copier.bind(local.out, old, global);
    }
    source.dimensions.steps.iter().try_for_each(|it| step(local, it))?;
    let handed = |(number, &old): (usize, &ValueId)| match first {
        Some(_) if is_counter(number) => {
            Hlo(local.out).with(OpKind::StablehloAdd, arguments[number], 1)
        }
        _ => local.copier.value(local.out, old),
    };
    let handed = Vec::from_iter(body.yielded(block).iter().enumerate().map(handed));
    local.out.terminator(OpKind::StablehloReturn, &handed);
    Some(local.out.close_region())
}

/// Writes one op of the body. This device has the trip's index, so what it looks up there is not partial.
fn step(local: &mut Local, step: &Step) -> Option<()> {
    let (body, op, mut option) = (local.body, step.op, ShardingOption::default());
    for (own, factor) in step.factors.iter().enumerate() {
        let splits = factor.iter().flat_map(|&factor| local.option.splits.of(factor));
        splits.for_each(|split| option.splits.insert(split.on(Factor::new(own))));
    }
    let layouts = step.rule.layouts(&option)?;
    let operands =
        Vec::from_iter(body.operands(op).iter().map(|&it| local.copier.value(local.out, it)));
    let results = body.results(op).zip(&layouts[operands.len()..]);
    let types = Vec::from_iter(
        results.map(|(it, layout)| layout.shard_type(local.out.table_mut(), body.ty(it))),
    );
    local.copier.enter(local.out, op);
    let results = step.entry.lower(&mut Local {
        out: local.out,
        copier: local.copier,
        op,
        rule: &step.rule,
        option: &option,
        captures: &[],
        operands: &operands,
        layouts: &Vec::from_iter(&layouts),
        result_types: &types,
        used: &vec![true; types.len()],
        copied: 0..0,
        ..*local
    });
    body.results(op).zip(results).for_each(|(old, new)| local.copier.bind(local.out, old, new));
    Some(())
}
