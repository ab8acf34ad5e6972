//! What functions share: grids, symbols and the release.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::shard::Grid;
use shardwright_ir::verify::Symbols;
use shardwright_ir::{Key, Table, TypeId};
use shardwright_sharding::Machine;
use shardwright_syntax::{Release, Releases, may_refer_to_symbols, referenced_symbols};

use super::parsing::{parse_header, parsed_ops, well_formed};
use super::{Db, Function, Module, Piece};

/// The machine that is given, or else that of the plan.
#[salsa::tracked]
pub fn machine(db: &dyn salsa::Database, module: Module) -> Option<Arc<Machine>> {
    let planned = || module.plan(db).as_ref()?.machine();
    module.given_machine(db).as_ref().or_else(planned).cloned().map(Arc::new)
}

#[salsa::tracked]
pub(crate) fn grids(
    db: &dyn salsa::Database,
    module: Module,
) -> FxHashMap<(u32, Box<str>), Arc<Grid>> {
    let mut grids = FxHashMap::default();
    for &(scope, piece) in module.items(db) {
        let Some(body) = well_formed(db, piece) else { continue };
        for grid in body.ops(body.entry()).iter().filter_map(|&op| Grid::of(&body, op)) {
            grids.entry((scope, grid.name.clone())).or_insert_with(|| Arc::new(grid));
        }
    }
    grids
}

/// The symbols that the ops of a scope define, other than its functions.
pub(crate) fn scope_symbols(db: Db<'_>, scope: u32) -> FxHashSet<&str> {
    let items = Module::get(db).items(db).iter().filter(|item| item.0 == scope);
    let bodies = items.filter_map(|item| parsed_ops(db, item.1).as_ref()).map(|parsed| &parsed.0);
    bodies
        .flat_map(|body| {
            body.ops(body.entry()).iter().filter_map(|&op| body.text_attr(op, Key::SYM_NAME))
        })
        .collect()
}

/// One grid, so that a change to another spares its users.
#[salsa::tracked(returns(clone))]
pub fn grid(db: &dyn salsa::Database, scope: u32, name: Box<str>) -> Option<Arc<Grid>> {
    grids(db, Module::get(db)).get(&(scope, name)).cloned()
}

#[salsa::tracked]
pub(crate) fn function_table(
    db: &dyn salsa::Database,
    module: Module,
) -> FxHashMap<(u32, Box<str>), Function> {
    let named = |&function: &Function| {
        Some(((function.scope(db).number, name(db, function).clone()?), function))
    };
    module.functions(db).iter().rev().filter_map(named).collect()
}

#[salsa::tracked]
pub fn name(db: &dyn salsa::Database, function: Function) -> Option<Box<str>> {
    parse_header(db, function).as_ref().map(|header| header.function().name.into())
}

#[salsa::tracked(returns(copy))]
pub(crate) fn callee(db: &dyn salsa::Database, scope: u32, name: Box<str>) -> Option<Function> {
    function_table(db, Module::get(db)).get(&(scope, name)).copied()
}

/// The functions that an op names in a way that we cannot follow. Each keeps its name and its type.
#[salsa::tracked]
pub(crate) fn pinned_functions(db: &dyn salsa::Database, module: Module) -> FxHashSet<Function> {
    let in_aliases = module.aliases(db).iter().any(|piece| piece.text(db).contains('@'));
    let segments = module.functions(db).iter().flat_map(|function| function.segments(db));
    let suspects = segments.filter(|&&segment| in_aliases || may_refer(db, segment));
    let pieces = module.items(db).iter().map(|item| item.1).chain(suspects.copied());
    let names: FxHashSet<&str> =
        pieces.flat_map(|piece| symbols_named(db, piece)).map(|it| &**it).collect();
    // A nested reference reaches into another scope, so only the name counts.
    let is_named = |function: &Function| {
        !names.is_empty() && name(db, *function).as_deref().is_some_and(|name| names.contains(name))
    };
    module.functions(db).iter().copied().filter(is_named).collect()
}

/// Does one segment's share of [`pinned_functions`], so that segments can do that in parallel.
pub(crate) fn prepare_pins(db: Db, segment: Piece) {
    if may_refer(db, segment) {
        symbols_named(db, segment);
    }
}

#[salsa::tracked(returns(copy))]
fn may_refer(db: &dyn salsa::Database, piece: Piece) -> bool {
    may_refer_to_symbols(piece.text(db))
}

#[salsa::tracked]
fn symbols_named(db: &dyn salsa::Database, piece: Piece) -> Vec<Box<str>> {
    parsed_ops(db, piece).as_ref().map_or_else(Vec::new, |parsed| referenced_symbols(&parsed.0))
}

/// The release whose spelling the output has.
#[salsa::tracked(returns(copy))]
pub(crate) fn release(db: &dyn salsa::Database, module: Module) -> Release {
    if let Some(target) = module.target(db) {
        return target;
    }
    let fit = |releases: Releases, piece| {
        parsed_ops(db, piece).as_ref().map_or(releases, |parsed| releases & parsed.1)
    };
    let by_grids = module.items(db).iter().map(|item| item.1).fold(Releases::default(), fit);
    // From LLVM 22 on, only collectives tell releases apart, so other functions need not be read.
    let telling = if by_grids.preferred() < Release::Llvm22 {
        module.functions(db)
    } else {
        module.explicit(db)
    };
    telling
        .iter()
        .flat_map(|function| function.segments(db))
        .copied()
        .fold(by_grids, fit)
        .preferred()
}

/// The symbols of one scope.
pub(crate) struct ScopeSymbols<'db> {
    pub(crate) db: Db<'db>,
    pub(crate) scope: u32,
}

impl Symbols for ScopeSymbols<'_> {
    fn grid(&self, name: &str) -> Option<Grid> {
        grid(self.db, self.scope, name.into()).map(Arc::unwrap_or_clone)
    }

    fn function(&self, name: &str) -> Option<(&Table, TypeId)> {
        let header = parse_header(self.db, callee(self.db, self.scope, name.into())?).as_ref()?;
        Some((header.body.table(), header.function().ty))
    }
}
