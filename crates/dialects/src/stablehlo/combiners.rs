//! How StableHLO's elements combine across devices.

use shardwright_emit::stablehlo::Hlo;
use shardwright_ir::{Body, OpId, OpKind, Scalar, Table, TypeId, ValueId};
use shardwright_sharding::{Axis, Combiner, Dim, Layout};

use crate::builder::RuleBuilder;

/// The combiner that an elementwise op of `kind` is on the elements of `ty`, if a collective computes it.
/// A [product of floats](crate::arith::combiner_of) is none.
pub(super) fn of_op(table: &Table, kind: OpKind, ty: TypeId) -> Option<Combiner> {
    use OpKind::*;
    let Some(scalar) = table.scalar(ty) else {
        return table.complex_part(ty).filter(|_| kind == StablehloAdd).map(|_| Combiner::Sum);
    };
    Some(match (kind, scalar) {
        (StablehloAdd | StablehloOr | StablehloMaximum, Scalar::Int(1)) => Combiner::Or,
        (StablehloMultiply | StablehloAnd | StablehloMinimum, Scalar::Int(1)) => Combiner::And,
        (_, Scalar::Small(_)) => return None,
        _ if !has_whole_bytes(scalar) => return None,
        (StablehloAdd, _) => Combiner::Sum,
        (StablehloMultiply, _) if !scalar.is_float() => Combiner::Product,
        (StablehloMaximum, Scalar::Unsigned(_)) => Combiner::UnsignedMax,
        (StablehloMaximum, _) => Combiner::Max,
        (StablehloMinimum, Scalar::Unsigned(_)) => Combiner::UnsignedMin,
        (StablehloMinimum, _) => Combiner::Min,
        _ => return None,
    })
}

/// The combiner with which region number `region` of `op` makes its result number `result` from the two
/// arguments for it, if that is all it does.
pub(super) fn of_region(body: &Body, op: OpId, region: usize, result: usize) -> Option<Combiner> {
    let block = body.region_entry(op, region)?;
    let (arguments, yielded) = (body.arguments(block), body.yielded(block));
    let pair = [*arguments.get(result)?, *arguments.get(yielded.len() + result)?];
    let inner = body.defining_op(*yielded.get(result)?)?;
    let is_plain = *body.operands(inner) == pair || *body.operands(inner) == [pair[1], pair[0]];
    of_op(body.table(), body.kind(inner), body.ty(pair[0])).filter(|_| is_plain)
}

/// The combiner by which devices can share the updates of a scatter into a tensor, which may be all zeros.
pub(super) fn of_scatter(body: &Body, op: OpId, is_zero: bool) -> Option<Combiner> {
    let (input, element) = (body.operands(op)[0], |value| body.table().element(body.ty(value)));
    let keeps_type = body.results(op).len() == 1 && element(input) == element(body.result(op));
    // XLA's sum of parts would turn an untouched -0.0 of the input into +0.0.
    let is_int = body.table().scalar(element(input)).is_some_and(|it| !it.is_float());
    of_region(body, op, 0, 0).filter(|&it| keeps_type && (it != Combiner::Sum || is_int || is_zero))
}

/// The floats `base` plus the `part` of each device of `axes`. An element keeps its bits where all parts are -0.0,
/// which an `all_reduce` would lose. This sends as much as one.
pub(super) fn add_parts(out: &mut Hlo, base: ValueId, part: ValueId, axes: &[Axis]) -> ValueId {
    let (shape, devices) = (out.dims(part), Axis::group_size(axes.iter().copied()));
    let len = shape.iter().product();
    let neutral = out.table().scalar(out.ty(part)).map_or(0, |it| Combiner::Sum.neutral(it));
    let split = |dim, size| {
        let mut layout = Layout::default();
        layout.splits.insert_standard(Dim::new(dim), size, axes.iter().copied());
        layout
    };
    let (row, rows) = (out.reshape(part, &[1, len]), out.shaped(part, &[devices, len]));
    let columns = out.reshard(row, rows, &split(0, devices), &split(1, len));

    let (nothing, is_something) =
        (out.neutral(part, Combiner::Sum), out.has_other_bits(columns, neutral));
    let no = out.zero(is_something);
    let has_sum = out.reduce(is_something, no, &[0], Combiner::Or);
    let zero = out.zero(part);
    let sums = out.reduce(columns, zero, &[0], Combiner::Sum);
    let (sums, all) = (out.select((has_sum, &[]), sums, nothing), out.shaped(part, &[len]));
    let sums = out.reshard(sums, all, &split(0, len), Layout::whole());

    let sums = out.reshape(sums, &shape);
    let (changes, changed) =
        (out.has_other_bits(sums, neutral), out.binary(OpKind::StablehloAdd, base, sums));
    out.select((changes, &[]), changed, base)
}

/// The combiner by which the one device that has an element of the first result shares it, while the others
/// offer no bits. A sum would not do: XLA's starts from +0.0, and so loses the sign of a zero.
pub(super) fn of_lookup(rule: &RuleBuilder) -> Option<Combiner> {
    match rule.body.table().scalar(rule.body.ty(rule.body.result(rule.op)))? {
        Scalar::Int(1) => Some(Combiner::Or),
        scalar => has_whole_bytes(scalar).then_some(Combiner::UnsignedMax),
    }
}

fn has_whole_bytes(scalar: Scalar) -> bool {
    matches!(scalar.width(), 8 | 16 | 32 | 64) && scalar != Scalar::Index
}
