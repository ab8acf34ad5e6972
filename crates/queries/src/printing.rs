//! The per-device text of segments and headers.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, Family, Key, Problem, SharedText};
use shardwright_partition::{self as partition, Decisions, Partitioned, Segment, Style};
use shardwright_sharding::{Boundary, Facts};
use shardwright_syntax::{Names, PrintOptions, print_frame, print_parts};

use super::graphs::{facts, rules};
use super::instances::{decisions_of, propagate};
use super::note::{Anchor, Note};
use super::parsing::{Header, aliases, parse_header, verified};
use super::{Db, Function, Instance, Module, Part, Piece, Scope, module};

/// How the printer writes the start of a [placeholder].
const PRINTED_PLACEHOLDER: &str = "@\"\\00";

/// Text with holes for the names of functions. Which instance gets which name is known only for the
/// whole module, and must not make a segment be written again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Template(pub(crate) Vec<Stretch>);

/// A part of a [`Template`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stretch {
    Text(SharedText),
    /// The hole with this number.
    Hole(usize),
}

fn placeholder(number: usize) -> Arc<str> {
    format!("\0{number}").into()
}

impl Template {
    /// `parts` are printed text, with placeholders numbered below `holes`.
    fn new(parts: Vec<SharedText>, holes: usize) -> Template {
        if holes == 0 {
            return Template(parts.into_iter().map(Stretch::Text).collect());
        }
        let mut stretches = Vec::new();
        for text in parts {
            let mut start = 0;
            for found in memchr::memmem::find_iter(text.as_bytes(), PRINTED_PLACEHOLDER) {
                let Some((digits, rest)) =
                    text[found + PRINTED_PLACEHOLDER.len()..].split_once('"')
                else {
                    continue;
                };
                if let Some(number) = digits.parse().ok().filter(|&number| number < holes) {
                    stretches
                        .extend([Stretch::Text(text.view(start..found)), Stretch::Hole(number)]);
                    start = text.len() - rest.len();
                }
            }
            stretches.push(Stretch::Text(text.view(start..text.len())));
        }
        Template(stretches)
    }
}

/// What one segment of one instance becomes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Printed {
    /// Its holes are its call sites.
    pub(crate) text: Template,
    pub(crate) call_sites: usize,
    /// The grids that the module must declare for it.
    pub(crate) views: Vec<Grid>,
    pub(crate) notes: Vec<Note>,
}

pub(crate) fn print_options(db: Db<'_>) -> PrintOptions<'_> {
    let module = Module::get(db);
    PrintOptions {
        release: module::release(db, module),
        generic: false,
        locations: true,
        names: Names::Source,
        aliases: aliases(db, module),
    }
}

/// The number of the call site whose callee a [per-device body](per_device) calls `symbol`.
pub fn call_site(symbol: &str) -> Option<usize> {
    symbol.strip_prefix('\0')?.parse().ok()
}

/// The per-device code of one segment.
pub fn per_device<'db>(db: Db<'db>, part: Part<'db>) -> Option<Partitioned> {
    let (piece, decisions) = (part.segment(db), decisions_of(db, part).as_ref()?);
    let (body, facts, (outline, map)) =
        (verified(db, piece).as_ref()?, facts(db, piece).as_ref()?, rules(db, piece).as_ref()?);
    let scope = part.instance(db).function(db).scope(db);
    Some(write_segment(db, scope, Segment { body, facts, outline, map }, decisions))
}

pub(crate) fn write_segment(
    db: Db,
    scope: Scope,
    segment: Segment,
    decisions: &Decisions,
) -> Partitioned {
    let callees: Vec<Arc<str>> = (0..segment.outline.calls.len()).map(placeholder).collect();
    let mut written = partition::segment(segment, decisions, &callees, Style::Native);
    if let Some(mut grids) = explicit_grids(db, scope.number, segment.body) {
        grids.extend(written.views.iter().cloned());
        grids.extend(decisions.grid().cloned());
        written.body = shardwright_simplify::function_body(&written.body, &grids);
    }
    written
}

/// The body is printed at once and dropped: keeping it would double the memory and save nothing.
#[salsa::tracked(no_eq)]
pub(crate) fn spmdize<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Printed> {
    let (piece, written) = (part.segment(db), per_device(db, part)?);
    let call_sites = rules(db, piece).as_ref()?.0.calls.len();
    Some(print_segment(db, piece, part.instance(db).function(db).scope(db), written, call_sites))
}

pub(crate) fn print_segment(
    db: Db,
    piece: Piece,
    scope: Scope,
    written: Partitioned,
    call_sites: usize,
) -> Printed {
    let mut notes: Vec<Note> =
        written.problems.iter().map(|problem| piece.problem(problem)).collect();
    let printed = print_parts(&written.body, 2 * scope.depth + 2, &print_options(db));
    let text = printed.unwrap_or_else(|problem| {
        notes.push(piece.problem(&problem.at_origin(&written.body)));
        Vec::new()
    });
    Printed { text: Template::new(text, call_sites), call_sites, views: written.views, notes }
}

/// The grids of the collectives and grid queries that the user has written, if there are any. Only such a
/// function has something left to simplify, and the scan keeps it in one segment.
fn explicit_grids(db: Db, scope: u32, body: &Body) -> Option<Vec<Grid>> {
    let explicit = body
        .all_ops()
        .filter(|&op| matches!(body.kind(op).family(), Family::Collective | Family::GridQuery));
    let mut names: Vec<&str> =
        explicit.map(|op| body.text_attr(op, Key::GRID).unwrap_or_default()).collect();
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| {
        names
            .into_iter()
            .filter_map(|name| module::grid(db, scope, name.into()))
            .map(Arc::unwrap_or_clone)
            .collect()
    })
}

/// The boundary and the grid that propagation has found.
#[salsa::tracked]
pub(crate) fn boundary<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> (Boundary, Option<Arc<Grid>>) {
    propagate(db, instance)
        .as_ref()
        .map(|solution| (solution.boundary.clone(), solution.grid.clone()))
        .unwrap_or_default()
}

/// The results that come from hand-written collectives or device indices.
#[salsa::tracked]
fn differing_results(db: &dyn salsa::Database, function: Function) -> Vec<usize> {
    let last = function
        .segments(db)
        .last()
        .and_then(|&last| verified(db, last).as_ref().zip(facts(db, last).as_ref()));
    last.map_or_else(Vec::new, |(body, facts)| varying_results(body, facts))
}

pub(crate) fn varying_results(body: &Body, facts: &Facts) -> Vec<usize> {
    let returned = body.yielded(body.entry());
    (0..returned.len()).filter(|&index| facts.varies(returned[index])).collect()
}

/// The text before and after the segments. A copy for a caller has one hole, for its own name.
#[salsa::tracked(no_eq)]
pub(crate) fn spmdize_header<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> Result<(Template, SharedText), Note> {
    let (function, (boundary, grid)) = (instance.function(db), boundary(db, instance));
    let header = parse_header(db, function).as_ref().ok_or_else(|| {
        Note::error(Anchor::Function(function), "the function's header is not valid")
    })?;
    let sides = (boundary, &differing_results(db, function)[..]);
    print_header(
        db,
        function.scope(db),
        header,
        (sides, grid.as_deref()),
        instance.request(db).is_entry(),
    )
    .map_err(|problem| Note::of_problem(&problem, Anchor::Function(function)))
}

/// The function has a boundary, results that differ from device to device, and perhaps a grid.
pub(crate) fn print_header(
    db: Db,
    scope: Scope,
    header: &Header,
    (sides, grid): ((&Boundary, &[usize]), Option<&Grid>),
    is_entry: bool,
) -> Result<(Template, SharedText), Problem> {
    // A copy records no layouts, so that copies with the same code are equal.
    let (name, style) = if is_entry {
        (header.function().name.into(), Style::Native)
    } else {
        (placeholder(0), Style::Upstream)
    };
    let body = partition::header(&header.body, header.op, &name, sides, grid, style);
    let (head, tail) =
        print_frame(&body, body.ops(body.entry())[0], 2 * scope.depth, &print_options(db))?;
    Ok((Template::new(vec![head.into()], (!is_entry).into()), tail.into()))
}
