//! The graph of a sound function, with the annotations that a plan adds.

use std::sync::Arc;

use shardwright_ir::{Body, Column, OpKind, ValueId};
use shardwright_sharding::{Annotation, Graph, Layout, NodeKind, Outline, OutlineMap, Reach};

use super::bodies::verified;
pub(crate) use super::linking::facts;
use super::linking::{Wires, linked, outline_of};
use super::plan::{inner_layouts, planned};
use super::retained::solvers;
use super::{Function, Module, Piece, Policy};

/// The rule of each op of a segment, and how they are wired.
#[salsa::tracked(no_eq)]
pub(crate) fn rules(
    db: &dyn salsa::Database,
    segment: Piece,
) -> Option<(Arc<Outline>, OutlineMap)> {
    let body = verified(db, segment).as_ref()?;
    let annotation = |(value, layout): &(ValueId, Layout)| {
        let annotation = Annotation {
            constraint: layout.clone().into(),
            grid: planned(db)?.grid.clone(),
            reach: Reach::Plan,
            group: None,
            operand_name: body.table().owned_name(body.name(*value)),
        };
        Some((*value, annotation))
    };
    let added = Vec::from_iter(inner_layouts(db, segment).iter().filter_map(annotation));
    let (mut outline, map) = outline_of(db, segment, &added)?;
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

/// What the graph needs of a segment. An edit that changes no rule, such as a new constant, stops here.
#[salsa::tracked]
fn outline(db: &dyn salsa::Database, segment: Piece) -> Option<(Arc<Outline>, Wires)> {
    let (outline, map) = rules(db, segment).as_ref().filter(|(_, map)| map.problems.is_empty())?;
    Some((outline.clone(), map.wires.clone()))
}

/// The graph of a function that is sound and has a body.
#[salsa::tracked(no_eq)]
pub(crate) fn graph(db: &dyn salsa::Database, function: Function) -> Option<Arc<Graph>> {
    let outline = |segment| outline(db, segment).as_ref().map(|it| (&it.0, &it.1));
    linked(db, function, outline, |signature, segments| {
        solvers::link(db, function, signature, segments.iter().copied())
    })
}
