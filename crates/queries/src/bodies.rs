//! The bodies that the pipeline works on: those of the text, in one block and with their helpers in place.

use std::sync::Arc;

use shardwright_dialects::{Helper, with_helpers};
use shardwright_ir::verify::Around;
use shardwright_ir::{Body, OpId};

use super::module::callee;
use super::note::Anchor;
use super::parsing::{is_valid, parse_text, parsed_ops, well_formed};
use super::{Db, Function, Piece};

/// How deeply the calls between helpers may nest.
const HELPER_DEPTH: u8 = 3;

/// The ops of a segment in one block, if they are well formed.
#[salsa::tracked(no_eq)]
pub(crate) fn verified(db: &dyn salsa::Database, segment: Piece) -> Option<Arc<Body>> {
    let body = well_formed(db, segment)?;
    let Some(function) = segment.function(db).filter(|_| segment.ops(db).is_none()) else {
        return Some(body);
    };
    Some(with_helpers(&body, &|name| find(db, function, name, HELPER_DEPTH)).map_or(body, Arc::new))
}

fn find<'db>(db: Db<'db>, caller: Function, name: &str, depth: u8) -> Option<&'db Helper> {
    let function = callee(db, caller.scope(db).number, name.into())?;
    helper(db, function, depth.checked_sub(1)?).as_ref()
}

/// It is read in one piece, so that it is the same wherever its segments end.
#[salsa::tracked]
fn helper(db: &dyn salsa::Database, function: Function, depth: u8) -> Option<Helper> {
    let mut count = 0;
    for &segment in function.segments(db) {
        let (body, _) = parsed_ops(db, segment).as_ref()?;
        count += body.op_count();
        (count <= Helper::MOST_OPS && body.all_ops().all(|op| Helper::may_have(body, op)))
            .then_some(())?;
    }
    let body = parse_text(db, &function.text(db).into()).ok()?.body;
    let (&[op], []) = (body.ops(body.entry()), body.arguments(body.entry())) else { return None };
    is_valid(&body, Around::Module).then_some(())?;
    Helper::of(&body, op, &|name| find(db, function, name, depth))
}

impl Anchor {
    /// An op of the [verified](verified) body of `segment`, which may be a rewritten one.
    pub(crate) fn of_verified(db: Db, segment: Piece, op: OpId) -> Anchor {
        Anchor::Op(segment, verified(db, segment).as_ref().map_or(op, |it| it.origin(op)))
    }
}
