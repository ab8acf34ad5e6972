//! A [routed](crate::routed) product, whose points are computed only where their matrix is.

use shardwright_emit::shard::Shorthands;
use shardwright_ir::structured::{inputs_and_inits, loops, write_implicit_body};
use shardwright_ir::{
    AffineMap, Builder, IntPredicate, IteratorKind, Mixed, OpKind, Scalar, TypeId, ValueId,
};
use shardwright_sharding::{Combiner, Factor, FactorKind};

use crate::builder::RuleBuilder;
use crate::local::{Local, Operands};
use crate::routed::{self, Routed};

/// Lets looked up matrices pass through a contraction whose maps have no windows.
pub(super) fn describe(rule: &mut RuleBuilder) {
    let (inputs, inits) = inputs_and_inits(rule.body, rule.op);
    let is_sum = inits.len() == 1 && rule.result_combiner(0) == Some(Combiner::Sum);
    let are_floats = (0..=inputs.len()).all(|port| rule.is_float(port));
    if is_sum && are_floats && routed::describe(rule, inputs.len(), Combiner::Sum) {
        // Its local form masks no padding in a sum.
        for factor in
            (0..loops(rule.body, rule.op).map_or(0, |it| it.iterators.len())).map(Factor::new)
        {
            let info = rule.info(factor);
            info.exact |= info.kind == FactorKind::Reduction;
        }
    }
}

/// `None` unless such a matrix passes.
pub(super) fn local(local: &mut Local) -> Option<ValueId> {
    let routed = Routed::of(local).filter(|_| local.rule.is_routed)?;
    let (body, op, scalar) = (local.body, local.op, local.rule.results()[0].scalar?);
    let (loops, is_own) = (loops(body, op)?, own_matrices(local, &routed)?);
    let (&init, inputs) = local.operands.split_last()?;
    let rows =
        AffineMap::projection(loops.iterators.len(), routed.dims.iter().map(|it| it.1.index()));

    let rank = local.shape(inputs.len()).len();
    let place = |it: &(usize, Factor)| {
        (0..rank).find(|&dim| local.access(inputs.len(), dim) == it.1.into())
    };
    let places: Vec<usize> = routed.dims.iter().map(place).collect::<Option<_>>()?;
    let maps = [AffineMap::projection(rank, places), AffineMap::identity(rank)];
    let start = local.out.generic(
        &[is_own],
        &[init],
        maps,
        &vec![IteratorKind::Parallel; rank],
        |out, it| {
            let neutral = out.constant(Combiner::Sum.neutral(scalar), scalar);
            [out.select(it[0], it[1], neutral)]
        },
    );

    let maps = [rows].into_iter().chain(loops.maps.iter().map(|map| AffineMap::clone(map)));
    let (inputs, copier) = ([&[is_own], inputs].concat(), &mut *local.copier);
    let mut step = |out: &mut Builder, elements: &[ValueId]| match body.region_entry(op, 0) {
        Some(block) => {
            body.arguments(block)
                .iter()
                .zip(elements)
                .for_each(|(&old, &new)| copier.bind(out, old, new));
            let ops = body.ops(block);
            ops[..ops.len() - 1].iter().for_each(|&inner| _ = copier.op(out, inner));
            copier.enter(out, op);
            Some(copier.value(out, body.yielded(block)[0]))
        }
        None => write_implicit_body(body, op, out, elements)?.pop(),
    };
    let iteration = |out: &mut Builder, it: &[ValueId]| {
        let old = it[it.len() - 1];
        let branch = |out: &mut Builder, is_own: bool| {
            [is_own.then(|| step(out, &it[1..])).flatten().unwrap_or(old)]
        };
        Operands::from_iter(out.if_else(it[0], branch))
    };
    local.out.generic(&inputs, &[start.get(0)?], maps, &loops.iterators, iteration).next()
}

/// For each matrix, whether this device computes with it.
fn own_matrices(local: &mut Local, routed: &Routed) -> Option<ValueId> {
    let (rank, scalar) = (local.shape(routed.port).len(), local.rule.ports[routed.port].scalar?);
    let (neutral, axes) =
        (Combiner::Sum.neutral(scalar), local.option.passing.as_ref()?.partial.axes());
    let (matrices, out) = (local.masked(routed.port, 0..rank, |_| neutral), &mut *local.out);
    let (dims, bits) = (routed.dims.iter().map(|it| it.0), Scalar::Int(scalar.width() as u8));
    let sizes = Vec::from_iter(dims.clone().map(|dim| out.size(matrices, dim)));
    let (no, room) = (out.constant(0, Scalar::Int(1)), out.empty(&sizes, TypeId::BOOL));
    let none = out.fill(no, room);
    let iterator = |dim| {
        if dims.clone().any(|it| it == dim) {
            IteratorKind::Parallel
        } else {
            IteratorKind::Reduction
        }
    };
    let maps = [AffineMap::identity(rank), AffineMap::projection(rank, dims.clone())];
    let has = out.generic(
        &[matrices],
        &[none],
        maps,
        &Vec::from_iter((0..rank).map(iterator)),
        |out, it| {
            let (ty, neutral) = (out.table_mut().scalar_type(bits), out.constant(neutral, bits));
            let element = out.value_op(OpKind::ArithBitcast, &[it[0]], ty, &[]);
            let differs = out.compare(IntPredicate::Ne, element, neutral);
            [out.binary(OpKind::ArithOri, it[1], differs)]
        },
    );
    let (anyone_has, position) =
        (out.all_reduce(has.get(0)?, axes, Combiner::Or), out.position(axes));
    let is_first = out.test(IntPredicate::Eq, position, Mixed::Static(0));
    Some(out.pointwise(&[has.get(0)?, anyone_has], TypeId::BOOL, |out, it| {
        out.select(it[1], it[0], is_first)
    }))
}
