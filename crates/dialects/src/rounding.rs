//! Rounding partial sums before they are added, where a plan asks for that.

use shardwright_ir::{Body, OpId, OpKind, Scalar};
use shardwright_sharding::{Combiner, Linear, Rule, Tilings};

/// Lets a partial sum pass through `op`, whose rule is `rule`, if all it does is round floats.
pub(crate) fn pass_sums(body: &Body, op: OpId, rule: &mut Rule) {
    let width = |port: usize| {
        let scalar = rule.ports.get(port)?.scalar?;
        (scalar.is_float() && !matches!(scalar, Scalar::Small(_))).then(|| scalar.width())
    };
    let narrows = width(0).zip(width(rule.operand_count)).is_some_and(|(from, to)| to < from);
    if narrows && rule.tilings == Tilings::Any && only_converts(body, op) {
        rule.linear.push(Linear { operands: 1, combiner: Some(Combiner::Sum) });
    }
}

fn only_converts(body: &Body, op: OpId) -> bool {
    let Some(block) = body.region_entry(op, 0) else {
        return matches!(
            body.kind(op),
            OpKind::ArithTruncf | OpKind::StablehloConvert | OpKind::TosaCast
        );
    };
    matches!(*body.ops(block), [only, _] if body.kind(only) == OpKind::ArithTruncf
        && body.operands(only)[0] == body.arguments(block)[0]
        && body.yielded(block) == [body.result(only)])
}
