//! The per-device code of an entry function and of all that it calls.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::shard::{Grid, split_axes};
use shardwright_ir::{Attr, Body, Family, Key, Name, OpId, OpKind, ValueId, stablehlo};
use shardwright_partition::Partitioned;
use shardwright_queries::driver::{fits_entry, par_map};
use shardwright_queries::inspect::Solved;
use shardwright_queries::instances::{called_instances, entry, parts};
use shardwright_queries::parsing::parse_header;
use shardwright_queries::spmd::{call_site, measured_body, schedule_of, spmd_body};
use shardwright_queries::{Database, Function, Instance, module};
use shardwright_sharding::{Axis, Machine, NodeId};
use shardwright_spmd::{Schedule, Steps};

use crate::sizes::{axes, element_bytes};

/// One instance of a function in a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CodeId(usize);

impl CodeId {
    /// The function that is called from outside.
    pub const ENTRY: CodeId = CodeId(0);
}

/// An op of the per-device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpRef {
    /// Its function.
    pub code: CodeId,
    /// The number of its segment.
    pub segment: usize,
    /// The op in that segment.
    pub op: OpId,
}

/// An instance of a function.
pub struct Code<'db> {
    /// Its graph and its solution.
    pub solved: Solved<'db>,
    written: Vec<Arc<Partitioned>>,
    /// The steps that those were written from.
    pub steps: Vec<&'db Steps>,
    /// How each segment departs from their order.
    pub schedules: Vec<Option<&'db Schedule>>,
    /// The segment and the source op of each op that has no rule.
    pub fallbacks: Vec<(usize, OpId)>,
    /// The first call that needs it, unless it is the entry.
    pub caller: Option<(CodeId, NodeId)>,
    /// The callee of each call site, if that has a body.
    callees: Vec<Option<CodeId>>,
    /// The grids that the partitioner has added.
    views: Vec<Grid>,
}

impl Code<'_> {
    /// The per-device code of a segment.
    pub fn body(&self, segment: usize) -> &Body {
        &self.written[segment].body
    }

    /// That of each segment.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = &Body> {
        self.written.iter().map(|written| &written.body)
    }
}

/// An entry function with all that it calls.
pub struct Program<'db> {
    db: &'db Database,
    codes: Vec<Code<'db>>,
}

impl<'db> Program<'db> {
    /// `None` if `function` or a callee has errors, or if it has no body.
    pub fn new(db: &'db Database, function: Function) -> Option<Program<'db>> {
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
            for segment in par_map(db, parts, |db, &part| measured_body(db, part)) {
                let segment = segment?;
                fallbacks.extend(segment.problems.iter().map(|problem| (bodies.len(), problem.op)));
                views.extend_from_slice(&segment.views);
                bodies.push(segment);
            }
            let steps =
                parts.iter().map(|&part| spmd_body(db, part).as_ref()).collect::<Option<_>>()?;

            let schedules = parts.iter().map(|&part| schedule_of(db, part)).collect();
            let caller = callers.get(&id).copied().filter(|_| id != CodeId::ENTRY);
            codes.push(Code {
                solved,
                written: bodies,
                steps,
                schedules,
                fallbacks,
                caller,
                callees,
                views,
            });
        }
        Some(Program { db, codes })
    }

    /// Each instance, the entry first.
    pub fn codes(&self) -> impl Iterator<Item = (CodeId, &Code<'db>)> {
        self.codes.iter().enumerate().map(|(number, code)| (CodeId(number), code))
    }

    /// The segment that has `op`.
    pub fn body(&self, op: OpRef) -> &Body {
        self[op.code].body(op.segment)
    }

    /// What a `func.call` calls, unless that has no body.
    pub fn callee(&self, call: OpRef) -> Option<CodeId> {
        let code = &self[call.code];
        let site = call_site(self.body(call).text_attr(call.op, Key::CALLEE)?)?;
        *code.callees.get(code.solved.graph.segment_calls(call.segment).start + site)?
    }

    /// The grid that a shard op names.
    pub fn grid(&self, op: OpRef) -> Option<Grid> {
        let (code, name) = (&self[op.code], self.body(op).text_attr(op.op, Key::GRID)?);
        let own =
            code.solved.grid().into_iter().chain(&code.views).find(|grid| *grid.name == *name);
        let scope = code.solved.function.scope(self.db).number;
        own.cloned().or_else(|| module::grid(self.db, scope, name.into()).map(Arc::unwrap_or_clone))
    }

    /// The devices of each group of a StableHLO collective, or each source with its target.
    pub fn groups(&self, op: OpRef) -> Vec<Vec<i64>> {
        let (body, scope) = (self.body(op), self[op.code].solved.function.scope(self.db).number);
        let mesh = |name: &str| module::grid(self.db, scope, name.into())?.mesh.clone();
        (stablehlo::matrix(body, op.op, Key::SOURCE_TARGET_PAIRS))
            .or_else(|| stablehlo::replica_groups(body, op.op, mesh))
            .unwrap_or_default()
    }

    /// The axes that the groups of a collective span, and the size of each.
    pub fn group(&self, op: OpRef) -> (Vec<Axis>, i64) {
        let (body, mut size) = (self.body(op), None);
        let axes: Vec<Axis> = if body.kind(op.op).family() == Family::HloCollective {
            let groups = self.groups(op);
            let is_pairs = body.kind(op.op) == OpKind::StablehloCollectivePermute;
            size = groups.first().filter(|_| !is_pairs).map(|group| group.len() as i64);
            self.main_grid().map(|grid| spanned_axes(&grid, &groups)).unwrap_or_default()
        } else {
            let (grid, halos) = (self.grid(op), split_axes(body, op.op).iter().flatten());
            let numbers = body.array_attr(op.op, Key::GRID_AXES).iter().chain(halos);
            numbers.filter_map(|&number| Axis::of(grid.as_ref()?, number as usize)).collect()
        };
        let size = size.unwrap_or_else(|| Axis::group_size(axes.iter().copied()));
        (axes, size)
    }

    /// For a collective, how many devices of a group at least share a run of some consecutive ones.
    pub(crate) fn members(&self, op: OpRef) -> impl Fn(u32) -> f64 {
        let is_listed = self.body(op).kind(op.op).family() == Family::HloCollective;
        let (groups, axes) =
            if is_listed { (self.groups(op), Vec::new()) } else { (Vec::new(), self.group(op).0) };
        move |devices| {
            let together = |group: &Vec<i64>| {
                let run = |device: i64| device / i64::from(devices);
                group.iter().filter(|&&device| run(device) == run(group[0])).count()
            };
            let listed = groups.iter().map(together).min();
            listed.map_or_else(|| Axis::members(&axes, devices), |members| members as f64)
        }
    }

    /// The machine, if there is one.
    pub fn machine(&self) -> Option<&'db Machine> {
        self[CodeId::ENTRY].solved.graph.machine()
    }

    /// The bytes of each constant that the per-device code stores.
    pub(crate) fn stored_bytes(&self) -> impl Iterator<Item = u64> {
        self.codes.iter().flat_map(Code::bodies).flat_map(|body| {
            body.all_ops().filter(|&op| is_stored(body, op)).filter_map(|op| {
                let tensor = body.tensor(body.result(op))?;
                let element = element_bytes(body.table(), tensor.element);
                Some(tensor.element_count()?.saturating_mul(element))
            })
        })
    }

    /// Each argument that the caller of the entry function gives up, and the result that it is for if it says.
    pub(crate) fn donations(&self) -> Vec<(usize, Option<usize>)> {
        let function = self[CodeId::ENTRY].solved.function;
        let Some(header) = parse_header(self.db, function) else { return Vec::new() };
        let (table, signature) = (header.body.table(), header.function());
        let donation = |argument: usize| {
            table.entries(signature.argument_attrs(argument)).iter().find_map(
                |&(key, value)| match (table.key_name(key), &table[value]) {
                    ("tf.aliasing_output", &Attr::Number { bits, .. }) => {
                        Some((argument, Some(bits as usize)))
                    }
                    (
                        "jax.buffer_donor" | "bufferization.writable",
                        &Attr::Number { bits: 1, .. },
                    ) => Some((argument, None)),
                    _ => None,
                },
            )
        };
        (0..signature.inputs.len()).filter_map(donation).collect()
    }

    /// The grid of the entry function, or else the first that some shard op names.
    pub fn main_grid(&self) -> Option<Grid> {
        let ops = self.codes().flat_map(|(code, own)| {
            let bodies = own.bodies().enumerate();
            bodies.flat_map(move |(segment, body)| {
                body.all_ops().map(move |op| OpRef { code, segment, op })
            })
        });
        let own = self.codes.iter().find_map(|code| code.solved.grid().cloned());
        own.or_else(|| ops.into_iter().find_map(|op| self.grid(op)))
    }

    /// Unwinds if the file is about to change.
    pub fn poll(&self) {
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

/// Whether `function` may be called from outside its module.
pub(crate) fn is_public(db: &Database, function: Function) -> bool {
    parse_header(db, function).as_ref().is_some_and(|header| header.function().is_public)
}

/// The axes of a mesh along which the devices of some of `groups` differ.
fn spanned_axes(grid: &Grid, groups: &[Vec<i64>]) -> Vec<Axis> {
    let order = grid.mesh.iter().flat_map(|mesh| &mesh.device_ids);
    let places: FxHashMap<i64, i64> = order.copied().zip(0..).collect();
    let differs = |axis: &Axis| {
        let at = |id| places.get(id).unwrap_or(id) / i64::from(axis.stride) % i64::from(axis.size);
        groups.iter().any(|group| group.iter().any(|id| at(id) != at(&group[0])))
    };
    axes(grid).filter(differs).collect()
}

/// The name by which other segments know `value`.
pub(crate) fn name(body: &Body, value: ValueId) -> Name<&str> {
    let name = body.name(value);
    name.with_base(&body.table()[name.base])
}

/// Whether `op` gives elements that are stored in the program, as exported weights are.
pub(crate) fn is_stored(body: &Body, op: OpId) -> bool {
    let is_list = |&(_, attr): &(Key, _)| match &body.table()[attr] {
        Attr::Dense { literal, .. } => literal.trim_start().starts_with(['[', '"']),
        other => matches!(other, Attr::Resource { .. }),
    };
    body.kind(op).family() == Family::Constant
        && body.table().entries(body[op].attrs).iter().any(is_list)
}
