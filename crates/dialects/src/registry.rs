//! Finding the rule, the regions and the local form of any op.

use shardwright_ir::{Body, Family, OpId, OpKind, Type};
use shardwright_sharding::{EVEN, Factor, Rule, ShardingOption, Split, Tilings};

use crate::builder::RuleBuilder;
use crate::captures::Capture;
use crate::custom::CustomRules;
use crate::entry::Entry;
use crate::facts::Facts;
use crate::flow::Flow;
use crate::local::{Local, Results};
use crate::{arith, linalg, linalg_ext, scf, shard, stablehlo, tensor, tosa};

fn entry(kind: OpKind) -> Option<Entry> {
    match kind.family() {
        Family::Annotation => Some(shard::entry(kind)),
        _ if stablehlo::owns(kind) => stablehlo::entry(kind),
        _ => linalg::entry(kind)
            .or_else(|| tensor::entry(kind))
            .or_else(|| arith::entry(kind))
            .or_else(|| linalg_ext::entry(kind))
            .or_else(|| tosa::entry(kind))
            .or_else(|| scf::entry(kind)),
    }
}

/// How ops of `kind` are split, or why they are not.
pub fn summary(kind: OpKind) -> Option<&'static str> {
    entry(kind).map(|entry| entry.summary).filter(|summary| !summary.is_empty())
}

/// The rule of `op`, whose regions make the uses `captures`.
pub fn rule_of(
    body: &Body,
    facts: &Facts,
    custom: &CustomRules,
    op: OpId,
    captures: &[Capture],
) -> Rule {
    let mut rule = RuleBuilder::new(body, facts, op, captures);
    let is_unranked = |value| matches!(body.table()[body.ty(value)], Type::UnrankedTensor(_));
    let is_opaque = body.operands(op).iter().copied().any(is_unranked)
        || body.results(op).any(|result| is_unranked(result) || facts.varies(result))
        || stablehlo::owns(body.kind(op)) && !stablehlo::is_static(body, op);
    let described = match entry(body.kind(op)) {
        _ if is_opaque => None,
        _ if custom.covers(body, op) => custom.describe(&mut rule),
        Some(entry) => (entry.describe)(&mut rule),
        None => None,
    };
    if described.is_some() { rule.finish() } else { rule.fallback() }
}

/// Whether it is plain to see that [`lower`] would write the same op on shards, and that the op
/// captures no tensor. Most ops are of this kind, and need no [`Local`].
#[inline]
pub fn changes_only_types(body: &Body, op: OpId, rule: &Rule, option: &ShardingOption) -> bool {
    let is_exact = |splits: &[Split<Factor>]| {
        splits[0].block != EVEN && !Split::pad(splits, rule.size(splits[0].place))
    };
    let has_exact_shards = || option.tilings.is_empty() && option.splits.by_place().all(is_exact);
    match body.kind(op) {
        kind if kind.family() == Family::Constant => false,
        OpKind::TensorEmpty => body.operands(op).is_empty() && has_exact_shards(),
        OpKind::TensorSplat => false,
        _ if rule.routing_axes(option).is_some() => false,
        // Such an op ignores positions, and padding cannot harm it.
        _ if rule.tilings == Tilings::Any => true,
        kind => {
            kind.is_structured()
                && body.regions(op).is_empty()
                && rule.is_plain
                && has_exact_shards()
        }
    }
}

/// Writes this device's part of an op.
pub fn lower(local: &mut Local) -> Results {
    match entry(local.body.kind(local.op)) {
        Some(entry) => entry.lower(local),
        None => local.copy(),
    }
}

/// How layouts flow through the regions of `op`, if they do.
pub(crate) fn flow(body: &Body, facts: &Facts, op: OpId) -> Option<Flow> {
    scf::flow(body, facts, op).or_else(|| stablehlo::flow(body, facts, op))
}
