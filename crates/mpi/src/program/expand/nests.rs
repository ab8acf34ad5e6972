//! Loop nests, and the arithmetic inside them.

use shardwright_ir::OpKind::*;
use shardwright_ir::{
    AffineMap, AttrId, Builder, FloatPredicate, IntPredicate, IteratorKind, Key, Mixed, OpKind,
    Scalar, TypeId, ValueId,
};

pub(super) fn element(out: &Builder, value: ValueId) -> TypeId {
    out.table().element(out.ty(value))
}

/// The tensor whose element at each index is what `at` gives.
pub(super) fn generate(
    out: &mut Builder,
    sizes: &[Mixed],
    element: TypeId,
    at: impl FnOnce(&mut Builder, &[Mixed]) -> ValueId,
) -> ValueId {
    let (room, rank) = (out.empty(sizes, element), sizes.len());
    let iterators = vec![IteratorKind::Parallel; rank];
    let results = out.generic(&[], &[room], [AffineMap::identity(rank)], &iterators, |out, _| {
        let index = Vec::from_iter((0..rank).map(|dim| Mixed::Dynamic(out.loop_index(dim))));
        [at(out, &index)]
    });
    results.get(0).expect("it has one destination")
}

/// The tensor of what `each` makes of the elements of `tensor`.
pub(super) fn map(
    out: &mut Builder,
    tensor: ValueId,
    element: TypeId,
    each: impl FnOnce(&mut Builder, ValueId) -> ValueId,
) -> ValueId {
    let sizes = out.sizes(tensor);
    let (room, identity) = (out.empty(&sizes, element), AffineMap::identity(sizes.len()));
    let (maps, iterators) =
        ([identity.clone(), identity], vec![IteratorKind::Parallel; sizes.len()]);
    let results = out.generic(&[tensor], &[room], maps, &iterators, |out, it| [each(out, it[0])]);
    results.get(0).expect("it has one destination")
}

pub(super) fn filled(out: &mut Builder, sizes: &[Mixed], scalar: ValueId) -> ValueId {
    let room = out.empty(sizes, out.ty(scalar));
    out.fill(scalar, room)
}

/// Passes `state` through `step` for each index below `sizes`, in row-major order.
pub(super) fn fold(
    out: &mut Builder,
    sizes: &[Mixed],
    state: ValueId,
    step: &dyn Fn(&mut Builder, &[Mixed], ValueId) -> ValueId,
) -> ValueId {
    let Some((&size, inner)) = sizes.split_first() else { return step(out, &[], state) };
    let (ty, operands) =
        (out.ty(state), [out.index(0), out.materialize(size), out.index(1), state]);
    out.open_block();
    let (first, carried) = (Mixed::Dynamic(out.add_argument(TypeId::INDEX)), out.add_argument(ty));
    let next =
        fold(out, inner, carried, &|out, rest, it| step(out, &[&[first], rest].concat(), it));
    out.terminator(ScfYield, &[next]);
    let region = out.close_region();
    let op = out.op(ScfFor, &operands, &[ty], AttrId::EMPTY, &[region]);
    out.result(op)
}

pub(super) fn extract(out: &mut Builder, tensor: ValueId, index: &[Mixed]) -> ValueId {
    let mut operands = vec![tensor];
    operands.extend(index.iter().map(|&at| out.materialize(at)));
    out.value_op(TensorExtract, &operands, element(out, tensor), &[])
}

pub(super) fn insert(
    out: &mut Builder,
    element: ValueId,
    tensor: ValueId,
    index: &[Mixed],
) -> ValueId {
    let mut operands = vec![element, tensor];
    operands.extend(index.iter().map(|&at| out.materialize(at)));
    out.value_op(TensorInsert, &operands, out.ty(tensor), &[])
}

/// Whether `tensor` has an element at `index`.
pub(super) fn is_inside(out: &mut Builder, tensor: ValueId, index: &[Mixed]) -> ValueId {
    let mut all = out.constant(1, Scalar::Int(1));
    for (&at, size) in index.iter().zip(out.sizes(tensor)) {
        let (at, size) = (out.materialize(at), out.materialize(size));
        let is_below = out.compare(IntPredicate::Ult, at, size);
        all = out.binary(ArithAndi, all, is_below);
    }
    all
}

/// The element of `tensor` at `index`, or `padding` if there is none.
pub(super) fn extract_or(
    out: &mut Builder,
    tensor: ValueId,
    index: &[Mixed],
    padding: ValueId,
) -> ValueId {
    let is_inside = is_inside(out, tensor, index);
    let read = |out: &mut Builder, is_inside| {
        [if is_inside { extract(out, tensor, index) } else { padding }]
    };
    out.if_else(is_inside, read).get(0).expect("it yields one value")
}

/// `index * factor + offset`.
pub(super) fn scaled(out: &mut Builder, index: Mixed, factor: i64, offset: i64) -> Mixed {
    let product = out.index_op(ArithMuli, index, Mixed::Static(factor));
    out.index_op(ArithAddi, product, Mixed::Static(offset))
}

/// The index below `size` that is nearest to `index`.
pub(super) fn clamped(out: &mut Builder, index: Mixed, size: Mixed) -> Mixed {
    let last = scaled(out, size, 1, -1);
    let below = out.index_op(ArithMinsi, index, last);
    out.index_op(ArithMaxsi, below, Mixed::Static(0))
}

/// The number `value` as one of type `to`. Integers count as signed, and no float becomes one.
pub(super) fn convert(out: &mut Builder, value: ValueId, to: Scalar) -> ValueId {
    let from = out.table().scalar(out.ty(value));
    let from_width = from.map_or(8, Scalar::width);
    let kind = match (from, to.is_float(), from_width < to.width()) {
        _ if from == Some(to) => return value,
        (Some(Scalar::Index), false, _) => ArithIndexCast,
        (Some(Scalar::Index), true, _) => {
            let wide = convert(out, value, Scalar::Int(64));
            return convert(out, wide, to);
        }
        (Some(Scalar::Int(_)), true, _) => ArithSitofp,
        (_, false, true) => ArithExtsi,
        (_, false, false) => ArithTrunci,
        (_, true, true) => ArithExtf,
        (_, true, false) => ArithTruncf,
    };
    let ty = out.table_mut().scalar_type(to);
    out.value_op(kind, &[value], ty, &[])
}

pub(super) fn float(out: &mut Builder, value: f64, scalar: Scalar) -> ValueId {
    out.constant(scalar.float_bits(value), scalar)
}

pub(super) fn compare(
    out: &mut Builder,
    predicate: FloatPredicate,
    left: ValueId,
    right: ValueId,
) -> ValueId {
    let predicate = out.table_mut().number(predicate as i64, Scalar::Int(64));
    out.value_op(ArithCmpf, &[left, right], TypeId::BOOL, &[(Key::PREDICATE, predicate)])
}

/// A maximum or a minimum of two floats, in which -0 is below 0. LLVM's `maxnum` may give either.
pub(super) fn extremum_of(
    out: &mut Builder,
    kind: OpKind,
    left: ValueId,
    right: ValueId,
) -> ValueId {
    let ordered = match kind {
        ArithMaxnumf => ArithMaximumf,
        ArithMinnumf => ArithMinimumf,
        _ => return out.binary(kind, left, right),
    };
    let [left, right] = [(left, right), (right, left)].map(|(own, other)| {
        let is_nan = compare(out, FloatPredicate::Uno, own, own);
        out.select(is_nan, other, own)
    });
    out.binary(ordered, left, right)
}
