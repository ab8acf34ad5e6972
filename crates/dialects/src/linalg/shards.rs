//! The local form of a structured op.

use shardwright_ir::structured::{Loops, inputs_and_inits, loops};
use shardwright_ir::{AffineExpr, AffineMap, AffineOperator, Key, OpKind};
use shardwright_sharding::{Combiner, Factor, FactorKind, Split};
use smallvec::{SmallVec, smallvec};

use super::iteration::{Iteration, window_shift};
use super::{candidates, routed, running};
use crate::local::{Local, Operands, Results};
use crate::traits::BodyTraits;

pub(super) fn structured(local: &mut Local) -> Option<Results> {
    let (body, op) = (local.body, local.op);
    if let Some(result) = running::local(local).or_else(|| routed::local(local)) {
        return Some(smallvec![result]);
    }
    if body.regions(op).is_empty() {
        return with_masked_inputs(local);
    }
    let traits = BodyTraits::of(body, op);
    // Padding must not reach a sum, nor an op that could fail on it.
    let needs_guard = |splits: &&[Split<Factor>]| {
        let factor = splits[0].place;
        let is_padded = match local.option.tiling(factor) {
            Some(tiling) => tiling.is_window(),
            None => Split::pad(splits, local.rule.size(factor)),
        };
        is_padded
            && (traits.can_trap || local.rule.factors[factor.index()].kind == FactorKind::Reduction)
    };
    let guarded: SmallVec<[_; 2]> =
        local.option.splits.by_place().filter(needs_guard).map(|splits| splits[0].place).collect();
    let is_shifted =
        |port: usize| (0..local.shape(port).len()).any(|dim| window_shift(local, port, dim) != 0);
    let selection = candidates::selection(local);
    let before_nan = selection.as_ref().and_then(|selection| selection.stops_at_nan);
    let rewrites = traits.uses_index
        || before_nan.is_some()
        || !local.captures.is_empty()
        || !guarded.is_empty()
        || (0..local.operands.len()).any(is_shifted);
    let results = match rewrites {
        true => rewrite(local, &loops(body, op)?, &guarded, traits, before_nan),
        false => local.copy(),
    };
    Some(match selection {
        Some(selection) => candidates::settle(local, &selection, &results),
        None => results,
    })
}

/// A product whose sum runs over padding gets zeros there, whose product is neutral.
fn with_masked_inputs(local: &mut Local) -> Option<Results> {
    local.rule.reduced_axes(local.option).next()?;
    let mut operands = Operands::from_slice(local.operands);
    for (port, operand) in operands.iter_mut().enumerate().take(2) {
        *operand = local.masked(port, local.reduced_dims(port), |it| {
            if port == 0 { 0 } else { Combiner::Sum.neutral(it) }
        });
    }
    Some(local.copy_with(&operands, local.body[local.op].attrs))
}

/// Writes the op as a `linalg.generic` whose maps and body know where the shards lie.
fn rewrite(
    local: &mut Local,
    loops: &Loops,
    guarded: &[Factor],
    traits: BodyTraits,
    before_nan: Option<usize>,
) -> Results {
    let (body, op) = (local.body, local.op);
    let region = Iteration::new(local, loops, guarded, traits.can_trap).write(before_nan);
    let shifted = |(port, map): (usize, &std::borrow::Cow<AffineMap>)| {
        let index =
            |(dim, index): (usize, &AffineExpr)| plus(index, window_shift(local, port, dim));
        AffineMap {
            results: map.results.iter().enumerate().map(index).collect(),
            ..AffineMap::clone(map)
        }
    };
    let mut maps: SmallVec<[AffineMap; 4]> = loops.maps.iter().enumerate().map(shifted).collect();
    let inputs = inputs_and_inits(body, op).0.len();
    let (mut operands, mut types) = (local.own_operands().to_vec(), local.result_types.to_vec());
    if let Some(result) = before_nan {
        maps.push(maps[inputs + result].clone());
        operands.push(operands[inputs + result]);
        types.push(types[result]);
    }
    let [maps, iterators] = local.out.loop_attrs(maps, &loops.iterators);
    let groups = local.out.operand_groups(&[inputs as i64, types.len() as i64]);

    let table = local.out.table_mut();
    let mut attrs = vec![maps, iterators, groups];
    attrs.extend(table.entries(body[op].attrs).iter().filter(|entry| entry.0 != Key::DIMENSIONS));
    let attrs = table.dictionary(&attrs);
    local.copier.enter(local.out, op);
    let generic = local.out.op(OpKind::LinalgGeneric, &operands, &types, attrs, &[region]);
    local.out.results(generic).collect()
}

fn plus(index: &AffineExpr, shift: i64) -> AffineExpr {
    let Some(linear) = index.linear().filter(|_| shift != 0) else { return index.clone() };
    let term = |&(dim, factor): &(u32, i64)| match factor {
        1 => AffineExpr::Dim(dim),
        _ => AffineExpr::binary(
            AffineOperator::Mul,
            AffineExpr::Dim(dim),
            AffineExpr::Constant(factor),
        ),
    };
    let constant =
        Some(linear.constant + shift).filter(|&constant| constant != 0).map(AffineExpr::Constant);
    let terms = linear.terms.iter().map(term).chain(constant);
    terms
        .reduce(|sum, term| AffineExpr::binary(AffineOperator::Add, sum, term))
        .unwrap_or(AffineExpr::Constant(0))
}
