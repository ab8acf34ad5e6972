//! Facts about constants.

use std::sync::Arc;

use shardwright_ir::{Attr, Body, Elements, Family, Key, OpId, OpKind};

use super::{Fact, Facts, MOST_INTS, constant_key};

/// A longer literal is a weight, which no rule needs to read.
const LONGEST_LITERAL: usize = 1 << 16;

#[inline]
pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Arc<Fact>> {
    match body.kind(op) {
        kind if kind.family() == Family::Constant => literal(body, op).map(Arc::new),
        OpKind::LinalgFill | OpKind::TensorSplat => {
            let value = body.operands(op)[0];
            let keeps_type = body.ty(value) == body.table().element(body.ty(body.result(op)));
            facts.of(value).filter(|_| keeps_type).cloned()
        }
        _ => None,
    }
}

/// The bit pattern of a scalar constant.
pub(super) fn scalar(body: &Body, op: OpId) -> Option<u64> {
    match body.attr(op, Key::VALUE) {
        Some(&Attr::Number { bits, .. }) if body.kind(op).family() == Family::Constant => {
            Some(bits)
        }
        _ => None,
    }
}

fn literal(body: &Body, op: OpId) -> Option<Fact> {
    if let Some(bits) = scalar(body, op) {
        return Some(Fact { splat: Some(bits), ..Fact::default() });
    }
    let attr = body.attr_id(op, constant_key(body, op))?;
    let Attr::Dense { ty, literal } = &body.table()[attr] else { return None };
    let count = body.table().tensor(*ty)?.element_count()?;
    let elements =
        (literal.len() <= LONGEST_LITERAL).then(|| Elements::of(body.table(), attr))?.ok()?;
    if elements.scalar.is_float() || count > MOST_INTS {
        return Some(Fact { splat: elements.splat(), ..Fact::default() });
    }
    let ints =
        elements.ints().collect::<Vec<_>>().into_iter().cycle().take(count as usize).collect();
    Some(Fact::of_ints(ints, &body.table().tensor(*ty)?.shape, elements.scalar))
}
