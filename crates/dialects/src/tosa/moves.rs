//! TOSA's ops that only move elements.

use shardwright_emit::Sizes;
use shardwright_emit::shard::Shorthands;
use shardwright_ir::views::Slice;
use shardwright_ir::{
    AffineMap, Body, DYNAMIC, IteratorKind, Key, Mixed, OpId, OpKind, Scalar, Shape, TypeId,
    ValueId,
};
use shardwright_sharding::{Access, Combiner, Dim, FactorKind, Tilings};
use smallvec::SmallVec;

use super::attributes::{axis, list};
use crate::arith::ELEMENTWISE;
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::facts::Facts;
use crate::local::{Local, Operands};
use crate::reshape::RESHAPE;
use crate::{movement, tensor};

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        TosaReshape => RESHAPE.local(|local| Some(local_reshape(local))),
        TosaTranspose => Entry::new(transpose, ELEMENTWISE),
        TosaSlice => Entry::new(
            |rule| movement::extract(rule, &slice(rule.body, rule.facts, rule.op)?),
            movement::SUMMARY,
        )
        .local(|local| {
            Some(movement::local_extract(local, &slice(local.body, local.facts, local.op)?))
        }),
        TosaPad => Entry::new(pad, movement::SUMMARY).local(local_pad),
        TosaConcat => Entry::new(
            |rule| movement::concat(rule, rule.body.int_attr(rule.op, Key::AXIS)?),
            movement::SUMMARY,
        )
        .local(|local| movement::local_concat(local, local.body.int_attr(local.op, Key::AXIS)?)),
        TosaReverse => Entry::new(reverse, movement::SUMMARY),
        TosaTile => {
            Entry::new(tile, "The dimensions that it does not repeat, and those of size 1.")
                .local(local_tile)
        }
        TosaGather => Entry::new(gather, "Every dimension. A split table is masked and summed, or read with halos at computed positions.")
            .local(local_gather),
        TosaScatter => Entry::new(scatter, "Batch and channels."),
        _ => return None,
    })
}

/// A `tosa.slice` as the tensor dialect would write it. A dynamic size reaches to the end.
fn slice(body: &Body, facts: &Facts, op: OpId) -> Option<Slice> {
    let (whole, part) = (body.operands(op)[0], body.result(op));
    let (starts, sizes) = (list(body, facts, op, 1, Key::START)?, body.shape(part));
    (starts.len() == sizes.len() && body.shape(whole).len() == sizes.len()).then_some(())?;
    let mixed = |list: &[i64]| list.iter().copied().map(Mixed::Static).collect();
    // The lists are values, which the verifier has not compared with the types.
    let given = list(body, facts, op, 2, Key::SIZE);
    for (dim, (&size, &len)) in sizes.iter().zip(body.shape(whole)).enumerate() {
        let (start, given) = (starts[dim], given.as_ref().and_then(|it| it.get(dim).copied()));
        let agrees = given.map_or(size != DYNAMIC, |given| given == -1 || given == size);
        let fits = len == DYNAMIC || start.checked_add(size.max(0))? <= len;
        (start >= 0 && agrees && fits).then_some(())?;
    }
    Some(Slice {
        whole,
        part,
        offsets: mixed(&starts),
        sizes: mixed(sizes),
        strides: SmallVec::from_elem(Mixed::Static(1), sizes.len()),
    })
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

fn local_reshape(local: &mut Local) -> ValueId {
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

fn transpose(rule: &mut RuleBuilder) -> Option<()> {
    let (order, factors) =
        (list(rule.body, rule.facts, rule.op, 1, Key::PERMS)?, rule.result_factors());
    let source = |dim: i64| factors.get(order.iter().position(|&from| from == dim)?).copied();
    let accesses: SmallVec<[_; 5]> =
        (0..factors.len() as i64).map(source).collect::<Option<_>>()?;
    rule.operand(0, accesses).linear(None, [0]).tilings(Tilings::Any);
    Some(())
}

fn pad(rule: &mut RuleBuilder) -> Option<()> {
    let (body, facts) = (rule.body, rule.facts);
    let padding = facts.ints(*rule.operands().get(1)?)?;
    let side = |first: usize| {
        padding
            .iter()
            .skip(first)
            .step_by(2)
            .copied()
            .map(Mixed::Static)
            .collect::<SmallVec<[Mixed; 5]>>()
    };
    let filler = rule.operands().get(2).copied();
    let is_quantized = body.attr_id(rule.op, Key::QUANTIZATION_INFO).is_some()
        || body.attr_id(rule.op, Key::INPUT_ZP).is_some();
    (filler.is_some() || !is_quantized && rule.combiner(0, Combiner::Sum).is_some())
        .then_some(())?;
    movement::pad(
        rule,
        &side(0),
        &side(1),
        filler.is_none_or(|filler| facts.splat(body, filler) == Some(0)),
    )
}

fn local_pad(local: &mut Local) -> Option<ValueId> {
    let padding = local.facts.ints(local.body.operands(local.op)[1])?;
    let sides = [0, 1]
        .map(|first| padding.iter().skip(first).step_by(2).copied().map(Mixed::Static).collect());
    movement::local_pad(local, sides, |local| {
        let element = local.out.table().element(local.result_types[0]);
        let Some(&given) = local.operands.get(2) else {
            let scalar = local.out.table().scalar(element).expect("the rule has checked the type");
            return local.out.constant(0, scalar);
        };
        let zeros: Operands = (0..local.shape(2).len()).map(|_| local.out.index(0)).collect();
        local.out.value_op(OpKind::TensorExtract, &[&[given][..], &zeros].concat(), element, &[])
    })
}

fn reverse(rule: &mut RuleBuilder) -> Option<()> {
    let (axis, factors) = (axis(rule)?, rule.result_factors());
    let offset = rule.shape(0)[axis].saturating_sub(1);
    let access = |(dim, factor)| {
        if dim == axis {
            Access::Window { factor, stride: -1, offset, extent: 1 }
        } else {
            Access::Factor(factor)
        }
    };
    rule.operand(0, factors.into_iter().enumerate().map(access))
        .linear(None, [0])
        .tilings(Tilings::Windows);
    Some(())
}

fn tile(rule: &mut RuleBuilder) -> Option<()> {
    let (multiples, factors) =
        (list(rule.body, rule.facts, rule.op, 1, Key::MULTIPLES)?, rule.result_factors());
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, (&factor, &size)) in factors.iter().zip(rule.shape(0)).enumerate() {
        let (multiple, tiled) = (*multiples.get(dim)?, rule.result_shape()[dim]);
        if size != DYNAMIC && tiled != DYNAMIC && multiple != -1 {
            (size.checked_mul(multiple)? == tiled).then_some(())?;
        }
        accesses.push(if multiple == 1 { factor.into() } else { Access::Whole });
        if multiple != 1 && (size != 1 || multiple < 1) {
            rule.info(factor).kind = FactorKind::Fixed;
        }
    }
    rule.operand(0, accesses).linear(None, [0]);
    Some(())
}

fn local_tile(local: &mut Local) -> Option<ValueId> {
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

/// `result[n, w, c] = values[n, indices[n, w], c]`.
fn gather(rule: &mut RuleBuilder) -> Option<()> {
    let [n, w, c] = rule.parallel();
    let size = *rule.shape(0).get(1)?;
    let formula = rule.facts.formula(rule.body, rule.operands()[1]).filter(|_| size > 1);
    let spans = formula.and_then(|formula| formula.spans(rule.shape(1), 1, [0, size - 1]));
    let rows =
        match (spans.and_then(|it| rule.listed(w, it, size)), rule.combiner(0, Combiner::Sum)) {
            (Some(listed), _) => listed,
            (_, Some(sum)) => rule.combine(0, sum, None).reduction().into(),
            (_, None) => Access::Whole,
        };
    rule.operand(0, [n.into(), rows, c.into()]).operand(1, [n, w]).result(0, [n, w, c]);
    Some(())
}

/// `None` unless the table's rows are split, or the indices have padding.
fn local_gather(local: &mut Local) -> Option<ValueId> {
    let is_padded = |dim: usize| local.layouts[1].has_padding(Dim::new(dim), local.shape(1)[dim]);
    (local.is_split(0, 1) || is_padded(0) || is_padded(1)).then_some(())?;
    let follows_result = local.access(0, 1) == local.access(1, 1);
    let rows = (local.is_split(0, 1) && !follows_result).then(|| local.dim_map(0, 1));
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

fn scatter(rule: &mut RuleBuilder) -> Option<()> {
    let [n, c] = rule.parallel();
    rule.info(n).exact = true;
    let values = [n.into(), Access::Whole, c.into()];
    rule.operand(0, values)
        .operand(1, [n])
        .operand(2, values)
        .result(0, values)
        .linear(None, [0, 2]);
    Some(())
}
