//! From the segments of a sound function to its graph.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_dialects::{self as dialects, Fact, Facts};
use shardwright_ir::{Body, Column, OpKind, Pooled, Value, ValueId};
use shardwright_sharding::{Graph, NodeKind, Outline, OutlineMap, Signature, Source, WireId};

use super::errors::is_sound;
use super::links::{Origin, origins};
use super::parsing::{parse_header, verified};
use super::retained::solvers;
use super::setting::with_setting;
use super::{Function, Module, Piece, Policy};

#[salsa::tracked]
fn imported_facts(db: &dyn salsa::Database, segment: Piece) -> Option<Vec<Option<Arc<Fact>>>> {
    let fact = |origin: &Origin| match *origin {
        Origin::Argument(_) => Some(None),
        Origin::Segment(source, value) => Some(facts(db, source).as_ref()?.of(value).cloned()),
    };
    origins(db, segment).as_ref()?.iter().map(fact).collect()
}

/// Ask for the segments of a function in order, or else each query nests in the next.
#[salsa::tracked]
pub(crate) fn facts(db: &dyn salsa::Database, segment: Piece) -> Option<Facts> {
    let imports = imported_facts(db, segment).as_ref()?;
    Some(dialects::facts(verified(db, segment).as_ref()?, imports))
}

/// The rule of each op of a segment, and how they are wired.
#[salsa::tracked(no_eq)]
pub(crate) fn rules(
    db: &dyn salsa::Database,
    segment: Piece,
) -> Option<(Arc<Outline>, OutlineMap)> {
    let (facts, body) = (facts(db, segment).as_ref()?, verified(db, segment).as_ref()?);
    let (mut outline, map) =
        with_setting(db, segment.function(db)?, |setting| dialects::outline(body, facts, setting));
    if Module::get(db).policy(db) == Policy::Upstream && map.problems.is_empty() {
        keep_dead_ops(body, &mut outline, &map);
    }
    Some((Arc::new(outline), map))
}

/// For `mlir-opt`, removing dead ops is the job of other passes. Only unused shardings go.
fn keep_dead_ops(body: &Body, outline: &mut Outline, map: &OutlineMap) {
    let mut is_used = Column::filled(outline.wires.len(), false);
    outline.nodes.ids().flat_map(|node| outline.uses(node)).for_each(|&wire| is_used[wire] = true);
    for id in outline.nodes.ids() {
        let node = &mut outline.nodes[id];
        node.has_effect |= !matches!(node.kind, NodeKind::Frame)
            && body.kind(map.ops[id]) != OpKind::ShardSharding
            && !node.results().any(|wire| is_used[wire]);
    }
}

type Wires = Column<Value, Option<WireId>>;

/// What the graph needs of a segment. An edit that changes no rule, such as a new constant, stops here.
#[salsa::tracked]
fn outline(db: &dyn salsa::Database, segment: Piece) -> Option<(Arc<Outline>, Wires)> {
    let (outline, map) = rules(db, segment).as_ref().filter(|(_, map)| map.problems.is_empty())?;
    Some((outline.clone(), map.wires.clone()))
}

#[salsa::tracked]
fn signature(db: &dyn salsa::Database, function: Function) -> Option<Signature> {
    let header = parse_header(db, function).as_ref()?;
    let signature = Signature::new(header.body.table(), header.function().inputs.iter().copied());
    Some(signature.on(super::module::machine(db, Module::get(db)).clone()))
}

/// The graph of a function that is sound and has a body.
#[salsa::tracked(no_eq)]
pub(crate) fn graph(db: &dyn salsa::Database, function: Function) -> Option<Arc<Graph>> {
    let segments = Some(function.segments(db))
        .filter(|segments| !segments.is_empty() && is_sound(db, function))?;
    let outlines: Vec<_> =
        segments.iter().map(|&segment| outline(db, segment).as_ref()).collect::<Option<_>>()?;
    let numbers: FxHashMap<Piece, u32> = segments.iter().copied().zip(0..).collect();
    let wire = |segment: Piece, value: ValueId| {
        let number = *numbers.get(&segment)?;
        Some(Source::Segment(number, outlines[number as usize].1[value]?))
    };
    let source = |origin: &Origin| match *origin {
        Origin::Argument(number) => Some(Source::Argument(number)),
        Origin::Segment(segment, value) => wire(segment, value),
    };
    let (mut sources, mut lists) = (Vec::new(), Vec::with_capacity(segments.len()));
    for &segment in segments {
        let origins = origins(db, segment).as_ref()?;
        lists.push(Pooled::between(sources.len(), sources.len() + origins.len()));
        sources.reserve(origins.len());
        for origin in origins {
            sources.push(source(origin)?);
        }
    }
    let signature = signature(db, function).as_ref()?;
    let segments =
        outlines.iter().zip(lists).map(|(outline, list)| (&outline.0, list.of(&sources)));
    Some(solvers::link(db, function, signature, segments))
}
