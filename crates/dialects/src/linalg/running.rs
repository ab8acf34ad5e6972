//! A window as long as its row, on a row that is padded to match, is a running total.

use shardwright_emit::{Sizes, axes_of};
use shardwright_ir::structured::loops;
use shardwright_ir::{AffineExpr, Mixed, ValueId};
use shardwright_sharding::{Access, Dim, Factor, FactorInfo, FactorKind};

use super::dataflow::Dataflow;
use super::nest::{Nest, pooled_by};
use crate::builder::RuleBuilder;
use crate::facts::Margins;
use crate::local::Local;
use crate::movement::write_pad;
use crate::totals::Running;

/// The padded row, what gives the window its size, and the init.
const OPERANDS: usize = 3;

/// Lets the devices of an op that has a combiner read only their own part of the row, if it is such a total.
pub(super) fn describe(rule: &mut RuleBuilder, nest: &Nest) -> Option<()> {
    let (body, operands) = (rule.body, rule.operands());
    let Margins { dim, lens, filler } = rule.facts.of(operands[0])?.margins?;
    let Access::Window { factor, stride: 1, offset: 0, extent } = rule.access(0, dim) else {
        return None;
    };
    let (combiner, scalar) = (rule.result_combiner(0)?, body.table().scalar(body.ty(operands[0]))?);
    let is_row =
        extent > 1 && nest.sizes[factor.index()] == extent && rule.shape(0)[dim] == 2 * extent - 1;
    let is_plain = operands.len() == OPERANDS
        && nest.first_init == OPERANDS - 1
        && rule.captures.is_empty()
        && rule.follows(OPERANDS - 1, factor)
        && !rule.follows(1, factor)
        && nest.loops.maps[0]
            .results
            .iter()
            .enumerate()
            .all(|(it, index)| it == dim || index.linear().is_some_and(|it| it.constant == 0))
        && Some(scalar) == body.table().scalar(body.ty(operands[2]))
        && Dataflow::of(body, rule.facts, rule.op).is_none_or(|it| it.only_combines(0));
    // Each window has another number of fillers, and each device starts from the init.
    let is_inert = rule.is_neutral(2, combiner)
        && [Some(combiner.neutral(scalar)), rule.facts.splat(body, operands[2])]
            .contains(&Some(filler));
    (is_row && is_plain && is_inert && [[extent - 1, 0], [0, extent - 1]].contains(&lens))
        .then_some(())?;
    let window = window_loop(&nest.loops.maps[0].results[dim], factor)?;
    let mentions = |index: &&AffineExpr| {
        index.linear().is_none_or(|it| {
            it.terms.iter().any(|it| [window, factor].contains(&Factor::new(it.0 as usize)))
        })
    };
    (nest.loops.maps.iter().flat_map(|map| &map.results).filter(mentions).count() == OPERANDS)
        .then_some(())?;
    let reductions = Vec::from_iter(nest.reductions());
    let is_alone = |it: &Factor| *it == window || nest.sizes[it.index()] == 1;
    (nest.sizes[window.index()] == extent
        && reductions.contains(&window)
        && reductions.iter().all(is_alone))
    .then_some(())?;

    reductions.into_iter().for_each(|it| rule.info(it).kind = FactorKind::Fixed);
    let info = rule.info(factor);
    (info.kind == FactorKind::Parallel).then_some(())?;
    *info = FactorInfo { exact: true, contiguous: true, ..FactorInfo::new(FactorKind::Reduction) };
    let own = Access::Window { factor, stride: 1, offset: lens[0], extent: 1 };
    let accesses =
        (0..rule.shape(0).len()).map(|it| if it == dim { own } else { rule.access(0, it) });
    rule.operand(0, Vec::from_iter(accesses)).finish_itself(0);
    Some(())
}

/// The other loop of `index`, if that is the sum of it and `position`.
fn window_loop(index: &AffineExpr, position: Factor) -> Option<Factor> {
    let [(one, 1), (other, 1)] = index.linear()?.terms[..] else { return None };
    [one, other].map(|it| Factor::new(it as usize)).into_iter().find(|&it| it != position)
}

/// `None` unless the op is such a total, and split along it.
pub(super) fn local(local: &mut Local) -> Option<ValueId> {
    let (body, op) = (local.body, local.op);
    let Margins { dim, lens, filler } = local.facts.of(body.operands(op)[0])?.margins?;
    let along = *local.reduced_dims(local.operands.len()).first()?;
    let (position, scalar) = (local.access(0, dim).factor()?, local.rule.ports[0].scalar?);
    let combiner = match Dataflow::of(body, local.facts, op) {
        Some(dataflow) => dataflow.combiner(0)?.on(scalar)?,
        None => pooled_by(body.kind(op), scalar)?,
    };
    let window = window_loop(&loops(body, op)?.maps[0].results[dim], position)?;

    let (len, rank) = (local.out.shape(local.operands[0])[dim], local.shape(0).len());
    let side = |margin: i64| -> Sizes {
        (0..rank).map(|it| Mixed::Static(if it == dim { margin.min(len - 1) } else { 0 })).collect()
    };
    let filler = local.out.constant(filler, scalar);
    let padded = write_pad(local.out, local.operands[0], [&side(lens[0]), &side(lens[1])], filler);
    let mut sizes = local.out.sizes(local.operands[1]);
    for (dim, size) in sizes.iter_mut().enumerate() {
        if local.access(1, dim) == window.into() {
            *size = Mixed::Static(len);
        }
    }
    let element = local.out.table().element(local.out.ty(local.operands[1]));
    let operands = [padded, local.out.empty(&sizes, element), local.operands[2]];
    let own = local.copy_with(&operands, body[op].attrs)[0];
    let axes = axes_of(local.result_layout().splits.of(Dim::new(along)));
    Some(Running { along, is_forward: lens[1] == 0, combiner }.finish(local.out, own, &axes)?[0])
}
