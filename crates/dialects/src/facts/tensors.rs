//! Facts that reshapes, broadcasts and index computations hand on.

use shardwright_ir::structured::{self, inputs_and_inits};
use shardwright_ir::{AffineExpr, Body, DYNAMIC, Family, IteratorKind, Key, OpId, OpKind, Scalar};

use super::{Fact, Facts, Indices};
use shardwright_sharding::Dim;

pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Fact> {
    let fact = match body.kind(op) {
        OpKind::TensorExpandShape
        | OpKind::TensorCollapseShape
        | OpKind::TensorReshape
        | OpKind::StablehloReshape
        | OpKind::TosaReshape => reshaped(facts, body, op),
        OpKind::LinalgGeneric => generated(facts, body, op),
        OpKind::StablehloIota => body
            .int_attr(op, Key::IOTA_DIMENSION)
            .map(|dim| Fact { iota: Some(Dim::new(dim as usize)), ..Fact::default() }),
        kind if kind == OpKind::StablehloBroadcastInDim
            || kind.family() == Family::SdyAnnotation =>
        {
            Some(Fact { splat: facts.of(body.operands(op)[0])?.splat, ..Fact::default() })
        }
        OpKind::StablehloConvert => converted(facts, body, op),
        _ => None,
    };
    fact.filter(|fact| *fact != Fact::default())
}

/// Equal elements stay known if they keep their type, or are a zero that both types have.
fn converted(facts: &Facts, body: &Body, op: OpId) -> Option<Fact> {
    let source = body.operands(op)[0];
    let [from, to] = [source, body.result(op)].map(|value| body.table().scalar(body.ty(value)));
    let has_zero = [from?, to?].iter().all(|scalar| !matches!(scalar, Scalar::Small(_)));
    Some(Fact {
        splat: facts.of(source)?.splat.filter(|&bits| from == to || bits == 0 && has_zero),
        ..Fact::default()
    })
}

fn reshaped(facts: &Facts, body: &Body, op: OpId) -> Option<Fact> {
    let (source, result) = (body.operands(op)[0], body.result(op));
    let fact = facts.of(source)?;
    // Counting survives where only dimensions of size 1 come and go.
    let long_dims = |value| body.shape(value).iter().enumerate().filter(|entry| *entry.1 != 1);
    let keeps_dims =
        long_dims(source).map(|entry| entry.1).eq(long_dims(result).map(|entry| entry.1))
            && long_dims(source).filter(|entry| *entry.1 == DYNAMIC).count() <= 1;
    let moved = |dim: Dim| {
        long_dims(source)
            .zip(long_dims(result))
            .find(|(from, _)| from.0 == dim.index())
            .map(|(_, to)| Dim::new(to.0))
    };
    Some(Fact {
        splat: fact.splat,
        ints: fact.ints.clone(),
        iota: fact.iota.filter(|_| keeps_dims).and_then(moved),
        ..Fact::default()
    })
}

fn generated(facts: &Facts, body: &Body, op: OpId) -> Option<Fact> {
    let (inputs, _) = inputs_and_inits(body, op);
    inputs.iter().all(|&input| facts.of(input).is_some()).then_some(())?;
    let (block, loops) = (body.region_entry(op, 0)?, structured::loops(body, op)?);
    let written = &loops.maps.last()?.results;
    let dim_of = |position: usize| {
        written.iter().position(|index| *index == AffineExpr::Dim(position as u32))
    };
    let is_plain = loops.iterators.iter().all(|&kind| kind == IteratorKind::Parallel)
        && written.len() == loops.iterators.len()
        && (0..written.len()).all(|position| dim_of(position).is_some());
    let yielded = *body.yielded(block).first().filter(|_| is_plain)?;
    let copied = inputs.iter().zip(body.arguments(block)).find(|pair| *pair.1 == yielded);
    let splat = facts.splat(body, copied.map_or(yielded, |pair| *pair.0));
    let counted = Indices::new(body, facts, op, &loops, &loops.sizes(body, op))
        .of(yielded)
        .and_then(|index| index.as_loop());
    Some(Fact { splat, iota: counted.and_then(dim_of).map(Dim::new), ..Fact::default() })
}
