//! Asks the queries, in parallel, and puts their answers together. Rayon must not run inside a query.

mod apart;
mod assemble;
mod build;
mod naming;
mod order;
mod report;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use shardwright_ir::shard::Grid;
use shardwright_syntax::Release;

pub(crate) use apart::build_apart;
pub(crate) use assemble::{function_output, module_output};
pub(crate) use build::{fits_entry, function_errors, prepare};
pub(crate) use order::{callees_first, opaque_nodes};
pub(crate) use report::diagnostics;

use crate::queries::note::{Anchor, Note};
use crate::queries::{Database, Function};
use build::Built;

/// The finished entry instances of the functions that call nothing, and that no edit has touched since.
///
/// Asking salsa whether a function's answers still hold costs a tenth of working them out, which is too
/// much with a thousand functions.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    /// What the functions were built with that an edit to another function can change: the release,
    /// and the function and the grid of the plan.
    basis: (Release, Option<(Function, Arc<Grid>)>),
    functions: FxHashMap<Function, Arc<Built>>,
}

impl Cache {
    pub(crate) fn clear(&self) {
        self.lock().functions.clear();
    }

    pub(crate) fn forget(&self, function: Function) {
        self.lock().functions.remove(&function);
    }

    fn lock(&self) -> MutexGuard<'_, Cached> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Maps `items` in parallel, each thread with its own handle on the database. They are started in order.
pub(crate) fn par_map<T: Sync, R: Send>(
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
