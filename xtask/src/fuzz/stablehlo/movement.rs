//! Ops that only move elements.

use super::{constant, emit, scalar, some_dimensions};
use crate::fuzz::families::factors;
use crate::fuzz::families::tensor::parts;
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Value, list};

pub(super) const OPS: &[Writer] = &[
    reshape,
    reshape,
    reshape,
    transpose,
    broadcast,
    broadcast,
    slice,
    slice,
    pad,
    concatenate,
    reverse,
];

fn reshape(g: &mut Generator) {
    let x = g.any(0..=4);
    // Mostly a run of dimensions is regrouped, and the others stay.
    let first = g.between(0..=x.ty.rank().saturating_sub(1));
    let run =
        if g.one_in(4) { 0..x.ty.rank() } else { first..x.ty.rank().min(first + g.between(1..=2)) };
    let (mut ty, rank) = (x.ty.clone(), g.between(1..=3));
    ty.shape.splice(run.clone(), factors(g, x.ty.shape[run].iter().product(), rank));
    emit(g, "reshape", &[&x], "", &ty);
}

fn transpose(g: &mut Generator) {
    let x = g.any(2..=4);
    let order = g.permutation(x.ty.rank());
    emit(
        g,
        "transpose",
        &[&x],
        &format!(", dims = {order:?}"),
        &x.ty.shaped(order.iter().map(|&it| x.ty.shape[it])),
    );
}

fn broadcast(g: &mut Generator) {
    let x = g.any(0..=3);
    let rank = x.ty.rank() + g.between(0..=1);
    let mut places = g.permutation(rank)[..x.ty.rank()].to_vec();
    if !g.one_in(4) {
        places.sort_unstable();
    }
    let own =
        |at| places.iter().zip(&x.ty.shape).find(|it| *it.0 == at && *it.1 > 1).map(|it| *it.1);
    let ty = x.ty.shaped((0..rank).map(|at| own(at).unwrap_or_else(|| g.size().min(6))));
    emit(g, "broadcast_in_dim", &[&x], &format!(", dims = {places:?}"), &ty);
}

fn slice(g: &mut Generator) {
    let x = g.any(1..=4);
    let range = |&size: &usize| {
        let start = g.between(0..=size - 1);
        if g.one_in(2) {
            [0, size, 1]
        } else {
            [start, g.between(start + 1..=size), g.choose(&[1, 1, 1, 2, 3])]
        }
    };
    let ranges = Vec::from_iter(x.ty.shape.iter().map(range));
    let ty = x.ty.shaped(ranges.iter().map(|[start, end, step]| (end - start).div_ceil(*step)));
    let ranges = list(ranges.iter().map(|[start, end, step]| format!("{start}:{end}:{step}")));
    emit(g, "slice", &[&x], &format!(" [{ranges}]"), &ty);
}

fn pad(g: &mut Generator) {
    let x = g.any(1..=4);
    let size = |old: usize, [low, high, interior]: [i64; 3]| {
        old as i64 + low + high + (old as i64 - 1) * interior
    };
    let margin = |&old: &usize| {
        let margin = [g.number(), g.number(), g.choose(&[0, 0, 0, 1, 2])];
        let cuts_all = margin[0].min(margin[1]) <= -(old as i64) || size(old, margin) < 1;
        if cuts_all || g.one_in(2) { [0; 3] } else { margin }
    };
    let margins = Vec::from_iter(x.ty.shape.iter().map(margin));
    let ty = x
        .ty
        .shaped(x.ty.shape.iter().zip(&margins).map(|(&old, &margin)| size(old, margin) as usize));
    let literal = g.literal(ty.element);
    let filler = if g.one_in(4) {
        g.of_type(&scalar(ty.element))
    } else {
        constant(g, &scalar(ty.element), &literal)
    };
    let [low, high, interior] =
        [0, 1, 2].map(|side| list(margins.iter().map(|margin| margin[side])));
    emit(
        g,
        "pad",
        &[&x, &filler],
        &format!(", low = [{low}], high = [{high}], interior = [{interior}]"),
        &ty,
    );
}

fn concatenate(g: &mut Generator) {
    let (parts, dimension, ty) = parts(g);
    emit(g, "concatenate", &Vec::from_iter(&parts), &format!(", dim = {dimension}"), &ty);
}

fn reverse(g: &mut Generator) {
    let x = g.any(1..=4);
    reversed(g, &x);
}

pub(super) fn reversed(g: &mut Generator, x: &Value) -> Value {
    let dimensions = some_dimensions(g, x.ty.rank(), 2);
    emit(g, "reverse", &[x], &format!(", dims = {dimensions:?}"), &x.ty)
}
