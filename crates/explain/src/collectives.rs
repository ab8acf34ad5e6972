//! Each collective, with the op that needs it and the reason.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{Family, OpId, id_at, index_of};
use shardwright_measure::{self as measure, CodeId, Event, OpRef};
use shardwright_sharding::cost::Traffic;
use shardwright_sharding::{Axis, Effort, Layout, NodeId, NodeKind, Role};
use shardwright_spmd::Member;
use shardwright_syntax::type_text;

use super::conversions::Conversions;
use super::layouts::axis_words;
use super::spread::uses;
use super::{Cause, Collective, Explainer, Site};

/// What is needed to tell why the collectives of one function are there.
struct Reasons<'a> {
    conversions: Conversions<'a>,
    /// The first node of each parsed op, by its segment.
    nodes: FxHashMap<(usize, OpId), NodeId>,
}

impl Explainer<'_> {
    /// The groups of collectives, the costliest first.
    pub(super) fn collectives(&self) -> Vec<Collective> {
        let trace = &self.trace;
        let mut reasons = FxHashMap::default();
        let mut groups = IndexMap::<_, (Collective, f64), FxBuildHasher>::default();
        let sites = trace.totals.iter().filter_map(|(&event, &runs)| match event {
            Event::Run(op) => Some((op, runs)),
            _ => None,
        });
        for (order, (op, runs)) in sites.enumerate() {
            let bytes = trace.totals[&Event::Bytes(op)];
            let reasons =
                reasons.entry(op.code).or_insert_with(|| self.collective_reasons(op.code));
            let mut one = self.collective(op, reasons);
            (one.sites[0].runs, one.sites[0].bytes) = (runs as u64, bytes.round() as u64);
            one.sites[0].order = order;
            let layouts = [&one.from, &one.to, &one.before, &one.after]
                .map(|end| end.as_ref().map(|it| it.description.clone()));
            let words = [&one.kind, &one.op, &one.operand_type].map(String::clone);
            let sites = std::mem::take(&mut one.sites);
            let group =
                groups.entry((words, one.axes.clone(), one.cause, layouts, one.hint.clone()));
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

    fn collective_reasons(&self, code: CodeId) -> Reasons<'_> {
        let (code, mut nodes) = (&self.program[code], FxHashMap::default());
        for number in 0..code.bodies().len() {
            let segment = code.solved.segment(number);
            let ops =
                segment.map.ops.as_slice().iter().map(|&op| (number, segment.body.origin(op)));
            nodes.extend(ops.zip(code.solved.graph.segment_nodes(number).map(id_at)).rev());
        }
        Reasons { conversions: Conversions::of(code), nodes }
    }

    /// Advice on a gather for `user` that gives a shard of `gathered` bytes, if that is more than all the tensors
    /// of that op, as their producers leave them.
    fn hint(&self, code: CodeId, user: NodeId, gathered: u64) -> Option<String> {
        let solved = &self.program[code].solved;
        let (graph, node) = (solved.graph, &solved.graph.nodes[user]);
        matches!(node.kind, NodeKind::Op(_)).then_some(())?;
        let operands =
            graph.inputs(node).filter(|input| input.1 == Role::Data && !graph.is_remade(input.0));
        let tensors =
            operands.map(|input| input.0).chain(node.results()).filter_map(|it| solved.tensor(it));
        let own = tensors
            .map(|tensor| self.layout(code, tensor, solved.produced(tensor.wire)).shard_bytes);
        let own = own.fold(0, u64::saturating_add).max(1);
        (gathered > own).then(|| {
            format!(
                "the gathered tensor is {:.1} times as large as this op's own operands and results; a layout \
                 that leaves it split and moves those instead may send less",
                gathered as f64 / own as f64
            )
        })
    }

    /// A group of one site, without its amounts.
    fn collective<'a>(&'a self, op: OpRef, reasons: &mut Reasons<'a>) -> Collective {
        let (body, solved) = (self.program.body(op), &self.program[op.code].solved);
        let (graph, origin) = (solved.graph, body.origin(op.op));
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
            packed_with: Vec::new(),
            order: 0,
            runs: 0,
            bytes: 0,
            from_origins: Vec::new(),
            to_origins: Vec::new(),
        };
        let (mut cause, mut from, mut to) = (Cause::Internal, None, None);
        let mut node = reasons.nodes.get(&(op.segment, origin)).copied();
        let (mut step, mut hint, traffic) =
            ([None, None], None, measure::traffic(body.kind(op.op)));
        if let Some(written) = reasons.conversions.find(op.segment, body, op.op) {
            let (segment, conversion) = (written.segment, written.conversion);
            let (source, decisions) =
                (solved.segment(segment), &self.program[op.code].steps[segment].decisions);
            let user: NodeId =
                id_at(graph.segment_nodes(segment).start + index_of(conversion.cause));
            let local = decisions.shards[conversion.to].wire;
            let wire = graph.wire(segment, local);
            let tensor = source.tensor(local, wire).expect("a reshard is of a tensor");
            let ends = [conversion.from, conversion.to].map(|shard| decisions.layout(shard));
            let shown = |layout: &Layout| Some((*self.layout(op.code, tensor, layout)).clone());
            [from, to] = ends.map(shown);
            step = traffic
                .and_then(|it| written.advance(ends[0], it, &axes))
                .unwrap_or(ends)
                .map(shown);
            let gathered = step[1].as_ref().filter(|_| traffic == Some(Traffic::Gather));
            hint = gathered.and_then(|layout| self.hint(op.code, user, layout.shard_bytes));
            site.location = self.places.op(solved, segment, source.body.origin(conversion.user));
            let name = |Member { transfer, .. }: &Member| match transfer.name.member {
                0 => transfer.name.base.to_string(),
                member => format!("{}#{member}", transfer.name.base),
            };
            site.packed_with = written.others.iter().map(name).collect();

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
        let [before, after] = step;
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
            before,
            after,
            hint,
            source: String::new(),
            sites: vec![site],
        }
    }
}
