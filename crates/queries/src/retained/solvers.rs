//! What the whole-function queries keep from one run to the next, so that an edit to a large function
//! does not cost them a whole run.

use std::sync::{Arc, Mutex, PoisonError};

use shardwright_propagation::{self as propagation, Callees, Propagator};
use shardwright_sharding::{Graph, Outline, Signature, Solution, Source};
use shardwright_spmd::{self as spmd, Decider, Decisions};

use crate::{Db, Function, Instance, Module, Policy};

/// A value that outlives revisions: its query reads nothing, and so never runs again.
#[derive(Default)]
struct Kept<T>(Mutex<T>);

impl<T: Default> Kept<T> {
    /// If `work` is cancelled or panics, the next run starts from nothing.
    fn update<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut value = std::mem::take(&mut *lock());
        let result = work(&mut value);
        *lock() = value;
        result
    }
}

/// Whether `function` is large, and may be asked about again after an edit.
fn is_worthwhile(db: Db, function: Function) -> bool {
    function.segments(db).len() > 1 && Module::get(db).policy(db) == Policy::Daemon
}

/// The last graph, and the one before it.
#[salsa::tracked(no_eq)]
fn last_graphs(_db: &dyn salsa::Database, _function: Function) -> Kept<[Arc<Graph>; 2]> {
    Kept::default()
}

#[salsa::tracked(no_eq)]
fn solvers<'db>(
    _db: &'db dyn salsa::Database,
    _instance: Instance<'db>,
) -> (Kept<Propagator>, Kept<Decider>) {
    Default::default()
}

/// [`Graph::link`].
pub(crate) fn link<'a>(
    db: Db,
    function: Function,
    signature: &Signature,
    segments: impl Iterator<Item = (&'a Arc<Outline>, &'a [Source])> + Clone,
) -> Arc<Graph> {
    if !is_worthwhile(db, function) {
        return Arc::new(Graph::link(signature, segments));
    }
    last_graphs(db, function).update(|[last, spare]| {
        // Salsa still holds the last graph, but it has let go of the one before.
        let graph = Arc::make_mut(spare);
        graph.catch_up(last);
        graph.relink(signature, segments);
        std::mem::swap(last, spare);
        last.clone()
    })
}

/// [`propagation::propagate`].
pub(crate) fn propagate(
    db: Db,
    instance: Instance,
    graph: &Graph,
    callees: &impl Callees,
) -> Solution {
    let request = instance.request(db);
    match is_worthwhile(db, instance.function(db)) {
        true => solvers(db, instance).0.update(|last| last.propagate(graph, request, callees)),
        false => propagation::propagate(graph, request, callees),
    }
}

/// [`spmd::decide`].
pub(crate) fn decide(
    db: Db,
    instance: Instance,
    graph: &Graph,
    solution: &Arc<Solution>,
) -> Vec<Arc<Decisions>> {
    let thrift = Module::get(db).thrift(db);
    match is_worthwhile(db, instance.function(db)) && !thrift.saves() {
        true => solvers(db, instance).1.update(|last| last.decide(graph, solution)),
        false => spmd::decide(graph, solution, thrift),
    }
}
