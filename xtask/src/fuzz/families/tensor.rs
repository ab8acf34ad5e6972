//! Ops of the tensor dialect.

use super::arith::combine;
use super::generic::effect;
use super::{Writer, factors};
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{DYNAMIC, Element, Type, Value, list, types};

pub(super) const OPS: &[Writer] = &[
    collapse,
    collapse,
    collapse,
    expand,
    expand,
    expand,
    reshape,
    extract_slice,
    extract_slice,
    insert_slice,
    pad,
    pad,
    concat,
    concat,
    move_element,
    generate,
    gather,
    size_as_number,
];

/// The reassociation that puts `count` dimensions from `first` in one group.
fn groups(rank: usize, first: usize, count: usize) -> Vec<Vec<usize>> {
    let alone = |dimension| vec![dimension];
    (0..first)
        .map(alone)
        .chain([(first..first + count).collect()])
        .chain((first + count..rank).map(alone))
        .collect()
}

fn collapse(g: &mut Generator) {
    let is_mergeable = |pair: &[usize]| !pair.contains(&DYNAMIC);
    let x = g.operand(2..=5, |value| value.ty.shape.windows(2).any(is_mergeable));
    let (shape, rank) = (&x.ty.shape, x.ty.rank());
    let first = g.choose(
        &(0..rank - 1).filter(|&first| is_mergeable(&shape[first..first + 2])).collect::<Vec<_>>(),
    );
    let count = if shape.get(first + 2).is_some_and(|&size| size != DYNAMIC) {
        g.between(2..=3)
    } else {
        2
    };
    let groups = groups(rank, first, count);
    let ty = x.ty.shaped(
        groups.iter().map(|group| group.iter().map(|&dimension| shape[dimension]).product()),
    );
    g.emit(&ty, format!("tensor.collapse_shape {x} {groups:?} : {} into {ty}", x.ty));
}

fn expand(g: &mut Generator) {
    let x = g.any(1..=3);
    let (dimension, count) = (g.between(0..=x.ty.rank() - 1), g.choose(&[2, 2, 3]));
    let parts = match x.ty.shape[dimension] {
        DYNAMIC => g
            .permutation(count)
            .iter()
            .map(|&position| if position == 0 { DYNAMIC } else { 1 })
            .collect(),
        size => factors(g, size, count),
    };
    let mut ty = x.ty.clone();
    ty.shape.splice(dimension..=dimension, parts);
    let (sizes, groups) = (mixed_sizes(g, &ty), groups(ty.rank(), dimension, count));
    g.emit(
        &ty,
        format!("tensor.expand_shape {x} {groups:?} output_shape [{sizes}] : {} into {ty}", x.ty),
    );
}

/// The sizes of `ty`, with values for the dynamic ones.
fn mixed_sizes(g: &mut Generator, ty: &Type) -> String {
    let dynamic = g.dynamic_sizes(ty);
    let value = dynamic.split(',').next().unwrap_or_default();
    list(ty.shape.iter().map(|&size| if size == DYNAMIC { value.into() } else { size.to_string() }))
}

fn reshape(g: &mut Generator) {
    let (x, rank) = (g.any_static(1..=4), g.between(1..=4));
    let ty = x.ty.shaped(factors(g, x.ty.shape.iter().product(), rank));
    let shape = g.local(format!("arith.constant dense<{:?}> : tensor<{rank}xi64>", ty.shape));
    g.emit(&ty, format!("tensor.reshape {x}({shape}) : ({}, tensor<{rank}xi64>) -> {ty}", x.ty));
}

/// A random slice of `whole`: its type, and its offsets, sizes and strides as text.
fn slice(g: &mut Generator, whole: &Type) -> (Type, impl FnOnce(&mut Generator) -> String + use<>) {
    let span = |&size: &usize| {
        if size == DYNAMIC || g.one_in(2) {
            return [0, size, 1];
        }
        let (start, step) = (g.between(0..=size - 1), g.choose(&[1, 1, 1, 2, 3]));
        [start, g.between(1..=(size - start).div_ceil(step)), step]
    };
    let spans: Vec<[usize; 3]> = whole.shape.iter().map(span).collect();
    let full = whole.shaped(spans.iter().map(|span| span[1]));
    let drops_ones = g.one_in(3);
    let part = full.shaped(full.shape.iter().copied().filter(|&size| size != 1 || !drops_ones));
    (part, move |g: &mut Generator| {
        let sizes = mixed_sizes(g, &full);
        let offsets = list(
            spans
                .iter()
                .map(|span| if g.one_in(8) { g.index(span[0]) } else { span[0].to_string() }),
        );
        format!("[{offsets}] [{sizes}] [{}]", list(spans.iter().map(|span| span[2])))
    })
}

fn extract_slice(g: &mut Generator) {
    let x = g.any(1..=4);
    let (ty, spans) = slice(g, &x.ty);
    let spans = spans(g);
    g.emit(&ty, format!("tensor.extract_slice {x}{spans} : {} to {ty}", x.ty));
}

fn insert_slice(g: &mut Generator) {
    let x = g.any(1..=4);
    let (ty, spans) = slice(g, &x.ty);
    let part = g.of_type(&ty);
    let spans = spans(g);
    g.emit(&x.ty, format!("tensor.insert_slice {part} into {x}{spans} : {ty} into {}", x.ty));
}

/// A region that takes `rank` indices and yields a constant or something that depends on one.
fn index_region(g: &mut Generator, rank: usize, element: Element, is_constant: bool) -> String {
    let body = if is_constant {
        format!("%made = arith.constant {} : {element}", g.literal(element))
    } else {
        let name = element.either(
            format!("sitofp %whole : i32 to {element}"),
            "muli %whole, %whole : i32".into(),
        );
        format!(
            "%whole = arith.index_cast %at{} : index to i32\n  %made = arith.{name}",
            g.between(0..=rank - 1)
        )
    };
    let mut lines = vec![body];
    if g.one_in(8) {
        lines.push("%one = arith.constant 1 : i32".into());
        effect(g, "%one", Element::Int(32), &mut lines);
    }
    let body = lines.join("\n  ");
    let arguments = list((0..rank).map(|dimension| format!("%at{dimension}: index")));
    format!("{{\n^bb0({arguments}):\n  {body}\n  tensor.yield %made : {element}\n}}")
}

/// The elements to add before and after each dimension of `ty`, and the type that results.
pub(super) fn margins(g: &mut Generator, ty: &Type) -> (Vec<[usize; 2]>, Type) {
    let margin = |&size: &usize| {
        if size == DYNAMIC || g.one_in(2) { [0, 0] } else { [g.between(0..=3), g.between(0..=3)] }
    };
    let margins: Vec<[usize; 2]> = ty.shape.iter().map(margin).collect();
    let padded =
        ty.shaped(ty.shape.iter().zip(&margins).map(|(size, [low, high])| size + low + high));
    (margins, padded)
}

fn pad(g: &mut Generator) {
    let x = g.any(1..=4);
    let ((margins, ty), is_constant) = (margins(g, &x.ty), !g.one_in(5));
    let [low, high] = [0, 1].map(|side| list(margins.iter().map(|margin| margin[side])));
    let region = index_region(g, ty.rank(), ty.element, is_constant);
    g.emit(&ty, format!("tensor.pad {x} low[{low}] high[{high}] {region} : {} to {ty}", x.ty));
}

/// Values to concatenate, the dimension, and the type that results.
pub(crate) fn parts(g: &mut Generator) -> (Vec<Value>, usize, Type) {
    let first = g.operand(1..=4, |value| value.ty.shape.iter().any(|&size| size != DYNAMIC));
    let ty = first.ty.clone();
    let dimension = g.choose(
        &(0..ty.rank()).filter(|&dimension| ty.shape[dimension] != DYNAMIC).collect::<Vec<_>>(),
    );
    let mut parts = vec![first];
    for _ in 0..g.between(1..=2) {
        let size = if g.one_in(2) { ty.shape[dimension] } else { g.size() };
        parts.push(g.of_type(&ty.resized(dimension, size)));
    }
    parts.rotate_left(g.between(0..=1));
    let total = parts.iter().map(|part| part.ty.shape[dimension]).sum();
    (parts, dimension, ty.resized(dimension, total))
}

fn concat(g: &mut Generator) {
    let (parts, dimension, ty) = parts(g);
    g.emit(
        &ty,
        format!("tensor.concat dim({dimension}) {} : ({}) -> {ty}", list(&parts), types(&parts)),
    );
}

/// A local that holds a random element of `tensor`.
pub(super) fn element_of(g: &mut Generator, tensor: &Value) -> String {
    let index = random_index(g, &tensor.ty);
    g.local(format!("tensor.extract {tensor}[{index}] : {}", tensor.ty))
}

fn random_index(g: &mut Generator, ty: &Type) -> String {
    list(ty.shape.iter().map(|&size| {
        let index = if size == DYNAMIC { 0 } else { g.between(0..=size - 1) };
        g.index(index)
    }))
}

fn move_element(g: &mut Generator) {
    let source = g.any(0..=3);
    let target =
        g.operand(0..=3, |value| value.ty.element == source.ty.element && value.ty.is_static());
    let (ty, element) = (&target.ty, element_of(g, &source));
    if g.one_in(2) {
        let index = random_index(g, ty);
        g.emit(ty, format!("tensor.insert {element} into {target}[{index}] : {ty}"));
    } else {
        let splat = g.emit(ty, format!("tensor.splat {element} : {ty}"));
        combine(g, &splat);
    }
}

fn generate(g: &mut Generator) {
    let ty = g.any(1..=3).ty;
    let (region, sizes) = (index_region(g, ty.rank(), ty.element, false), g.dynamic_sizes(&ty));
    let made = g.emit(&ty, format!("tensor.generate {sizes} {region} : {ty}"));
    combine(g, &made);
}

fn gather(g: &mut Generator) {
    let (x, count) = (g.any_static(1..=3), g.size());
    let dimension = g.between(0..=x.ty.rank() - 1);
    let indices = g.argument(
        Type { shape: vec![count, 1], element: Element::Int(32) },
        Some(x.ty.shape[dimension]),
    );
    let mut ty = x.ty.resized(dimension, 1);
    ty.shape.insert(0, count);
    g.emit(
        &ty,
        format!(
            "tensor.gather {x}[{indices}] gather_dims([{dimension}]) : ({}) -> {ty}",
            types([&x, &indices])
        ),
    );
}

fn size_as_number(g: &mut Generator) {
    let (x, ty) = (g.any(1..=4), Type { shape: vec![1], element: Element::Int(32) });
    let dimension = x.ty.shape.iter().position(|&size| size == DYNAMIC).unwrap_or(x.ty.rank() - 1);
    let dimension = g.index(dimension);
    let size = g.local(format!("tensor.dim {x}, {dimension} : {}", x.ty));
    let number = g.local(format!("arith.index_cast {size} : index to i32"));
    g.emit(&ty, format!("tensor.from_elements {number} : {ty}"));
}
