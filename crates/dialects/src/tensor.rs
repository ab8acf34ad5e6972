//! The rules and local forms of the tensor dialect.

use shardwright_emit::shard::{IndexMap, Shorthands};
use shardwright_emit::{Sizes, Style};
use shardwright_ir::views::Pad;
use shardwright_ir::{DYNAMIC, Key, Mixed, OpId, OpKind, Scalar, TypeId, ValueId};
use shardwright_sharding::{Access, Axes, Combiner, Dim, Factor, Role, Tilings};
use smallvec::SmallVec;

use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::local::{Local, Operands};
use crate::reshape::RESHAPE;
use crate::traits::BodyTraits;
use crate::{arith, movement};

const SIZE: Entry = Entry::new(size, "Takes any layout, and gives the global size.");
const MADE_IN_PLACE: &str = "Every dimension. Each device makes its own shard.";

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        TensorEmpty => Entry::new(filled, MADE_IN_PLACE)
            .local(|local| upstream_empty(local).or_else(|| Some(with_local_sizes(local, 0)))),
        TensorSplat => {
            Entry::new(filled, MADE_IN_PLACE).local(|local| Some(with_local_sizes(local, 1)))
        }
        TensorGenerate => Entry::new(generate, MADE_IN_PLACE).local(local_generate),
        TensorFromElements => Entry::new(
            |_| Some(()),
            "Every device has all the scalars, so a shard is sliced from the whole.",
        ),
        TensorCast | TensorBitcast => Entry::new(cast, arith::ELEMENTWISE),
        TensorDim => SIZE.local(local_size),
        TensorRank => SIZE,
        TensorExpandShape => RESHAPE.local(|local| Some(local_expand(local))),
        TensorCollapseShape => RESHAPE,
        TensorReshape => RESHAPE.local(local_reshape),
        TensorExtract => {
            Entry::new(extract, "Every dimension. The device that has the element shares it.")
                .local(local_extract)
        }
        TensorInsert => {
            Entry::new(insert, "Every dimension. The device that has the element writes it.")
                .local(local_insert)
        }
        TensorExtractSlice => Entry::new(
            |rule| movement::extract(rule, &rule.facts.slice(rule.body, rule.op)?),
            movement::SUMMARY,
        )
        .local(|local| {
            Some(movement::local_extract(local, &local.facts.slice(local.body, local.op)?))
        }),
        TensorInsertSlice => Entry::new(
            |rule| movement::insert(rule, &rule.facts.slice(rule.body, rule.op)?),
            movement::SUMMARY,
        )
        .local(|local| movement::local_insert(local, &local.facts.slice(local.body, local.op)?)),
        TensorConcat => Entry::new(
            |rule| movement::concat(rule, rule.body.int_attr(rule.op, Key::DIM)?),
            movement::SUMMARY,
        )
        .local(|local| movement::local_concat(local, local.body.int_attr(local.op, Key::DIM)?)),
        TensorPad => Entry::new(pad, movement::SUMMARY).local(|local| {
            let pad = Pad::of(local.body, local.op)?;
            movement::local_pad(local, [pad.low, pad.high], pad_filler)
        }),
        TensorGather => Entry::new(gather, "The leading dimensions of the indices."),
        TensorScatter => Entry::without_rule("Not split: any index may name any device's element."),
        TensorParallelInsertSlice => {
            Entry::without_rule("Not split: it is a part of `scf.forall`, which runs whole.")
        }
        _ => return None,
    })
}

fn filled(rule: &mut RuleBuilder) -> Option<()> {
    rule.result_factors();
    rule.tilings(Tilings::Any);
    Some(())
}

fn generate(rule: &mut RuleBuilder) -> Option<()> {
    rule.result_factors();
    let traits = BodyTraits::of(rule.body, rule.op);
    if traits.can_trap {
        rule.exact();
    }
    (!traits.has_effect && rule.captures.is_empty()).then_some(())
}

fn cast(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    if rule.body.kind(rule.op) == OpKind::TensorCast {
        rule.linear(None, [0]);
    }
    rule.operand(0, factors);
    Some(())
}

fn size(rule: &mut RuleBuilder) -> Option<()> {
    if rule.operands().get(1).is_none_or(|&dim| rule.facts.int(rule.body, dim).is_some()) {
        rule.role(0, Role::Shape);
    }
    Some(())
}

fn extract(rule: &mut RuleBuilder) -> Option<()> {
    if rule.combiner(0, Combiner::Sum).is_some() {
        let factors: SmallVec<[Factor; 5]> =
            rule.shape(0).iter().map(|_| rule.reduction()).collect();
        rule.operand(0, factors);
    }
    Some(())
}

fn insert(rule: &mut RuleBuilder) -> Option<()> {
    let factors = rule.result_factors();
    rule.operand(1, factors);
    Some(())
}

fn pad(rule: &mut RuleBuilder) -> Option<()> {
    let (body, pad) = (rule.body, Pad::of(rule.body, rule.op)?);
    let block = body.region_entry(rule.op, 0)?;
    let is_simple = |&inner: &OpId| {
        body.regions(inner).is_empty()
            && body.operands(inner).iter().all(|value| !body.arguments(block).contains(value))
    };
    // The region runs once, before the pad, and so it may do nothing but compute.
    let traits = BodyTraits::of(body, rule.op);
    let is_pure = !traits.can_trap && !traits.has_effect && rule.captures.is_empty();
    (is_pure && body.ops(block).iter().all(is_simple)).then_some(())?;
    movement::pad(
        rule,
        &pad.low,
        &pad.high,
        rule.facts.splat(body, *body.yielded(block).first()?) == Some(0),
    )
}

fn gather(rule: &mut RuleBuilder) -> Option<()> {
    let leading = rule.shape(1).len().checked_sub(1)?;
    let accesses: SmallVec<[Access; 5]> =
        (0..leading).map(|_| rule.parallel::<1>()[0].into()).collect();
    rule.operand(1, accesses.iter().copied()).result(0, accesses).exact();
    Some(())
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

fn local_generate(local: &mut Local) -> Option<ValueId> {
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

fn local_size(local: &mut Local) -> Option<ValueId> {
    let dim =
        usize::try_from(local.facts.int(local.body, local.body.operands(local.op)[1])?).ok()?;
    let known = *local.shape(0).get(dim)?;
    let size = local.out.global_size(local.operands[0], local.layouts[0], Dim::new(dim), known);
    Some(local.out.materialize(size))
}

fn local_expand(local: &mut Local) -> ValueId {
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

fn local_reshape(local: &mut Local) -> Option<ValueId> {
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
pub(crate) fn reshape_to(local: &mut Local, global: &[Mixed]) -> ValueId {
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

fn local_extract(local: &mut Local) -> Option<ValueId> {
    let scalar: Scalar = local.rule.ports[0].scalar?;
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

fn local_insert(local: &mut Local) -> Option<ValueId> {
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

/// A `tensor.empty` with listed offsets, sized as mlir-opt does: by one `shard_shape` of the whole tensor.
fn upstream_empty(local: &mut Local) -> Option<ValueId> {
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
