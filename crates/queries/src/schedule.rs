//! When the reshards of an instance start, if there is a machine.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_spmd::{Agenda, Schedule, Steps, steps};

use super::bodies::verified;
use super::form::form;
use super::graphs::{graph, rules};
use super::instances::{decisions_of, parts};
use super::{Db, Form, Instance, Module, Part, Piece, module};

/// The steps of one segment. They are kept, and the much larger ops that they become are not.
#[salsa::tracked]
pub fn spmd_body<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Steps> {
    let (piece, decisions) = (part.segment(db), decisions_of(db, part).clone()?);
    let (outline, map) = rules(db, piece).as_ref()?;
    Some(steps(verified(db, piece).as_ref()?, outline, map, decisions))
}

/// What the schedule changes in one segment. Without a machine there is none, and no query runs.
pub fn schedule_of<'db>(db: Db<'db>, part: Part<'db>) -> Option<&'db Schedule> {
    module::machine(db, Module::get(db)).as_ref().and_then(|_| own_schedule(db, part).as_deref())
}

/// Where it stays equal, the segment is not written again.
#[salsa::tracked]
fn own_schedule<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Arc<Schedule>> {
    schedules(db, part.instance(db)).as_ref()?.get(&part.segment(db)).cloned()
}

#[salsa::tracked(no_eq)]
fn schedules<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> Option<FxHashMap<Piece, Arc<Schedule>>> {
    let (module, function) = (Module::get(db), instance.function(db));
    // A collective that moves past a hand-written `send` or `recv` could wait for a device that waits for it.
    (form(db, module) != Form::Shard || module.explicit(db).is_empty()).then_some(())?;
    let (graph, machine) = (graph(db, function).as_ref()?, module::machine(db, module).as_ref()?);
    let agendas: Option<Vec<_>> =
        parts(db, instance).iter().map(|&it| agenda(db, it).as_ref()).collect();
    let most_in_flight = module.thrift(db).most_in_flight(machine.memory_bytes());
    let schedules = shardwright_spmd::schedule(graph, machine, &agendas?, most_in_flight);
    Some(function.segments(db).iter().copied().zip(schedules.into_iter().map(Arc::new)).collect())
}

#[salsa::tracked]
fn agenda<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Agenda> {
    let (piece, steps) = (part.segment(db), spmd_body(db, part).as_ref()?);
    let (body, (outline, map)) = (verified(db, piece).as_ref()?, rules(db, piece).as_ref()?);
    Some(Agenda::new(body, outline, map, steps, steps.decisions.machine.as_ref()?))
}
