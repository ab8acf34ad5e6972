//! Definitions and uses of symbols.

use rustc_hash::FxHashMap;

use super::context::{Strictness, Symbols};
use super::control::foreign_types;
use super::site::{Check, Site, ensure};
use super::{sdy, shard};
use crate::shard::Grid;
use crate::views::Function;
use crate::{
    BlockId, Body, Column, Family, Key, OpId, OpKind, Problem, Severity, Table, Type, TypeId,
};

/// Checks the symbols that `ops` name, whose signatures have passed.
pub(super) fn uses(
    body: &Body,
    ops: impl Iterator<Item = OpId>,
    symbols: &dyn Symbols,
    strictness: Strictness,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut grids = FxHashMap::default();
    let mut has_passed = Column::filled(body.op_count(), false);
    let mut meshes = sdy::Meshes::new(symbols);
    for op in ops {
        let (site, earlier) = (Site { body, op }, problems.len());
        if has_passed[body.twin(op)] {
            continue;
        }
        problems.extend(match site.kind() {
            OpKind::FuncCall | OpKind::FuncConstant | OpKind::StablehloComposite => {
                site.problem(function_use(site, symbols)).or_else(|| meshes.check(site))
            }
            kind if !names_grid(kind) => meshes.check(site),
            _ => {
                let name = body.text_attr(op, Key::GRID).unwrap_or_default();
                let grid = grids
                    .entry(name)
                    .or_insert_with(|| symbols.grid(name).filter(|grid| grid.mesh.is_none()));
                grid_use(site, name, grid.as_ref(), strictness)
            }
        });
        has_passed[op] = problems.len() == earlier;
    }
    problems
}

/// Checks the symbols of the module whose body is `blocks`, and those of the modules in it.
pub(super) fn scope(
    body: &Body,
    blocks: &[BlockId],
    strictness: Strictness,
    problems: &mut Vec<Problem>,
) {
    let mut scope = Scope { body, definitions: FxHashMap::default() };
    let mut pending: Vec<OpId> =
        blocks.iter().flat_map(|&block| body.ops(block)).copied().collect();
    for &op in &pending {
        let site = Site { body, op };
        problems.extend(site.problem(scope.define(site)));
    }
    pending.reverse();
    let mut users = Vec::new();
    while let Some(op) = pending.pop() {
        users.push(op);
        for blocks in body.regions(op).iter().rev().map(|&region| body.blocks(region)) {
            match body.kind(op) {
                OpKind::BuiltinModule => self::scope(body, blocks, strictness, problems),
                _ => pending.extend(blocks.iter().flat_map(|&block| body.ops(block)).rev()),
            }
        }
    }
    problems.extend(uses(body, users.into_iter(), &scope, strictness));
}

struct Scope<'a> {
    body: &'a Body,
    definitions: FxHashMap<&'a str, OpId>,
}

impl<'a> Scope<'a> {
    fn define(&mut self, site: Site<'a>) -> Check {
        ensure!(site.kind().family() != Family::Terminator, "must stand in a function");
        let Some(name) = self.body.text_attr(site.op, Key::SYM_NAME) else { return Ok(()) };
        let first = *self.definitions.entry(name).or_insert(site.op);
        ensure!(first == site.op, "defines @{name} a second time");
        match Function::of(self.body, site.op) {
            Some(Function { entry: Some(entry), .. }) if self.body.ops(entry).is_empty() => {
                Err("has a block that does not end in a terminator".to_owned())
            }
            Some(Function { entry: None, is_public: true, .. }) => {
                Err("has no body, so it must be `private`".to_owned())
            }
            _ => Ok(()),
        }
    }
}

impl Symbols for Scope<'_> {
    fn grid(&self, name: &str) -> Option<Grid> {
        Grid::of(self.body, *self.definitions.get(name)?)
    }

    fn function(&self, name: &str) -> Option<(&Table, TypeId)> {
        Some((self.body.table(), Function::of(self.body, *self.definitions.get(name)?)?.ty))
    }
}

fn names_grid(kind: OpKind) -> bool {
    match kind.family() {
        Family::Collective | Family::GridQuery => kind != OpKind::ShardShardShape,
        _ => kind == OpKind::ShardSharding,
    }
}

fn grid_use(
    site: Site,
    name: &str,
    grid: Option<&Grid>,
    strictness: Strictness,
) -> Option<Problem> {
    let Some(grid) = grid else {
        let problem = site.problem(Err(format!("names the grid @{name}, which does not exist")))?;
        return Some(problem.with_help(format!("declare it: `shard.grid @{name}(shape = 2x4)`")));
    };
    match site.problem(shard::axes_exist(site, grid)) {
        Some(problem)
            if strictness == Strictness::Lenient && site.kind() == OpKind::ShardSharding =>
        {
            Some(Problem { severity: Severity::Warning, ..problem })
        }
        Some(problem) => Some(problem),
        None => site.problem(shard::on_grid(site, grid)),
    }
}

fn function_use(site: Site, symbols: &dyn Symbols) -> Check {
    let key = match site.kind() {
        OpKind::FuncCall => Key::CALLEE,
        OpKind::StablehloComposite => Key::DECOMPOSITION,
        _ => Key::VALUE,
    };
    let (name, is_call) =
        (site.body.text_attr(site.op, key).unwrap_or_default(), key != Key::VALUE);
    let missing = || format!("names the function @{name}, which does not exist");
    let (table, ty) = symbols.function(name).ok_or_else(missing)?;
    match &table[ty] {
        Type::Function { inputs, results } if is_call => {
            foreign_types(
                site,
                "passes",
                site.types(site.operands()),
                "its callee takes",
                table,
                inputs,
            )?;
            foreign_types(site, "expects", site.result_types(), "its callee gives", table, results)
        }
        _ => foreign_types(
            site,
            "has the type",
            site.result_types(),
            "its function has",
            table,
            &[ty],
        ),
    }
}
