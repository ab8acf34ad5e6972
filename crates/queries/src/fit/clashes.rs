//! All that is wrong with a plan, including where it contradicts the annotations of its function.

use shardwright_ir::id_at;
use shardwright_plan::{MOST_ERRORS, Side, subject};
use shardwright_sharding::{Dim, Graph, NodeKind, WireId, describe};

use crate::graphs::graph;
use crate::note::{Anchor, Note};
use crate::plan::inner::{fixes_inner_values, inner};
use crate::plan::{axis_names, name, planned, resolve_plan};
use crate::setting::sides;
use crate::{Db, Function, Module};

/// The errors and warnings of the plan.
pub(crate) fn notes(db: Db<'_>) -> impl Iterator<Item = Note> {
    let module = Module::get(db);
    let notes = resolve_plan(db, module).notes.iter().chain(plan_clashes(db, module));
    let inner = fixes_inner_values(db).then(|| &inner(db, module).notes);
    notes.chain(inner.into_iter().flatten()).map(|note| note.clone().map(Anchor::Plan))
}

/// The errors of the plan that keep `function` from being partitioned.
pub(crate) fn errors_of(db: Db, function: Function) -> Vec<Note> {
    if planned(db).is_some_and(|planned| planned.function != function) {
        return Vec::new();
    }
    notes(db).filter(Note::is_error).collect()
}

#[salsa::tracked]
fn plan_clashes(db: &dyn salsa::Database, _module: Module) -> Vec<shardwright_plan::Note> {
    let Some(planned) = planned(db) else { return Vec::new() };
    let (function, grid) = (planned.function, &*planned.grid);
    let Some(graph) = graph(db, function) else { return Vec::new() };
    let header = sides(db, function).and_then(|sides| sides.as_ref().ok());
    // The layout that the module annotates a port with, and what it calls the value.
    let annotated = |(side, index, wire): (Side, usize, WireId)| match graph
        .boundary_annotation(wire)
    {
        Some(it) => Some((&it.constraint.layout, format!("%{}", it.operand_name.base))),
        None => {
            let all = if side == Side::Argument { &header?.arguments } else { &header?.results };
            Some((all[index].as_ref()?.closed()?, "it".to_owned()))
        }
    };
    let mut asked = [Side::Argument, Side::Result].map(|side| {
        let pins =
            planned.pins(side).iter().map(|pin| pin.as_ref().filter(|pin| pin.is_from_entry));
        Vec::from_iter(pins.map(|pin| pin.map(|pin| (&pin.layout, &pin.span))))
    });
    for tie in &planned.pins.ties {
        if let Some((layout, _)) = annotated((Side::Argument, tie.argument, id_at(tie.argument))) {
            asked[Side::Result as usize][tie.result] = Some((layout, &tie.span));
        }
    }
    let clash = |port @ (side, index, wire): (Side, usize, WireId)| {
        let (layout, span) = (*asked[side as usize].get(index)?)?;
        let (shape, axes) = (&graph.size(wire)?.shape, axis_names(db, &grid.name));
        let words = |layout| describe::layout(layout, shape, Some(grid), axes);
        let is_padded = |&dim: &usize| layout.has_padding(Dim::new(dim), shape[dim]);
        let (problem, help) = match annotated(port).filter(|it| it.0 != layout) {
            Some((own, value)) => (
                format!("the module annotates {value} with {}", words(own)),
                match header {
                    None => "remove its `shard.shard`, or let the entry match other values",
                    Some(_) => "remove its `sdy.sharding`, or let the entry match other values",
                },
            ),
            None => {
                let dim = header.and((0..shape.len()).find(is_padded))?;
                (
                    format!("its devices do not divide the size {} of dimension {dim}", shape[dim]),
                    "XLA takes only even shards from outside; pad it, or split another dimension",
                )
            }
        };
        let subject = subject(side, index, name(db, function, side, index));
        let message = format!("this gives {subject} the layout {}, but {problem}", words(layout));
        Some(shardwright_plan::Note::error(Some(span.clone()), message).with_help(help))
    };
    ports(graph).filter_map(clash).take(MOST_ERRORS).collect()
}

/// The arguments and then the results of a function, each with its index and its wire.
pub(super) fn ports(graph: &Graph) -> impl Iterator<Item = (Side, usize, WireId)> {
    graph.nodes.ids().filter_map(|node| match graph.nodes[node].kind {
        NodeKind::Argument(index) => {
            Some((Side::Argument, index as usize, graph.nodes[node].results().next()?))
        }
        NodeKind::Result(index) => Some((Side::Result, index as usize, *graph.uses(node).first()?)),
        _ => None,
    })
}
