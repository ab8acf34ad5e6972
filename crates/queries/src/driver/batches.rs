//! Building the small functions of a file that sees no edit, with a database for each batch of them.
//!
//! Only their text is kept, so the next batch uses the same memory while the processor's cache has it.

use std::sync::Arc;

use salsa::Setter;

use super::build::build_one;
use super::tasks::{guarded, par_map};
use crate::errors::is_sound;
use crate::form::form;
use crate::instances::{callee_names, entry};
use crate::module::{pinned_functions, release};
use crate::note::Anchor;
use crate::parsing::parse_header;
use crate::retained::texts::Built;
use crate::{Database, Form, Function, Piece, Policy};

/// Fewer functions than this take too little memory to matter.
const FEWEST_FUNCTIONS: usize = 16;
/// A function with more segments is better shared between threads.
const MOST_SEGMENTS: usize = 4;
/// About how much text a batch has.
const BATCH_BYTES: usize = 128 << 10;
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
        let build = |(&function, copy)| {
            db.poll();
            // A panic is met again, and reported, in the database of the file.
            Some((function, guarded(Anchor::File, || build_alone(&own, copy)).ok()??))
        };
        Vec::from_iter(batch.iter().zip(copies).filter_map(build))
    });
    built.into_iter().flatten().collect()
}

fn build_alone(db: &Database, function: Function) -> Option<Arc<Built>> {
    let is_public = parse_header(db, function).as_ref()?.function().is_public;
    let stands_alone = is_public && callee_names(db, function).is_empty() && is_sound(db, function);
    let built = stands_alone.then(|| build_one(db, entry(db, function)))?;
    built.notes.is_empty().then(|| Arc::new(built))
}

/// A database of the same module with only `functions`, and what they are in it.
fn excerpt(db: &Database, functions: &[Function]) -> (Database, Vec<Function>) {
    let module = db.module();
    let mut own = Database::new(module.rules(db).clone(), Policy::OneRun);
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
    (own, copies)
}
