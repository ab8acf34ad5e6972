//! Running tasks in parallel, and so that a panic in one spares the others.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rayon::prelude::*;

use crate::Database;
use crate::note::{Anchor, Note};

/// Maps `items` in parallel, each thread with its own handle on the database. They are started in order.
pub fn par_map<T: Sync, R: Send>(
    db: &Database,
    items: &[T],
    map: impl Fn(&Database, &T) -> R + Send + Sync,
) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(|item| map(db, item)).collect();
    }
    let numbered = items.iter().enumerate().par_bridge();
    let mut mapped: Vec<(usize, R)> =
        numbered.map_with(db.clone(), |db, (number, item)| (number, map(db, item))).collect();
    mapped.sort_by_key(|entry| entry.0);
    mapped.into_iter().map(|entry| entry.1).collect()
}

/// Runs `work`, and turns a panic into an error at `anchor`. A cancellation goes on unwinding.
pub(crate) fn guarded<R>(anchor: Anchor, work: impl FnOnce() -> R) -> Result<R, Note> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload: Box<dyn Any + Send>| {
        if payload
            .downcast_ref()
            .is_some_and(|cause| !matches!(cause, salsa::Cancelled::PropagatedPanic))
        {
            resume_unwind(payload);
        }
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| payload.downcast_ref::<&str>().copied());
        Note::error(anchor, format!("internal error: {}", text.unwrap_or("a query failed")))
            .with_help("this is a bug in Shardwright; please report it with this input")
    })
}
