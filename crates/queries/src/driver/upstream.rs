//! The pass `shard-partition`: the same queries, with verified ops for their inputs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use salsa::Setter;
use shardwright_dialects::CustomRules;
use shardwright_ir::{Body, Problem, SharedText};
use shardwright_partition::Partitioned;

use super::build::function_errors;
use super::copies::{Copy, copies, roots};
use super::naming::Namer;
use super::tasks::par_map;
use crate::graphs::graph;
use crate::instances::{parts, propagate};
use crate::note::{Anchor, Note};
use crate::spmd::{spmd_header, write_body};
use crate::{Database, Function, Instance, Piece, Policy, Scope, module};

/// A verified function.
pub struct Given {
    /// A body of one `func.func`, whose statements are ignored.
    pub header: Body,
    /// Its statements, which import its arguments in order, unless it is a declaration.
    pub statements: Option<Body>,
}

/// One instance of a [`Given`] function.
pub struct Partition {
    /// The number of that function.
    pub function: usize,
    /// The per-device function without its statements.
    pub header: Body,
    /// Its statements.
    pub code: Option<Partitioned>,
}

/// Partitions the functions of one module, whose grids are the ops of `grids`. `is_taken` says whether
/// it has a symbol of some name. The errors are at the [origins](Body::origin) of ops.
pub fn partition_as_upstream(
    grids: Body,
    given: Vec<Given>,
    rules: Arc<CustomRules>,
    is_taken: impl Fn(&str) -> bool,
) -> Result<Vec<Partition>, Vec<Problem>> {
    let db = &database(grids, given, rules);
    let functions = db.module().functions(db);
    let errors = par_map(db, functions, |db, &function| function_errors(db, function)).concat();
    if !errors.is_empty() {
        return Err(errors.into_iter().filter_map(|note| problem(db, note)).collect());
    }
    let roots = roots(db, functions, &FxHashMap::default());
    let copies = copies(db, &roots, &FxHashMap::default(), |db, wave| {
        par_map(db, wave, |db, &instance| _ = propagate(db, instance));
        wave.iter().map(|&instance| (Some(instance), true)).collect()
    });
    let copies = copies.map_err(|note| Vec::from_iter(problem(db, note)))?;
    let mut namer = Namer::new(&copies, is_taken);
    let name = |copy: &Copy<_>| {
        namer.next(copy, module::name(db, copy.function).as_deref().unwrap_or_default()).into()
    };
    let names: Vec<Arc<str>> = copies.iter().map(name).collect();
    let numbers: FxHashMap<Function, usize> = functions.iter().copied().zip(0..).collect();
    let write = |db: &Database, &(copy, name): &(&Copy<Option<Instance>>, &Arc<str>)| {
        let sites = graph(db, copy.function).iter().flat_map(|graph| &graph.calls);
        let callees =
            sites.zip(&copy.callees).map(|(site, it)| it.map_or(&site.callee, |it| &names[it]));
        let (instance, callees) = (copy.built?, Vec::from_iter(callees.cloned()));
        Some(Partition {
            function: numbers[&copy.function],
            header: spmd_header(db, instance, Some(name))?,
            code: parts(db, instance).first().and_then(|&part| write_body(db, part, &callees)),
        })
    };
    let written = par_map(db, &Vec::from_iter(copies.iter().zip(&names)), write);
    Ok(written.into_iter().map(|it| it.expect("a function without errors has a header")).collect())
}

fn database(grids: Body, given: Vec<Given>, rules: Arc<CustomRules>) -> Database {
    let mut db = Database::new(rules, Policy::Upstream);
    let piece = |db: &Database, ops: Body, function| {
        Piece::builder(SharedText::default(), function).ops(Some(Arc::new(ops))).new(db)
    };
    let items = vec![(0, piece(&db, grids, None))];
    let function = |Given { header, statements }| {
        let function =
            Function::new(&db, piece(&db, header, None), Vec::new(), None, Scope::default());
        let segments = Vec::from_iter(statements.map(|ops| piece(&db, ops, Some(function))));
        function.set_segments(&mut db).to(segments);
        function
    };
    let functions = given.into_iter().map(function).collect();
    db.module().set_items(&mut db).to(items);
    db.module().set_functions(&mut db).to(functions);
    db
}

fn problem(db: &Database, Note { severity, message, help, anchor }: Note) -> Option<Problem> {
    let op = match anchor {
        Anchor::Op(_, op) => op,
        Anchor::Function(function) => {
            let header = function.head(db).ops(db).as_ref()?;
            header.origin(header.ops(header.entry())[0])
        }
        _ => unreachable!("verified ops have no error in their text: {message}"),
    };
    Some(Problem { severity, op, message, help })
}
