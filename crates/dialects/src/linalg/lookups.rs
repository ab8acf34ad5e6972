//! Outer tensors that the body of a structured op reads with `tensor.extract`.

use rustc_hash::FxHashSet;
use shardwright_ir::{DYNAMIC, Family, IntPredicate, IteratorKind, Key, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Factor, FactorKind, Role, TensorSize};
use smallvec::SmallVec;

use super::nest::Nest;
use crate::arith::can_trap;
use crate::builder::RuleBuilder;
use crate::facts::{Index, Indices, Said, in_body};

/// Says how each capture is indexed. If the op's one result `can_combine`, the devices that lack the
/// element of one table can add nothing to it, which makes that table's other dimensions a reduction.
/// Returns whether it has done that.
pub(super) fn describe(rule: &mut RuleBuilder, nest: &Nest, can_combine: bool) -> bool {
    let (body, op) = (rule.body, rule.op);
    let indices = Indices::new(body, rule.facts, op, &nest.loops, &nest.sizes);
    // The largest table with dimensions that follow no loop, and those.
    let mut largest: Option<(f64, usize, SmallVec<[usize; 4]>)> = None;
    for (port, capture) in (body.operands(op).len()..).zip(rule.captures) {
        let (operands, shape) = (body.operands(capture.user), body.shape(capture.tensor));
        match body.kind(capture.user) {
            OpKind::TensorDim if rule.facts.int(body, operands[1]).is_some() => {
                rule.role(port, Role::Shape);
            }
            OpKind::TensorExtract => {
                let (mut accesses, mut free) = (SmallVec::<[Access; 5]>::new(), SmallVec::new());
                for (dim, (&index, &size)) in operands[1..].iter().zip(shape).enumerate() {
                    let extent = rule.facts.extent(capture.tensor, dim);
                    let is_kept_whole = extent.is_some_and(|extent| extent.said == Said::Whole);
                    let index = if size == DYNAMIC && !is_kept_whole {
                        without_broadcast(rule, index)
                    } else {
                        index
                    };
                    let is_new = |factor| accesses.iter().all(|it| it.factor() != factor);
                    let local = match indices.of(index) {
                        Some(index) => {
                            access(rule, nest, index, size).filter(|it| is_new(it.factor()))
                        }
                        None => computed(rule, nest, (index, size), |it| is_new(Some(it))),
                    };
                    free.extend((local.is_none() && size != 1 && !is_kept_whole).then_some(dim));
                    accesses.push(local.unwrap_or(Access::Whole));
                }
                rule.operand(port, accesses);
                let count = shape.iter().map(|&size| TensorSize::nominal(size)).product();
                if can_combine
                    && !free.is_empty()
                    && largest.as_ref().is_none_or(|other| other.0 < count)
                    && is_harmless(rule, capture.user)
                {
                    largest = Some((count, port, free));
                }
            }
            _ => {}
        }
    }
    let Some((_, port, free)) = largest else { return false };
    let rank = rule.shape(port).len();
    let access =
        |dim| if free.contains(&dim) { rule.lookup().into() } else { rule.access(port, dim) };
    let accesses: SmallVec<[Access; 5]> = (0..rank).map(access).collect();
    rule.operand(port, accesses);
    true
}

/// Whether `lookup` runs in every iteration, and nothing that depends on its element could fail on another.
fn is_harmless(rule: &RuleBuilder, lookup: OpId) -> bool {
    let body = rule.body;
    let ops = body.region_entry(rule.op, 0).map_or(&[][..], |block| body.ops(block));
    let Ok(at) = ops.binary_search(&lookup) else { return false };
    let mut dependent = FxHashSet::from_iter([body.result(lookup)]);
    ops[at + 1..].iter().all(|&op| {
        let uses = |op| body.operands(op).iter().any(|it| dependent.contains(it));
        let (kind, mut depends) = (body.kind(op), uses(op));
        body.walk(op, &mut |inner| depends |= uses(inner));
        dependent.extend(body.results(op).filter(|_| depends));
        !depends
            || kind.is_arithmetic() && !can_trap(kind)
            || kind.family() == Family::Terminator
            || kind == OpKind::TensorFromElements
            || kind == OpKind::TensorExtract && body.operands(op).len() == 1
    })
}

/// How a dimension of `size` is indexed, if the formula of `index` keeps it near a loop that `is_free`.
fn computed(
    rule: &mut RuleBuilder,
    nest: &Nest,
    (index, size): (ValueId, i64),
    is_free: impl Fn(Factor) -> bool,
) -> Option<Access> {
    let formula = in_body(rule.body, rule.facts, (rule.op, &nest.loops), index)?;
    (0..nest.sizes.len()).map(Factor::new).filter(|&it| is_free(it)).find_map(|factor| {
        (size > 1 && rule.info(factor).kind != FactorKind::Fixed).then_some(())?;
        rule.listed(factor, formula.spans(&nest.sizes, factor.index(), [0, size - 1])?, size)
    })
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
