//! A `while` that goes through stacks one index at a time, and only moves and combines elements, is one op.
//!
//! That is how JAX writes a scatter, a running sum or an append to a cache as a loop. Each device then runs the
//! trips whose indices it has. Layouts flow through any other loop, and every device runs all of its trips.

mod carries;
mod counting;
mod dimensions;
mod local;
mod rule;

use shardwright_ir::OpKind;

pub(super) use counting::counter;
pub(crate) use rule::is_one_op;

use crate::entry::Entry;

const SUMMARY: &str = "Layouts flow through it. The devices share the trips of one that only moves and combines elements.";

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    (kind == OpKind::StablehloWhile)
        .then_some(Entry::new(rule::describe, SUMMARY).locals(local::write))
}
