//! What the rules and the boundary of a function take from the module around it.

use shardwright_dialects::sdy::{self, Sides};
use shardwright_dialects::{Language, Setting};
use shardwright_ir::Problem;

use crate::form::form;
use crate::module::{grid, grids};
use crate::parsing::parse_header;
use crate::{Db, Form, Function, Module};

#[salsa::tracked(returns(clone))]
fn language(db: &dyn salsa::Database, module: Module, scope: u32) -> Language {
    if form(db, module) == Form::Shard {
        return Language::Shard;
    }
    let mut meshes =
        Vec::from_iter(grids(db, module).iter().filter(|it| it.0.0 == scope).map(|it| it.1));
    meshes.sort_by_key(|mesh| &mesh.name);
    Language::StableHlo(sdy::common_mesh(meshes))
}

#[salsa::tracked(returns(copy))]
fn narrow_sums(db: &dyn salsa::Database, module: Module) -> bool {
    module.plan(db).as_ref().is_some_and(|plan| plan.narrow_sums())
}

/// Calls `read` with the setting of `function`.
pub(crate) fn with_setting<T>(db: Db, function: Function, read: impl FnOnce(&Setting) -> T) -> T {
    let (module, scope) = (Module::get(db), function.scope(db).number);
    let find_grid = &|name: &str| grid(db, scope, name.into());
    read(&Setting {
        custom: module.rules(db),
        find_grid,
        language: language(db, module, scope),
        narrow_sums: narrow_sums(db, module),
        added: &[],
    })
}

/// What the header of a StableHLO function says about its arguments and results.
pub(crate) fn sides(db: Db<'_>, function: Function) -> Option<&Result<Sides, Problem>> {
    (form(db, Module::get(db)) != Form::Shard).then(|| read_sides(db, function))
}

/// Each donated argument of a function, and the result that takes its place.
#[salsa::tracked]
pub(crate) fn donations(db: &dyn salsa::Database, function: Function) -> Vec<(usize, usize)> {
    let Some(header) = parse_header(db, function) else { return Vec::new() };
    sdy::donations(header.body.table(), &header.function())
}

#[salsa::tracked]
fn read_sides(db: &dyn salsa::Database, function: Function) -> Result<Sides, Problem> {
    let Some(header) = parse_header(db, function) else { return Ok(Sides::default()) };
    with_setting(db, function, |setting| sdy::sides(&header.body, header.op, setting))
}
