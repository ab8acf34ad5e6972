//! The rule of each op, in a module per dialect.

pub mod arith;
mod captures;
pub mod custom;
pub mod linalg;
pub mod tensor;
pub mod tosa;

use shardwright_ir::{Body, Family, OpId, OpKind};

pub use captures::{Capture, captures, outer_uses};
pub use custom::CustomRules;

use crate::{Facts, Role, Rule, RuleBuilder};

/// The rule of `op`, whose regions make the uses `captures`.
///
/// A dialect's `describe` returns `None` for an op that it cannot describe, which then runs whole.
pub fn rule_of(
    body: &Body,
    facts: &Facts,
    custom: &CustomRules,
    op: OpId,
    captures: &[Capture],
) -> Rule {
    let mut rule = RuleBuilder::new(body, facts, op, captures);
    let kind = body.kind(op);
    let described = match kind.family() {
        _ if body.results(op).any(|result| facts.varies(result)) => None,
        Family::Annotation => Some(rule.role(0, Role::Shape)).map(drop),
        _ if kind.is_structured() => linalg::describe(&mut rule),
        _ if kind.is_arithmetic() || kind == OpKind::ArithConstant => arith::describe(&mut rule),
        Family::Constant
        | Family::TosaElementwise
        | Family::TosaReduction
        | Family::TosaShape
        | Family::Tosa => tosa::describe(&mut rule),
        Family::Other if kind.name().starts_with("linalg.") => linalg::describe(&mut rule),
        Family::Other => tensor::describe(&mut rule),
        _ => custom.describe(&mut rule),
    };
    if described.is_some() { rule.finish() } else { rule.fallback() }
}
