//! Building the small functions of a file that sees no edit, with a database for each batch of them.
//!
//! Only their text is kept, so the next batch uses the same memory while the processor's cache has it.

use std::sync::Arc;

use salsa::Setter;

use super::build::{build_one, function_errors};
use super::tasks::{guarded, par_map};
use crate::bodies::verified;
use crate::errors::is_sound;
use crate::form::form;
use crate::graphs::rules;
use crate::instances::{decisions_of, entry, parts, propagate};
use crate::linking::facts;
use crate::module::{pinned_functions, release};
use crate::note::Anchor;
use crate::parsing::parse_header;
use crate::printing::print_segment;
use crate::recursion::callee_names;
use crate::retained::texts::Built;
use crate::spmd::spmd_body;
use crate::{Database, Form, Function, Piece, Policy};

/// Fewer functions than this take too little memory to matter.
const FEWEST_FUNCTIONS: usize = 16;
/// A function with more segments is better shared between threads.
const MOST_SEGMENTS: usize = 4;
/// About how much text a batch has.
const BATCH_BYTES: usize = 96 << 10;
/// Each batch reads the aliases and the ops outside functions again, so it has this many times their text.
const TIMES_SHARED: usize = 8;

/// The entry instances of the small public functions that need no other, and have nothing to report.
pub(super) fn build_batches(db: &Database) -> Vec<(Function, Arc<Built>)> {
    let module = db.module();
    let is_suitable = |function: &&Function| {
        (1..=MOST_SEGMENTS).contains(&function.segments(db).len())
            && !function.head(db).text(db).contains("private")
            && !pinned_functions(db, module).contains(function)
    };
    let functions = Vec::from_iter(module.functions(db).iter().filter(is_suitable).copied());
    if module.policy(db) != Policy::OneRun
        || module.plan(db).is_some()
        || functions.len() < FEWEST_FUNCTIONS
        || form(db, module) != Form::Shard
    {
        return Vec::new();
    }
    let bytes = |piece: &Piece| piece.text(db).len();
    let shared = module.aliases(db).iter().chain(module.items(db).iter().map(|item| &item.1));
    let (full, mut filled) = (BATCH_BYTES.max(TIMES_SHARED * shared.map(bytes).sum::<usize>()), 0);
    let batches = functions.split_inclusive(|function| {
        filled = filled % full + function.segments(db).iter().map(bytes).sum::<usize>();
        filled >= full
    });
    let built = par_map(db, &Vec::from_iter(batches), |db, batch| {
        let (own, copies) = excerpt(db, batch);
        db.poll();
        // A panic is met again, and reported, in the database of the file.
        let built = guarded(Anchor::File, || build_in_step(&own, &copies)).unwrap_or_default();
        Vec::from_iter(built.into_iter().map(|(number, built)| (batch[number], built)))
    });
    built.into_iter().flatten().collect()
}

/// Each stage is done for all `functions` before the next. Its code then stays in the processor's cache,
/// which saves a fifth of the time.
fn build_in_step(db: &Database, functions: &[Function]) -> Vec<(usize, Arc<Built>)> {
    let mut alone = Vec::from_iter(functions.iter().copied().enumerate());
    alone.retain(|it| parse_header(db, it.1).as_ref().is_some_and(|it| it.function().is_public));
    alone.retain(|it| callee_names(db, it.1).is_empty());
    let segments = |alone: &[(usize, Function)]| {
        Vec::from_iter(alone.iter().flat_map(|it| it.1.segments(db)).copied())
    };
    segments(&alone).into_iter().for_each(|segment| _ = verified(db, segment));
    alone.retain(|it| is_sound(db, it.1));
    let sound = segments(&alone);
    sound.iter().for_each(|&segment| _ = facts(db, segment));
    sound.iter().for_each(|&segment| _ = rules(db, segment));
    alone.retain(|it| function_errors(db, it.1).is_empty());
    let instances = Vec::from_iter(alone.iter().map(|it| entry(db, it.1)));
    let all_parts = || instances.iter().flat_map(|&instance| parts(db, instance));
    instances.iter().for_each(|&instance| _ = propagate(db, instance));
    all_parts().for_each(|&part| _ = decisions_of(db, part));
    all_parts().for_each(|&part| _ = spmd_body(db, part));
    all_parts().for_each(|&part| _ = print_segment(db, part));
    let built = alone.iter().zip(&instances).map(|(it, &own)| (it.0, Arc::new(build_one(db, own))));
    built.filter(|it| it.1.notes.is_empty()).collect()
}

/// A database of the same module with only `functions`, and what they are in it.
fn excerpt(db: &Database, functions: &[Function]) -> (Database, Vec<Function>) {
    let module = db.module();
    let mut own = Database::for_batch(module.rules(db).clone());
    let copy =
        |own: &Database, piece: Piece, function| Piece::new(own, piece.text(db).clone(), function);
    let aliases = module.aliases(db).iter().map(|&piece| copy(&own, piece, None)).collect();
    let items = module.items(db).iter().map(|&(scope, it)| (scope, copy(&own, it, None))).collect();
    let copy_function = |function: &Function| {
        let (head, tail) =
            (copy(&own, function.head(db), None), function.tail(db).map(|it| copy(&own, it, None)));
        let new = Function::new(&own, head, Vec::new(), tail, function.scope(db));
        let segments = function.segments(db).iter().map(|&it| copy(&own, it, Some(new))).collect();
        new.set_segments(&mut own).to(segments);
        new
    };
    let copies = Vec::from_iter(functions.iter().map(copy_function));
    own.module().set_aliases(&mut own).to(aliases);
    own.module().set_items(&mut own).to(items);
    own.module().set_functions(&mut own).to(copies.clone());
    own.module().set_target(&mut own).to(Some(release(db, module)));
    own.module().set_given_machine(&mut own).to(module.given_machine(db).clone());
    own.module().set_thrift(&mut own).to(module.thrift(db));
    (own, copies)
}
