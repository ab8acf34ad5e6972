//! The function through which XLA calls a per-device program.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_dialects::sdy::sharding;
use shardwright_ir::sdy::{Mesh, TensorSharding};
use shardwright_ir::shard::Grid;
use shardwright_ir::views::Function;
use shardwright_ir::{Attr, AttrId, Body, Builder, Key, Name, OpId, OpKind, TypeId, ValueId};
use shardwright_sharding::{Boundary, Layout};

/// The mesh on which `boundary` is written: `grid`, or else a flat one, of which every axis is a part.
pub fn outer_mesh(boundary: &Boundary, grid: &Arc<Grid>) -> Arc<Grid> {
    let Some(mesh) =
        grid.mesh.as_ref().filter(|_| !boundary.axes().all(|axis| axis.nests_in(grid)))
    else {
        return grid.clone();
    };
    let flat = Mesh {
        axes: vec![("devices".into(), mesh.device_count())],
        device_ids: mesh.device_ids.clone(),
    };
    Arc::new(Grid::of_mesh(&format!("{}.flat", grid.name), Arc::new(flat)))
}

/// A body with just `function`, which keeps its types. It is one manual computation that calls `callee`
/// on the shards of `boundary`. `None` for a declaration, and unless `grid` is its [mesh](outer_mesh).
pub fn wrapper(
    body: &Body,
    function: OpId,
    callee: &str,
    boundary: &Boundary,
    grid: &Grid,
) -> Option<Body> {
    let signature = Function::of(body, function)?;
    let (entry, mut out) = (signature.entry?, Builder::extending(body));
    let arguments = Vec::from_iter(
        signature.inputs.iter().enumerate().map(|(index, &ty)| (ty, boundary.argument(index))),
    );
    let results = Vec::from_iter(
        signature.results.iter().enumerate().map(|(index, &ty)| (ty, boundary.result(index))),
    );
    // A boundary shares equal layouts, so their addresses will do.
    let mut known = FxHashMap::default();
    let mut shardings = |side: &[(TypeId, &Layout)]| {
        let closed = |&(ty, layout): &(TypeId, &Layout)| {
            let rank = body.table().rank(ty).unwrap_or(0);
            let entry = known.entry((std::ptr::from_ref(layout), rank));
            entry.or_insert_with(|| sharding(layout, rank, grid).map(Arc::new)).clone()
        };
        side.iter().map(closed).collect::<Option<Box<[_]>>>()
    };
    let (ins, outs, mesh) = (shardings(&arguments)?, shardings(&results)?, grid.mesh.as_ref()?);

    let mut attrs = Vec::new();
    for (key, side) in
        [(Key::ARG_ATTRS, &ins), (Key::RES_ATTRS, &outs)].into_iter().filter(|it| !it.1.is_empty())
    {
        let (own, table) = (body.list_attr(function, key), out.table_mut());
        let annotated = |(index, sharding): (usize, &Arc<TensorSharding>)| {
            let entry = (Key::SDY_SHARDING, table.intern_attr(Attr::Sharding(sharding.clone())));
            table.updated(own.get(index).copied().unwrap_or(AttrId::EMPTY), &[entry])
        };
        let list = Vec::from_iter(side.iter().enumerate().map(annotated));
        attrs.push((key, table.list(&list)));
    }
    let manual = [
        out.entry_of(Key::IN_SHARDINGS, Attr::Shardings(ins)),
        out.entry_of(Key::OUT_SHARDINGS, Attr::Shardings(outs)),
        out.entry_of(
            Key::MANUAL_AXES,
            Attr::ManualAxes(mesh.axes.iter().map(|axis| axis.0.clone()).collect()),
        ),
    ];
    let call = out.entry_of(Key::CALLEE, Attr::Symbol(callee.into()));
    let table = out.table_mut();
    let [attrs, manual, call] = [
        table.updated(body[function].attrs, &attrs),
        table.dictionary(&manual),
        table.dictionary(&[call]),
    ];
    let [taken, given] = [&arguments, &results]
        .map(|side| Vec::from_iter(side.iter().map(|&(ty, layout)| layout.shard_type(table, ty))));

    out.set_origin(body.origin(function), body.location(function));
    out.open_block();
    let wholes = Vec::from_iter(signature.inputs.iter().map(|&ty| out.add_argument(ty)));
    for (&new, &old) in wholes.iter().zip(body.arguments(entry)) {
        out.set_name(new, body.name(old));
        body.argument_location(old).inspect(|&location| out.set_argument_location(new, location));
    }
    out.open_block();
    let shards = Vec::from_iter(taken.iter().map(|&ty| out.add_argument(ty)));
    for (index, &shard) in shards.iter().enumerate() {
        let base = out.table_mut().add_text(&format!("$shard{index}"));
        out.set_name(shard, Name::new(base));
    }
    let called = out.op(OpKind::FuncCall, &shards, &given, call, &[]);
    let parts = named_results(&mut out, called, "$parts");
    out.terminator(OpKind::SdyReturn, &parts);
    let region = out.close_region();
    let computation =
        out.op(OpKind::SdyManualComputation, &wholes, signature.results, manual, &[region]);
    let returned = named_results(&mut out, computation, "$results");
    out.terminator(OpKind::FuncReturn, &returned);
    let region = out.close_region();
    out.op(OpKind::FuncFunc, &[], &[], attrs, &[region]);
    Some(out.finish())
}

fn named_results(out: &mut Builder, op: OpId, base: &str) -> Vec<ValueId> {
    let (base, results) = (out.table_mut().add_text(base), Vec::from_iter(out.results(op)));
    for (member, &result) in (0..).zip(&results) {
        out.set_name(result, Name { member, ..Name::new(base) });
    }
    results
}
