//! Named linalg ops.

use super::arith::binary_name;
use super::generic::combiner;
use super::{Window, Writer};
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{DYNAMIC, Element, Type, Value, list, typed};

pub(super) const OPS: &[Writer] = &[
    product,
    product,
    product,
    transpose,
    broadcast,
    reduce,
    reduce,
    elementwise,
    softmax,
    window,
    window,
    pack,
];

/// Writes an op that accumulates from `start`.
pub(super) fn accumulate(
    g: &mut Generator,
    name: &str,
    inputs: [&Value; 2],
    ty: &Type,
    start: i64,
) -> Value {
    g.reassociates(ty.element);
    let init = g.init(ty, &ty.element.literal(start));
    g.emit(ty, format!("linalg.{name} ins({}) outs({init} : {ty}) -> {ty}", typed(inputs)))
}

/// Multiplies `a` by a matrix that gives it `columns` columns.
pub(super) fn matmul(g: &mut Generator, a: &Value, columns: usize) -> Value {
    let b = g.of_type(&a.ty.shaped([a.ty.shape[1], columns]));
    accumulate(g, "matmul", [a, &b], &a.ty.resized(1, columns), 0)
}

fn product(g: &mut Generator) {
    let (a, n) = (g.any(1..=3), g.size());
    let (name, right, result) = match a.ty.shape[..] {
        [k] if g.one_in(2) => ("dot", vec![k], vec![]),
        [k] => ("vecmat", vec![k, n], vec![n]),
        [m, k] if g.one_in(5) => ("matvec", vec![k], vec![m]),
        [b, m, k] if g.one_in(5) => ("batch_reduce_matmul", vec![b, k, n], vec![m, n]),
        [b, m, k] => ("batch_matmul", vec![b, k, n], vec![b, m, n]),
        _ => return drop(matmul(g, &a, n)),
    };
    let (b, ty) = (g.of_type(&a.ty.shaped(right)), a.ty.shaped(result));
    let ty = if ty.element.is_float() && g.one_in(3) { ty.of(Element::F32) } else { ty };
    accumulate(g, name, [&a, &b], &ty, 0);
}

fn transpose(g: &mut Generator) {
    let x = g.any(2..=4);
    let order = g.permutation(x.ty.rank());
    let ty = x.ty.shaped(order.iter().map(|&dimension| x.ty.shape[dimension]));
    let init = g.empty(&ty);
    g.emit(
        &ty,
        format!(
            "linalg.transpose ins({}) outs({init} : {ty}) permutation = {order:?}",
            typed([&x])
        ),
    );
}

fn broadcast(g: &mut Generator) {
    let x = g.any(0..=3);
    let (mut ty, added) = (x.ty.clone(), g.between(0..=x.ty.rank()));
    ty.shape.insert(added, g.size());
    let init = g.empty(&ty);
    g.emit(
        &ty,
        format!("linalg.broadcast ins({}) outs({init} : {ty}) dimensions = [{added}]", typed([&x])),
    );
}

fn reduce(g: &mut Generator) {
    let x = g.any(1..=4);
    let first = g.between(0..=x.ty.rank() - 1);
    let (reduced, kept): (Vec<usize>, Vec<usize>) =
        (0..x.ty.rank()).partition(|&dimension| dimension == first || g.one_in(4));
    let (ty, element) =
        (x.ty.shaped(kept.iter().map(|&dimension| x.ty.shape[dimension])), x.ty.element);
    let (line, start) = combiner(g, element);
    let init = g.init(&ty, start);
    let body = format!(
        "(%term: {element}, %sum: {element}) {{\n  {line}\n  linalg.yield %next : {element}\n}}"
    );
    g.emit(
        &ty,
        format!(
            "linalg.reduce ins({}) outs({init} : {ty}) dimensions = {reduced:?} {body}",
            typed([&x])
        ),
    );
}

fn elementwise(g: &mut Generator) {
    let a = g.any(1..=4);
    let (ty, b, init) = (&a.ty, g.of_type(&a.ty), g.empty(&a.ty));
    let operands = format!("ins({}) outs({init} : {ty})", typed([&a, &b]));
    let op = match g.choose(&["add", "sub", "mul", "max", "map", "copy"]) {
        "map" => format!("linalg.map {{ {} }} {operands}", binary_name(g, ty.element)),
        "copy" => format!("linalg.copy ins({}) outs({init} : {ty}) -> {ty}", typed([&a])),
        name => format!("linalg.{name} {operands} -> {ty}"),
    };
    g.emit(ty, op);
}

fn softmax(g: &mut Generator) {
    let x = g.operand(1..=3, |value| value.ty.element.is_float());
    let (ty, dimension, init) = (&x.ty, g.between(0..=x.ty.rank() - 1), g.empty(&x.ty));
    g.reassociates(ty.element);
    g.emit(
        ty,
        format!(
            "linalg.softmax dimension({dimension}) ins({x} : {ty}) outs({init} : {ty}) -> {ty}"
        ),
    );
}

/// A convolution or a pool in one or two dimensions.
fn window(g: &mut Generator) {
    let x = g.operand(3..=4, |value| !value.ty.shape[1..].contains(&DYNAMIC));
    let (rank, is_channel_last, filters) = (x.ty.rank(), g.one_in(2), g.size().min(6));
    let (channel, spatial) = if is_channel_last { (rank - 1, 1..rank - 1) } else { (1, 2..rank) };
    let windows: Vec<Window> = spatial
        .clone()
        .map(|dimension| Window::random(g, x.ty.shape[dimension], 2, false))
        .collect();
    let sizes: Vec<usize> = windows.iter().map(|window| window.size).collect();
    let (mut ty, channels) = (x.ty.clone(), x.ty.shape[channel]);
    spatial.zip(&windows).for_each(|(dimension, window)| ty.shape[dimension] = window.count);
    let (place, d) = (if rank == 3 { "w" } else { "hw" }, rank - 2);
    let layout = if is_channel_last { format!("n{place}c") } else { format!("nc{place}") };
    let (name, kernel) = match (g.between(0..=2), is_channel_last) {
        (0, true) => {
            (format!("conv_{d}d_{layout}_{place}cf"), [&sizes[..], &[channels, filters]].concat())
        }
        (0, false) => {
            (format!("conv_{d}d_{layout}_fc{place}"), [&[filters, channels], &sizes[..]].concat())
        }
        (1, true) => {
            (format!("depthwise_conv_{d}d_{layout}_{place}c"), [&sizes[..], &[channels]].concat())
        }
        (1, false) => {
            (format!("depthwise_conv_{d}d_{layout}_c{place}"), [&[channels], &sizes[..]].concat())
        }
        _ => (format!("pooling_{layout}_{}", g.choose(&["max", "sum"])), sizes),
    };
    if name.starts_with("conv") {
        ty.shape[channel] = filters;
    }
    let kernel = if name.starts_with("pool") {
        g.empty(&ty.shaped(kernel))
    } else {
        g.of_type(&ty.shaped(kernel))
    };
    let steps = |step: fn(&Window) -> usize| {
        format!("dense<[{}]> : tensor<{d}xi64>", list(windows.iter().map(step)))
    };
    let attributes = format!(
        "{{dilations = {}, strides = {}}}",
        steps(|window| window.dilation),
        steps(|window| window.stride)
    );
    accumulate(
        g,
        &format!("{name} {attributes}"),
        [&x, &kernel],
        &ty,
        if name.ends_with("max") { -999 } else { 0 },
    );
}

fn pack(g: &mut Generator) {
    let x = g.any_static(1..=3);
    let (dimension, tile, element) =
        (g.between(0..=x.ty.rank() - 1), g.between(2..=3), x.ty.element);
    let mut ty = x.ty.resized(dimension, x.ty.shape[dimension].div_ceil(tile));
    ty.shape.push(tile);
    let (init, tiling) =
        (g.empty(&ty), format!("inner_dims_pos = [{dimension}] inner_tiles = [{tile}]"));
    let padding = g.local(format!("arith.constant {} : {element}", element.literal(2)));
    let packed = g.emit(&ty, format!("linalg.pack {x} padding_value({padding} : {element}) {tiling} into {init} : {} -> {ty}", x.ty));
    if g.one_in(2) {
        let init = g.empty(&x.ty);
        g.emit(&x.ty, format!("linalg.unpack {packed} {tiling} into {init} : {ty} -> {}", x.ty));
    }
}
