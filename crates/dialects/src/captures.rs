//! The values that an op's regions take from outside.

use shardwright_ir::{BlockId, Body, Definition, OpId, ValueId};
use smallvec::SmallVec;

/// One use of an outer tensor inside an op's regions, such as the table of a lookup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    /// The op in the region that uses it.
    pub user: OpId,
    /// Which of that op's operands it is.
    pub operand: usize,
    /// The tensor.
    pub tensor: ValueId,
}

/// Each use of an outer ranked tensor inside the regions of `op`, in the order of the text.
pub fn captures(body: &Body, op: OpId) -> SmallVec<[Capture; 2]> {
    let mut found = SmallVec::new();
    outer_uses(body, op, |user, operand, value| {
        if body.tensor(value).is_some() {
            found.push(Capture { user, operand, tensor: value });
        }
    });
    found
}

/// Calls `visit` with the user, the operand number and the value of each use of an outer value
/// inside the regions of `op`.
pub(crate) fn outer_uses(body: &Body, op: OpId, mut visit: impl FnMut(OpId, usize, ValueId)) {
    // Blocks and ops are numbered in the order of writing, so those inside `op` are two ranges.
    let mut first_block: Option<BlockId> = None;
    for &region in body.regions(op) {
        first_block = body.blocks(region).iter().copied().chain(first_block).min();
    }
    let Some(first_block) = first_block else { return };
    let mut first_op = op;
    body.walk(op, &mut |inner| first_op = first_op.min(inner));
    body.walk(op, &mut |user| {
        for (operand, &value) in body.operands(user).iter().enumerate() {
            let is_inner = match body[value].definition {
                Definition::Result(definer) => (first_op..op).contains(&definer),
                Definition::Argument(block) => block >= first_block,
                Definition::Forward => false,
            };
            if !is_inner {
                visit(user, operand, value);
            }
        }
    });
}
