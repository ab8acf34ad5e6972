//! Rules of the tensor dialect.

use shardwright_ir::views::Pad;
use shardwright_ir::{Key, OpId, OpKind};
use smallvec::SmallVec;

use super::reshape::RESHAPE;
use super::{Entry, arith, movement};
use crate::{Access, Combiner, Factor, Role, RuleBuilder, Tilings};

const MADE_IN_PLACE: &str = "Every dimension. Each device makes its own shard.";

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        TensorEmpty | TensorSplat => Entry::new(filled, MADE_IN_PLACE),
        TensorGenerate => Entry::new(generate, MADE_IN_PLACE),
        TensorFromElements => Entry::new(
            |_| Some(()),
            "Every device has all the scalars, so a shard is sliced from the whole.",
        ),
        TensorCast | TensorBitcast => Entry::new(cast, arith::ELEMENTWISE),
        TensorDim | TensorRank => Entry::new(size, "Takes any layout, and gives the global size."),
        TensorExpandShape | TensorCollapseShape | TensorReshape => RESHAPE,
        TensorExtract => {
            Entry::new(extract, "Every dimension. The device that has the element shares it.")
        }
        TensorInsert => {
            Entry::new(insert, "Every dimension. The device that has the element writes it.")
        }
        TensorExtractSlice => Entry::new(
            |rule| movement::extract(rule, &rule.facts.slice(rule.body, rule.op)?),
            movement::SUMMARY,
        ),
        TensorInsertSlice => Entry::new(
            |rule| movement::insert(rule, &rule.facts.slice(rule.body, rule.op)?),
            movement::SUMMARY,
        ),
        TensorConcat => Entry::new(
            |rule| movement::concat(rule, rule.body.int_attr(rule.op, Key::DIM)?),
            movement::SUMMARY,
        ),
        TensorPad => Entry::new(pad, movement::SUMMARY),
        TensorGather => Entry::new(gather, "The leading dimensions of the indices."),
        TensorScatter => Entry::without_rule("Not split: any index may name any device's element."),
        TensorParallelInsertSlice => {
            Entry::without_rule("Not split: it is a part of `scf.forall`, which runs whole.")
        }
        _ => return None,
    })
}

fn filled(rule: &mut RuleBuilder) -> Option<()> {
    rule.result_factors();
    rule.tilings(Tilings::Any);
    Some(())
}

fn generate(rule: &mut RuleBuilder) -> Option<()> {
    rule.result_factors();
    let traits = super::linalg::BodyTraits::of(rule.body, rule.op);
    if traits.can_trap {
        rule.exact();
    }
    (!traits.has_effect && rule.captures.is_empty()).then_some(())
}

fn cast(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    if rule.body.kind(rule.op) == OpKind::TensorCast {
        rule.linear(None, [0]);
    }
    rule.operand(0, factors);
    Some(())
}

fn size(rule: &mut RuleBuilder) -> Option<()> {
    if rule.operands().get(1).is_none_or(|&dim| rule.facts.int(rule.body, dim).is_some()) {
        rule.role(0, Role::Shape);
    }
    Some(())
}

fn extract(rule: &mut RuleBuilder) -> Option<()> {
    if rule.combiner(0, Combiner::Sum).is_some() {
        let factors: SmallVec<[Factor; 5]> =
            rule.shape(0).iter().map(|_| rule.reduction()).collect();
        rule.operand(0, factors);
    }
    Some(())
}

fn insert(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    rule.operand(1, factors);
    Some(())
}

fn pad(rule: &mut RuleBuilder) -> Option<()> {
    let (body, pad) = (rule.body, Pad::of(rule.body, rule.op)?);
    let block = body.region_entry(rule.op, 0)?;
    let is_simple = |&inner: &OpId| {
        body.regions(inner).is_empty()
            && body.operands(inner).iter().all(|value| !body.arguments(block).contains(value))
    };
    // The region runs once, before the pad, and so it may do nothing but compute.
    let traits = super::linalg::BodyTraits::of(body, rule.op);
    let is_pure = !traits.can_trap && !traits.has_effect && rule.captures.is_empty();
    (is_pure && body.ops(block).iter().all(is_simple)).then_some(())?;
    movement::pad(
        rule,
        &pad.low,
        &pad.high,
        rule.facts.splat(body, *body.yielded(block).first()?) == Some(0),
    )
}

fn gather(rule: &mut RuleBuilder) -> Option<()> {
    let leading = rule.shape(1).len().checked_sub(1)?;
    let accesses: SmallVec<[Access; 5]> =
        (0..leading).map(|_| rule.parallel::<1>()[0].into()).collect();
    rule.operand(1, accesses.iter().copied()).result(0, accesses).exact();
    Some(())
}
