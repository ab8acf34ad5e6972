//! Outer tensors that the body of a structured op reads with `tensor.extract`.

use shardwright_ir::{DYNAMIC, IntPredicate, IteratorKind, Key, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Combiner, Effort, Factor, Role};
use smallvec::SmallVec;

use super::dataflow::unwrapped;
use super::nest::Nest;
use crate::builder::RuleBuilder;
use crate::facts::{Index, Indices, Said};

/// Says how each capture is indexed. If the op is `assigned` one element of a table, the devices that
/// lack that element can yield zero, which makes the table's other dimensions a sum.
pub(super) fn describe(rule: &mut RuleBuilder, nest: &Nest, assigned: bool) {
    let (body, op) = (rule.body, rule.op);
    let indices = Indices::new(body, rule.facts, op, &nest.loops, &nest.sizes);
    let yielded = body
        .region_entry(op, 0)
        .and_then(|block| body.defining_op(unwrapped(body, *body.yielded(block).first()?)));
    for (port, capture) in (body.operands(op).len()..).zip(rule.captures) {
        let operands = body.operands(capture.user);
        match body.kind(capture.user) {
            OpKind::TensorDim if rule.facts.int(body, operands[1]).is_some() => {
                rule.role(port, Role::Shape);
            }
            OpKind::TensorExtract => {
                let sum = rule.combiner(0, Combiner::Sum).filter(|_| {
                    assigned && yielded == Some(capture.user) && !is_inspected(rule, capture.user)
                });
                let mut accesses = SmallVec::<[Access; 5]>::new();
                for (dim, (&index, &size)) in
                    operands[1..].iter().zip(body.shape(capture.tensor)).enumerate()
                {
                    let extent = rule.facts.extent(capture.tensor, dim);
                    let is_kept_whole = extent.is_some_and(|extent| extent.said == Said::Whole);
                    let index = if size == DYNAMIC && !is_kept_whole {
                        without_broadcast(rule, index)
                    } else {
                        index
                    };
                    let is_new = |access: &Access| {
                        accesses.iter().all(|other| other.factor() != access.factor())
                    };
                    let local = indices
                        .of(index)
                        .and_then(|index| access(rule, nest, index, size))
                        .filter(is_new);
                    accesses.push(local.unwrap_or_else(|| {
                        if sum.is_some() && size != 1 && !is_kept_whole {
                            rule.reduction().into()
                        } else {
                            Access::Whole
                        }
                    }));
                }
                rule.operand(port, accesses);
                if let Some(sum) = sum {
                    rule.combine(0, sum, None).work(Effort::Light, 0);
                }
            }
            _ => {}
        }
    }
}

/// Whether the body does more with the element that `lookup` gives than yield it.
fn is_inspected(rule: &RuleBuilder, lookup: OpId) -> bool {
    let (body, mut found) = (rule.body, false);
    body.walk(rule.op, &mut |user| {
        let hands_on = body.kind(user) == OpKind::LinalgYield
            || body.kind(user) == OpKind::TensorFromElements
                && body.shape(body.result(user)).is_empty();
        found |= !hands_on
            && body.operands(user).iter().any(|&it| unwrapped(body, it) == body.result(lookup));
    });
    found
}

/// How a dimension of `size` is indexed, if that follows a loop.
fn access(rule: &mut RuleBuilder, nest: &Nest, index: Index, size: i64) -> Option<Access> {
    let (position, stride) = index.term?;
    let (factor, trips) = (Factor::new(position), nest.sizes[position]);
    if index.as_loop().is_some() && size == trips {
        // The two may differ at run time, and then the table's borders are moved.
        rule.info(factor).contiguous |= size == DYNAMIC;
        return Some(factor.into());
    }
    let is_window = size != DYNAMIC
        && trips != DYNAMIC
        && nest.loops.iterators[position] == IteratorKind::Parallel;
    is_window.then_some(Access::Window { factor, stride, offset: index.offset, extent: 1 })
}

/// The `i` of `size == 1 ? 0 : i`, with which torch-mlir broadcasts a dynamic dimension. A dimension
/// that is split is longer, and the lowering asserts that the two agree.
fn without_broadcast(rule: &RuleBuilder, index: ValueId) -> ValueId {
    let body = rule.body;
    let defined_by = |value, kind| body.defining_op(value).filter(|&op| body.kind(op) == kind);
    let stripped = || {
        let &[condition, zero, other] = body.operands(defined_by(index, OpKind::ArithSelect)?)
        else {
            return None;
        };
        let test = defined_by(condition, OpKind::ArithCmpi)?;
        let is_unit_test = body.int_attr(test, Key::PREDICATE) == Some(IntPredicate::Eq as i64)
            && rule.facts.int(body, body.operands(test)[1]) == Some(1);
        let size = body.operands(test)[0];
        let block = body.region_entry(rule.op, 0)?;
        let is_outer = !body.arguments(block).contains(&size)
            && body.defining_op(size).is_none_or(|op| op < body.ops(block)[0]);
        (is_unit_test && is_outer && rule.facts.int(body, zero) == Some(0)).then_some(other)
    };
    stripped().unwrap_or(index)
}
