//! Constants and ops of the tensor dialect on shards.

use shardwright_ir::views::Pad;
use shardwright_ir::{Attr, DYNAMIC, Key, Mixed, OpKind, Scalar, TypeId, ValueId};
use shardwright_sharding::facts::constant_key;
use shardwright_sharding::{Axes, Combiner, Dim, Layout};
use smallvec::SmallVec;

use super::{Local, Operands, movement, shard_shape};
use crate::emit::{IndexMap, Shorthands, Sizes};

pub(super) fn lower(local: &mut Local) -> Option<ValueId> {
    let (body, op) = (local.body, local.op);
    match body.kind(op) {
        OpKind::ArithConstant | OpKind::TosaConst => constant(local),
        OpKind::TensorEmpty => {
            shard_shape::empty(local).or_else(|| Some(with_local_sizes(local, 0)))
        }
        OpKind::TensorSplat => Some(with_local_sizes(local, 1)),
        OpKind::TensorGenerate => generate(local),
        OpKind::TensorDim => size(local),
        OpKind::TensorExpandShape => Some(expand(local)),
        OpKind::TensorReshape => reshape(local),
        OpKind::TensorExtract => extract(local),
        OpKind::TensorInsert => insert(local),
        OpKind::TensorExtractSlice => Some(movement::extract(local, &local.facts.slice(body, op)?)),
        OpKind::TensorInsertSlice => movement::insert(local, &local.facts.slice(body, op)?),
        OpKind::TensorConcat => movement::concat(local, body.int_attr(op, Key::DIM)?),
        OpKind::TensorPad => {
            Pad::of(body, op).and_then(|pad| movement::pad(local, [pad.low, pad.high], pad_filler))
        }
        _ => None,
    }
}

fn constant(local: &mut Local) -> Option<ValueId> {
    let (body, op, ty) = (local.body, local.op, local.result_types[0]);
    let key = constant_key(body, op);
    let Attr::Dense { ty: global, literal } = body.attr(op, key)? else { return None };
    if !local.out.table().tensor(ty)?.is_static() {
        let whole = local.out.op(body.kind(op), &[], &[*global], body[op].attrs, &[]);
        let (whole, layout) = (local.out.result(whole), local.result_layout());
        return Some(local.out.reshard(whole, *global, Layout::whole(), layout));
    }
    let table = local.out.table_mut();
    let value = table.intern_attr(Attr::Dense { ty, literal: literal.clone() });
    let attrs = table.updated(body[op].attrs, &[(key, value)]);
    local.copy_with(&[], attrs).first().copied()
}

/// The sizes of the result's shard, where the operands from `first` on are its dynamic global sizes.
fn local_sizes(local: &mut Local, first: usize) -> Sizes {
    let mut dynamic = local.own_operands()[first..].iter();
    let size = |&size: &i64| {
        (size == DYNAMIC)
            .then(|| dynamic.next())
            .flatten()
            .map_or(Mixed::Static(size), |&value| Mixed::Dynamic(value))
    };
    let (global, layout): (Sizes, _) =
        (local.shape(local.operands.len()).iter().map(size).collect(), local.result_layout());
    local.out.shard_sizes(layout, &global)
}

fn with_local_sizes(local: &mut Local, first: usize) -> ValueId {
    let mut operands = Operands::from_slice(&local.operands[..first]);
    operands.extend(local_sizes(local, first).into_iter().filter_map(Mixed::value));
    local.copy_with(&operands, local.body[local.op].attrs)[0]
}

fn generate(local: &mut Local) -> Option<ValueId> {
    let (body, block) = (local.body, local.body.region_entry(local.op, 0)?);
    let (sizes, layout, shape) =
        (local_sizes(local, 0), local.result_layout(), local.shape(local.operands.len()));
    let map = |(dim, &size): (usize, &Mixed)| {
        local.out.index_map(layout.splits.of(Dim::new(dim)), shape[dim], size)
    };
    let maps: SmallVec<[IndexMap; 5]> = sizes.iter().enumerate().map(map).collect();
    local.out.open_block();
    let own: Operands = maps.iter().map(|_| local.out.add_argument(TypeId::INDEX)).collect();
    for ((map, own), &old) in maps.iter().zip(own).zip(body.arguments(block)) {
        let global = map.global(local.out, own);
        local.copier.bind(local.out, old, global);
    }
    body.ops(block).iter().for_each(|&op| _ = local.copier.op(local.out, op));
    let region = local.out.close_region();
    local.copier.enter(local.out, local.op);
    let dynamic: Operands = sizes.into_iter().filter_map(Mixed::value).collect();
    let generate = local.out.op(
        OpKind::TensorGenerate,
        &dynamic,
        local.result_types,
        body[local.op].attrs,
        &[region],
    );
    Some(local.out.result(generate))
}

fn size(local: &mut Local) -> Option<ValueId> {
    let dim =
        usize::try_from(local.facts.int(local.body, local.body.operands(local.op)[1])?).ok()?;
    let known = *local.shape(0).get(dim)?;
    let size = local.out.global_size(local.operands[0], local.layouts[0], Dim::new(dim), known);
    Some(local.out.materialize(size))
}

fn expand(local: &mut Local) -> ValueId {
    let global = local.body.mixed_attr(local.op, Key::STATIC_OUTPUT_SHAPE, &local.operands[1..]);
    let (layout, shape) = (local.result_layout(), local.shape(local.operands.len()));
    // A size may be given as a value although the type knows it, or the other way round.
    let size = |(dim, (&given, &known)): (usize, (&Mixed, &i64))| {
        let size = if known == DYNAMIC {
            Mixed::Dynamic(local.out.materialize(given))
        } else {
            Mixed::Static(known)
        };
        local.out.shard_size(layout, Dim::new(dim), size)
    };
    let sizes: Sizes = global.iter().zip(shape).enumerate().map(size).collect();
    let list = local.out.static_list(Key::STATIC_OUTPUT_SHAPE, &sizes);
    let attrs = local.out.table_mut().updated(local.body[local.op].attrs, &[list]);
    let operands: Operands =
        [local.operands[0]].into_iter().chain(sizes.into_iter().filter_map(Mixed::value)).collect();
    local.copy_with(&operands, attrs)[0]
}

fn reshape(local: &mut Local) -> Option<ValueId> {
    let (given, shape) = (local.operands[1], local.shape(local.operands.len()));
    let element = local.out.table().element(local.out.ty(given));
    let size = |(dim, &size): (usize, &i64)| {
        if size != DYNAMIC {
            return Mixed::Static(size);
        }
        let dim = local.out.index(dim as i64);
        let size = local.out.value_op(OpKind::TensorExtract, &[given, dim], element, &[]);
        Mixed::Dynamic(local.out.index_cast(size, TypeId::INDEX))
    };
    let global: Sizes = shape.iter().enumerate().map(size).collect();
    Some(reshape_to(local, &global))
}

/// A `tensor.reshape` of operand 0 to this device's shard of a result with these global sizes.
pub(super) fn reshape_to(local: &mut Local, global: &[Mixed]) -> ValueId {
    let layout = local.result_layout();
    // Upstream cannot lower a reshape whose sizes have the type `index`.
    let element = local.out.table_mut().scalar_type(Scalar::Int(64));
    let sizes = local.out.shard_sizes(layout, global).into_iter().map(|size| match size {
        Mixed::Static(size) => local.out.constant(size as u64, Scalar::Int(64)),
        Mixed::Dynamic(size) => local.out.index_cast(size, element),
    });
    let sizes: Operands = sizes.collect();
    let list = local.out.table_mut().tensor_type(&[sizes.len() as i64], element);
    let list = local.out.value_op(OpKind::TensorFromElements, &sizes, list, &[]);
    local.out.value_op(
        OpKind::TensorReshape,
        &[local.operands[0], list],
        local.result_types[0],
        &[],
    )
}

/// The operands with local indices for the tensor at `port`, and whether this device has that element.
fn locate(local: &mut Local, port: usize) -> (Operands, ValueId) {
    let (mut operands, mut conditions) =
        (Operands::from_slice(local.operands), SmallVec::<[ValueId; 2]>::new());
    for (dim, index) in operands[port + 1..].iter_mut().enumerate() {
        if local.is_split(port, dim) {
            let (holds, own) = local.dim_map(port, dim).local(local.out, Mixed::Dynamic(*index));
            conditions.push(holds);
            *index = own;
        }
    }
    (operands, local.out.all(&conditions))
}

fn extract(local: &mut Local) -> Option<ValueId> {
    let scalar: Scalar = local.rule.ports()[0].scalar?;
    let (sum, axes): (_, Axes) =
        (Combiner::Sum.on(scalar)?, local.layouts[0].splits.axes().collect());
    let ((operands, holds), ty) = (locate(local, 0), local.result_types[0]);
    let out = &mut *local.out;
    let (element, zero) = (
        out.value_op(OpKind::TensorExtract, &operands, ty, &[]),
        out.constant(sum.neutral(scalar), scalar),
    );
    let (own, wrapper) = (out.select(holds, element, zero), out.table_mut().tensor_type(&[], ty));
    let own = out.value_op(OpKind::TensorFromElements, &[own], wrapper, &[]);
    let shared = out.all_reduce(own, &axes, sum);
    Some(out.value_op(OpKind::TensorExtract, &[shared], ty, &[]))
}

fn insert(local: &mut Local) -> Option<ValueId> {
    let ((operands, holds), ty) = (locate(local, 1), local.result_types[0]);
    local
        .out
        .if_else(holds, |out, holds| {
            [if holds {
                out.value_op(OpKind::TensorInsert, &operands, ty, &[])
            } else {
                operands[1]
            }]
        })
        .next()
}

/// Computes what the region of a pad yields, outside it. The copies get new names, because they are in
/// a wider scope.
fn pad_filler(local: &mut Local) -> ValueId {
    let body = local.body;
    let block = body.region_entry(local.op, 0).expect("a pad has a region");
    for &op in &body.ops(block)[..body.ops(block).len() - 1] {
        let operands: Operands =
            body.operands(op).iter().map(|&old| local.copier.value(local.out, old)).collect();
        let types: SmallVec<[TypeId; 2]> = body.results(op).map(|result| body.ty(result)).collect();
        let copy = local.out.op(body.kind(op), &operands, &types, body[op].attrs, &[]);
        for (old, new) in body.results(op).zip(local.out.results(copy)) {
            local.copier.bind(local.out, old, new);
        }
    }
    local.copier.value(local.out, body.yielded(block)[0])
}
