//! Each collective, with the op that needs it and the reason.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{Body, Family, Name, OpId, id_at, index_of};
use shardwright_measure::{self as measure, CodeId, Event, OpRef, Trace};
use shardwright_queries::inspect::Segment;
use shardwright_sharding::{Axis, Effort, NodeId};
use shardwright_spmd::{Conversion, Step};
use shardwright_syntax::type_text;

use super::layouts::axis_words;
use super::spread::uses;
use super::{Cause, Collective, Explainer, Site};

/// What is needed to tell why the collectives of one segment are there.
struct Reasons<'a> {
    segment: Segment<'a>,
    /// By the name that their values have, apart from its step, and by the op that they are written for.
    conversions: FxHashMap<(Name<&'a str>, OpId), &'a Conversion>,

    /// The first node of each parsed op, in the function's graph.
    nodes: FxHashMap<OpId, NodeId>,
}

fn stem(body: &Body, name: Name) -> Name<&str> {
    Name { step: 0, ..name.with_base(&body.table()[name.base]) }
}

impl Explainer<'_> {
    /// The groups of collectives, the costliest first.
    pub(super) fn collectives(&self, trace: &Trace) -> Vec<Collective> {
        let mut reasons = FxHashMap::default();
        let mut groups = IndexMap::<_, (Collective, f64), FxBuildHasher>::default();
        for (&event, &runs) in &trace.totals {
            let Event::Run(op) = event else { continue };
            let bytes = trace.totals[&Event::Bytes(op)];
            let reasons = reasons
                .entry((op.code, op.segment))
                .or_insert_with(|| self.segment_reasons(op.code, op.segment));
            let mut one = self.collective(op, reasons);
            (one.sites[0].runs, one.sites[0].bytes) = (runs as u64, bytes.round() as u64);
            let layouts =
                [&one.from, &one.to].map(|end| end.as_ref().map(|it| it.description.clone()));
            let words = [&one.kind, &one.op, &one.operand_type].map(String::clone);
            let sites = std::mem::take(&mut one.sites);
            let group = groups.entry((words, one.axes.clone(), one.cause, layouts));
            let (group, total) = group.or_insert((one, 0.0));
            group.sites.extend(sites);
            *total += bytes;
        }
        let finish = |(mut group, bytes): (Collective, f64)| {
            group.sites.sort_by_key(|site| (site.location.line, site.location.column));
            group.bytes = bytes.round() as u64;
            group.runs = group.sites.iter().map(|site| site.runs).fold(0, u64::saturating_add);
            group.source = self.places.quote(group.sites[0].location.line);
            group
        };
        let mut groups: Vec<Collective> = groups.into_values().map(finish).collect();
        groups.sort_by_key(|group| (std::cmp::Reverse(group.bytes), group.sites[0].location.line));
        groups
    }

    fn segment_reasons(&self, code: CodeId, number: usize) -> Reasons<'_> {
        let code = &self.program[code];
        let segment = code.solved.segment(number);
        let conversions = code.steps[number].list.iter().filter_map(|step| match step {
            Step::Convert(it) => {
                Some(((stem(segment.body, it.name), segment.body.origin(it.user)), &**it))
            }
            _ => None,
        });
        let conversions = conversions.collect();

        let ops = segment.map.ops.as_slice().iter().map(|&op| segment.body.origin(op));
        let nodes = ops.zip(code.solved.graph.segment_nodes(number)).rev();
        Reasons { segment, conversions, nodes: nodes.map(|(op, node)| (op, id_at(node))).collect() }
    }

    /// A group of one site, without its amounts.
    fn collective(&self, op: OpRef, reasons: &Reasons) -> Collective {
        let (body, solved) = (self.program.body(op), &self.program[op.code].solved);
        let (graph, source, origin) = (solved.graph, reasons.segment, body.origin(op.op));
        let (axes, group_size) = self.program.group(op);
        let grid = solved.grid().cloned().or_else(|| self.program.grid(op));
        let words = |&axis: &Axis| axis_words(axis, grid.as_ref(), solved.axis_names());
        let own_axes = || grid.iter().flat_map(measure::axes);
        let crossed: Vec<Axis> =
            own_axes().filter(|own| axes.iter().any(|axis| axis.overlaps(*own))).collect();
        let mut site = Site {
            function: solved.name().to_owned(),
            location: self.places.op(solved, op.segment, origin),
            value: String::new(),
            runs: 0,
            bytes: 0,
            from_origins: Vec::new(),
            to_origins: Vec::new(),
        };
        let (mut cause, mut from, mut to) = (Cause::Internal, None, None);
        let mut node = reasons.nodes.get(&origin).copied();
        let name = stem(body, body.name(body.result(op.op)));
        if let Some(conversion) = reasons.conversions.get(&(name, origin)) {
            let decisions = &self.program[op.code].steps[op.segment].decisions;
            let user: NodeId =
                id_at(graph.segment_nodes(op.segment).start + index_of(conversion.cause));
            let local = decisions.shards[conversion.to].wire;
            let wire = graph.wire(op.segment, local);
            let tensor = source.tensor(local, wire).expect("a reshard is of a tensor");
            let ends = [conversion.from, conversion.to].map(|shard| decisions.layout(shard));
            [from, to] =
                ends.map(|layout| Some((*self.layouts.of(solved, tensor.ty(), layout)).clone()));

            // A halo exchange changes no split, and is along the axes of its collective.
            let mut changed: Vec<Axis> =
                own_axes().filter(|&axis| uses(ends[0], axis) != uses(ends[1], axis)).collect();
            changed.extend(crossed);
            site.value = tensor.name();
            site.from_origins = self.origins(op.code, graph.producers[wire], &changed);
            let is_unknown = graph.rule(user).is_some_and(|rule| rule.effort == Effort::Unknown);
            if !is_unknown {
                site.to_origins = self.origins(op.code, user, &changed);
            }
            (cause, node) = (if is_unknown { Cause::Fallback } else { Cause::Reshard }, Some(user));
        } else {
            let result = node.and_then(|node| solved.tensor(graph.nodes[node].results().next()?));
            site.value = result.map(|tensor| tensor.name()).unwrap_or_default();
            let kind = node.and_then(|node| solved.site(node)).map(|site| site.body.kind(site.op));
            match node.filter(|_| {
                kind.is_some_and(|kind| {
                    !matches!(
                        kind.family(),
                        Family::Collective | Family::HloCollective | Family::Control
                    )
                })
            }) {
                Some(node) => site.from_origins = self.origins(op.code, node, &crossed),
                None => cause = Cause::Explicit,
            }
        }
        let needing = node.filter(|_| cause != Cause::Explicit).and_then(|node| solved.site(node));
        let name = body.kind(op.op).name();
        Collective {
            kind: name.split_once('.').map_or(name, |(_, kind)| kind).to_owned(),
            axes: axes.iter().flat_map(words).collect(),
            group_size: group_size as u64,
            operand_type: type_text(body.table(), body.ty(body.operands(op.op)[0])),
            runs: 0,
            bytes: 0,
            op: needing.map_or(name, |site| site.body.op_name(site.op)).to_owned(),
            cause,
            from,
            to,
            source: String::new(),
            sites: vec![site],
        }
    }
}
