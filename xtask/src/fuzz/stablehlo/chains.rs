//! Several ops that mean one thing together: a lookup at computed positions, a shift, work on groups.

use super::{I32, array, combiner, constant, emit, generic, indices, reducer, scalar};
use crate::fuzz::families::positions::{Step, formula};
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Type, Value, list};

pub(super) const OPS: &[Writer] =
    &[computed_gather, computed_scatter, placed, routed, shift, padded_total, grouped];

/// A column of positions in a dimension of this `size`, of which some may be out of bounds.
fn positions(g: &mut Generator, size: usize) -> Value {
    let (count, mut steps) = formula(g, size);
    if g.one_in(4) {
        steps.push((Step::Add, g.number()));
    }
    let ty = scalar(I32).shaped([count]);
    let mut all = g.auxiliary(&ty, format!("stablehlo.iota dim = 0 : {ty}"));
    for (step, number) in steps {
        let name = match step {
            Step::Add => "add",
            Step::Multiply => "multiply",
            Step::Divide => "divide",
            Step::Remainder => "remainder",
            Step::AtLeast => "maximum",
            Step::AtMost => "minimum",
            Step::Distance => "subtract",
        };
        let number = constant(g, &ty, &number.to_string());
        all = g.auxiliary(&ty, format!("stablehlo.{name} {all}, {number} : {ty}"));
        if matches!(step, Step::Distance) {
            all = g.auxiliary(&ty, format!("stablehlo.abs {all} : {ty}"));
        }
    }
    let column = ty.shaped([count, 1]);
    g.auxiliary(
        &column,
        format!("stablehlo.broadcast_in_dim {all}, dims = [0] : ({ty}) -> {column}"),
    )
}

fn others(ty: &Type, dim: usize) -> Vec<usize> {
    (0..ty.rank()).filter(|&it| it != dim).collect()
}

fn take(g: &mut Generator, x: &Value, dim: usize, column: &Value) -> Value {
    let properties = format!(
        "dimension_numbers = #stablehlo.gather<offset_dims = {:?}, collapsed_slice_dims = [{dim}], \
         start_index_map = [{dim}], index_vector_dim = 1>, {}",
        others(&x.ty, dim),
        array("slice_sizes", &x.ty.resized(dim, 1).shape)
    );
    generic(g, "gather", &[x, column], &properties, &[], &[x.ty.resized(dim, column.ty.shape[0])])
        .remove(0)
}

fn computed_gather(g: &mut Generator) {
    let x = g.any(1..=3);
    let dim = g.between(0..=x.ty.rank() - 1);
    let column = positions(g, x.ty.shape[dim]);
    take(g, &x, dim, &column);
}

fn computed_scatter(g: &mut Generator) {
    let x = g.any(1..=3);
    let (dim, element) = (g.between(0..=x.ty.rank() - 1), x.ty.element);
    let column = positions(g, x.ty.shape[dim]);
    let (updates, (name, _)) =
        (g.of_type(&x.ty.resized(dim, column.ty.shape[0])), combiner(g, element));
    let properties = format!(
        "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {:?}, \
         inserted_window_dims = [{dim}], scatter_dims_to_operand_dims = [{dim}], index_vector_dim = 1>",
        others(&x.ty, dim)
    );
    let (operands, regions) = ([&x, &column, &updates], [reducer(name, element)]);
    generic(g, "scatter", &operands, &properties, &regions, std::slice::from_ref(&x.ty));
}

/// A scatter of one window at a constant place, which may not fit.
fn placed(g: &mut Generator) {
    let x = g.any(1..=3);
    let (all, element) = (Vec::from_iter(0..x.ty.rank()), x.ty.element);
    let part = x.ty.shaped(x.ty.shape.iter().map(|&size| size - g.between(0..=size - 1).min(3)));
    let start =
        |&dim: &usize| g.between(0..=x.ty.shape[dim] - part.shape[dim]) + usize::from(g.one_in(12));
    let starts = Vec::from_iter(all.iter().map(start));
    let (starts, (name, _)) = (
        constant(g, &scalar(I32).shaped([all.len()]), &format!("{starts:?}")),
        combiner(g, element),
    );
    let properties = format!(
        "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {all:?}, \
         scatter_dims_to_operand_dims = {all:?}>"
    );
    let returned = g.choose(&["return %q", "return %next"]);
    let (part, region) =
        (g.of_type(&part), reducer(name, element).replace("return %next", returned));
    generic(
        g,
        "scatter",
        &[&x, &starts, &part],
        &properties,
        &[region],
        std::slice::from_ref(&x.ty),
    );
}

/// Each token looks up a matrix and is multiplied with it.
fn routed(g: &mut Generator) {
    let (tokens, experts, float) = (g.between(1..=2), g.choose(&[4, 6, 12]), scalar(g.float));
    let [inner, outer] = [(); 2].map(|()| g.size().max(6));
    let (table, x) = (
        g.of_type(&float.shaped([experts, inner, outer])),
        g.of_type(&float.shaped([tokens, inner])),
    );
    let (table, choices) = (g.split_first(&table), indices(g, vec![tokens, 1], experts));
    let chosen = take(g, &table, 0, &choices);
    g.reassociates(g.float);
    let numbers = ", batching_dims = [0] x [0], contracting_dims = [1] x [1]";
    emit(g, "dot_general", &[&x, &chosen], numbers, &float.shaped([tokens, outer]));
}

fn pad(g: &mut Generator, x: &Value, dim: usize, margins: [usize; 2], filler: &str) -> Value {
    let (ty, filler) = (
        x.ty.resized(dim, x.ty.shape[dim] + margins[0] + margins[1]),
        constant(g, &scalar(x.ty.element), filler),
    );
    let side = |margin| list((0..ty.rank()).map(|it| if it == dim { margin } else { 0 }));
    let [low, high, interior] = [margins[0], margins[1], 0].map(side);
    emit(
        g,
        "pad",
        &[x, &filler],
        &format!(", low = [{low}], high = [{high}], interior = [{interior}]"),
        &ty,
    )
}

/// A slice that is padded back to its source's size, somewhere else.
fn shift(g: &mut Generator) {
    let x = g.any(1..=3);
    let dim = g.between(0..=x.ty.rank() - 1);
    let (size, len) = (x.ty.shape[dim], g.between(1..=x.ty.shape[dim]));
    let ([start, low], filler) =
        ([(); 2].map(|()| g.between(0..=size - len)), g.literal(x.ty.element));
    let span = |(it, size): (usize, &usize)| {
        if it == dim { format!("{start}:{}", start + len) } else { format!("0:{size}") }
    };
    let spans = format!(" [{}]", list(x.ty.shape.iter().enumerate().map(span)));
    let part = emit(g, "slice", &[&x], &spans, &x.ty.resized(dim, len));
    pad(g, &part, dim, [low, size - len - low], &filler);
}

/// A window as long as the row, over a row that another op has padded.
fn padded_total(g: &mut Generator) {
    let x = g.operand(1..=3, |value| value.ty.shape.iter().all(|&it| it <= 12));
    let (dim, element) = (g.between(0..=x.ty.rank() - 1), x.ty.element);
    let (margin, (name, neutral)) = (x.ty.shape[dim] - 1, combiner(g, element));
    let low = g.choose(&[margin, margin, 0, margin / 2]);
    let filler = if g.one_in(5) { g.literal(element) } else { neutral.into() };
    let (padded, init) =
        (pad(g, &x, dim, [low, margin - low], &filler), constant(g, &scalar(element), neutral));
    let window = array(
        "window_dimensions",
        (0..x.ty.rank()).map(|it| if it == dim { margin + 1 } else { 1 }),
    );
    generic(
        g,
        "reduce_window",
        &[&padded, &init],
        &window,
        &[reducer(name, element)],
        std::slice::from_ref(&x.ty),
    );
}

/// The rows of a matrix are put in groups, combined with one row per group, and flattened again.
fn grouped(g: &mut Generator) {
    let (groups, members, columns) =
        (g.choose(&[2, 3, 3, 5, 6]), g.choose(&[2, 4, 6, 12]), g.size().min(6));
    let flat = scalar(g.float).shaped([groups * members, columns]);
    let (x, ty) = (g.of_type(&flat), flat.shaped([groups, members, columns]));
    let (x, scales) = (g.split_first(&x), g.of_type(&flat.resized(0, groups)));
    let (x, scales) = (
        emit(g, "reshape", &[&x], "", &ty),
        emit(g, "broadcast_in_dim", &[&scales], ", dims = [0, 2]", &ty),
    );
    let y = emit(g, "multiply", &[&x, &scales], "", &ty);
    let y = emit(g, "reshape", &[&y], "", &flat);
    g.split_first(&y);
}
