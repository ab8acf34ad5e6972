//! How mlir-opt sizes a `tensor.empty`, which only `opt` follows.

use shardwright_ir::{DYNAMIC, Key, Mixed, OpKind, Scalar, TypeId, ValueId};
use shardwright_sharding::Dim;

use super::Local;
use crate::Style;
use crate::emit::Sizes;

/// A `tensor.empty` with listed offsets, sized by one `shard_shape` of the whole tensor.
pub(super) fn empty(local: &mut Local) -> Option<ValueId> {
    let (out, ty) = (&mut *local.out, local.result_types[0]);
    let (layout, shape) = (*local.layouts.last()?, local.body.shape(local.body.result(local.op)));
    if out.style != Style::Upstream || out.table().tensor(ty)?.is_static() {
        return None;
    }
    let sharding = out.sharding(layout, shape).filter(|sharding| !sharding.offsets.is_empty())?;
    let mut dynamic = local.operands.iter().copied().map(Mixed::Dynamic);
    let size =
        |&size: &i64| if size == DYNAMIC { dynamic.next() } else { Some(Mixed::Static(size)) };
    let dims: Sizes = shape.iter().map(size).collect::<Option<_>>()?;
    let rank = out.grid.as_ref()?.shape.len();

    let (grid, sharding) = (out.grid_attr(&sharding.grid), sharding.write(out));
    let every_axis = (Key::AXES, out.table_mut().array(Scalar::Int(16), &[]));
    let attrs = out.table_mut().dictionary(&[grid, every_axis]);
    let query = out.op(OpKind::ShardProcessMultiIndex, &[], &vec![TypeId::INDEX; rank], attrs, &[]);
    let device: Sizes = out.results(query).map(Mixed::Dynamic).collect();
    let attrs = [
        out.static_list(Key::DIMS, &dims),
        out.static_list(Key::DEVICE, &device),
        out.operand_groups(&[local.operands.len() as i64, 1, rank as i64]),
    ];
    let attrs = out.table_mut().dictionary(&attrs);
    let mut operands = [local.operands, &[sharding]].concat();
    operands.extend(out.results(query));
    let query =
        out.op(OpKind::ShardShardShape, &operands, &vec![TypeId::INDEX; dims.len()], attrs, &[]);

    let dynamic_size = |(index, listed): (usize, ValueId)| {
        let dim = Dim::new(index);
        let own = dims[index].value().filter(|_| layout.splits.of(dim).is_empty());
        (layout.shard_size(dim, shape[index]) == DYNAMIC).then_some(own.unwrap_or(listed))
    };
    let sizes: Vec<ValueId> = out.results(query).enumerate().filter_map(dynamic_size).collect();
    let empty = out.op(OpKind::TensorEmpty, &sizes, &[ty], local.body[local.op].attrs, &[]);
    Some(out.result(empty))
}
