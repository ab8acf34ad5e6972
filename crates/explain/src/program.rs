//! The per-device code of an entry function and of all that it calls.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, Key, OpId, stablehlo};
use shardwright_queries::driver::{fits_entry, par_map};
use shardwright_queries::inspect::Solved;
use shardwright_queries::instances::{called_instances, entry, parts};
use shardwright_queries::parsing::parse_header;
use shardwright_queries::spmd::{call_site, spmd_body, written_body};
use shardwright_queries::{Database, Function, Instance, module};
use shardwright_sharding::NodeId;
use shardwright_spmd::Steps;

/// One instance of a function in a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct CodeId(usize);

impl CodeId {
    pub(super) const ENTRY: CodeId = CodeId(0);
}

/// An op of the per-device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct OpRef {
    pub(super) code: CodeId,
    pub(super) segment: usize,
    pub(super) op: OpId,
}

/// An instance of a function.
pub(super) struct Code<'db> {
    pub(super) solved: Solved<'db>,
    /// The per-device code of each segment.
    pub(super) bodies: Vec<Body>,
    pub(super) steps: Vec<&'db Steps>,
    /// The segment and the source op of each op that has no rule.
    pub(super) fallbacks: Vec<(usize, OpId)>,
    /// The first call that needs it, unless it is the entry.
    pub(super) caller: Option<(CodeId, NodeId)>,
    /// The callee of each call site, if that has a body.
    callees: Vec<Option<CodeId>>,
    /// The grids that the partitioner has added.
    views: Vec<Grid>,
}

pub(super) struct Program<'db> {
    db: &'db Database,
    codes: Vec<Code<'db>>,
}

impl<'db> Program<'db> {
    /// The module has no errors. `None` if `function` has no body.
    pub(super) fn new(db: &'db Database, function: Function) -> Option<Program<'db>> {
        let mut instances = IndexSet::<Instance, FxBuildHasher>::from_iter([entry(db, function)]);
        let (mut codes, mut callers) = (Vec::new(), FxHashMap::default());
        while let Some(&instance) = instances.get_index(codes.len()) {
            let (id, solved) = (CodeId(codes.len()), Solved::of(db, instance)?);
            let mut callees = Vec::new();
            for (site, callee) in solved.graph.calls.iter().zip(called_instances(db, instance)) {
                let callee = callee.filter(|callee| !callee.function(db).segments(db).is_empty());
                let callee =
                    callee.map(|callee| CodeId(instances.insert_full(written(db, callee)).0));
                if let Some(callee) = callee {
                    callers.entry(callee).or_insert((id, site.node));
                }
                callees.push(callee);
            }
            let parts = parts(db, instance);
            let (mut bodies, mut views, mut fallbacks) = (Vec::new(), Vec::new(), Vec::new());
            for segment in par_map(db, parts, |db, &part| Some(written_body(db, part)?.0)) {
                let segment = segment?;
                fallbacks.extend(segment.problems.iter().map(|problem| (bodies.len(), problem.op)));
                bodies.push(segment.body);
                views.extend(segment.views);
            }
            let steps =
                parts.iter().map(|&part| spmd_body(db, part).as_ref()).collect::<Option<_>>()?;

            let caller = callers.get(&id).copied().filter(|_| id != CodeId::ENTRY);
            codes.push(Code { solved, bodies, steps, fallbacks, caller, callees, views });
        }
        Some(Program { db, codes })
    }

    pub(super) fn codes(&self) -> impl Iterator<Item = (CodeId, &Code<'db>)> {
        self.codes.iter().enumerate().map(|(number, code)| (CodeId(number), code))
    }

    pub(super) fn body(&self, op: OpRef) -> &Body {
        &self[op.code].bodies[op.segment]
    }

    /// What a `func.call` calls, unless that has no body.
    pub(super) fn callee(&self, call: OpRef) -> Option<CodeId> {
        let code = &self[call.code];
        let site = call_site(self.body(call).text_attr(call.op, Key::CALLEE)?)?;
        *code.callees.get(code.solved.graph.segment_calls(call.segment).start + site)?
    }

    /// The grid that a shard op names.
    pub(super) fn grid(&self, op: OpRef) -> Option<Grid> {
        let (code, name) = (&self[op.code], self.body(op).text_attr(op.op, Key::GRID)?);
        let own =
            code.solved.grid().into_iter().chain(&code.views).find(|grid| *grid.name == *name);
        let scope = code.solved.function.scope(self.db).number;
        own.cloned().or_else(|| module::grid(self.db, scope, name.into()).map(Arc::unwrap_or_clone))
    }

    /// The devices of each group of a StableHLO collective, or each source with its target.
    pub(super) fn groups(&self, op: OpRef) -> Vec<Vec<i64>> {
        let (body, scope) = (self.body(op), self[op.code].solved.function.scope(self.db).number);
        let mesh = |name: &str| module::grid(self.db, scope, name.into())?.mesh.clone();
        (stablehlo::matrix(body, op.op, Key::SOURCE_TARGET_PAIRS))
            .or_else(|| stablehlo::replica_groups(body, op.op, mesh))
            .unwrap_or_default()
    }

    /// The grid of the entry function, or else the first that some shard op names.
    pub(super) fn main_grid(&self) -> Option<Grid> {
        let ops = self.codes().flat_map(|(code, own)| {
            let bodies = own.bodies.iter().enumerate();
            bodies.flat_map(move |(segment, body)| {
                body.all_ops().map(move |op| OpRef { code, segment, op })
            })
        });
        let own = self.codes.iter().find_map(|code| code.solved.grid().cloned());
        own.or_else(|| ops.into_iter().find_map(|op| self.grid(op)))
    }

    /// Unwinds if the file is about to change.
    pub(super) fn poll(&self) {
        self.db.poll();
    }
}

impl<'db> Index<CodeId> for Program<'db> {
    type Output = Code<'db>;

    fn index(&self, code: CodeId) -> &Code<'db> {
        &self.codes[code.0]
    }
}

/// The instance that the output calls for `callee`: a public function serves where it fits.
fn written<'db>(db: &'db Database, callee: Instance<'db>) -> Instance<'db> {
    let function = callee.function(db);
    if is_public(db, function) && fits_entry(db, callee) { entry(db, function) } else { callee }
}

pub(super) fn is_public(db: &Database, function: Function) -> bool {
    parse_header(db, function).as_ref().is_some_and(|header| header.function().is_public)
}
