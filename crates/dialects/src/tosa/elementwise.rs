//! TOSA's ops on single elements.

use shardwright_emit::shard::Shorthands;
use shardwright_emit::{Sizes, axes_of};
use shardwright_ir::{DYNAMIC, Family, IntPredicate, Key, Mixed, OpKind, ValueId};
use shardwright_sharding::{Dim, Factor, FactorKind, Layout, Tilings};
use smallvec::SmallVec;

use crate::arith::{ELEMENTWISE, elementwise};
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::facts::Said;
use crate::local::{Local, Operands};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    Some(match kind {
        OpKind::TosaMul => {
            Entry::new(|rule| broadcast(rule, 2), ELEMENTWISE).local(local_broadcast)
        }
        OpKind::TosaNegate => Entry::new(|rule| elementwise(rule, 1), ELEMENTWISE),
        OpKind::TosaApplyScale => Entry::new(|rule| elementwise(rule, 3), ELEMENTWISE),
        _ if kind.family() == Family::TosaElementwise => {
            Entry::new(|rule| broadcast(rule, rule.operands().len()), ELEMENTWISE)
                .local(local_broadcast)
        }
        OpKind::TosaTable => Entry::new(table, ELEMENTWISE),
        OpKind::TosaRescale => Entry::new(rescale, ELEMENTWISE).local(local_rescale),
        _ => return None,
    })
}

fn broadcast(rule: &mut RuleBuilder, inputs: usize) -> Option<()> {
    elementwise(rule, inputs)?;
    if (0..inputs).any(|port| rule.shape(port).contains(&DYNAMIC)) {
        (0..rule.result_shape().len())
            .for_each(|dim| allow_broadcast(rule, inputs, dim, Factor::new(dim)));
    }
    Some(())
}

/// A dynamic dimension may turn out to be a broadcast. An operand that is not known to have the result's
/// size there arrives whole, and is sliced at run time to match one that is.
fn allow_broadcast(rule: &mut RuleBuilder, inputs: usize, dim: usize, factor: Factor) {
    let size = |port: usize| rule.shape(port).get(dim).copied().unwrap_or(1);
    let extent = |port: usize| rule.facts.extent(rule.operands()[port], dim);
    let are_equal =
        |a: usize, b: usize| a == b || extent(a).zip(extent(b)).is_some_and(|(a, b)| a.equals(b));
    let is_long = |port: usize| {
        size(port) != DYNAMIC || extent(port).is_some_and(|it| it.said == Said::Split)
    };
    let ports: SmallVec<[usize; 3]> = (0..inputs).filter(|&port| size(port) != 1).collect();
    let is_full = |port: usize| {
        ports.iter().any(|&other| are_equal(port, other) && is_long(other))
            || ports.iter().all(|&other| are_equal(port, other))
    };
    let unsure: SmallVec<[usize; 3]> =
        ports.iter().copied().filter(|&port| !is_full(port)).collect();
    for &port in &unsure {
        rule.keep_whole(port, dim).tilings(Tilings::None);
        let info = rule.info(factor);
        (info.exact, info.contiguous) = (true, true);
        if unsure.len() == ports.len() {
            info.kind = FactorKind::Fixed;
        }
    }
}

/// `None` unless an operand may turn out to be broadcast along a split dimension.
fn local_broadcast(local: &mut Local) -> Option<ValueId> {
    let mut operands = Operands::from_slice(local.operands);
    for (port, operand) in operands.iter_mut().enumerate() {
        for (dim, _) in local.shape(port).iter().enumerate().filter(|it| *it.1 == DYNAMIC) {
            let is_split = |&other: &usize| local.is_split(other, dim);
            let Some(full) = (0..local.operands.len()).find(is_split).filter(|_| !is_split(&port))
            else {
                continue;
            };
            let out = &mut *local.out;
            let (mut sizes, len) = (out.sizes(*operand), out.size(local.operands[full], dim));
            let position = out.position(&axes_of(local.layouts[full].splits.of(Dim::new(dim))));
            let start = out.mul(position, len);
            let is_broadcast = out.test(IntPredicate::Eq, sizes[dim], Mixed::Static(1));
            let mut offsets = Sizes::from_elem(Mixed::Static(0), sizes.len());
            [offsets[dim], sizes[dim]] = [(0, start), (1, len)].map(|(if_broadcast, otherwise)| {
                let (if_broadcast, otherwise) =
                    (out.index(if_broadcast), out.materialize(otherwise));
                Mixed::Dynamic(out.select(is_broadcast, if_broadcast, otherwise))
            });
            *operand = out.extract_slice(*operand, &offsets, &sizes);
        }
    }
    (operands[..] != *local.operands)
        .then(|| local.copy_with(&operands, local.body[local.op].attrs)[0])
}

fn table(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    rule.operand(0, factors).exact();
    Some(())
}

fn rescale(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    if let Some(&channel) =
        factors.last().filter(|_| rule.body.int_attr(rule.op, Key::PER_CHANNEL) == Some(1))
    {
        match rule.operands().len() {
            1 => rule.info(channel).kind = FactorKind::Fixed,
            // The multipliers and shifts arrive whole, and the lowering slices both alike.
            _ => rule.info(channel).exact = true,
        }
    }
    rule.operand(0, factors);
    Some(())
}

/// `None` unless channels with scales of their own are split. Upstream lowers the op wrongly if only
/// one of the multipliers and the shifts is a constant, so neither stays one.
fn local_rescale(local: &mut Local) -> Option<ValueId> {
    let channel = local.shape(0).len().checked_sub(1).filter(|&dim| local.is_split(0, dim))?;
    (local.body.int_attr(local.op, Key::PER_CHANNEL) == Some(1)).then_some(())?;
    let (mut operands, mut layout) = (Operands::from_slice(local.operands), Layout::default());
    for split in local.layouts[0].splits.of(Dim::new(channel)) {
        layout.splits.insert(split.on(Dim::new(0)));
    }
    for operand in &mut operands[1..3] {
        let ty = local.out.ty(*operand);
        *operand = local.out.reshard(*operand, ty, Layout::whole(), &layout);
    }
    Some(local.copy_with(&operands, local.body[local.op].attrs)[0])
}
