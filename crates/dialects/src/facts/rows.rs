//! Matrices that are looked up in a table, such as the weights of each token's expert.
//!
//! Where the table is split, all of such a matrix comes from one device.

use shardwright_ir::stablehlo::GatherDimensions;
use shardwright_ir::structured::{inputs_and_inits, loops};
use shardwright_ir::{AffineExpr, Body, Key, OpId, OpKind, ValueId};

use super::Facts;

/// The [rows](super::Fact::rows) of the one result of `op`.
#[inline]
pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<u64> {
    let source = *body.operands(op).first()?;
    if let Some(rows) = facts.of(source).and_then(|fact| fact.rows) {
        return moved(body, op, rows).filter(|_| body.shape(body.result(op)).len() < 64);
    }
    matches!(body.kind(op), OpKind::StablehloGather | OpKind::LinalgGeneric).then_some(())?;
    let is_float = |value| body.table().scalar(body.ty(value)).is_some_and(|it| it.is_float());
    let (result, index) =
        (body.result(op), body.operands(op)[usize::from(body.regions(op).is_empty())]);
    let shape = body.shape(result);
    ((2..64).contains(&shape.len())
        && (!is_float(index) || body.operands(op).len() == 1)
        && is_float(result))
    .then_some(())?;
    let rows = match GatherDimensions::of(body, op) {
        Some(dims) => dims.batch_dims(shape.len()).fold(0, |rows, (dim, _)| rows | 1 << dim),
        None => inputs_and_inits(body, op)
            .0
            .iter()
            .all(|&it| !is_float(it))
            .then(|| looked_up(body, op))??,
    };
    let others = (0..shape.len()).filter(|&dim| rows >> dim & 1 == 0 && shape[dim] > 1);
    (others.count() >= 2).then_some(rows)
}

/// The loops of a `linalg.generic` on which the row of its one table can depend.
fn looked_up(body: &Body, op: OpId) -> Option<u64> {
    let (block, loops) = (body.region_entry(op, 0)?, loops(body, op)?);
    let (written, read) = loops.maps.split_last()?;
    let ranks = (0..loops.iterators.len() as u32).map(AffineExpr::Dim);
    written.results.iter().cloned().eq(ranks).then_some(())?;
    let lookup = body.defining_op(*body.yielded(block).first()?)?;
    (body.kind(lookup) == OpKind::TensorExtract).then_some(())?;
    let loop_of = |value: ValueId| {
        let index = body.defining_op(value).filter(|&it| body.kind(it) == OpKind::LinalgIndex)?;
        Some(body.int_attr(index, Key::DIM)? as usize)
    };
    let mut rows = 0;
    for index in read.iter().flat_map(|map| &map.results) {
        rows |= index.linear()?.terms.iter().fold(0, |bits, term| bits | 1 << term.0);
    }
    let (table, shape) = (body.shape(body.operands(lookup)[0]), body.shape(body.result(op)));
    body.walk(op, &mut |user| {
        for (at, position) in body.operands(user).iter().enumerate() {
            let Some(position) = loop_of(*position) else { continue };
            let is_plain = user == lookup
                && shape[position] > 0
                && table[at - 1] == shape[position]
                && body.operands(user).iter().filter(|&&it| loop_of(it) == Some(position)).count()
                    == 1;
            rows |= u64::from(!is_plain) << position;
        }
    });
    Some(rows)
}

/// The rows after an op that only moves the elements of its first operand.
fn moved(body: &Body, op: OpId, rows: u64) -> Option<u64> {
    use OpKind::*;
    let [from, to] = [body.operands(op)[0], body.result(op)].map(|value| body.shape(value));
    let bits = |varies: &dyn Fn(usize) -> bool| {
        (0..to.len().min(64)).fold(0, |bits, dim| bits | u64::from(varies(dim)) << dim)
    };
    match body.kind(op) {
        LinalgTranspose | StablehloTranspose => {
            Some(bits(&|dim| rows >> body.array_attr(op, Key::PERMUTATION)[dim] & 1 == 1))
        }
        TensorExpandShape | TensorCollapseShape | StablehloReshape => {
            from.iter().chain(to).all(|&size| size > 0).then_some(())?;
            let place = |shape: &[i64], dim: usize| shape[dim..].iter().product::<i64>();
            // A dimension keeps to one row if it lies above or below each digit that the row follows.
            let meets = |dim: usize, old: usize| {
                place(from, old + 1) % place(to, dim) != 0
                    && place(to, dim + 1) % place(from, old) != 0
            };
            Some(bits(&|dim| (0..from.len()).any(|old| rows >> old & 1 == 1 && meets(dim, old))))
        }
        _ => None,
    }
}
