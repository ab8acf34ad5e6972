//! Which functions call which, and those that no layout flows into.

use rustc_hash::{FxHashMap, FxHashSet};

use super::parsing::parsed_ops;
use super::{Function, Module, Piece, module};

/// The distinct names of the functions that `function` refers to.
#[salsa::tracked]
pub(crate) fn callee_names(db: &dyn salsa::Database, function: Function) -> Vec<Box<str>> {
    let mut names: Vec<Box<str>> = function
        .segments(db)
        .iter()
        .flat_map(|&segment| references(db, segment))
        .cloned()
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[salsa::tracked]
fn references(db: &dyn salsa::Database, segment: Piece) -> Vec<Box<str>> {
    let Some((body, _)) = parsed_ops(db, segment) else { return Vec::new() };
    let name = |op| body.text_attr(op, body.kind(op).callee_key()?);

    body.all_ops().filter_map(name).map(Box::from).collect()
}

/// The functions that no layout flows into: those on a cycle of calls, and every
/// [`CALL_DEPTH`](shardwright_ir::limits::CALL_DEPTH)th of a longer chain, which bounds how deeply
/// queries nest.
#[salsa::tracked]
fn opaque_functions(db: &dyn salsa::Database, module: Module) -> FxHashSet<Function> {
    let functions = module.functions(db);
    let numbers: FxHashMap<Function, usize> = functions.iter().copied().zip(0..).collect();
    let table = module::function_table(db, module);
    let callees = |function: &Function| -> Vec<usize> {
        let number = |name: &str| {
            numbers.get(table.get(&(function.scope(db).number, name.into()))?).copied()
        };
        callee_names(db, *function).iter().filter_map(|name| number(name)).collect()
    };
    let calls: Vec<Vec<usize>> = functions.iter().map(callees).collect();
    let is_opaque = crate::call_order::opaque_nodes(&calls);
    functions.iter().zip(is_opaque).filter(|entry| entry.1).map(|entry| *entry.0).collect()
}

#[salsa::tracked(returns(copy))]
pub(crate) fn is_opaque(db: &dyn salsa::Database, function: Function) -> bool {
    !callee_names(db, function).is_empty()
        && opaque_functions(db, Module::get(db)).contains(&function)
}
