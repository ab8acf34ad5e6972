//! Regions that only combine their two arguments.

use shardwright_ir::{Body, OpId, OpKind};
use shardwright_sharding::Combiner;

use crate::arith::combiner_of;

/// The only op in the region of `op` and the combiner that it is, if it takes both arguments.
pub(super) fn combining_op(body: &Body, op: OpId) -> Option<(OpKind, Combiner)> {
    let block = body.region_entry(op, 0)?;
    let (&[only, _], &[first, second]) = (body.ops(block), body.arguments(block)) else {
        return None;
    };
    let combiner = combiner_of(body.kind(only))?;
    let takes_both = [[first, second], [second, first]].iter().any(|it| it == body.operands(only));
    (takes_both && body.yielded(block) == [body.result(only)])
        .then_some((body.kind(only), combiner))
}
