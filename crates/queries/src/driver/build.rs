//! Partitions functions, and the copies of their callees that they need.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::limits;
use shardwright_propagation::Request;
use shardwright_sharding::Boundary;

use super::{guarded, par_map};
use crate::errors::{explain_errors, is_sound, symbols_fit};
use crate::graphs::{graph, rules};
use crate::instances::{called_instances, callee_names, decisions_of, entry, parts, propagate};
use crate::note::{Anchor, Note};
use crate::parsing::parse_header;
use crate::printing::{boundary, spmdize, spmdize_header};
use crate::source::Built;
use crate::{Database, Function, Instance, Part, Piece, interface, plan};

/// An instance in the output.
pub(super) struct Copy {
    pub(super) function: Function,
    pub(super) is_entry: bool,
    pub(super) built: Arc<Built>,
    /// The copy that each call site needs.
    pub(super) callees: Vec<Option<usize>>,
}

/// Works out the rules of `functions`, with the segments of a large one in parallel.
pub(crate) fn prepare(db: &Database, functions: &[Function]) {
    let large: Vec<Function> =
        functions.iter().copied().filter(|function| function.segments(db).len() > 1).collect();
    let segments: Vec<(Function, Piece)> = large
        .iter()
        .flat_map(|&function| function.segments(db).iter().map(move |&segment| (function, segment)))
        .collect();
    let firsts = large.iter().map(|&function| (function, None));
    let tasks: Vec<(Function, Option<Piece>)> = firsts
        .chain(segments.iter().map(|&(function, segment)| (function, Some(segment))))
        .collect();
    // A panic is met again, and reported, when the function is built.
    par_map(db, &tasks, |db, &(function, segment)| {
        guarded(Anchor::File, || {
            interface::prepare(db, function, segment);
            segment.map(|segment| symbols_fit(db, segment))
        })
    });
    // The segments are started in order, so the facts that one imports are ready or nearly so.
    par_map(db, &segments, |db, &(_, segment)| {
        guarded(Anchor::File, || symbols_fit(db, segment) && rules(db, segment).is_some())
    });
}

/// What keeps `function` from being partitioned.
pub(crate) fn function_errors(db: &Database, function: Function) -> Vec<Note> {
    if !is_sound(db, function) {
        return explain_errors(db, function).clone();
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
    graph.problems.iter().map(note).chain(plan::errors_of(db, function)).collect()
}

/// Builds the entry instance of each of `roots`, and all that they call. `known` has those of them that
/// are built already, which call nothing.
pub(super) fn copies(
    db: &Database,
    roots: &[Function],
    known: &FxHashMap<Function, Arc<Built>>,
) -> Result<Vec<Copy>, Note> {
    let unbuilt = |function: Function, is_entry| Copy {
        function,
        is_entry,
        built: Arc::default(),
        callees: Vec::new(),
    };
    let entry_copy = |&function: &Function| match known.get(&function) {
        Some(built) => Copy { function, is_entry: true, built: built.clone(), callees: Vec::new() },
        None => unbuilt(function, true),
    };
    let mut copies: Vec<Copy> = roots.iter().map(entry_copy).collect();
    let open = roots.iter().enumerate().filter(|(_, function)| !known.contains_key(function));
    let mut wave: Vec<(usize, Instance)> =
        open.map(|(number, &function)| (number, entry(db, function))).collect();
    let mut numbers = FxHashMap::<Instance, usize>::default();
    let mut counts = FxHashMap::<Function, usize>::default();
    let mut root_numbers = None;
    while !wave.is_empty() {
        let built = build(db, &wave.iter().map(|entry| entry.1).collect::<Vec<_>>());
        for ((number, instance), built) in std::mem::take(&mut wave).into_iter().zip(built) {
            let calls = built.segments.iter().any(|segment| segment.call_sites > 0);
            copies[number].built = Arc::new(built);
            for &callee in if calls { &called_instances(db, instance)[..] } else { &[] } {
                let found = callee.map(|callee| {
                    *numbers.entry(callee).or_insert_with(|| {
                        let function = callee.function(db);
                        let root_numbers = root_numbers.get_or_insert_with(|| {
                            roots.iter().copied().zip(0..).collect::<FxHashMap<_, usize>>()
                        });
                        root_numbers
                            .get(&function)
                            .copied()
                            .filter(|_| fits_entry(db, callee))
                            .unwrap_or_else(|| {
                                *counts.entry(function).or_default() += 1;
                                wave.push((copies.len(), callee));
                                copies.push(unbuilt(function, false));
                                copies.len() - 1
                            })
                    })
                });
                copies[number].callees.push(found);
            }
        }
        if let Some((_, instance)) =
            wave.iter().find(|entry| counts[&entry.1.function(db)] > limits::SPECIALISATIONS)
        {
            let message = format!(
                "this function is called with more than {} different layouts",
                limits::SPECIALISATIONS
            );
            return Err(Note::error(Anchor::Function(instance.function(db)), message)
                .with_help("annotate its arguments, so that its callers agree"));
        }
    }
    Ok(copies)
}

/// Whether the function as it is called from outside has the boundary that `callee` asks for.
pub fn fits_entry(db: &Database, callee: Instance) -> bool {
    let own: &Boundary = &boundary(db, entry(db, callee.function(db))).0;
    matches!(callee.request(db), Request::Exact(wanted) if wanted == own)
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
            Task::Header(instance) => spmdize_header(db, instance).is_ok(),
            Task::Segment(part) => spmdize(db, part).is_some(),
        })
    });
}

/// Small functions are built one per task, so that each stays in the processor's cache.
fn build(db: &Database, instances: &[Instance]) -> Vec<Built> {
    let is_large = |instance: &Instance| {
        let function = instance.function(db);
        function.segments(db).len() > 1
            && guarded(Anchor::File, || is_sound(db, function)) == Ok(true)
    };
    let large: Vec<Instance> = instances.iter().copied().filter(is_large).collect();
    // A header needs only the boundary, so it is written while the segments are decided and written.
    let wholes = large.iter().flat_map(|&it| [Task::Decisions(it), Task::Header(it)]);
    let segments = large.iter().flat_map(|&it| parts(db, it)).map(|&part| Task::Segment(part));
    run(db, &Vec::from_iter(wholes.chain(segments)));
    par_map(db, instances, |db, &instance| {
        let failed = |note| Built { notes: vec![note], ..Built::default() };
        guarded(Anchor::Function(instance.function(db)), || build_one(db, instance))
            .unwrap_or_else(failed)
    })
}

fn build_one(db: &Database, instance: Instance) -> Built {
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
    built.has_grid =
        propagate(db, instance).as_ref().is_some_and(|solution| solution.grid.is_some());
    built.segments = parts(db, instance)
        .iter()
        .map(|&part| spmdize(db, part).clone().expect("a function without errors has decisions"))
        .collect();
    built.notes = built.segments.iter().flat_map(|segment| segment.notes.iter().cloned()).collect();
    match spmdize_header(db, instance) {
        Ok((head, tail)) => (built.head, built.tail) = (head.clone(), tail.clone()),
        Err(note) => built.notes.push(note.clone()),
    }
    built
}

/// The functions that have an entry instance: all but the private ones with a body that are called.
pub(super) fn roots(
    db: &Database,
    functions: &[Function],
    known: &FxHashMap<Function, Arc<Built>>,
) -> Vec<Function> {
    let open: Vec<Function> =
        functions.iter().copied().filter(|function| !known.contains_key(function)).collect();
    prepare(db, &open);
    let is_private = |db: &Database, function: Function| match known.get(&function) {
        Some(built) => !built.is_public,
        None => {
            parse_header(db, function).as_ref().is_some_and(|header| !header.function().is_public)
        }
    };
    // Without a private function, nothing needs to be parsed before it is built.
    let has_private = par_map(db, &open, |db, &function| {
        guarded(Anchor::File, || is_private(db, function)) == Ok(true)
    })
    .contains(&true)
        || known.values().any(|built| !built.is_public);
    if !has_private {
        return functions.to_vec();
    }
    let names = par_map(db, &open, |db, &function| {
        guarded(Anchor::File, || callee_names(db, function).clone()).unwrap_or_default()
    });
    let called: rustc_hash::FxHashSet<(u32, &str)> = open
        .iter()
        .zip(&names)
        .flat_map(|(function, names)| names.iter().map(|name| (function.scope(db).number, &**name)))
        .collect();
    let is_inner = |function: Function| {
        let is_called = |name: &str| called.contains(&(function.scope(db).number, name));
        !called.is_empty()
            && is_private(db, function)
            && !function.segments(db).is_empty()
            && crate::module::name(db, function).as_deref().is_some_and(is_called)
    };
    functions
        .iter()
        .copied()
        .filter(|&function| guarded(Anchor::File, || is_inner(function)) != Ok(true))
        .collect()
}
