//! All that is wrong with a plan, including where it contradicts the annotations of its function.

use shardwright_plan::{MOST_ERRORS, Side, subject};
use shardwright_sharding::{Graph, NodeKind, WireId, describe};

use super::resolve::{axis_names, name, planned, resolve_plan};
use crate::graphs::graph;
use crate::note::{Anchor, Note};
use crate::{Db, Function, Module};

/// The errors and warnings of the plan.
pub(crate) fn notes(db: Db<'_>) -> impl Iterator<Item = Note> {
    let module = Module::get(db);
    let notes = resolve_plan(db, module).notes.iter().chain(plan_clashes(db, module));
    notes.map(|note| note.clone().map(Anchor::Plan))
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
    let Some(graph) = graph(db, planned.function) else { return Vec::new() };
    let clash = |(side, index, wire): (_, usize, _)| {
        let pin = planned.pins(side).get(index)?.as_ref().filter(|pin| pin.is_from_entry)?;
        let inline =
            graph.boundary_annotation(wire).filter(|it| it.constraint.layout != pin.layout)?;
        let (shape, axes) = (&graph.size(wire)?.shape, axis_names(db, &planned.grid.name));
        let words = |layout| describe::layout(layout, shape, Some(&planned.grid), axes);
        let message = format!(
            "this gives {} the layout {}, but the module annotates %{} with {}",
            subject(side, index, name(db, planned.function, side, index)),
            words(&pin.layout),
            inline.operand_name.base,
            words(&inline.constraint.layout),
        );
        Some(
            shardwright_plan::Note::error(Some(pin.span.clone()), message)
                .with_help("remove its `shard.shard`, or let the entry match other values"),
        )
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
