//! A [routed](crate::routed) product: a loop over the matrices that this device has.

use shardwright_emit::stablehlo::{Hlo, index_type};
use shardwright_ir::stablehlo::{ComparisonDirection, other_dims};
use shardwright_ir::{AttrId, OpKind, Shape, ValueId};
use shardwright_sharding::{Combiner, TensorSize};

use crate::local::Local;
use crate::routed::Routed;

/// The result has no bits where another device has the matrix.
pub(super) fn write(local: &mut Local, routed: &Routed) -> Option<ValueId> {
    let is_own = own_matrices(local, routed)?;
    // For each port, its dimensions along which the matrix changes, each with its place in `is_own`.
    let along = [0, 1, 2].map(|port| {
        let place = |dim| routed.dims.iter().position(|it| local.access(port, dim) == it.1.into());
        Vec::from_iter((0..local.shape(port).len()).filter_map(|dim| Some((dim, place(dim)?))))
    });
    let (kind, attrs) = (local.body.kind(local.op), local.body[local.op].attrs);
    let (operands, ty, mut out) = (local.operands, local.result_types[0], Hlo(local.out));
    let (rows, shape) = (out.dims(is_own), TensorSize::of(out.table(), ty).shape);
    let count: i64 = rows.iter().product();
    let (is_own, numbers) = (out.reshape(is_own, &[count]), out.iota(count, index_type(count)));
    let end = out.typed(&[], index_type(count));
    let end = out.hlo_splat(count as u64, end);
    let own = out.select((is_own, &[]), numbers, end);
    let inits = [out.reduce(own, end, &[0], Combiner::Min), out.hlo_splat(0, ty)];
    let types = inits.map(|it| out.ty(it));

    out.open_block();
    let [number, _] = types.map(|ty| out.add_argument(ty));
    let goes_on = out.compare(ComparisonDirection::Lt, number, end);
    out.terminator(OpKind::StablehloReturn, &[goes_on]);
    let condition = out.close_region();

    out.open_block();
    let [number, products] = types.map(|ty| out.add_argument(ty));
    let indices = Vec::from_iter((0..rows.len()).map(|place| {
        let above = out.with(OpKind::StablehloDivide, number, rows[place + 1..].iter().product());
        out.with(OpKind::StablehloRemainder, above, rows[place])
    }));
    let part = |port: usize, mut lens: Shape| {
        along[port].iter().for_each(|it| lens[it.0] = 1);
        (Vec::from_iter(along[port].iter().map(|it| (it.0, indices[it.1]))), lens)
    };
    let factors = [0, 1].map(|port| {
        let (starts, lens) = part(port, out.dims(operands[port]));
        out.dynamic_slice(operands[port], &starts, &lens)
    });
    let (starts, lens) = part(2, shape);
    let one = out.shaped(products, &lens);
    let product = out.op(kind, &factors, &[one], attrs, &[]);
    let updated = [vec![products, out.result(product)], out.starts(lens.len(), &starts)].concat();
    let updated = out.value_op(OpKind::StablehloDynamicUpdateSlice, &updated, ty, &[]);
    let current = out.fill(number, &[count]);
    let is_later = out.compare(ComparisonDirection::Gt, own, current);
    let later = out.select((is_later, &[]), own, end);
    let next = out.reduce(later, end, &[0], Combiner::Min);
    out.terminator(OpKind::StablehloReturn, &[next, updated]);
    let regions = [condition, out.close_region()];

    let written = out.op(OpKind::StablehloWhile, &inits, &types, AttrId::EMPTY, &regions);
    out.results(written).get(1)
}

/// Whether this device is to multiply each matrix.
fn own_matrices(local: &mut Local, routed: &Routed) -> Option<ValueId> {
    let (held, axes) = (local.held(routed.port), local.option.passing.as_ref()?.partial.axes());
    let mut out = Hlo(local.out);
    let matrices = out.masked(held, 0..held.shape.len(), |out| out.zero(held.shard));
    let rows = Vec::from_iter(routed.dims.iter().map(|it| it.0));
    let differs = out.has_other_bits(matrices, 0);
    let no = out.zero(differs);
    let has = out.reduce(differs, no, &other_dims(held.shape.len(), &[&rows]), Combiner::Or);
    let (anyone_has, position) = (out.all_reduce(has, axes, Combiner::Or), out.position(axes));
    let first = out.like(position, 0);
    let is_first = out.compare(ComparisonDirection::Eq, position, first);
    Some(out.select((anyone_has, &Vec::from_iter(0..rows.len())), has, is_first))
}
