//! Building independent functions without keeping what leads to their text.
//!
//! The steps are those of the queries. Nothing is recorded, so the memory of one function is used again
//! for the next while it is still in the processor's cache.

use std::sync::Arc;

use shardwright_ir::{OpKind, SharedText};
use shardwright_partition::{Segment, decide};
use shardwright_propagation::{Offer, Request, propagate};
use shardwright_sharding::{Graph, Source, facts};

use super::{guarded, par_map};
use crate::queries::errors::fits_its_scope;
use crate::queries::graphs::{outline_in_scope, signature_of};
use crate::queries::instances::Oracle;
use crate::queries::interface::{Arguments, is_terminated};
use crate::queries::module::release;
use crate::queries::note::Anchor;
use crate::queries::parsing::{is_valid, parse_text, read_header};
use crate::queries::printing::{print_header, print_segment, varying_results, write_segment};
use crate::queries::{Database, Function};
use crate::source::Built;
use crate::source::Revision;

/// Fewer functions than this take too little memory to matter.
const FEWEST_FUNCTIONS: usize = 16;
/// A function with more segments is better shared between threads.
const MOST_SEGMENTS: usize = 4;

/// Puts the small functions that need no other into the cache. Any with something to report is left
/// to the queries.
pub(crate) fn build_apart(revision: &Revision) {
    let (db, module) = (&revision.db, revision.db.module());
    let functions = module.functions(db);
    if functions.len() < FEWEST_FUNCTIONS || module.plan(db).is_some() {
        return;
    }
    let basis = (release(db, module), None);
    let built = par_map(db, functions, |db, &function| {
        let built = guarded(Anchor::File, || build(db, function)).ok()??;
        Some((function, Arc::new(built)))
    });
    let mut cached = revision.cache.lock();
    (cached.basis, cached.functions) = (basis, built.into_iter().flatten().collect());
}

/// The entry instance of a small public function that is valid, and refers to no other.
fn build(db: &Database, function: Function) -> Option<Built> {
    let (scope, pieces) = (function.scope(db), function.segments(db));
    let text: SharedText = match pieces[..] {
        [only] => only.text(db).clone(),
        [_, ..] if pieces.len() <= MOST_SEGMENTS => {
            pieces.iter().map(|piece| &**piece.text(db)).collect::<String>().into()
        }
        _ => return None,
    };
    let header = &read_header(db, function).filter(|header| header.function().is_public)?;
    let body = &*parse_text(db, &text).ok()?.body;
    let refers = |op| matches!(body.kind(op), OpKind::FuncCall | OpKind::FuncConstant);
    let is_simple = body.root().len() == 1 && is_terminated(body) && !body.all_ops().any(refers);
    (is_simple && is_valid(body) && fits_its_scope(db, scope, body, || Some((header, body))))
        .then_some(())?;

    let arguments = Some(Arguments::of(header)).filter(|it| !it.clash_with(body))?;
    let imports = body.arguments(body.entry());
    let mut sources = Vec::with_capacity(imports.len());
    for &import in imports {
        sources.push(Source::Argument(arguments.find(body, import)?));
    }
    let facts = &facts(body, &vec![None; imports.len()]);
    let (outline, map) = &outline_in_scope(db, scope, body, facts);
    map.problems.is_empty().then_some(())?;
    let graph = Some(Graph::link(&signature_of(header), [(outline, &sources[..])]))
        .filter(|it| it.problems.is_empty())?;
    let solution = propagate(&graph, &Request::Entry(Offer::default()), &Oracle::of(db, function));
    let written = write_segment(
        db,
        scope,
        Segment { body, facts, outline, map },
        &decide(&graph, &solution)[0],
    );
    let printed =
        Some(print_segment(db, pieces[0], scope, written, 0)).filter(|it| it.notes.is_empty())?;
    let sides = (&solution.boundary, &varying_results(body, facts)[..]);
    let (head, tail) =
        print_header(db, scope, header, (sides, solution.grid.as_deref()), true).ok()?;
    Some(Built {
        name: Some(header.function().name.into()),
        is_public: true,
        has_grid: solution.grid.is_some(),
        head,
        segments: vec![printed],
        tail,
        notes: Vec::new(),
    })
}
