//! Work, padding and the ops without a rule.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{DYNAMIC, Family, OpId};
use shardwright_measure::{CodeId, Event, OpRef, Trace, devices};
use shardwright_sharding::cost::Operations;
use shardwright_sharding::{Axis, Dim};

use super::layouts::is_padded;
use super::{
    Cause, Collective, Explainer, Fallback, Location, Padded, Padding, Parameter, Repeated, Work,
};

impl Explainer<'_> {
    /// The work, and the part of each device's that is spent on padding.
    pub(super) fn work(&self, trace: &Trace) -> (Work, f64) {
        let devices = devices(self.program.main_grid().as_ref()) as f64;
        let nested = self.nested_runs(trace);
        let (mut whole, mut per_device, mut padding) = (0.0, 0.0, 0.0);
        let mut repeated = IndexMap::<_, Repeated, FxBuildHasher>::default();
        for (id, code) in self.program.codes() {
            let (solved, graph) = (&code.solved, code.solved.graph);
            let calls = trace.total(Event::Entry(id));
            for node in graph.nodes.ids().filter(|&node| graph.live[node] && !graph.remade[node]) {
                let Some(rule) = graph.rule(node).filter(|rule| rule.work_per_point > 0) else {
                    continue;
                };
                let Some(site) = solved.site(node) else { continue };
                let runs = nested.get(&(id, site.segment, site.op)).copied().unwrap_or(calls);
                let option = solved.choice(node);
                let operations = Operations::of(rule, option, self.layouts.size(DYNAMIC));
                whole += runs * operations.whole;
                per_device += runs * operations.padded;
                padding += runs * (operations.padded - operations.useful);
                let copies = (devices / Axis::group_size(option.splits.axes()) as f64) as u64;
                if copies <= 1 || runs == 0.0 {
                    continue;
                }
                let op = site.body.op_name(site.op);
                let group = repeated.entry((op, rule, copies)).or_insert_with(|| Repeated {
                    op: op.to_owned(),
                    count: 0,
                    copies,
                    wasted: 0.0,
                    location: self.places.op(solved, site.segment, site.body.origin(site.op)),
                });
                group.count += 1;
                group.wasted += runs * (operations.useful - operations.whole / devices);
            }
        }
        let mut repeated: Vec<Repeated> = repeated.into_values().collect();
        repeated.sort_by(|a, b| b.wasted.total_cmp(&a.wasted));
        let ratio = if whole > 0.0 { per_device * devices / whole } else { 1.0 };
        (Work { whole, per_device, ratio, repeated }, padding)
    }

    /// How often each op of the source runs that lies in a loop or a branch.
    fn nested_runs(&self, trace: &Trace) -> FxHashMap<(CodeId, usize, OpId), f64> {
        let block = |(&event, &runs): (&Event, &f64)| match event {
            Event::Block(end) => Some((end, runs)),
            _ => None,
        };
        // The loops that reshard for a yield have its origin too, and come before it.
        let mut blocks: Vec<(OpRef, f64)> = trace.totals.iter().filter_map(block).collect();
        blocks.sort_by_key(|block| block.0);
        let origin = |end: OpRef| (end.code, end.segment, self.program.body(end).origin(end.op));
        let ends: FxHashMap<_, f64> =
            blocks.into_iter().map(|(end, runs)| (origin(end), runs)).collect();
        let mut nested = FxHashMap::default();
        for (id, code) in self.program.codes() {
            for segment in 0..code.bodies().len() {
                let body = code.solved.segment(segment).body;
                let frames = body.all_ops().filter(|&op| body.kind(op).family() == Family::Control);
                let regions = frames.flat_map(|op| body.regions(op));
                for ops in regions.flat_map(|&region| body.blocks(region)).map(|&it| body.ops(it)) {
                    let runs =
                        ops.last().and_then(|&end| ends.get(&(id, segment, body.origin(end))));
                    nested.extend(ops.iter().map(|&op| ((id, segment, op), *runs.unwrap_or(&0.0))));
                }
            }
        }
        nested
    }

    /// Where the op is that an op of the per-device code was written for.
    pub(super) fn op_location(&self, op: OpRef) -> Location {
        let origin = self.program.body(op).origin(op.op);
        self.places.op(&self.program[op.code].solved, op.segment, origin)
    }

    /// `work` is the part of each device's that is spent on padding.
    pub(super) fn padding(&self, arguments: &[Parameter], work: f64) -> Padding {
        let mut groups = IndexMap::<_, Padded, FxBuildHasher>::default();
        for (id, code) in self.program.codes() {
            let solved = &code.solved;
            for tensor in solved.tensors().filter(|tensor| solved.is_placed(tensor.wire)) {
                let (layout, mut dims) =
                    (solved.produced(tensor.wire), tensor.shape().iter().enumerate());
                if solved.is_annotated_copy(tensor.wire)
                    || !dims.any(|(dim, &size)| is_padded(layout, Dim::new(dim), size))
                {
                    continue;
                }
                let layout = self.layout(id, tensor, layout);
                let group =
                    groups.entry(std::sync::Arc::as_ptr(&layout)).or_insert_with(|| Padded {
                        layout: (*layout).clone(),
                        count: 0,
                        value: tensor.name(),
                        location: self.places.tensor(solved, tensor),
                    });
                group.count += 1;
            }
        }
        let mut tensors: Vec<Padded> = groups.into_values().collect();
        tensors
            .sort_by_key(|it| std::cmp::Reverse(it.layout.padding_bytes.saturating_mul(it.count)));
        let padding = arguments.iter().map(|argument| argument.layout.padding_bytes);
        Padding { parameter_bytes: padding.fold(0, u64::saturating_add), work, tensors }
    }

    /// The ops that partitioning warns about, in the order of the source.
    pub(super) fn fallbacks(&self, collectives: &[Collective]) -> Vec<Fallback> {
        let mut gathered = FxHashMap::<&Location, u64>::default();
        let groups = collectives.iter().filter(|group| group.cause == Cause::Fallback);
        for site in groups.flat_map(|group| &group.sites) {
            let bytes = gathered.entry(&site.location).or_default();
            *bytes = bytes.saturating_add(site.bytes);
        }
        let mut fallbacks = Vec::new();
        for (_, code) in self.program.codes() {
            for &(segment, op) in &code.fallbacks {
                let body = code.solved.segment(segment).body;
                let location = self.places.op(&code.solved, segment, body.origin(op));
                let bytes = gathered.get(&location).copied().unwrap_or(0);
                fallbacks.push(Fallback { op: body.op_name(op).to_owned(), location, bytes });
            }
        }
        fallbacks.sort_by_key(|fallback| (fallback.location.line, fallback.location.column));
        fallbacks.dedup();
        fallbacks
    }
}
