//! Propagation, once for each boundary that a function is asked to have.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_propagation::{self as propagation, Callees, Estimate, Offer, Request};
use shardwright_sharding::Solution;
use shardwright_spmd::Decisions;

use super::graphs::graph;
use super::recursion::is_opaque;
use super::retained::solvers;
use super::setting::{donations, sides};
use super::{Db, Function, Instance, Module, Part, Piece, module};

/// The instance that is called from outside.
#[salsa::tracked(returns(copy))]
pub fn entry<'db>(db: &'db dyn salsa::Database, function: Function) -> Instance<'db> {
    // Reading an input is what lets the value be freed.
    function.head(db);
    if module::pinned_functions(db, Module::get(db)).contains(&function) {
        return Instance::new(db, function, Request::Exact(Default::default()));
    }
    let mut offer = under_header(db, function, crate::plan::offer(db, function));
    for &(argument, result) in donations(db, function) {
        offer.tie(argument, result);
    }
    let planned = crate::plan::planned(db).filter(|planned| planned.function == function);
    for tie in planned.iter().flat_map(|planned| &planned.pins.ties) {
        offer.tie(tie.argument, tie.result);
    }
    Instance::new(db, function, Request::Entry(offer))
}

/// `offer`, with the annotations in the header of `function`.
fn under_header(db: Db, function: Function, offer: Offer) -> Offer {
    match sides(db, function) {
        Some(Ok(sides)) => offer.under(sides.grid.as_ref(), [&sides.arguments, &sides.results]),
        _ => offer,
    }
}

#[salsa::tracked]
pub fn parts<'db>(db: &'db dyn salsa::Database, instance: Instance<'db>) -> Vec<Part<'db>> {
    instance
        .function(db)
        .segments(db)
        .iter()
        .map(|&segment| Part::new(db, instance, segment))
        .collect()
}

#[salsa::tracked(returns(copy))]
pub(crate) fn arguments_part<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> Part<'db> {
    Part::new(db, instance, instance.function(db).head(db))
}

/// The choice for every op of an instance.
#[salsa::tracked(no_eq)]
pub(crate) fn propagate<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> Option<Arc<Solution>> {
    let function = instance.function(db);
    let graph = graph(db, function).as_ref()?;
    Some(Arc::new(solvers::propagate(db, instance, graph, &Oracle::of(db, function))))
}

#[salsa::tracked(no_eq)]
fn decisions<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> FxHashMap<Piece, Arc<Decisions>> {
    let function = instance.function(db);
    let (Some(graph), Some(solution)) = (graph(db, function), propagate(db, instance)) else {
        return FxHashMap::default();
    };
    let decided =
        solution.problems.is_empty().then(|| solvers::decide(db, instance, graph, solution));
    function.segments(db).iter().copied().zip(decided.unwrap_or_default()).collect()
}

/// One segment's decisions. Where they stay equal, the segment is not written again.
#[salsa::tracked]
pub fn decisions_of<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Arc<Decisions>> {
    decisions(db, part.instance(db)).get(&part.segment(db)).cloned()
}

/// The instance that each call site of `instance` needs, unless the call is dead.
#[salsa::tracked]
pub fn called_instances<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> Vec<Option<Instance<'db>>> {
    let function = instance.function(db);
    let (Some(graph), Some(solution)) = (graph(db, function), propagate(db, instance)) else {
        return Vec::new();
    };
    let called = |(site, boundary): (&shardwright_sharding::CallSite, &Option<_>)| {
        let callee = module::callee(db, function.scope(db).number, (*site.callee).into())?;
        Some(Instance::new(db, callee, Request::Exact(boundary.clone()?)))
    };
    graph.calls.iter().zip(&solution.calls).map(called).collect()
}

/// The boundary that `function` would like under `offer`. Most edits to it leave that equal.
#[salsa::tracked(returns(clone))]
fn estimate(db: &dyn salsa::Database, function: Function, offer: Offer) -> Arc<Estimate> {
    let graph = if is_opaque(db, function) { None } else { graph(db, function).as_ref() };
    let graph = graph.filter(|graph| graph.problems.is_empty());
    Arc::new(
        graph
            .map(|graph| {
                propagation::estimate(
                    graph,
                    &under_header(db, function, offer),
                    &Oracle::of(db, function),
                )
            })
            .unwrap_or_default(),
    )
}

/// Answers what a caller asks of its callees.
struct Oracle<'db> {
    db: Db<'db>,
    scope: u32,
}

impl<'db> Oracle<'db> {
    fn of(db: Db<'db>, function: Function) -> Self {
        Oracle { db, scope: function.scope(db).number }
    }
}

impl Callees for Oracle<'_> {
    fn estimate(&self, callee: &str, offer: &Offer) -> Arc<Estimate> {
        module::callee(self.db, self.scope, callee.into())
            .map(|function| estimate(self.db, function, offer.clone()))
            .unwrap_or_default()
    }

    fn poll(&self) {
        self.db.unwind_if_revision_cancelled();
    }
}
