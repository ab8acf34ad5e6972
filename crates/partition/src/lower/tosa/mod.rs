//! Ops of the tosa dialect on shards.

use super::{Local, Results};

pub(super) fn lower(_local: &mut Local) -> Option<Results> {
    None
}
