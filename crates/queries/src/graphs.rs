//! From the segments of a sound function to its graph.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::{Body, Column, Pooled, Value, ValueId};
use shardwright_sharding::{
    self as sharding, Fact, Facts, Graph, Outline, OutlineMap, Signature, Source, WireId,
};

use super::errors::is_sound;
use super::links::{Origin, origins};
use super::parsing::{Header, parse_header, verified};
use super::{Db, Function, Module, Piece, Scope, memory, module};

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
    Some(sharding::facts(verified(db, segment).as_ref()?, imports))
}

/// The rule of each op of a segment, and how they are wired.
#[salsa::tracked(no_eq)]
pub(crate) fn rules(
    db: &dyn salsa::Database,
    segment: Piece,
) -> Option<(Arc<Outline>, OutlineMap)> {
    let (facts, body, scope) = (
        facts(db, segment).as_ref()?,
        verified(db, segment).as_ref()?,
        segment.function(db)?.scope(db),
    );
    Some(outline_in_scope(db, scope, body, facts))
}

pub(crate) fn outline_in_scope(
    db: Db,
    scope: Scope,
    body: &Body,
    facts: &Facts,
) -> (Arc<Outline>, OutlineMap) {
    let mut grid = |name: &str| module::grid(db, scope.number, name.into());
    let (outline, map) = sharding::outline(body, facts, Module::get(db).rules(db), &mut grid);
    (Arc::new(outline), map)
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
    parse_header(db, function).as_ref().map(signature_of)
}

pub(crate) fn signature_of(header: &Header) -> Signature {
    Signature::new(header.body.table(), header.function().inputs.iter().copied())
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
    if !memory::is_worthwhile(db, function) {
        return Some(Arc::new(Graph::link(signature, segments)));
    }
    memory::last_graphs(db, function).update(|[last, spare]| {
        // Salsa still holds the last graph, but it has let go of the one before.
        let graph = Arc::make_mut(spare);
        graph.catch_up(last);
        graph.relink(signature, segments);
        std::mem::swap(last, spare);
        Some(last.clone())
    })
}
