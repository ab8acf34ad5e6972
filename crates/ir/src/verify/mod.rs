//! Checks that a body is well formed, so that no later pass has to.
//!
//! Most checks read only an op's signature: its kind, its attributes and its types. Those, and the
//! checks of its regions, are not repeated for its [twins](Body::twin).

mod arith;
mod context;
mod control;
mod dominators;
mod linalg;
mod linalg_ext;
mod sdy;
mod shard;
mod shown;
mod signature;
mod site;
mod stablehlo;
mod symbols;
mod tensor;
mod tosa;
mod types;
mod walk;

use crate::{Body, OpId, OpKind, Problem, Table, Type, TypeId};

pub use context::{Around, Strictness, Symbols};
pub use control::are_terminated;
use site::Site;

/// Checks everything that needs no symbol.
///
/// `body` may be a run of statements cut from a function, with or without a terminator, and it may
/// hold a function or a module whose body was left out.
pub fn ops(body: &Body, around: Around) -> Vec<Problem> {
    walk::check(body, around)
}

/// Checks what needs a grid, a mesh or a callee, in a body that has passed [`ops`].
pub fn symbol_uses(body: &Body, symbols: &dyn Symbols, strictness: Strictness) -> Vec<Problem> {
    symbols::uses(body, body.all_ops(), symbols, strictness)
}

/// Checks each `func.return` at the top of `body` against `function_type`, a type of `table`.
pub fn returns(body: &Body, table: &Table, function_type: TypeId) -> Vec<Problem> {
    let Type::Function { results, .. } = &table[function_type] else { return Vec::new() };
    let last_ops = body.root().iter().filter_map(|&block| body.ops(block).last().copied());
    let sites =
        last_ops.filter(|&op| body.kind(op) == OpKind::FuncReturn).map(|op| Site { body, op });
    sites.filter_map(|site| site.problem(control::returned(site, table, results))).collect()
}

/// The ops of `written` with a result that is past the limits. The first `checked` types are within them.
pub fn oversized(written: &Body, checked: usize) -> Vec<OpId> {
    let table = written.table();
    let is_over = |ty: TypeId| types::check_limits(table, ty).is_err();
    if !table.type_ids().skip(checked).any(is_over) {
        return Vec::new();
    }
    written.all_ops().filter(|&op| written.results(op).any(|it| is_over(written.ty(it)))).collect()
}

/// Checks a whole file.
pub fn module(body: &Body, strictness: Strictness) -> Vec<Problem> {
    let mut problems = ops(body, Around::Module);
    if problems.is_empty() {
        symbols::scope(body, body.root(), strictness, &mut problems);
    }
    problems
}
