//! The loops and branches of the scf dialect.
//!
//! Layouts flow through most, and every device runs every iteration. A nest of loops that only moves and
//! combines elements, such as a scatter or a scan, is one op instead, whose iterations the devices share.

mod flow;
mod local;
mod nest;
mod rule;

use shardwright_ir::OpKind;

pub(crate) use flow::flow;
pub(crate) use rule::is_one_op;

use crate::entry::Entry;

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
    (kind == OpKind::ScfFor).then_some(Entry::new(rule::describe, "").locals(local::write))
}
