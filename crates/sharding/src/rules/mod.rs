//! The rule of each op, in a module per dialect.

mod arith;
mod custom;
pub mod linalg;
mod movement;
mod reshape;
mod tensor;
pub mod tosa;

use shardwright_ir::{Body, Family, OpId, OpKind, Type};

pub use arith::can_trap;
pub use custom::{CustomRules, Einsum, EinsumError};

use crate::{Capture, Facts, Role, Rule, RuleBuilder};

/// How one kind of op gets its rule.
#[derive(Clone, Copy)]
struct Entry {
    /// Returns `None` for an op that it cannot describe, which then runs whole.
    describe: fn(&mut RuleBuilder) -> Option<()>,
    /// How the op is split, or why it is not, for the manual.
    summary: &'static str,
}

impl Entry {
    const fn new(describe: fn(&mut RuleBuilder) -> Option<()>, summary: &'static str) -> Entry {
        Entry { describe, summary }
    }

    /// An op that runs whole, with a warning.
    const fn without_rule(reason: &'static str) -> Entry {
        Entry::new(|_| None, reason)
    }
}

fn entry(kind: OpKind) -> Option<Entry> {
    match kind.family() {
        Family::Annotation => Some(Entry::new(reads_only_sizes, "")),
        _ => linalg::entry(kind)
            .or_else(|| tensor::entry(kind))
            .or_else(|| arith::entry(kind))
            .or_else(|| tosa::entry(kind)),
    }
}

fn reads_only_sizes(rule: &mut RuleBuilder) -> Option<()> {
    if !rule.operands().is_empty() {
        rule.role(0, Role::Shape);
    }
    Some(())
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
        || body.results(op).any(|result| is_unranked(result) || facts.varies(result));
    let described = match entry(body.kind(op)) {
        _ if is_opaque => None,
        _ if custom.covers(body, op) => custom.describe(&mut rule),
        Some(entry) => (entry.describe)(&mut rule),
        None => None,
    };
    if described.is_some() { rule.finish() } else { rule.fallback() }
}
