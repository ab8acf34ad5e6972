//! Constants, and ops on single elements in any dialect.

use shardwright_ir::{Attr, Body, Key, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Combiner, Effort, Layout, Tilings};

use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::facts::constant_key;
use crate::local::Local;

pub(crate) const CONSTANT: Entry = Entry::new(
    constant,
    "Equal elements are made in place; others are sliced from the whole constant.",
)
.local(local_constant);
pub(crate) const ELEMENTWISE: &str = "Every dimension.";

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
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
pub(crate) fn elementwise(rule: &mut RuleBuilder, inputs: usize) -> Option<()> {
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
    Some(())
}

/// Declares the work, the linearity and the traps of an op that applies one named function.
pub(crate) fn scalar_function(rule: &mut RuleBuilder) {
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
        TosaMaximum if propagates_nan(body, rule.op) => Some(Combiner::Max),
        TosaMinimum if propagates_nan(body, rule.op) => Some(Combiner::Min),
        _ => combiner_of(kind).filter(|&combiner| combiner != Combiner::Sum),
    };
    if own.is_some() {
        rule.linear(own, [0, 1]);
    } else if matches!(kind, TosaIdentity | LinalgCopy | LinalgTranspose | LinalgBroadcast) {
        rule.work(Effort::Light, 0).linear(None, [0]);
    }
}

/// Whether a scalar op can fail on the arbitrary values that padding holds.
pub(crate) fn can_trap(kind: OpKind) -> bool {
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

fn local_constant(local: &mut Local) -> Option<ValueId> {
    let (body, op, ty) = (local.body, local.op, local.result_types[0]);
    let key = constant_key(body, op);
    let Attr::Dense { ty: global, literal } = body.attr(op, key)? else { return None };
    if !local.out.table().tensor(ty)?.is_static() {
        let whole = local.out.op(body.kind(op), &[], &[*global], body[op].attrs, &[]);
        let (whole, layout) = (local.out.result(whole), local.result_layout());
        return Some(local.out.reshard(whole, *global, Layout::whole(), layout));
    }
    let table = local.out.table_mut();
    let value = table.intern_attr(Attr::Dense { ty, literal: literal.clone() });
    let attrs = table.updated(body[op].attrs, &[(key, value)]);
    local.copy_with(&[], attrs).first().copied()
}

/// The combiner that an arith op is.
///
/// A product of floats is none: a part of it soon overflows where the whole, after a zero or a small term, does not.
pub(crate) fn combiner_of(kind: OpKind) -> Option<Combiner> {
    Some(match kind {
        OpKind::ArithAddf | OpKind::ArithAddi => Combiner::Sum,
        OpKind::ArithMuli => Combiner::Product,
        OpKind::ArithMaximumf | OpKind::ArithMaxsi => Combiner::Max,
        OpKind::ArithMinimumf | OpKind::ArithMinsi => Combiner::Min,
        OpKind::ArithMaxui => Combiner::UnsignedMax,
        OpKind::ArithMinui => Combiner::UnsignedMin,
        OpKind::ArithAndi => Combiner::And,
        OpKind::ArithOri => Combiner::Or,
        OpKind::ArithXori => Combiner::Xor,
        _ => return None,
    })
}

pub(crate) fn propagates_nan(body: &Body, op: OpId) -> bool {
    body.attr_id(op, Key::NAN_MODE).is_none()
        || body.text_attr(op, Key::NAN_MODE) == Some("PROPAGATE")
}
