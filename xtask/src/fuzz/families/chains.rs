//! Several ops that mean one thing together: a shift, a running total, work on groups.

use super::arith::{binary_name, combine};
use super::{Writer, identity, map};
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{Value, list, typed, types};

pub(super) const OPS: &[Writer] = &[shift, rotation, window_total, grouped, grouped];

fn slice(g: &mut Generator, x: &Value, dim: usize, start: usize, len: usize) -> Value {
    let (ty, mut offsets) = (x.ty.resized(dim, len), vec![0; x.ty.rank()]);
    offsets[dim] = start;
    let spans = format!("{offsets:?} {:?} {:?}", ty.shape, vec![1; ty.rank()]);
    g.auxiliary(&ty, format!("tensor.extract_slice {x}{spans} : {} to {ty}", x.ty))
}

fn pad(g: &mut Generator, x: &Value, dim: usize, margins: [usize; 2], filler: &str) -> Value {
    let (ty, element) =
        (x.ty.resized(dim, x.ty.shape[dim] + margins[0] + margins[1]), x.ty.element);
    let [low, high] =
        margins.map(|margin| list((0..ty.rank()).map(|it| if it == dim { margin } else { 0 })));
    let (filler, indices) = (
        g.local(format!("arith.constant {filler} : {element}")),
        list((0..ty.rank()).map(|it| format!("%n{it}: index"))),
    );
    let body = format!("{{\n^bb0({indices}):\n  tensor.yield {filler} : {element}\n}}");
    g.auxiliary(&ty, format!("tensor.pad {x} low[{low}] high[{high}] {body} : {} to {ty}", x.ty))
}

/// A slice that is padded back to its source's size, somewhere else.
fn shift(g: &mut Generator) {
    let x = g.any_static(1..=3);
    let dim = g.between(0..=x.ty.rank() - 1);
    let (size, len) = (x.ty.shape[dim], g.between(1..=x.ty.shape[dim]));
    let ([start, low], filler) =
        ([(); 2].map(|()| g.between(0..=size - len)), g.literal(x.ty.element));
    let part = slice(g, &x, dim, start, len);
    let moved = pad(g, &part, dim, [low, size - len - low], &filler);
    combine(g, &moved);
}

/// Slices of a tensor, joined in another order.
fn rotation(g: &mut Generator) {
    let x =
        g.operand(1..=3, |value| value.ty.is_static() && value.ty.shape.iter().all(|&it| it > 1));
    let dim = g.between(0..=x.ty.rank() - 1);
    let (size, cut) = (x.ty.shape[dim], g.between(1..=x.ty.shape[dim] - 1));
    let mut parts = vec![slice(g, &x, dim, cut, size - cut), slice(g, &x, dim, 0, cut)];
    if g.one_in(3) {
        let start = g.between(0..=size - 1);
        parts.push(slice(g, &x, dim, start, 1));
    }
    let ty = x.ty.resized(dim, parts.iter().map(|it| it.ty.shape[dim]).sum());
    g.emit(&ty, format!("tensor.concat dim({dim}) {} : ({}) -> {ty}", list(&parts), types(&parts)));
}

/// A window as long as the row, over a row that is padded on one side, or nearly so.
fn window_total(g: &mut Generator) {
    let x =
        g.operand(1..=3, |value| value.ty.is_static() && value.ty.shape.iter().all(|&it| it <= 12));
    let (ty, element, rank) = (&x.ty, x.ty.element, x.ty.rank());
    let dim = g.between(0..=rank - 1);
    let (margin, lowest) =
        (ty.shape[dim] - 1, element.either(element.special_literals()[2], "-2147483648"));
    let (name, neutral) = match g.one_in(3) {
        true => (element.either("maximumf", "maxsi"), lowest.into()),
        false => (element.either("addf", "addi"), element.literal(0)),
    };
    let low = g.choose(&[margin, margin, margin, 0, 0, margin / 2]);
    let filler = if g.one_in(5) { g.literal(element) } else { neutral.clone() };
    let padded = pad(g, &x, dim, [low, margin - low], &filler);
    let (window, init) = (g.empty(&ty.shaped([margin + 1])), g.init(ty, &neutral));
    let (own, iterators) = (map(rank + 1, &identity(rank)), "\"parallel\", ".repeat(rank));
    let (loops, results) = own.split_at(own.find("->").unwrap_or(0));
    let reads = results.replace(&format!("d{dim}"), &format!("d{dim} + d{rank}"));
    g.reassociates(element);
    let op = format!(
        "linalg.generic {{indexing_maps = [{loops}{reads}, {}, {own}], iterator_types = [{iterators}\"reduction\"]}} \
         ins({}) outs({init} : {ty}) {{\n^bb0(%term: {element}, %unused: {element}, %old: {element}):\n  \
         %new = arith.{name} %old, %term : {element}\n  linalg.yield %new : {element}\n}} -> {ty}",
        map(rank + 1, &[rank]),
        typed(&[padded, window])
    );
    g.emit(ty, op);
}

/// The rows of a matrix are put in groups, combined with one row per group, and flattened again.
fn grouped(g: &mut Generator) {
    let (groups, members, columns) =
        (g.choose(&[2, 3, 3, 5, 6]), g.choose(&[2, 3, 4, 4, 6, 8]), g.size());
    let flat = g.any_static(0..=3).ty.shaped([groups * members, columns]);
    let (x, ty, element) =
        (g.of_type(&flat), flat.shaped([groups, members, columns]), flat.element);
    let x = g.split_first(&x);
    let expand = format!("[[0, 1], [2]] output_shape {:?} : {flat} into {ty}", ty.shape);
    let mut y = g.emit(&ty, format!("tensor.expand_shape {x} {expand}"));
    for _ in 0..g.between(1..=2) {
        let dims = g.choose(&[&[0, 2][..], &[0, 2], &[0], &[1, 2], &[0, 1]]);
        let (scales, empty) =
            (g.of_type(&ty.shaped(dims.iter().map(|&it| ty.shape[it]))), g.empty(&ty));
        let (own, name) = (map(3, &identity(3)), binary_name(g, element));
        let op = format!(
            "linalg.generic {{indexing_maps = [{own}, {}, {own}], iterator_types = [\"parallel\", \"parallel\", \"parallel\"]}} \
             ins({}) outs({empty} : {ty}) {{\n^bb0(%a: {element}, %b: {element}, %unused: {element}):\n  \
             %new = {name} %a, %b : {element}\n  linalg.yield %new : {element}\n}} -> {ty}",
            map(3, dims),
            typed(&[y, scales])
        );
        y = g.emit(&ty, op);
    }
    if !g.one_in(4) {
        let y =
            g.emit(&flat, format!("tensor.collapse_shape {y} [[0, 1], [2]] : {ty} into {flat}"));
        g.split_first(&y);
    }
}
