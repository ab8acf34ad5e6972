//! Ops that combine or order the elements along whole dimensions.

use super::elementwise::scaled;
use super::{I32, array, combiner, constant, emit, generic, reducer, scalar, some_dimensions};
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Element, Type, Value};

pub(super) const OPS: &[Writer] =
    &[dot, dot, dot, dot, reduce, reduce, reduce, scaled_sums, any_or_all, argmax, sort, top_k];

fn dot(g: &mut Generator) {
    let a = g.any(1..=4);
    let order = g.permutation(a.ty.rank());
    let (summed, rest) = order.split_at(g.choose(&[0, 1, 1, 1, 1, 2]).min(order.len()));
    let (batch, rest) = rest.split_at(g.choose(&[0, 0, 1, 2]).min(rest.len()));
    let columns = Vec::from_iter((0..g.choose(&[0, 1, 1, 1])).map(|_| g.size()));
    let sizes = |list: &[usize]| Vec::from_iter(list.iter().map(|&it| a.ty.shape[it]));
    let (unordered, shared) =
        ([sizes(batch), sizes(summed), columns.clone()].concat(), batch.len() + summed.len());
    let places = g.permutation(unordered.len());
    let mut ty = a.ty.shaped(unordered.clone());
    places.iter().zip(unordered).for_each(|(&place, size)| ty.shape[place] = size);
    let (b, mut rows) = (g.of_type(&ty), rest.to_vec());
    rows.sort_unstable();
    let element = if a.ty.element.is_float() && g.one_in(4) { Element::F32 } else { a.ty.element };
    let ty = Type { shape: [sizes(batch), sizes(&rows), columns].concat(), element };
    let (right_batch, right_summed) = places[..shared].split_at(batch.len());
    g.reassociates(element);
    let dimensions = format!(
        ", batching_dims = {batch:?} x {right_batch:?}, contracting_dims = {summed:?} x {right_summed:?}"
    );
    emit(g, "dot_general", &[&a, &b], &dimensions, &ty);
}

/// Multiplies a matrix by a square one.
pub(super) fn matmul(g: &mut Generator, a: &Value) -> Value {
    let b = g.of_type(&a.ty.resized(0, a.ty.shape[1]));
    g.reassociates(a.ty.element);
    emit(g, "dot_general", &[a, &b], ", contracting_dims = [1] x [0]", &a.ty)
}

fn without(ty: &Type, dimensions: &[usize]) -> Type {
    ty.shaped((0..ty.rank()).filter(|it| !dimensions.contains(it)).map(|it| ty.shape[it]))
}

fn reduced(g: &mut Generator, x: &Value, dimensions: &[usize], name: &str, init: &str) -> Value {
    let (init, region) = (constant(g, &scalar(x.ty.element), init), reducer(name, x.ty.element));
    generic(
        g,
        "reduce",
        &[x, &init],
        &array("dimensions", dimensions),
        &[region],
        &[without(&x.ty, dimensions)],
    )
    .swap_remove(0)
}

fn reduce(g: &mut Generator) {
    let x = g.any(1..=4);
    let (dimensions, (name, neutral)) =
        (some_dimensions(g, x.ty.rank(), 2), combiner(g, x.ty.element));
    // XLA leaves out the init of a reduction of one element.
    let is_long = dimensions.iter().any(|&it| x.ty.shape[it] > 1);
    let init = if is_long && g.one_in(5) { g.literal(x.ty.element) } else { neutral.into() };
    reduced(g, &x, &dimensions, name, &init);
}

/// One collective would finish both sums, if scaling each part were the same as scaling their sum.
fn scaled_sums(g: &mut Generator) {
    let x = g.any(1..=3);
    let (y, dimension, zero) =
        (g.of_type(&x.ty), g.between(0..=x.ty.rank() - 1), x.ty.element.literal(0));
    g.reassociates(x.ty.element);
    let [a, b] = [x, y].map(|terms| reduced(g, &terms, &[dimension], "add", &zero));
    let a = scaled(g, &a);
    emit(g, "add", &[&a, &b], "", &a.ty);
}

fn any_or_all(g: &mut Generator) {
    let x = g.operand(1..=3, |value| value.is_exact);
    let (mask, dimension) =
        (emit(g, "convert", &[&x], "", &x.ty.of(Element::Int(1))), g.between(0..=x.ty.rank() - 1));
    let (name, init) =
        g.choose(&[("or", "false"), ("and", "true"), ("add", "false"), ("xor", "false")]);
    let verdict = reduced(g, &mask, &[dimension], name, init);
    emit(g, "convert", &[&verdict], "", &verdict.ty.of(I32));
}

/// An exact value, one of its dimensions, and the index of each element along that.
fn keys(g: &mut Generator) -> (Value, usize, Value) {
    let x = g.operand(1..=3, |value| value.is_exact);
    let (dimension, ty) = (g.between(0..=x.ty.rank() - 1), x.ty.of(I32));
    let iota = g.auxiliary(&ty, format!("stablehlo.iota dim = {dimension} : {ty}"));
    (x, dimension, iota)
}

/// The largest element and its index, as JAX writes it: NaN wins, and then the first.
fn argmax(g: &mut Generator) {
    let (x, dimension, iota) = keys(g);
    let (key, element) = (scalar(x.ty.element), x.ty.element);
    let lowest = if element.is_float() { element.special_literals()[2] } else { "-2147483648" };
    let (lowest, zero) = (constant(g, &key, lowest), constant(g, &scalar(I32), "0"));
    let region = format!(
        "{{\n^bb0(%a: {key}, %i: tensor<i32>, %b: {key}, %j: tensor<i32>):
  %larger = stablehlo.compare GT, %a, %b : ({key}, {key}) -> tensor<i1>
  %nan = stablehlo.compare NE, %a, %a : ({key}, {key}) -> tensor<i1>
  %wins = stablehlo.or %larger, %nan : tensor<i1>
  %equal = stablehlo.compare EQ, %a, %b : ({key}, {key}) -> tensor<i1>
  %earlier = stablehlo.compare LT, %i, %j : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %tie = stablehlo.and %equal, %earlier : tensor<i1>
  %first = stablehlo.or %wins, %tie : tensor<i1>
  %best = stablehlo.select %wins, %a, %b : tensor<i1>, {key}
  %place = stablehlo.select %first, %i, %j : tensor<i1>, tensor<i32>
  stablehlo.return %best, %place : {key}, tensor<i32>\n}}"
    );
    let ty = without(&x.ty, &[dimension]);
    generic(
        g,
        "reduce",
        &[&x, &iota, &lowest, &zero],
        &array("dimensions", [dimension]),
        &[region],
        &[ty.clone(), ty.of(I32)],
    );
}

fn sort(g: &mut Generator) {
    let (x, dimension, iota) = keys(g);
    let (key, count, direction) = (scalar(x.ty.element), g.between(1..=2), g.choose(&["LT", "GT"]));
    let (order, places) = (
        x.ty.element.either("TOTALORDER", "SIGNED"),
        ", %i: tensor<i32>, %j: tensor<i32>".repeat(count - 1),
    );
    let region = format!(
        "{{\n^bb0(%a: {key}, %b: {key}{places}):
  %before = stablehlo.compare {direction}, %a, %b, {order} : ({key}, {key}) -> tensor<i1>
  stablehlo.return %before : tensor<i1>\n}}"
    );
    let properties = format!("dimension = {dimension} : i64, is_stable = true");
    generic(
        g,
        "sort",
        &[&x, &iota][..count],
        &properties,
        &[region],
        &[x.ty.clone(), iota.ty.clone()][..count],
    );
}

fn top_k(g: &mut Generator) {
    let x = g.operand(1..=3, |value| value.is_exact);
    let last = x.ty.rank() - 1;
    let k = g.between(1..=x.ty.shape[last].min(4));
    let ty = x.ty.resized(last, k);
    let op = format!("chlo.top_k({x}, k = {k}) : {} -> ({ty}, {})", x.ty, ty.of(I32));
    g.emit_all(&[ty.clone(), ty.of(I32)], op, &[], String::new());
}
