//! Ops of the TOSA dialect on shards.

use shardwright_ir::{
    AffineMap, DYNAMIC, FloatPredicate, IntPredicate, IteratorKind, Key, Mixed, OpKind, Scalar,
    Shape, TypeId, ValueId,
};
use shardwright_sharding::rules::tosa::{combiner, list, slice, zero_point};
use shardwright_sharding::{Access, Axes, Combiner, Dim, Split};
use smallvec::SmallVec;

use super::{Local, Operands, movement, tensor};
use crate::emit::{Shorthands, Sizes};

pub(super) fn lower(local: &mut Local) -> Option<ValueId> {
    use OpKind::*;
    let (body, op) = (local.body, local.op);
    match body.kind(op) {
        TosaMatmul | TosaConv2d | TosaConv3d | TosaDepthwiseConv2d | TosaTransposeConv2d => {
            let zeros = [0, 1].map(|operand| zero_point(body, local.facts, op, operand));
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
    local.copy_with(&operands, attrs)[0]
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
            let [equal, is_nan] =
                [(FloatPredicate::Oeq, elements[2]), (FloatPredicate::Uno, elements[1])].map(
                    |(predicate, other)| {
                        let predicate = out.table_mut().number(predicate as i64, Scalar::Int(64));
                        out.value_op(
                            OpKind::ArithCmpf,
                            &[elements[1], other],
                            TypeId::BOOL,
                            &[(Key::PREDICATE, predicate)],
                        )
                    },
                );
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
        let zero = out.constant(0, scalar);
        [out.select(holds, found, zero)]
    })
    .next()
}
