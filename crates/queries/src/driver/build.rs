//! From instances to their text, or to their errors.

use std::sync::Arc;

use shardwright_partition::outer_mesh;

use super::tasks::{guarded, par_map};
use crate::errors::{explain_errors, is_sound, symbols_fit};
use crate::form::form;
use crate::graphs::{graph, rules};
use crate::instances::{decisions_of, parts, propagate};
use crate::module::prepare_pins;
use crate::note::{Anchor, Note};
use crate::parsing::{parse_header, well_formed};
use crate::printing::{print_header, print_segment};
use crate::retained::texts::Built;
use crate::setting::sides;
use crate::{Database, Form, Function, Instance, Part, Piece, interface};

/// The head of each large one of `functions`, and then the segments of those that are `wanted`.
fn pieces(
    db: &Database,
    functions: &[Function],
    wanted: impl Fn(Function) -> bool,
) -> Vec<(Function, Option<Piece>)> {
    let heads = functions.iter().filter(|&&it| is_large(db, it)).map(|&it| (it, None));
    let segments = functions.iter().filter(|&&it| wanted(it)).flat_map(|&function| {
        function.segments(db).iter().map(move |&segment| (function, Some(segment)))
    });
    heads.chain(segments).collect()
}

fn is_large(db: &Database, function: Function) -> bool {
    function.segments(db).len() > 1
}

/// Parses in parallel what must be known before any function is built.
pub(super) fn read_ahead(db: &Database) {
    let functions = db.module().functions(db);
    // A call needs the names of all functions, so segments would wait for a long head.
    let may_call = functions.len() > 1;
    let mut tasks = pieces(db, functions, |_| true);
    tasks.retain(|task| may_call || task.1.is_some());
    par_map(db, &tasks, |db, &(function, segment)| {
        guarded(Anchor::File, || match segment {
            Some(segment) => {
                prepare_pins(db, segment);
                (may_call && is_large(db, function)).then(|| well_formed(db, segment));
            }
            None => interface::prepare(db, function, None),
        })
    });
}

/// Works out the rules of `functions`, with the segments of a large one in parallel.
pub(crate) fn prepare(db: &Database, functions: &[Function]) {
    let tasks = pieces(db, functions, |function| is_large(db, function));
    // A panic is met again, and reported, when the function is built.
    par_map(db, &tasks, |db, &(function, segment)| {
        guarded(Anchor::File, || {
            interface::prepare(db, function, segment);
            segment.map(|segment| symbols_fit(db, segment))
        })
    });
    // The segments are started in order, so the facts that one imports are ready or nearly so.
    par_map(db, &tasks, |db, &(function, segment)| {
        guarded(Anchor::File, || match segment {
            Some(segment) => symbols_fit(db, segment) && rules(db, segment).is_some(),
            None => sides(db, function).is_some(),
        })
    });
}

/// What keeps any function from being partitioned.
pub fn errors(db: &Database) -> Vec<Note> {
    let functions = db.module().functions(db);
    prepare(db, functions);
    par_map(db, functions, |db, &function| function_errors(db, function)).concat()
}

/// What keeps `function` from being partitioned.
pub(crate) fn function_errors(db: &Database, function: Function) -> Vec<Note> {
    if !is_sound(db, function) {
        return explain_errors(db, function).clone();
    }
    if let Some(Err(problem)) = sides(db, function) {
        return vec![Note::of_problem(problem, Anchor::Function(function))];
    }
    let segments = function.segments(db);
    let Some(graph) = graph(db, function) else {
        let of_segment = |&segment: &Piece| {
            rules(db, segment).iter().flat_map(|(_, map)| &map.problems).map(move |problem| {
                Note::of_problem(problem, Anchor::of_verified(db, segment, problem.op))
            })
        };
        return segments.iter().flat_map(of_segment).collect();
    };
    let note = |problem: &shardwright_sharding::GraphProblem| {
        let segment = segments[problem.segment];
        let anchor = rules(db, segment).as_ref().map_or(Anchor::Function(function), |(_, map)| {
            Anchor::of_verified(db, segment, map.ops[problem.node])
        });
        Note::error(anchor, &problem.message).with_help(problem.help)
    };
    graph.problems.iter().map(note).chain(crate::fit::errors_of(db, function)).collect()
}

/// A share of the work on a large function.
#[derive(Clone, Copy)]
enum Task<'db> {
    Decisions(Instance<'db>),
    Header(Instance<'db>),
    Segment(Part<'db>),
}

/// A panic is met again, and reported, when the function is built.
fn run(db: &Database, tasks: &[Task]) {
    par_map(db, tasks, |db, &task| {
        guarded(Anchor::File, || match task {
            Task::Decisions(instance) => decisions_of(db, parts(db, instance)[0]).is_some(),
            Task::Header(instance) => print_header(db, instance).is_ok(),
            Task::Segment(part) => print_segment(db, part).is_some(),
        })
    });
}

/// Small functions are built one per task, so that each stays in the processor's cache. Each comes
/// with whether it has calls.
pub(super) fn build(db: &Database, instances: &[Instance]) -> Vec<(Arc<Built>, bool)> {
    let is_shared = |instance: &Instance| {
        let function = instance.function(db);
        is_large(db, function) && guarded(Anchor::File, || is_sound(db, function)) == Ok(true)
    };
    let large: Vec<Instance> = instances.iter().copied().filter(is_shared).collect();
    // The thread that links a graph then also solves and decides it, in memory that it has used or freed.
    par_map(db, &large, |db, &it| guarded(Anchor::File, || propagate(db, it).is_some()));
    // A header needs only the boundary, so it is written while the segments are decided and written.
    let wholes = large.iter().flat_map(|&it| [Task::Decisions(it), Task::Header(it)]);
    let segments = large.iter().flat_map(|&it| parts(db, it)).map(|&part| Task::Segment(part));
    run(db, &Vec::from_iter(wholes.chain(segments)));
    par_map(db, instances, |db, &instance| {
        let failed = |note| Built { notes: vec![note], ..Built::default() };
        let built = guarded(Anchor::Function(instance.function(db)), || build_one(db, instance))
            .unwrap_or_else(failed);
        let has_calls = built.segments.iter().any(|segment| segment.call_sites > 0);
        (Arc::new(built), has_calls)
    })
}

pub(super) fn build_one(db: &Database, instance: Instance) -> Built {
    let function = instance.function(db);
    let header = parse_header(db, function).as_ref().map(|header| header.function());
    let mut built = Built {
        name: header.map(|header| header.name.into()),
        is_public: header.is_none_or(|header| header.is_public),
        notes: function_errors(db, function),
        ..Built::default()
    };
    if !built.notes.is_empty() {
        return built;
    }
    let is_wrapped = form(db, db.module()) == Form::Manual && instance.request(db).is_entry();
    built.grid = propagate(db, instance).as_ref().and_then(|solution| {
        let grid = solution.grid.as_ref()?;
        Some(if is_wrapped { outer_mesh(&solution.boundary, grid) } else { grid.clone() })
    });
    built.segments = parts(db, instance)
        .iter()
        .map(|&part| {
            print_segment(db, part).clone().expect("a function without errors has decisions")
        })
        .collect();
    built.notes = built.segments.iter().flat_map(|segment| segment.notes.iter().cloned()).collect();
    match print_header(db, instance) {
        Ok((head, tail)) => (built.head, built.tail) = (head.clone(), tail.clone()),
        Err(note) => built.notes.push(note.clone()),
    }
    built
}
