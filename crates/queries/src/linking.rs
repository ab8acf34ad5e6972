//! The steps from the segments of a sound function to its graph, which know nothing of a plan.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_dialects::{self as dialects, Fact, Facts, Setting};
use shardwright_ir::{Column, Pooled, Value, ValueId};
use shardwright_sharding::{Annotation, Graph, Outline, OutlineMap, Signature, Source, WireId};

use super::bodies::verified;
use super::errors::is_sound;
use super::links::{Origin, origins};
use super::parsing::parse_header;
use super::setting::with_setting;
use super::{Db, Function, Module, Piece, module};

pub(crate) type Wires = Column<Value, Option<WireId>>;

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

/// The outline of `segment`, with the annotations that are `added` to its values.
pub(crate) fn outline_of(
    db: Db,
    segment: Piece,
    added: &[(ValueId, Annotation)],
) -> Option<(Outline, OutlineMap)> {
    let (facts, body) = (facts(db, segment).as_ref()?, verified(db, segment).as_ref()?);
    let outline = |it: &Setting| dialects::outline(body, facts, &Setting { added, ..it.clone() });
    Some(with_setting(db, segment.function(db)?, outline))
}

#[salsa::tracked]
fn signature(db: &dyn salsa::Database, function: Function) -> Option<Signature> {
    let header = parse_header(db, function).as_ref()?;
    let signature = Signature::new(header.body.table(), header.function().inputs.iter().copied());
    Some(
        signature
            .on(module::machine(db, Module::get(db)).clone())
            .with_thrift(Module::get(db).thrift(db)),
    )
}

/// What `link` makes of the `outline` of each segment and the sources of its imports, if `function` is
/// sound and has a body.
pub(crate) fn linked<'db, T>(
    db: Db<'db>,
    function: Function,
    outline: impl Fn(Piece) -> Option<(&'db Arc<Outline>, &'db Wires)>,
    link: impl FnOnce(&Signature, &[(&Arc<Outline>, &[Source])]) -> T,
) -> Option<T> {
    let segments = Some(function.segments(db))
        .filter(|segments| !segments.is_empty() && is_sound(db, function))?;
    let outlines: Vec<_> =
        segments.iter().map(|&segment| outline(segment)).collect::<Option<_>>()?;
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
    let segments = outlines.iter().zip(lists).map(|(outline, list)| (outline.0, list.of(&sources)));
    Some(link(signature(db, function).as_ref()?, &Vec::from_iter(segments)))
}

/// The outline of a segment without what a plan adds.
#[salsa::tracked]
pub(crate) fn bare_outline(
    db: &dyn salsa::Database,
    segment: Piece,
) -> Option<(Arc<Outline>, OutlineMap)> {
    let (outline, map) = outline_of(db, segment, &[]).filter(|it| it.1.problems.is_empty())?;
    Some((Arc::new(outline), map))
}

/// The graph of those. Only a plan that speaks of more than single ports needs it.
#[salsa::tracked(no_eq)]
pub(crate) fn bare_graph(db: &dyn salsa::Database, function: Function) -> Option<Graph> {
    let outline = |segment| bare_outline(db, segment).as_ref().map(|it| (&it.0, &it.1.wires));
    linked(db, function, outline, |signature, segments| Graph::link(signature, segments.to_vec()))
}
