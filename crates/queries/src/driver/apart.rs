//! Building independent functions without keeping what leads to their text.
//!
//! The steps are those of the queries. Nothing is recorded, so the memory of one batch of functions is used
//! again for the next while it is still in the processor's cache.

use std::sync::Arc;

use shardwright_ir::verify::Around;
use shardwright_ir::{Body, OpKind, SharedText};
use shardwright_partition::{Segment, decide};
use shardwright_propagation::{Offer, Request, propagate};
use shardwright_sharding::{Graph, Source, facts};

use super::batch::Batch;
use super::par_map;
use crate::errors::fits_its_scope;
use crate::graphs::{outline_in_scope, signature_of};
use crate::instances::Oracle;
use crate::interface::{Arguments, is_terminated};
use crate::module::release;
use crate::parsing::{Header, is_valid, parse_text, read_header};
use crate::printing::{print_header, print_segment, varying_results, write_segment};
use crate::source::{Built, Revision};
use crate::{Database, Function};

/// Fewer functions than this take too little memory to matter.
const FEWEST_FUNCTIONS: usize = 16;
/// A function with more segments is better shared between threads.
const MOST_SEGMENTS: usize = 4;
/// About how much text a batch has. More would not stay in the processor's cache between steps.
const BATCH_BYTES: usize = 192 << 10;

/// Puts the small functions that need no other into the cache. Any with something to report is left
/// to the queries.
pub(crate) fn build_apart(revision: &Revision) {
    let (db, module) = (&revision.db, revision.db.module());
    let functions = module.functions(db);
    if functions.len() < FEWEST_FUNCTIONS || module.plan(db).is_some() {
        return;
    }
    let basis = (release(db, module), None);
    let is_small = |function: &Function| (1..=MOST_SEGMENTS).contains(&function.segments(db).len());
    let small = Vec::from_iter(functions.iter().copied().filter(is_small));
    let built = par_map(db, &batches(db, &small), |db, batch| build(db, batch));
    let mut cached = revision.cache.lock();
    (cached.basis, cached.functions) = (basis, built.into_iter().flatten().collect());
}

/// The last batches are smaller and smaller, so that all threads end together.
fn batches<'a>(db: &Database, functions: &'a [Function]) -> Vec<&'a [Function]> {
    let bytes = |function: &Function| -> usize {
        function.segments(db).iter().map(|piece| piece.text(db).len()).sum()
    };
    let shares = 2 * rayon::current_num_threads();
    let (mut filled, mut left) = (0, functions.iter().map(bytes).sum::<usize>());
    let is_last = |function: &Function| {
        filled += bytes(function);
        let is_full = filled >= BATCH_BYTES.min(left / shares);
        if is_full {
            left -= std::mem::take(&mut filled);
        }
        is_full
    };
    functions.split_inclusive(is_last).collect()
}

/// The entry instances of those of `functions` that are public and valid, and refer to no other.
fn build(db: &Database, functions: &[Function]) -> Vec<(Function, Arc<Built>)> {
    let mut batch = Batch::new(functions.len());
    let scopes = batch.map(|it| functions[it].scope(db));
    let headers = batch.filter_map(|it| {
        read_header(db, functions[it]).filter(|header| header.function().is_public)
    });
    let bodies = batch.filter_map(|it| read_body(db, functions[it]));
    batch.filter(|it| {
        let (header, body) = (&headers[it], &*bodies[it]);
        stands_alone(body)
            && is_valid(body, Around::Function)
            && fits_its_scope(db, scopes[it], body, || Some((header, body)))
    });
    let sources = batch.filter_map(|it| sources(&headers[it], &bodies[it]));
    let facts = batch.map(|it| facts(&bodies[it], &vec![None; sources[it].len()]));
    let outlines = batch.filter_map(|it| {
        Some(outline_in_scope(db, scopes[it], &bodies[it], &facts[it]))
            .filter(|(_, map)| map.problems.is_empty())
    });
    let graphs = batch.filter_map(|it| {
        Some(Graph::link(&signature_of(&headers[it]), [(&outlines[it].0, &sources[it][..])]))
            .filter(|graph| graph.problems.is_empty())
    });
    let request = Request::Entry(Offer::default());
    let solutions =
        batch.map(|it| propagate(&graphs[it], &request, &Oracle::of(db, functions[it])));
    let decisions = batch.map(|it| decide(&graphs[it], &solutions[it]));
    drop(graphs);
    let mut written = batch.map(|it| {
        let (outline, map) = &outlines[it];
        let segment = Segment { body: &bodies[it], facts: &facts[it], outline, map };
        write_segment(db, scopes[it], segment, &decisions[it][0])
    });
    let varying = batch.map(|it| varying_results(&bodies[it], &facts[it]));
    drop((bodies, facts, outlines, decisions));
    let mut printed = batch.filter_map(|it| {
        Some(print_segment(db, functions[it].segments(db)[0], scopes[it], written.take(it), 0))
            .filter(|printed| printed.notes.is_empty())
    });
    let built = batch.filter_map(|it| {
        let (header, grid) = (&headers[it], solutions[it].grid.as_deref());
        let sides = (&solutions[it].boundary, &varying[it][..]);
        let (head, tail) = print_header(db, scopes[it], header, (sides, grid), true).ok()?;
        let built = Built {
            name: Some(header.function().name.into()),
            is_public: true,
            has_grid: grid.is_some(),
            head,
            segments: vec![printed.take(it)],
            tail,
            notes: Vec::new(),
        };
        Some((functions[it], Arc::new(built)))
    });
    built.into_vec()
}

/// The statements of `function`, parsed in one piece.
fn read_body(db: &Database, function: Function) -> Option<Arc<Body>> {
    let text: SharedText = match &function.segments(db)[..] {
        [only] => only.text(db).clone(),
        pieces => pieces.iter().map(|piece| &**piece.text(db)).collect::<String>().into(),
    };
    Some(parse_text(db, &text).ok()?.body)
}

/// Whether `body` is one complete block that refers to no function.
fn stands_alone(body: &Body) -> bool {
    let refers = |op| matches!(body.kind(op), OpKind::FuncCall | OpKind::FuncConstant);
    body.root().len() == 1 && is_terminated(body) && !body.all_ops().any(refers)
}

/// The argument that each import of `body` is.
fn sources(header: &Header, body: &Body) -> Option<Vec<Source>> {
    let arguments = Some(Arguments::of(header)).filter(|it| !it.clash_with(body))?;
    let imports = body.arguments(body.entry());
    let mut sources = Vec::with_capacity(imports.len());
    for &import in imports {
        sources.push(Source::Argument(arguments.find(body, import)?));
    }
    Some(sources)
}
