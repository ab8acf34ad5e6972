//! Loops whose trips the devices may share, pads made of a tensor's own rows, and near misses of both.

use super::{I32, combiner, constant, emit, indices, reducer, scalar};
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Value, list};

pub(super) const OPS: &[Writer] = &[sweep, sweep, bordered];

fn with_elements(g: &mut Generator) -> (Value, usize) {
    let x = g.operand(1..=3, |value| !value.ty.shape.contains(&0));
    let dim = g.between(0..=x.ty.rank() - 1);
    (x, dim)
}

/// A tensor like `x` with so many rows along `dim` that a few of them are near an end.
fn lengthened(g: &mut Generator, x: &Value, dim: usize) -> Value {
    let ty = x.ty.resized(dim, g.between(12..=26));
    g.of_type(&ty)
}

/// Goes through the rows of a tensor. It may store each, keep a total of them, and scatter them.
fn sweep(g: &mut Generator) {
    const TABLE_ROWS: usize = 6;
    let (x, dim) = with_elements(g);
    let (whole, trips, element) = (x.ty.clone(), x.ty.shape[dim], x.ty.element);
    let (slice, mut row) = (whole.resized(dim, 1), whole.clone());
    row.shape.remove(dim);
    let table = row.shaped([&[TABLE_ROWS], &row.shape[..]].concat());
    let (stack, total, places) =
        (g.of_type(&whole), g.of_type(&row), indices(g, vec![trips], TABLE_ROWS));
    let sums = if g.one_in(3) {
        g.of_type(&table)
    } else {
        constant(g, &table, if element.is_float() { "0.0" } else { "0" })
    };
    let (zero, [adds, scatters]) =
        (constant(g, &scalar(I32), "0"), [(); 2].map(|()| combiner(g, element).0));

    let (index, other) = g.choose(&[("%trip", "%back"), ("%back", "%trip")]);
    let starts = |index| list((0..whole.rank()).map(|it| if it == dim { index } else { "%first" }));
    let (read, written) = (starts(index), starts(if g.one_in(8) { other } else { index }));
    let scalars = list((0..whole.rank()).map(|_| "tensor<i32>"));
    let source = if g.one_in(5) { "%stack".to_owned() } else { x.to_string() };
    let term = g.choose(&["%row", "%row", "%moved"]);
    let stored = g.choose(&[term, term, "%grown", "%grown", "%total", "%negated"]);
    let mut statements = vec![format!(
        "%first = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %last = stablehlo.constant dense<{}> : tensor<i32>
  %back = stablehlo.subtract %last, %trip : tensor<i32>
  %later = stablehlo.add %trip, %one : tensor<i32>
  %slice = stablehlo.dynamic_slice {source}, {read}, sizes = {:?} : ({whole}, {scalars}) -> {slice}
  %row = stablehlo.reshape %slice : ({slice}) -> {row}
  %count = stablehlo.convert %trip : (tensor<i32>) -> {one}
  %counts = stablehlo.broadcast_in_dim %count, dims = [] : ({one}) -> {row}
  %moved = stablehlo.subtract %row, %counts : {row}",
        trips - 1,
        slice.shape,
        one = scalar(element),
    )];
    let [stores, totals, adds_up] = [(); 3].map(|()| !g.one_in(3));
    let stored = if totals || stored == "%total" { stored } else { term };
    if totals {
        statements.push(format!("%grown = stablehlo.{adds} %total, {term} : {row}"));
    }
    if stores && stored == "%negated" {
        statements.push(format!("%negated = stablehlo.negate %grown : {row}"));
    }
    if stores {
        statements.push(format!(
            "%lifted = stablehlo.reshape {stored} : ({row}) -> {slice}
  %filled = stablehlo.dynamic_update_slice %stack, %lifted, {written} : ({whole}, {slice}, {scalars}) -> {whole}"
        ));
    }
    if adds_up {
        statements.push(format!(
            "%place = stablehlo.dynamic_slice {places}, {index}, sizes = [1] : ({}, tensor<i32>) -> tensor<1xi32>
  %added = \"stablehlo.scatter\"(%sums, %place, {term}) <{{scatter_dimension_numbers = #stablehlo.scatter<\
  update_window_dims = {:?}, inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}}> ({}) \
  : ({table}, tensor<1xi32>, {row}) -> {table}",
            places.ty,
            Vec::from_iter(0..row.rank()),
            reducer(scatters, element),
        ));
    }
    let changes =
        [(stores, "%filled", "%stack"), (totals, "%grown", "%total"), (adds_up, "%added", "%sums")];
    let handed = list(changes.map(|(changes, new, old)| if changes { new } else { old }));
    let results = [whole, row, table, scalar(I32)];
    let op = format!(
        "stablehlo.while(%stack = {stack}, %total = {total}, %sums = {sums}, %trip = {zero}) : {types}
cond {{
  %end = stablehlo.constant dense<{trips}> : tensor<i32>
  %goes_on = stablehlo.compare LT, %trip, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.return %goes_on : tensor<i1>
}} do {{
  {}
  stablehlo.return {handed}, %later : {types}\n}}",
        statements.join("\n  "),
        types = list(&results),
    );
    g.emit_all(&results, op, &[], String::new());
}

/// Joins a tensor with runs of its rows, which may be reversed or repeated, and are mostly near that end.
fn bordered(g: &mut Generator) {
    let (x, dim) = with_elements(g);
    let x = if g.one_in(3) { x } else { lengthened(g, &x, dim) };
    let (size, mut parts) = (x.ty.shape[dim], vec![x.clone()]);
    for is_before in [true, false] {
        let (len, skipped) = (g.between(1..=size.min(3)), g.between(0..=1));
        let near = skipped.min(size - len);
        let first = if is_before != g.one_in(8) { near } else { size - len - near };
        let source = if g.one_in(8) { g.of_type(&x.ty) } else { x.clone() };
        let range = |(it, size)| {
            if it == dim { format!("{first}:{}", first + len) } else { format!("0:{size}") }
        };
        let (ranges, ty) = (list(x.ty.shape.iter().enumerate().map(range)), x.ty.resized(dim, len));
        let mut part =
            g.auxiliary(&ty, format!("stablehlo.slice {source} [{ranges}] : ({}) -> {ty}", x.ty));
        if g.one_in(2) {
            let along = if g.one_in(4) { g.between(0..=ty.rank() - 1) } else { dim };
            part = g.auxiliary(&ty, format!("stablehlo.reverse {part}, dims = [{along}] : {ty}"));
        } else if len == 1 {
            let (dims, grown) = (Vec::from_iter(0..ty.rank()), ty.resized(dim, g.between(1..=3)));
            part = g.auxiliary(
                &grown,
                format!("stablehlo.broadcast_in_dim {part}, dims = {dims:?} : ({ty}) -> {grown}"),
            );
        }
        parts.insert(if is_before { 0 } else { parts.len() }, part);
    }
    let ty = x.ty.resized(dim, parts.iter().map(|it| it.ty.shape[dim]).sum());
    emit(g, "concatenate", &Vec::from_iter(&parts), &format!(", dim = {dim}"), &ty);
}
