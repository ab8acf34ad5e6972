//! What the whole-function queries keep from one run to the next, so that an edit to a large function
//! does not cost them a whole run. It changes how soon they answer, and never what.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use shardwright_partition::Decider;
use shardwright_propagation::Propagator;
use shardwright_sharding::Graph;

use super::{Db, Function, Instance, Module};

/// A value that outlives revisions: its query reads nothing, and so never runs again.
#[derive(Default)]
pub(super) struct Kept<T>(Mutex<T>);

impl<T: Default> Kept<T> {
    /// If `work` is cancelled or panics, the next run starts from nothing.
    pub(super) fn update<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut value = std::mem::take(&mut *lock());
        let result = work(&mut value);
        *lock() = value;
        result
    }
}

/// Whether `function` is large, and may be asked about again after an edit.
pub(super) fn is_worthwhile(db: Db, function: Function) -> bool {
    function.segments(db).len() > 1 && !Module::get(db).is_asked_once(db).load(Ordering::Relaxed)
}

/// The last graph, and the one before it.
#[salsa::tracked(no_eq)]
pub(super) fn last_graphs(_db: &dyn salsa::Database, _function: Function) -> Kept<[Arc<Graph>; 2]> {
    Kept::default()
}

#[salsa::tracked(no_eq)]
pub(super) fn solvers<'db>(
    _db: &'db dyn salsa::Database,
    _instance: Instance<'db>,
) -> (Kept<Propagator>, Kept<Decider>) {
    Default::default()
}
