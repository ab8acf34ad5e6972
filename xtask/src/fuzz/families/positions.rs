//! Lookups at positions that the program computes, and what is done with the elements.

use super::arith::binary_name;
use super::{Writer, identity, map};
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{Element, Type, Value, list, typed};

pub(super) const OPS: &[Writer] = &[computed, computed, computed, picked, picked, flat, routed];

const I32: Element = Element::Int(32);

/// An op on a position and a constant.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Add,
    Multiply,
    Divide,
    Remainder,
    AtLeast,
    AtMost,
    /// The distance from the constant.
    Distance,
}

/// A number of positions, and the steps that take each to one below `size`.
pub(crate) fn formula(g: &mut Generator, size: usize) -> (usize, Vec<(Step, i64)>) {
    use Step::*;
    let (by, last) = (g.between(1..=3), size as i64 - 1);
    let k = by as i64;
    let (count, mut steps) = match g.between(0..=7) {
        0 => return (size, Vec::new()),
        1 => return (size * by, vec![(Divide, k)]),
        2 => return (size.div_ceil(by), vec![(Multiply, k)]),
        3 => return (size, vec![(Add, k), (Remainder, last + 1)]),
        4 => (size + 2 * by, vec![(Distance, k), (Distance, last), (Distance, last)]),
        5 => (size + g.between(0..=4), vec![(Add, g.number())]),
        6 => (size, vec![(Distance, last)]),
        _ => {
            let step = |_| match g.choose(&[Add, Multiply, Divide, Remainder, Distance]) {
                step @ (Divide | Remainder) => (step, g.between(1..=5) as i64),
                step => (step, g.number()),
            };
            let steps = (0..by).map(step).collect();
            (g.size(), steps)
        }
    };
    steps.extend([(AtLeast, 0), (AtMost, last)]);
    (count, steps)
}

/// Lines that define `%at`, an `i32`, from the index of loop number `along`.
fn position(g: &mut Generator, along: usize, steps: &[(Step, i64)]) -> String {
    let mut lines = format!("%p0 = arith.index_cast %n{along} : index to i32\n");
    for (at, &(step, number)) in steps.iter().enumerate() {
        let (old, new, operands) = (format!("%p{at}"), at + 1, format!("%p{at}, %k{at}"));
        lines += &format!("%k{at} = arith.constant {number} : i32\n");
        let name = match step {
            Step::Divide if g.one_in(3) => {
                lines += &format!(
                    "%f{at} = arith.sitofp {old} : i32 to f32\n%g{at} = arith.sitofp %k{at} : i32 to f32\n\
                     %q{at} = arith.divf %f{at}, %g{at} : f32\n%w{at} = math.floor %q{at} : f32\n\
                     %p{new} = arith.fptosi %w{at} : f32 to i32\n"
                );
                continue;
            }
            Step::Distance => {
                lines += &format!(
                    "%s{at} = arith.subi {operands} : i32\n%p{new} = math.absi %s{at} : i32\n"
                );
                continue;
            }
            Step::Add => "addi",
            Step::Multiply => "muli",
            Step::Divide => g.choose(&["divsi", "floordivsi"]),
            Step::Remainder => "remsi",
            Step::AtLeast => "maxsi",
            Step::AtMost => "minsi",
        };
        lines += &format!("%p{new} = arith.{name} {operands} : i32\n");
    }
    lines + &format!("%at = arith.maxsi %p{0}, %p{0} : i32\n", steps.len())
}

/// A `linalg.generic` whose `lines` see `%n0`, ..., the elements `%a0`, ... and `%old`, and define `%new`.
/// The loops that `init` lacks are reductions.
fn generic(
    rank: usize,
    inputs: &[(&Value, Vec<usize>)],
    (init, kept): (&Value, Vec<usize>),
    lines: &str,
) -> String {
    let maps = list(inputs.iter().map(|it| &it.1).chain([&kept]).map(|dims| map(rank, dims)));
    let iterators =
        list((0..rank).map(|it| if kept.contains(&it) { "\"parallel\"" } else { "\"reduction\"" }));
    let values = Vec::from_iter(inputs.iter().map(|it| it.0.clone()));
    let ins = if values.is_empty() { String::new() } else { format!("ins({}) ", typed(&values)) };
    let elements: String =
        values.iter().enumerate().map(|(at, it)| format!("%a{at}: {}, ", it.ty.element)).collect();
    let indices: String =
        (0..rank).map(|it| format!("%n{it} = linalg.index {it} : index\n")).collect();
    let (ty, element) = (&init.ty, init.ty.element);
    format!(
        "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} {ins}outs({init} : {ty}) {{\n\
         ^bb0({elements}%old: {element}):\n{indices}{lines}linalg.yield %new : {element}\n}} -> {ty}"
    )
}

/// Lines that define `%read` as the element of `x` whose index in `dim` is `%at`, and the loop's elsewhere.
fn read(x: &Value, dim: usize) -> String {
    let index = |it| if it == dim { "%index".into() } else { format!("%n{it}") };
    format!(
        "%index = arith.index_cast %at : i32 to index\n%read = tensor.extract {x}[{}] : {}\n",
        list((0..x.ty.rank()).map(index)),
        x.ty
    )
}

/// Writes the op whose loops span `ty`, and whose `lines` define `%read`. It may change that, and sum it.
fn finish(g: &mut Generator, ty: &Type, inputs: &[(&Value, Vec<usize>)], mut lines: String) {
    let (rank, element, other) = (ty.rank(), ty.element, g.one_in(3).then(|| g.of_type(ty)));
    let mut inputs = inputs.to_vec();
    let name = binary_name(g, element);
    let mut last = "%changed";
    if let Some(other) = &other {
        lines += &format!("%changed = {name} %read, %a{} : {element}\n", inputs.len());
        inputs.push((other, identity(rank)));
    } else if g.one_in(2) {
        lines += &format!("%by = arith.constant {} : {element}\n", g.literal(element));
        lines += &format!("%changed = {name} %by, %read : {element}\n");
    } else {
        last = "%read";
    }
    // Something must give a reduction its size.
    let summed = Some(g.between(0..=rank - 1))
        .filter(|dim| inputs.iter().any(|it| it.1.contains(dim)) && g.one_in(3));
    let kept = Vec::from_iter((0..rank).filter(|&it| Some(it) != summed));
    let result = ty.shaped(kept.iter().map(|&it| ty.shape[it]));
    let init = if summed.is_some() {
        let name =
            g.choose(element.either(&["addf", "addf", "maximumf"], &["addi", "addi", "maxsi"]));
        lines += &format!("%new = arith.{name} %old, {last} : {element}\n");
        g.reassociates(element);
        g.init(&result, &element.literal(0))
    } else {
        lines = lines.replace(&format!("{last} ="), "%new =");
        g.empty(&result)
    };
    g.emit(&result, generic(rank, &inputs, (&init, kept), &lines));
}

/// Positions that follow from a loop's index, in the same op or in one before it.
fn computed(g: &mut Generator) {
    let x = g.any_static(1..=3);
    let (rank, dim) = (x.ty.rank(), g.between(0..=x.ty.rank() - 1));
    let (count, steps) = formula(g, x.ty.shape[dim]);
    let ty = x.ty.resized(dim, count);
    if g.one_in(2) {
        let lines = position(g, dim, &steps) + &read(&x, dim);
        return finish(g, &ty, &[], lines);
    }
    let mut dims = if g.one_in(3) { identity(rank) } else { vec![dim] };
    let (table, along) =
        (ty.shaped(dims.iter().map(|&it| ty.shape[it])).of(I32), dim.min(dims.len() - 1));
    let (empty, lines) = (g.empty(&table), position(g, along, &steps).replace("%at =", "%new ="));
    let mut positions =
        g.auxiliary(&table, generic(dims.len(), &[], (&empty, identity(dims.len())), &lines));
    let mut ty = ty;
    if dims.len() == 1 && g.one_in(3) {
        let ends = [0, x.ty.shape[dim] - 1].map(|_| g.between(0..=x.ty.shape[dim] - 1));
        let (pair, joined) = (table.shaped([2]), table.shaped([count + 2]));
        let ends = g.auxiliary(&pair, format!("arith.constant dense<{ends:?}> : {pair}"));
        let op =
            format!("tensor.concat dim(0) {ends}, {positions} : ({pair}, {table}) -> {joined}");
        (positions, ty, dims) = (g.auxiliary(&joined, op), ty.resized(dim, count + 2), vec![dim]);
    }
    finish(
        g,
        &ty,
        &[(&positions, dims)],
        format!("%at = arith.maxsi %a0, %a0 : i32\n{}", read(&x, dim)),
    );
}

/// Labels pick from one dimension. Those that are out of range are ignored.
fn picked(g: &mut Generator) {
    let x = g.any_static(1..=3);
    let (dim, count) = (g.between(0..=x.ty.rank() - 1), g.size());
    let (size, ty, element) = (x.ty.shape[dim], x.ty.resized(dim, count), x.ty.element);
    let dims = Vec::from_iter((0..ty.rank()).filter(|_| !g.one_in(3)));
    let labels = ty.shaped(dims.iter().map(|&it| ty.shape[it])).of(I32);
    let labels = g.input(labels, Some(format!("int -2 {}", size + 2)));
    let (labels, ignored) = (g.used(labels), g.literal(element));
    let mut lines = format!(
        "%size = arith.constant {size} : i32\n%first = arith.constant 0 : i32\n\
         %ignored = arith.constant {ignored} : {element}\n%counts = arith.cmpi ult, %a0, %size : i32\n"
    );
    let raw = read(&x, dim).replace("%read", "%raw");
    lines += &if g.one_in(3) {
        format!(
            "%at = arith.maxsi %a0, %a0 : i32\n%read = scf.if %counts -> ({element}) {{\n{raw}\
             scf.yield %raw : {element}\n}} else {{\nscf.yield %ignored : {element}\n}}\n"
        )
    } else {
        format!(
            "%at = arith.select %counts, %a0, %first : i32\n{raw}\
             %read = arith.select %counts, %raw, %ignored : {element}\n"
        )
    };
    finish(g, &ty, &[(&labels, dims)], lines);
}

/// One element of each row of a flattened matrix.
fn flat(g: &mut Generator) {
    let x = g.any_static(2..=2);
    let [rows, columns] = [0, 1].map(|it| x.ty.shape[it]);
    let (ty, all) = (x.ty.shaped([rows]), x.ty.shaped([rows * columns]));
    let all = g.emit(&all, format!("tensor.collapse_shape {x} [[0, 1]] : {} into {all}", x.ty));
    let labels = g.input(ty.of(I32), Some(format!("int -2 {}", columns + 2)));
    // A label may reach into the next row, short of the end.
    let most = g.choose(&[columns - 1, columns - 1, columns + 1]);
    let lines = format!(
        "%zero = arith.constant 0 : i32\n%most = arith.constant {most} : i32\n\
         %end = arith.constant {} : i32\n%columns = arith.constant {columns} : i32\n\
         %low = arith.maxsi %a0, %zero : i32\n%label = arith.minsi %low, %most : i32\n\
         %row = arith.index_cast %n0 : index to i32\n%start = arith.muli %row, %columns : i32\n\
         %sum = arith.addi %start, %label : i32\n%at = arith.minsi %sum, %end : i32\n{}",
        rows * columns - 1,
        read(&all, 0)
    );
    finish(g, &ty, &[(&labels, vec![0])], lines);
}

/// Each token looks up a matrix and is multiplied with it.
fn routed(g: &mut Generator) {
    let (tokens, experts) = (g.between(1..=4), g.size());
    let [inner, outer] = [(); 2].map(|()| g.size().max(4));
    let shaped = |shape: [usize; 3]| Type { shape: shape.into(), element: g.float };
    let [table, x, chosen, result] =
        [[experts, inner, outer], [tokens, 1, inner], [tokens, inner, outer], [tokens, 1, outer]]
            .map(shaped);
    let mut table = g.of_type(&table);
    if g.one_in(4) {
        let literal = g.choose(&["0.0", "-0.0"]);
        let zeros =
            g.auxiliary(&table.ty, format!("arith.constant dense<{literal}> : {}", table.ty));
        table = g.emit(&table.ty, format!("arith.mulf {table}, {zeros} : {}", table.ty));
    }
    let table = g.split_first(&table);
    let (x, choices) = (g.of_type(&x), g.argument(x.shaped([tokens]).of(I32), Some(experts)));
    let lines =
        format!("%at = arith.maxsi %a0, %a0 : i32\n{}", read(&table, 0).replace("%read", "%new"));
    let empty = g.empty(&chosen);
    let chosen =
        g.auxiliary(&chosen, generic(3, &[(&choices, vec![0])], (&empty, identity(3)), &lines));
    let (init, operands) = (g.init(&result, "0.0"), typed(&[x, chosen]));
    g.reassociates(result.element);
    g.emit(
        &result,
        format!("linalg.batch_matmul ins({operands}) outs({init} : {result}) -> {result}"),
    );
}
