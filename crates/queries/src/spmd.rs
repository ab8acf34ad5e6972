//! The program of one device, before it is printed.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, Family, Key};
use shardwright_partition::{self as partition, Partitioned, Segment, Style};
use shardwright_sharding::Boundary;

use super::bodies::verified;
use super::form::form;
use super::graphs::{facts, rules};
use super::instances::propagate;
use super::parsing::parse_header;
pub use super::schedule::{schedule_of, spmd_body};
pub use super::template::call_site;
use super::template::placeholder;
use super::{Db, Form, Function, Instance, Module, Part, Policy, module};

/// The per-device code of one segment, whose calls go to [placeholders](call_site), and their number.
pub fn written_body(db: Db, part: Part) -> Option<(Partitioned, usize)> {
    let call_sites = rules(db, part.segment(db)).as_ref()?.0.calls.len();
    Some((write_body(db, part, &Vec::from_iter((0..call_sites).map(placeholder)))?, call_sites))
}

/// The [`written_body`]. A daemon keeps it, since a cap on memory has it measured after every edit.
pub fn measured_body(db: Db, part: Part) -> Option<Arc<Partitioned>> {
    match Module::get(db).policy(db) {
        Policy::Daemon => kept_body(db, part).clone(),
        _ => Some(Arc::new(written_body(db, part)?.0)),
    }
}

#[salsa::tracked(no_eq)]
fn kept_body<'db>(db: &'db dyn salsa::Database, part: Part<'db>) -> Option<Arc<Partitioned>> {
    Some(Arc::new(written_body(db, part)?.0))
}

/// The per-device code with the name of each call site's callee.
pub(crate) fn write_body(db: Db, part: Part, callees: &[Arc<str>]) -> Option<Partitioned> {
    let (piece, steps) = (part.segment(db), spmd_body(db, part).as_ref()?);

    let (body, facts, (outline, map)) =
        (verified(db, piece).as_ref()?, facts(db, piece).as_ref()?, rules(db, piece).as_ref()?);
    let meshes = &|name: &str| {
        module::grid(db, piece.function(db)?.scope(db).number, name.into())?.mesh.clone()
    };
    let (segment, style) = (Segment { body, facts, outline, map, meshes }, style(db));
    let mut written = partition::write(segment, steps, schedule_of(db, part), callees, style);
    if style == Style::Native
        && let Some(mut grids) = explicit_grids(db, piece.function(db)?.scope(db).number, body)
    {
        grids.extend(written.views.iter().cloned());
        grids.extend(steps.decisions.grid.as_deref().cloned());
        written.body = shardwright_simplify::function_body(&written.body, &grids);
    }
    Some(written)
}

fn style(db: Db) -> Style {
    let module = Module::get(db);
    match form(db, module) {
        Form::Shard if module.policy(db) == Policy::Upstream => Style::Upstream,
        Form::Shard => Style::Native,
        _ => Style::StableHlo,
    }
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
    let Some((body, facts)) = last else { return Vec::new() };
    let returned = body.yielded(body.entry());
    (0..returned.len()).filter(|&index| facts.varies(returned[index])).collect()
}

/// The per-device function without its statements. `copy` is the name of an instance that is no entry.
pub(crate) fn spmd_header(db: Db, instance: Instance, copy: Option<&str>) -> Option<Body> {
    let (function, (boundary, grid)) = (instance.function(db), boundary(db, instance));
    let header = parse_header(db, function).as_ref()?;
    // A copy records no layouts, so that copies with the same code are equal.
    let (name, style) = copy.map_or(
        (
            header.function().name,
            if style(db) == Style::Upstream { Style::Upstream } else { Style::Native },
        ),
        |it| (it, Style::Upstream),
    );
    let sides = (boundary, &differing_results(db, function)[..]);
    Some(partition::header(&header.body, header.op, name, sides, grid.as_deref(), style))
}

/// The function through which XLA calls a public entry, and the name that the per-device function then has.
pub(crate) fn spmd_wrapper(db: Db, instance: Instance) -> Option<(Body, String)> {
    let (function, is_manual) = (instance.function(db), form(db, Module::get(db)) == Form::Manual);
    let header = parse_header(db, function)
        .as_ref()
        .filter(|_| is_manual && instance.request(db).is_entry())?;
    let (boundary, grid) = boundary(db, instance);
    let mut callee =
        format!("{}.per_device", Some(header.function()).filter(|it| it.is_public)?.name);
    while module::callee(db, function.scope(db).number, callee.as_str().into()).is_some() {
        callee.push('_');
    }
    Some((
        partition::wrapper(
            &header.body,
            header.op,
            &callee,
            boundary,
            &partition::outer_mesh(boundary, grid.as_ref()?),
        )?,
        callee,
    ))
}
