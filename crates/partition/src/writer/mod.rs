//! Writing one segment's steps.

mod batches;
mod computations;
mod control;
mod models;
mod nested;
mod ops;
mod shards;

use std::sync::Arc;

use models::Models;
use rustc_hash::FxHashMap;
use shardwright_dialects::{Facts, Scales};
use shardwright_emit::shard::ShardDialect;
use shardwright_emit::stablehlo::StableHlo;
use shardwright_emit::{Emitter, Style, Target};
use shardwright_ir::sdy::Mesh;
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    Body, Builder, Column, Copier, DYNAMIC, Mixed, Name, OpId, Problem, Region, RegionId, TypeId,
    ValueId, limits, verify,
};
use shardwright_sharding::{Layout, NodeKind, Outline, OutlineMap, Reach, Split};
use shardwright_spmd::{Decisions, Making, Placement, Schedule, Shard, Step, Steps};

/// A segment with what is known about it.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// Its ops.
    pub body: &'a Body,
    /// Its facts.
    pub facts: &'a Facts,
    /// Its outline.
    pub outline: &'a Outline,
    /// The ops and values of the outline.
    pub map: &'a OutlineMap,
    /// Finds a mesh by its symbol.
    pub meshes: &'a dyn Fn(&str) -> Option<Arc<Mesh>>,
}

/// The per-device code of a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitioned {
    /// The code. Its imports have the names that earlier segments give their values.
    pub body: Body,
    /// The grids that the module must declare for it.
    pub views: Vec<Grid>,
    /// A warning for each op that runs whole because it has no rule, and an error for each that gets too large.
    /// They name the [origins](Body::origin) of those ops.
    pub problems: Vec<Problem>,
}

/// Writes the per-device code of a segment. `callees` has the symbol for each of its call sites.
pub fn write(
    segment: Segment,
    steps: &Steps,
    schedule: Option<&Schedule>,
    callees: &[Arc<str>],
    style: Style,
) -> Partitioned {
    let (body, decisions) = (segment.body, &*steps.decisions);
    let target: &dyn Target = if style == Style::StableHlo { &StableHlo } else { &ShardDialect };
    let mut writer = Writer {
        source: segment,
        steps,
        decisions,
        callees,
        out: Emitter::new(Builder::extending(body), target, decisions.grid.clone(), style),
        copier: Copier::new(body),
        values: Column::filled(decisions.shards.len(), None),
        shard_types: vec![[None; _]; body.table().type_count()],
        models: Models::new(body, segment.outline.rules.len()),
        collectives: FxHashMap::default(),
        shared_regions: Column::filled(body.region_count(), None),
        regions: Vec::new(),
        dissolving: Vec::new(),
        operands: Vec::new(),
        problems: Vec::new(),
    };
    writer.import();
    match schedule {
        Some(schedule) => writer.scheduled_steps(schedule),
        None => steps.list.iter().for_each(|step| writer.step(step)),
    }

    let (out, views) = writer.out.finish();
    let body = nested::clean(out.finish(), segment, callees);
    writer.problems.extend(too_large(&body, segment.body));
    writer.problems.extend(without_scales(&body, segment.body));
    Partitioned { body, views, problems: writer.problems }
}

/// An error at each op of `source` whose padding or halos take a tensor of `written` past the limit.
fn too_large(written: &Body, source: &Body) -> impl Iterator<Item = Problem> {
    let mut ops = verify::oversized(written, source.table().type_count());
    ops.iter_mut().for_each(|op| *op = written.origin(*op));
    ops.dedup();
    ops.into_iter().map(|op| {
        let most = limits::ELEMENTS.ilog2();
        Problem::error(
            op,
            format!("with its padding, a tensor here has more than 2^{most} elements"),
        )
        .with_help("split a dimension that divides by its devices")
    })
}

/// An error at the first op of `source` for which `written` cuts a tensor between the scales of its type.
fn without_scales(written: &Body, source: &Body) -> Option<Problem> {
    let table = written.table();
    let is_cut = |&ty: &TypeId| {
        Scales::of(table, ty)
            .zip(table.tensor(ty))
            .is_some_and(|(scales, it)| !scales.suit(&it.shape))
    };
    let ty = table.type_ids().skip(source.table().type_count()).find(is_cut)?;
    let op = written.all_ops().find(|&op| {
        written
            .results(op)
            .chain(written.operands(op).iter().copied())
            .any(|it| written.ty(it) == ty)
    })?;
    let message = "a quantised tensor is split along a dimension whose scales are in its type";
    Some(Problem::error(written.origin(op), message).with_help("split another dimension"))
}

struct Writer<'a> {
    source: Segment<'a>,
    steps: &'a Steps,
    decisions: &'a Decisions,
    callees: &'a [Arc<str>],
    out: Emitter,
    copier: Copier<'a>,
    /// The value of each shard that is written.
    values: Column<Shard, Option<ValueId>>,
    /// For each global type, the numbers of a few recent layouts with its shard type in each.
    shard_types: Vec<[Option<(u32, TypeId)>; 4]>,
    models: Models<'a>,
    /// The one op that has taken a global type between the layouts with these numbers.
    collectives: FxHashMap<(TypeId, [u32; 2]), OpId>,
    /// The copy of each region that later ops may have too.
    shared_regions: Column<Region, Option<RegionId>>,
    /// The finished regions of the loops and branches that are being written.
    regions: Vec<RegionId>,
    /// For each manual or named computation that is being written, the number of values before it.
    dissolving: Vec<usize>,

    /// Room for the operands of the op that is being copied.
    operands: Vec<ValueId>,
    problems: Vec<Problem>,
}

impl<'a> Writer<'a> {
    fn import(&mut self) {
        let body = self.source.body;
        self.out.reserve_arguments(body.arguments(body.entry()).len());
        for &old in body.arguments(body.entry()).iter().filter(|&&old| body.tensor(old).is_none()) {
            self.copier.argument(&mut self.out, old, body.ty(old));
        }
        for shard in self.decisions.shards.ids() {
            let Shard { making: Making::Import(name), version, .. } = self.decisions.shards[shard]
            else {
                continue;
            };
            let ty = self.shard_type(shard);
            let value = self.out.add_import(ty);
            let name = name
                .map(|name| self.out.table_mut().add_name(&self.decisions.names[name as usize]));
            let name = name.map_or_else(|| self.name(shard), |name| Name { version, ..name });
            self.out.set_name(value, name);
            self.values[shard] = Some(value);
        }
    }

    fn step(&mut self, step: &'a Step) {
        let Segment { outline, map, .. } = self.source;
        match *step {
            Step::Convert(ref conversion) => self.convert(conversion),
            Step::Enter(op, Some(block)) if self.dissolves(op) => self.enter_in_place(op, block),
            Step::Leave(op, Some(block)) if self.dissolves(op) => self.leave_in_place(op, block),
            Step::Hand(op) if self.dissolves(op) => {}
            Step::Enter(_, block) => self.enter(block),
            Step::Leave(_, block) => self.leave(block),
            Step::Hand(op) => self.hand(op),
            Step::Op(ref placement) => {
                let op = map.ops[placement.node];
                self.copier.enter(&mut self.out, op);
                match outline.nodes[placement.node].kind {
                    NodeKind::Op(rule) => self.op(op, placement, &outline.rules[rule as usize]),
                    NodeKind::Call(site) => self.call(op, placement, site as usize),
                    NodeKind::Annotation(number) => {
                        if outline.annotations[number as usize].reach != Reach::Plan {
                            self.annotation(op, placement);
                        }
                    }
                    _ => drop(self.copier.op(&mut self.out, op)),
                }
            }
        }
    }

    fn annotation(&mut self, op: OpId, placement: &Placement) {
        let (body, shard) = (self.source.body, self.decisions.ports(placement)[0].shard);
        let value = self.operand(body.operands(op)[0], shard);
        self.copier.bind(&mut self.out, body.result(op), value);
        self.assert_even(body.result(op), self.layout(shard));
    }

    /// Asserts that each static size of `tensor` divides by the dynamic axes that `layout` gives it.
    #[inline]
    fn assert_even(&mut self, tensor: ValueId, layout: &Layout) {
        let body = self.source.body;
        if !Split::have_dynamic_axis(&layout.splits) || self.out.style != Style::Native {
            return;
        }
        self.out.set_stem(Some(body.name(tensor)));
        for splits in layout.splits.by_place() {
            let size = body.shape(tensor)[splits[0].place.index()];
            if size != DYNAMIC {
                self.out.local_size(splits, Mixed::Static(size));
            }
        }
        self.out.set_stem(None);
    }
}
