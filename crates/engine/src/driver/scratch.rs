//! Building independent functions without keeping what leads to their text.
//!
//! Each thread has a database with one function, which it edits into the next. So the same queries
//! run, but their memory is used again while it is still in the processor's cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem;
use salsa::{Database as _, Setter};
use shardwright_ir::SharedText;

use super::build::{Built, build_one};
use super::{guarded, par_map};
use crate::queries::instances::entry;
use crate::queries::module::release;
use crate::queries::note::Anchor;
use crate::queries::{Database, Function, Piece, Scope};
use crate::snapshot::Revision;

/// Fewer functions than this take too little memory to matter.
const FEWEST_FUNCTIONS: usize = 16;
/// A function with more segments is better shared between threads.
const MOST_SEGMENTS: usize = 4;

/// Puts the small functions that need no other into the cache. Any with something to report is left
/// to the file's own database.
pub(crate) fn build_apart(revision: &Revision) {
    let (db, module) = (&revision.db, revision.db.module());
    let functions = module.functions(db);
    if functions.len() < FEWEST_FUNCTIONS || module.plan(db).is_some() {
        return;
    }
    let (basis, next) = ((release(db, module), None), AtomicUsize::new(0));
    let built = par_map(db, &vec![(); rayon::current_num_threads()], |db, ()| {
        let (mut scratch, mut built) = (None, Vec::new());
        while let Some(&function) = functions.get(next.fetch_add(1, Ordering::Relaxed)) {
            db.unwind_if_revision_cancelled();
            if let Some(texts) = independent_texts(db, function) {
                let scratch = scratch.get_or_insert_with(|| Scratch::new(db));
                built.extend(
                    scratch.build(texts, function.scope(db)).map(|done| (function, Arc::new(done))),
                );
            }
        }
        built
    });
    let mut cached = revision.cache.lock();
    (cached.basis, cached.functions) = (basis, built.into_iter().flatten().collect());
}

/// The head, the body and the tail of a small function that is likely to be public and to call nothing.
fn independent_texts(db: &Database, function: Function) -> Option<[SharedText; 3]> {
    let body = match function.segments(db)[..] {
        [only] => only.text(db).clone(),
        ref few if (2..=MOST_SEGMENTS).contains(&few.len()) => {
            few.iter().map(|piece| &**piece.text(db)).collect::<String>().into()
        }
        _ => return None,
    };
    let (head, tail) = (function.head(db).text(db), function.tail(db)?.text(db));
    let has = |text: &str, word: &str| memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    (!has(head, "private") && !has(&body, "call")).then(|| [head.clone(), body, tail.clone()])
}

struct Scratch {
    db: Database,
    function: Function,
    pieces: [Piece; 3],
}

impl Scratch {
    /// A database with all that lies outside the functions of `original`.
    fn new(original: &Database) -> Scratch {
        let theirs = original.module();
        let mut db = Database::new(theirs.rules(original).clone());
        let copy = |piece: Piece| Piece::new(&db, piece.text(original).clone(), None);
        let aliases = theirs.aliases(original).iter().copied().map(copy).collect();
        let items =
            theirs.items(original).iter().map(|&(scope, piece)| (scope, copy(piece))).collect();
        let pieces = [(); 3].map(|()| Piece::new(&db, SharedText::default(), None));
        let function =
            Function::new(&db, pieces[0], vec![pieces[1]], Some(pieces[2]), Scope::default());
        pieces[1].set_function(&mut db).to(Some(function));
        let module = db.module();
        module.set_aliases(&mut db).to(aliases);
        module.set_items(&mut db).to(items);
        module.set_target(&mut db).to(Some(release(original, theirs)));
        Scratch { db, function, pieces }
    }

    fn build(&mut self, texts: [SharedText; 3], scope: Scope) -> Option<Built> {
        let Scratch { db, function, pieces } = self;
        for (piece, text) in pieces.iter().zip(texts) {
            if *piece.text(db) != text {
                piece.set_text(db).to(text);
            }
        }
        if function.scope(db) != scope {
            function.set_scope(db).to(scope);
        }
        let built = guarded(Anchor::File, || build_one(db, entry(db, *function))).ok()?;
        (built.notes.is_empty() && built.segments.iter().all(|segment| segment.call_sites == 0))
            .then_some(built)
    }
}
