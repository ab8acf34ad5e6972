//! The per-device text of segments and headers.

use shardwright_ir::SharedText;
use shardwright_syntax::{Names, PrintOptions, print_frame, print_parts};

use super::note::{Anchor, Note};
use super::parsing::aliases;
use super::spmd::{spmd_header, spmd_wrapper, written_body};
use super::template::{Printed, Template, placeholder};
use super::{Db, Instance, Module, Part, module};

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

/// The text of a [per-device body](written_body).
#[salsa::tracked(no_eq)]
pub(crate) fn print_segment<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Printed> {
    let (written, call_sites) = written_body(db, part)?;
    let (piece, scope) = (part.segment(db), part.instance(db).function(db).scope(db));
    let mut notes: Vec<Note> =
        written.problems.iter().map(|problem| piece.problem(problem)).collect();
    let printed = print_parts(&written.body, 2 * scope.depth + 2, &print_options(db));
    let text = printed.unwrap_or_else(|problem| {
        notes.push(piece.problem(&problem.at_origin(&written.body)));
        Vec::new()
    });
    Some(Printed { text: Template::new(text, call_sites), call_sites, views: written.views, notes })
}

/// The text before and after the segments. A copy for a caller has one hole, for its own name.
#[salsa::tracked(no_eq)]
pub(crate) fn print_header<'db>(
    db: &'db dyn salsa::Database,
    instance: Instance<'db>,
) -> Result<(Template, SharedText), Note> {
    let (function, is_entry) = (instance.function(db), instance.request(db).is_entry());
    let at_function = || Anchor::Function(function);
    let (wrapper, hole) = (spmd_wrapper(db, instance), (!is_entry).then(|| placeholder(0)));
    let body = spmd_header(db, instance, wrapper.as_ref().map(|it| &*it.1).or(hole.as_deref()))
        .ok_or_else(|| Note::error(at_function(), "the function's header is not valid"))?;
    let (op, indent) = (body.ops(body.entry())[0], 2 * function.scope(db).depth);
    let (options, fail) = (print_options(db), |problem| Note::of_problem(&problem, at_function()));
    let (head, tail) = print_frame(&body, op, indent, &options).map_err(fail)?;
    let mut parts =
        wrapper.map_or(Ok(Vec::new()), |it| print_parts(&it.0, indent, &options)).map_err(fail)?;
    parts.push(head.into());
    Ok((Template::new(parts, (!is_entry).into()), tail.into()))
}
