//! Constants, and ops on single elements in any dialect.

use shardwright_ir::{Attr, DYNAMIC, Family, OpKind};
use smallvec::SmallVec;

use super::Entry;
use crate::facts::{Said, constant_key};
use crate::{Access, Combiner, Effort, Factor, FactorKind, RuleBuilder, Tilings};

pub(super) const CONSTANT: Entry = Entry::new(
    constant,
    "Equal elements are made in place; others are sliced from the whole constant.",
);
pub(super) const ELEMENTWISE: &str = "Every dimension.";

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    match kind {
        OpKind::ArithConstant => Some(CONSTANT),
        _ => kind
            .is_arithmetic()
            .then_some(Entry::new(|rule| elementwise(rule, rule.operands().len()), ELEMENTWISE)),
    }
}

fn constant(rule: &mut RuleBuilder) -> Option<()> {
    if let Some(Attr::Dense { literal, .. }) =
        rule.body.attr(rule.op, constant_key(rule.body, rule.op))
        && !literal.trim_start().starts_with(['[', '"'])
    {
        rule.result_factors();
        rule.tilings(Tilings::Any);
    }
    Some(())
}

/// `result[i] = f(a[i], b[i], ..)` for the first `inputs` operands, whose dimensions of size 1 broadcast.
pub(super) fn elementwise(rule: &mut RuleBuilder, inputs: usize) -> Option<()> {
    let (factors, shape) = (rule.result_factors(), rule.result_shape());
    for result in 1..rule.body.results(rule.op).len() {
        rule.result(result, factors.iter().copied());
    }
    for (port, &operand) in rule.operands().iter().enumerate().take(inputs) {
        let own = rule.body.shape(operand);
        let access = |dim: usize| {
            if own[dim] == 1 && shape[dim] != 1 { Access::Whole } else { factors[dim].into() }
        };
        (own.is_empty() || own.len() == shape.len()).then_some(())?;
        rule.operand(port, (0..own.len()).map(access));
    }
    scalar_function(rule);
    if rule.body.kind(rule.op).family() == Family::TosaElementwise {
        for (dim, &factor) in factors.iter().enumerate() {
            allow_broadcast(rule, inputs, dim, factor);
        }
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

/// Declares the work, the linearity and the traps of an op that applies one named function.
pub(super) fn scalar_function(rule: &mut RuleBuilder) {
    use OpKind::*;
    let (body, kind) = (rule.body, rule.body.kind(rule.op));
    let element = |value| body.table().element(body.ty(value));
    let result = body.result(rule.op);
    let is_float = body.table().scalar(body.ty(result)).is_some_and(|scalar| scalar.is_float());
    let divides = matches!(
        kind,
        TosaIntdiv | LinalgDiv | LinalgDivUnsigned | LinalgElementwise | LinalgElemwiseBinary
    );
    if can_trap(kind) || divides && !is_float {
        rule.exact();
    } else {
        rule.tilings(Tilings::Any);
    }
    rule.work(Effort::Light, is_float.into());
    if rule.operands().first().is_none_or(|&first| element(first) != element(result)) {
        return;
    }
    let is_zero = |port: usize| {
        rule.operands().get(port).is_none_or(|&value| rule.facts.splat(body, value) == Some(0))
    };
    let is_unscaled =
        is_zero(2) && body.int_attr(rule.op, shardwright_ir::Key::SHIFT).unwrap_or(0) == 0;
    // Floats may only be added in another order. A factor can overflow a part or meet an infinity, and
    // a negation changes the sign of a sum that cancels.
    let ways: &[&[usize]] = match kind {
        ArithAddf | ArithAddi | TosaAdd | LinalgAdd => &[&[0, 1]],
        _ if is_float => &[],
        ArithSubi | TosaSub | LinalgSub => &[&[0, 1]],
        ArithMuli | LinalgMul => &[&[0], &[1]],
        TosaMul if is_unscaled => &[&[0], &[1]],
        _ => &[],
    };

    for way in ways {
        rule.linear(Some(Combiner::Sum), way.iter().copied());
    }
    let own = match kind {
        TosaMaximum if super::tosa::propagates_nan(body, rule.op) => Some(Combiner::Max),
        TosaMinimum if super::tosa::propagates_nan(body, rule.op) => Some(Combiner::Min),
        ArithMulf => None,
        _ => Combiner::of_op(kind).filter(|&combiner| combiner != Combiner::Sum),
    };
    if own.is_some() {
        rule.linear(own, [0, 1]);
    } else if matches!(kind, TosaIdentity | LinalgCopy | LinalgTranspose | LinalgBroadcast) {
        rule.work(Effort::Light, 0).linear(None, [0]);
    }
}

/// Whether a scalar op can fail on the arbitrary values that padding holds.
pub fn can_trap(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(
        kind,
        ArithDivsi
            | ArithDivui
            | ArithRemsi
            | ArithRemui
            | ArithCeildivsi
            | ArithCeildivui
            | ArithFloordivsi
            | MathIpowi
            | IndexDivs
            | IndexDivu
            | IndexRems
            | IndexRemu
            | IndexCeildivs
            | IndexCeildivu
            | IndexFloordivs
    )
}
