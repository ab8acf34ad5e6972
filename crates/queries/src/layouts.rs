//! What propagation has found for one part: the option of each op, and the layout and the shard type
//! of each tensor.
//!
//! After an edit each is worked out again only for a part that is asked about, and whatever depends on
//! it is spared if it comes out equal.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, OpId, Table, TypeId, ValueId, id_at};
use shardwright_sharding::{Graph, Layout, Rule, ShardingOption, WireId};

use super::bodies::verified;
use super::graphs::rules;
use super::inspect::Solved;
use super::parsing::parse_header;
use super::plan::inner_layouts;
use super::{Db, Function, Part, Piece};

/// The ops of `piece`, which is the head or a segment of `function`.
pub(crate) fn body_of(db: Db<'_>, function: Function, piece: Piece) -> Option<&Body> {
    match piece == function.head(db) {
        true => Some(&parse_header(db, function).as_ref()?.body),
        false => verified(db, piece).as_deref(),
    }
}

/// The tensors that `piece` defines outside scalar regions, each with its wire in the piece.
pub(crate) fn tensors(db: Db, function: Function, piece: Piece) -> Option<Vec<(ValueId, WireId)>> {
    let body = body_of(db, function, piece)?;
    let mut values: Vec<_> = if piece == function.head(db) {
        let arguments = body.arguments(parse_header(db, function).as_ref()?.function().entry?);
        arguments.iter().enumerate().map(|(number, &value)| (value, id_at(number))).collect()
    } else {
        let (outline, map) = rules(db, piece).as_ref()?;
        let wires = map.values.ids().skip(outline.imports);
        let mut values = Vec::from_iter(wires.filter_map(|wire| Some((map.values[wire]?, wire))));
        // A value that a plan fixes has two wires, and the later one has its layout.
        for (value, _) in inner_layouts(db, piece) {
            values.retain(|it| it.0 != *value || Some(it.1) == map.wires[*value]);
        }
        values
    };
    values.retain(|&(value, _)| body.tensor(value).is_some());
    Some(values)
}

/// The [`tensors`] of `part`, each with its wire in the function's `graph`.
fn wires(db: Db, part: Part, graph: &Graph) -> Option<impl Iterator<Item = (ValueId, WireId)>> {
    let (function, piece) = (part.instance(db).function(db), part.segment(db));
    let number = function.segments(db).iter().position(|&segment| segment == piece);
    let global = move |(value, wire)| (value, number.map_or(wire, |it| graph.wire(it, wire)));
    Some(tensors(db, function, piece)?.into_iter().map(global))
}

/// What is known of some things on a grid.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct OnGrid<T> {
    pub(crate) grid: Option<Arc<Grid>>,
    pub(crate) all: Vec<T>,
}

/// The sharding option of each op that has a rule and gives a tensor.
#[salsa::tracked]
pub(crate) fn options<'db>(
    db: &'db dyn salsa::Database,
    part: Part<'db>,
) -> Option<OnGrid<(OpId, Rule, ShardingOption)>> {
    let solved = Solved::of(db, part.instance(db))?;
    let body = body_of(db, solved.function, part.segment(db))?;
    let option = |(value, wire)| {
        let mut node = solved.graph.producers[wire];
        if solved.graph.is_planned(wire) {
            node = solved.graph.producers[solved.graph.uses(node)[0]];
        }
        Some((
            body.defining_op(value)?,
            solved.graph.rule(node)?.clone(),
            solved.choice(node).clone(),
        ))
    };
    let mut all = Vec::from_iter(wires(db, part, solved.graph)?.filter_map(option));
    all.dedup_by_key(|option| option.0);
    Some(OnGrid { grid: solved.solution.grid.clone(), all })
}

/// The layout in which each of the [`tensors`] is produced.
#[salsa::tracked]
pub(crate) fn annotations<'db>(
    db: &'db dyn salsa::Database,
    part: Part<'db>,
) -> Option<OnGrid<(ValueId, Layout)>> {
    let solved = Solved::of(db, part.instance(db))?;
    let layout = |(value, wire)| (value, solved.produced(wire).clone());
    let all = wires(db, part, solved.graph)?.map(layout).collect();
    Some(OnGrid { grid: solved.solution.grid.clone(), all })
}

/// The type of each device's shard of each of the [`tensors`], and the table of those types.
#[salsa::tracked]
pub(crate) fn shard_types<'db>(
    db: &'db dyn salsa::Database,
    part: Part<'db>,
) -> Option<(Table, Vec<TypeId>)> {
    let body = body_of(db, part.instance(db).function(db), part.segment(db))?;
    let mut table = body.table().clone();
    let layouts = annotations(db, part).as_ref()?.all.iter();
    let types = layouts.map(|(value, it)| it.shard_type(&mut table, body.ty(*value))).collect();
    Some((table, types))
}
