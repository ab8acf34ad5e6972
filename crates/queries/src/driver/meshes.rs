//! What a StableHLO module says about its devices.

use std::sync::Arc;

use shardwright_ir::sdy::Mesh;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Attr, AttrId, Body, Builder, Copier, Key, OpId, OpKind, Scalar, Table};

const PARTITIONS: &str = "mhlo.num_partitions";
const REPLICAS: &str = "mhlo.num_replicas";
/// Where a module without sdy ops has the meshes that its layouts name.
const MESHES: &str = "shardwright.meshes";

/// The empty `module` of `body`, with the number of devices that `meshes` have. With `lists_them` it has
/// the meshes as attributes too. `None` if it has several replicas.
pub(super) fn module_frame(
    body: &Body,
    module: OpId,
    meshes: &[Arc<Grid>],
    lists_them: bool,
) -> Option<Body> {
    let (mut out, own) = (Builder::extending(body), body[module].attrs);
    let replicas = body.table().named_entry(own, REPLICAS);
    replicas.is_none_or(|entry| body.table().int(entry.1) == Some(1)).then_some(())?;
    let meshes = || meshes.iter().filter_map(|grid| Some((&grid.name, grid.mesh.as_deref()?)));
    let devices = meshes().filter(|it| !it.1.axes.is_empty()).map(|it| it.1.device_count()).max();

    let table = out.table_mut();
    let counts = devices.into_iter().flat_map(|devices| [(PARTITIONS, devices), (REPLICAS, 1)]);
    let mut attrs: Vec<(Key, AttrId)> =
        counts.map(|(key, count)| (table.key(key), table.number(count, Scalar::Int(32)))).collect();
    if lists_them {
        let listed = meshes().map(|(name, mesh)| (table.key(name), mesh_attr(table, mesh)));
        let listed = Vec::from_iter(listed);
        attrs.push((table.key(MESHES), table.dictionary(&listed)));
    }
    let attrs = table.updated(own, &attrs);
    let regions = Copier::new(body).regions(&mut out, module);
    out.set_origin(module, body.location(module));
    out.op(OpKind::BuiltinModule, &[], &[], attrs, &regions);
    Some(out.finish())
}

fn mesh_attr(table: &mut Table, mesh: &Mesh) -> AttrId {
    let names = mesh.axes.iter().map(|axis| table.intern_attr(Attr::String(axis.0.clone())));
    let (names, shape) = (Vec::from_iter(names), Vec::from_iter(mesh.axes.iter().map(|it| it.1)));
    let mut entries =
        vec![(Key::AXES, table.list(&names)), (Key::SHAPE, table.array(Scalar::Int(64), &shape))];
    if !mesh.device_ids.is_empty() {
        entries.push((table.key("device_ids"), table.array(Scalar::Int(64), &mesh.device_ids)));
    }
    table.dictionary(&entries)
}

/// The ops of `body` that are no `sdy.mesh`.
pub(super) fn without_meshes(body: &Body) -> Body {
    let (mut out, mut copier) = (Builder::extending(body), Copier::new(body));
    for &op in body.ops(body.entry()).iter().filter(|&&op| body.kind(op) != OpKind::SdyMesh) {
        copier.op(&mut out, op);
    }
    out.finish()
}
