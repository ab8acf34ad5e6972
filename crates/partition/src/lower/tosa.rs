//! Ops of the TOSA dialect on shards.

use shardwright_ir::{
    AffineMap, Attr, AttrId, DYNAMIC, Family, FloatPredicate, IntPredicate, IteratorKind, Key,
    Mixed, OpKind, Scalar, Shape, TypeId, ValueId,
};
use shardwright_sharding::rules::tosa::{accumulator, combiner, list, slice, zero_point};
use shardwright_sharding::{Access, Axes, Axis, Combiner, Dim, Layout, Split, TensorSize};
use smallvec::SmallVec;

use super::{Local, Operands, movement, tensor};
use crate::emit::{Emitter, Shorthands, Sizes, axes_of};

pub(super) fn lower(local: &mut Local) -> Option<ValueId> {
    use OpKind::*;
    let (body, op) = (local.body, local.op);
    match body.kind(op) {
        TosaMatmul | TosaConv2d | TosaConv3d | TosaDepthwiseConv2d | TosaTransposeConv2d => {
            let mut zeros = [0, 1].map(|operand| zero_point(body, local.facts, op, operand));
            // The product of the two is then neutral.
            if let Some(float) = local.rule.ports()[1].scalar.filter(|scalar| scalar.is_float()) {
                zeros[1] = zeros[1].map(|_| Combiner::Sum.neutral(float));
            }
            Some(with_fillers(local, &zeros))
        }
        TosaMaxPool2d | TosaReduceAll | TosaReduceAny | TosaReduceMax | TosaReduceMin
        | TosaReduceProduct | TosaReduceSum => {
            let neutral = combiner(body, op)?.neutral(local.rule.ports()[0].scalar?);
            Some(with_fillers(local, &[Some(neutral)]))
        }
        TosaArgmax => argmax(local),
        TosaReshape => Some(reshape(local)),
        TosaSlice => Some(movement::extract(local, &slice(body, local.facts, op)?)),
        TosaConcat => movement::concat(local, body.int_attr(op, Key::AXIS)?),
        TosaPad => pad(local),
        TosaTile => tile(local),
        TosaGather => gather(local),
        TosaRescale => rescale(local),
        kind if kind.family() == Family::TosaElementwise => broadcast(local),
        _ => None,
    }
}

/// The op, with these bit patterns wherever its first operands have padding that it would read.
/// The padding that it adds itself along a split dimension is then part of the shards.
fn with_fillers(local: &mut Local, fillers: &[Option<u64>]) -> ValueId {
    let mut pads = Shape::from_slice(local.body.array_attr(local.op, Key::PAD));
    let mut operands = Operands::from_slice(local.operands);
    for (port, filler) in fillers.iter().enumerate() {
        let mut dims = local.reduced_dims(port);
        for (space, pad) in pads.chunks_mut(2).enumerate().filter(|_| port == 0) {
            if local.is_split(port, space + 1) && pad != [0, 0] {
                dims.push(space + 1);
                pad.fill(0);
            }
        }
        if let Some(filler) = *filler {
            operands[port] = local.masked(port, dims, |_| filler);
        }
    }
    let (table, mut attrs) = (local.out.table_mut(), local.body[local.op].attrs);
    if !pads.is_empty() {
        let pads = table.array(Scalar::Int(64), &pads);
        attrs = table.updated(attrs, &[(Key::PAD, pads)]);
    }
    let axes: Axes = local.rule.reduced_axes(local.option).collect();
    match accumulator(local.body, local.op).filter(|_| !axes.is_empty()) {
        Some(wide) => sum_in(local, wide, &axes, (&operands, attrs)),
        None => local.copy_with(&operands, attrs)[0],
    }
}

/// A convolution or a sum whose parts are made and added over `axes` in the type `wide`.
fn sum_in(
    local: &mut Local,
    wide: Scalar,
    axes: &[Axis],
    (operands, attrs): (&[ValueId], AttrId),
) -> ValueId {
    let (out, ty) = (&mut *local.out, local.result_types[0]);
    let element = out.table_mut().scalar_type(wide);
    let widened = |out: &mut Emitter, ty: TypeId| {
        let shape = TensorSize::of(out.table(), ty).shape;
        out.table_mut().tensor_type(&shape, element)
    };
    let widen = |(port, &operand): (usize, &ValueId)| {
        let ty = widened(out, out.ty(operand));
        if port > 2 {
            // The zero point of floats is a constant zero.
            let zero =
                out.table_mut().intern_attr(Attr::Dense { ty, literal: "0.0".to_owned().into() });
            return out.value_op(OpKind::ArithConstant, &[], ty, &[(Key::VALUE, zero)]);
        }
        let cast = out.value_op(OpKind::TosaCast, &[operand], ty, &[]);
        if port == 2 { out.make_partial(cast, axes, Combiner::Sum) } else { cast }
    };
    let operands: Operands = operands.iter().enumerate().map(widen).collect();
    let wide_type = widened(out, ty);
    let part = out.op(local.body.kind(local.op), &operands, &[wide_type], attrs, &[]);
    let part = out.result(part);
    let sum = out.all_reduce(part, axes, Combiner::Sum);
    out.value_op(OpKind::TosaCast, &[sum], ty, &[])
}

/// `None` unless an operand may turn out to be broadcast along a split dimension.
fn broadcast(local: &mut Local) -> Option<ValueId> {
    let mut operands = Operands::from_slice(local.operands);
    for (port, operand) in operands.iter_mut().enumerate() {
        for (dim, _) in local.shape(port).iter().enumerate().filter(|it| *it.1 == DYNAMIC) {
            let is_split = |&other: &usize| local.is_split(other, dim);
            let Some(full) = (0..local.operands.len()).find(is_split).filter(|_| !is_split(&port))
            else {
                continue;
            };
            let out = &mut *local.out;
            let (mut sizes, len) = (out.sizes(*operand), out.size(local.operands[full], dim));
            let position = out.position(&axes_of(local.layouts[full].splits.of(Dim::new(dim))));
            let start = out.mul(position, len);
            let is_broadcast = out.test(IntPredicate::Eq, sizes[dim], Mixed::Static(1));
            let mut offsets = Sizes::from_elem(Mixed::Static(0), sizes.len());
            [offsets[dim], sizes[dim]] = [(0, start), (1, len)].map(|(if_broadcast, otherwise)| {
                let (if_broadcast, otherwise) =
                    (out.index(if_broadcast), out.materialize(otherwise));
                Mixed::Dynamic(out.select(is_broadcast, if_broadcast, otherwise))
            });
            *operand = out.extract_slice(*operand, &offsets, &sizes);
        }
    }
    (operands[..] != *local.operands)
        .then(|| local.copy_with(&operands, local.body[local.op].attrs)[0])
}

/// `None` unless channels with scales of their own are split. Upstream lowers the op wrongly if only
/// one of the multipliers and the shifts is a constant, so neither stays one.
fn rescale(local: &mut Local) -> Option<ValueId> {
    let channel = local.shape(0).len().checked_sub(1).filter(|&dim| local.is_split(0, dim))?;
    (local.body.int_attr(local.op, Key::PER_CHANNEL) == Some(1)).then_some(())?;
    let (mut operands, mut layout) = (Operands::from_slice(local.operands), Layout::default());
    for split in local.layouts[0].splits.of(Dim::new(channel)) {
        layout.splits.insert(split.on(Dim::new(0)));
    }
    for operand in &mut operands[1..3] {
        let ty = local.out.ty(*operand);
        *operand = local.out.reshard(*operand, ty, Layout::whole(), &layout);
    }
    Some(local.copy_with(&operands, local.body[local.op].attrs)[0])
}

/// The least global index among the devices whose own maximum is the overall one.
fn argmax(local: &mut Local) -> Option<ValueId> {
    let axis = *local.reduced_dims(0).first()?;
    let (scalar, index_scalar) = (local.rule.ports()[0].scalar?, local.rule.results()[0].scalar?);
    let (axes, map): (Axes, _) =
        (local.rule.reduced_axes(local.option).collect(), local.dim_map(0, axis));
    // A row of padding gets a position too, which is used as an index.
    let input = local.masked(0, 0..local.shape(0).len(), |scalar| Combiner::Max.neutral(scalar));
    let positions = local.copy_with(&[input], local.body[local.op].attrs)[0];

    let out = &mut *local.out;
    let (element, index_type) =
        (out.table_mut().scalar_type(scalar), out.table_mut().scalar_type(index_scalar));
    let rank = out.shape(positions).len();
    let best = out.pointwise(&[positions], element, |out, position| {
        let mut operands: Operands =
            [input].into_iter().chain((0..rank).map(|dim| out.loop_index(dim))).collect();
        operands.insert(1 + axis, out.index_cast(position[0], TypeId::INDEX));
        out.value_op(OpKind::TensorExtract, &operands, element, &[])
    });
    let overall = out.all_reduce(best, &axes, Combiner::Max);
    let offered = out.pointwise(&[positions, best, overall], index_type, |out, elements| {
        let wins = if scalar.is_float() {
            // A NaN is the maximum, and equal to nothing.
            let equal = out.compare_floats(FloatPredicate::Oeq, elements[1], elements[2]);
            let is_nan = out.compare_floats(FloatPredicate::Uno, elements[1], elements[1]);

            out.binary(OpKind::ArithOri, equal, is_nan)
        } else {
            out.compare(IntPredicate::Eq, elements[1], elements[2])
        };
        let own = out.index_cast(elements[0], TypeId::INDEX);
        let global = map.global(out, own);
        let global = out.index_cast(global, index_type);
        let none = out.constant(Combiner::Min.neutral(index_scalar), index_scalar);
        out.select(wins, global, none)
    });
    Some(out.all_reduce(offered, &axes, Combiner::Min))
}

/// The op with another list in the place of the attribute `key` or of operand 1.
fn with_list(local: &mut Local, key: Key, values: &[i64]) -> ValueId {
    let attrs = local.body[local.op].attrs;
    if local.body.attr_id(local.op, key).is_some() {
        let list = local.out.table_mut().array(Scalar::Int(64), values);
        let attrs = local.out.table_mut().updated(attrs, &[(key, list)]);
        return local.copy_with(local.operands, attrs)[0];
    }
    let list = local.out.int_list(OpKind::TosaConstShape, values, TypeId::INDEX);
    local.copy_with(&[local.operands[0], list], attrs)[0]
}

fn reshape(local: &mut Local) -> ValueId {
    let shard = local.result_layout().shard_shape(local.shape(local.operands.len()));
    if shard.iter().filter(|&&size| size == DYNAMIC).count() <= 1 {
        return with_list(
            local,
            Key::NEW_SHAPE,
            &shard.iter().map(|&size| size.max(-1)).collect::<Shape>(),
        );
    }
    // TOSA infers one size at most, which is what is left of the number of elements.
    let given = list(local.body, local.facts, local.op, 1, Key::NEW_SHAPE).unwrap_or_default();
    let known = |(dim, &size): (usize, &i64)| size.max(given.get(dim).copied().unwrap_or(-1));
    let sizes: Shape = local.shape(local.operands.len()).iter().enumerate().map(known).collect();
    let mut count = Mixed::Static(1);
    for (dim, &size) in local.shape(0).iter().enumerate() {
        let size = local.out.global_size(local.operands[0], local.layouts[0], Dim::new(dim), size);
        count = local.out.mul(count, size);
    }
    let rest = local.out.index_op(
        OpKind::ArithDivui,
        count,
        Mixed::Static(sizes.iter().filter(|&&size| size > 0).product()),
    );
    tensor::reshape_to(
        local,
        &sizes
            .iter()
            .map(|&size| if size < 0 { rest } else { Mixed::Static(size) })
            .collect::<Sizes>(),
    )
}

fn pad(local: &mut Local) -> Option<ValueId> {
    let padding = local.facts.ints(local.body.operands(local.op)[1])?;
    let sides = [0, 1]
        .map(|first| padding.iter().skip(first).step_by(2).copied().map(Mixed::Static).collect());
    movement::pad(local, sides, |local| {
        let element = local.out.table().element(local.result_types[0]);
        let Some(&given) = local.operands.get(2) else {
            let scalar = local.out.table().scalar(element).expect("the rule has checked the type");
            return local.out.constant(0, scalar);
        };
        let zeros: Operands = (0..local.shape(2).len()).map(|_| local.out.index(0)).collect();
        local.out.value_op(OpKind::TensorExtract, &[&[given][..], &zeros].concat(), element, &[])
    })
}

fn tile(local: &mut Local) -> Option<ValueId> {
    let (mut multiples, result) =
        (list(local.body, local.facts, local.op, 1, Key::MULTIPLES)?, local.operands.len());
    let shard = local.result_layout().shard_shape(local.shape(result));
    let repeated: SmallVec<[usize; 2]> = (0..shard.len())
        .filter(|&dim| local.is_split(result, dim) && local.access(0, dim) == Access::Whole)
        .collect();
    repeated.first()?;
    repeated.iter().for_each(|&dim| multiples[dim] = shard[dim]);
    if !multiples.contains(&DYNAMIC) {
        return Some(with_list(local, Key::MULTIPLES, &multiples));
    }
    // On a dynamic axis the number of copies is no constant, so all are made and then sliced.
    let mut made = local.result_layout().clone();
    made.splits.retain(|split| !repeated.contains(&split.place.index()));
    let (global, wanted) = (local.body.ty(local.body.result(local.op)), local.result_layout());
    let ty = made.shard_type(local.out.table_mut(), global);
    let tiled =
        local.out.op(OpKind::TosaTile, local.operands, &[ty], local.body[local.op].attrs, &[]);
    let tiled = local.out.result(tiled);
    Some(local.out.reshard(tiled, global, &made, wanted))
}

/// `None` unless the table's rows are split, or the indices have padding.
fn gather(local: &mut Local) -> Option<ValueId> {
    let is_padded =
        |dim: usize| Split::pad(local.layouts[1].splits.of(Dim::new(dim)), local.shape(1)[dim]);
    (local.is_split(0, 1) || is_padded(0) || is_padded(1)).then_some(())?;
    let follows_result = local.access(0, 1) == local.access(1, 1);
    let rows = (!local.reduced_dims(0).is_empty()).then(|| local.dim_map(0, 1));
    let (table, indices) = (local.operands[0], local.masked(1, [0, 1], |_| 0));
    let out = &mut *local.out;
    let (mut sizes, element) = (out.sizes(indices), out.table().element(out.ty(table)));
    sizes.push(out.size(table, 2));
    let init = out.empty(&sizes, element);
    let maps = [AffineMap::projection(3, [0, 1]), AffineMap::identity(3)];
    out.generic(&[indices], &[init], maps, &[IteratorKind::Parallel; 3], |out, index| {
        let (batch, channel) = (out.loop_index(0), out.loop_index(2));
        let row = if follows_result {
            out.loop_index(1)
        } else {
            out.index_cast(index[0], TypeId::INDEX)
        };
        let lookup = rows.map(|rows| rows.local(out, Mixed::Dynamic(row)));
        let found = out.value_op(
            OpKind::TensorExtract,
            &[table, batch, lookup.map_or(row, |lookup| lookup.1), channel],
            element,
            &[],
        );
        let Some(((holds, _), scalar)) = lookup.zip(out.table().scalar(element)) else {
            return [found];
        };
        let zero = out.constant(Combiner::Sum.neutral(scalar), scalar);
        [out.select(holds, found, zero)]
    })
    .next()
}
