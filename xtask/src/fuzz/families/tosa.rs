//! TOSA ops.

use super::arith::scaled;
use super::tensor::{margins, parts};
use super::{Window, Writer, factors};
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{DYNAMIC, Element, Type, Value, list};

pub(super) const OPS: &[Writer] = &[
    elementwise,
    elementwise,
    elementwise,
    unary,
    select,
    reduce,
    reduce,
    argmax,
    matmul,
    matmul,
    convolution,
    convolution,
    transposed_convolution,
    pool,
    resize,
    quantize,
    concat,
    pad,
    reshape,
    reshape,
    reverse,
    slice,
    tile,
    transpose,
    gather,
    scaled_sums,
    scaled_sums,
    first_rows,
];

/// An operand's name and type.
type Operand = (String, String);

fn operand(value: &Value) -> Operand {
    (value.to_string(), value.ty.to_string())
}

fn emit(g: &mut Generator, name: &str, operands: &[Operand], attributes: &str, ty: &Type) -> Value {
    let (names, types) = (
        list(operands.iter().map(|operand| &operand.0)),
        list(operands.iter().map(|operand| &operand.1)),
    );
    let attributes =
        if attributes.is_empty() { String::new() } else { format!(" {{{attributes}}}") };
    g.emit(ty, format!("tosa.{name} {names}{attributes} : ({types}) -> {ty}"))
}

/// A constant with one element.
fn constant(g: &mut Generator, element: Element, value: i64) -> Operand {
    let ty = format!("tensor<1x{element}>");
    (
        g.local(format!(
            "\"tosa.const\"() <{{values = dense<{}> : {ty}}}> : () -> {ty}",
            element.literal(value)
        )),
        ty,
    )
}

fn shape(g: &mut Generator, sizes: &[impl std::fmt::Debug]) -> Operand {
    let (rank, ty) = (sizes.len(), format!("!tosa.shape<{}>", sizes.len()));
    (
        g.local(format!(
            "tosa.const_shape {{values = dense<{sizes:?}> : tensor<{rank}xindex>}} : () -> {ty}"
        )),
        ty,
    )
}

fn array(name: &str, values: impl IntoIterator<Item = usize>) -> String {
    format!("{name} = array<i64: {}>", list(values))
}

/// A value that broadcasts to `ty`.
fn broadcastable(g: &mut Generator, ty: &Type) -> Value {
    let ty = ty.shaped(ty.shape.iter().map(|&size| if g.one_in(4) { 1 } else { size }));
    g.of_type(&ty)
}

/// An image: floats with static height, width and channels.
fn image(g: &mut Generator) -> Value {
    g.operand(4..=4, |value| value.ty.element.is_float() && !value.ty.shape[1..].contains(&DYNAMIC))
}

/// `x` as `i8`, which is the only type with zero points.
fn narrowed(g: &mut Generator, x: &Value) -> Value {
    emit(g, "cast", &[operand(x)], "", &x.ty.of(Element::Int(8)))
}

fn elementwise(g: &mut Generator) {
    let a = g.any(0..=4);
    let other = match !a.ty.is_static() && g.depth() == 0 && g.one_in(2) {
        true => g.resized_input(a.ty.clone(), None),
        false => broadcastable(g, &a.ty),
    };
    let mut operands = vec![operand(&a), operand(&other)];
    operands.rotate_left(g.between(0..=1));
    let name = g.choose(&[
        "add",
        "add",
        "sub",
        "mul",
        "mul",
        "maximum",
        a.ty.element.either("minimum", "bitwise_xor"),
    ]);
    if name == "mul" {
        let shift = a.ty.element.either(0, g.choose(&[0, 0, 2]));
        operands.push(constant(g, Element::Int(8), shift));
    }
    emit(g, name, &operands, "", &a.ty);
}

fn unary(g: &mut Generator) {
    let x = g.any(0..=4);
    let (element, mut operands) = (x.ty.element, vec![operand(&x)]);
    let name =
        g.choose(&["abs", "identity", "clamp", "negate", element.either("sigmoid", "bitwise_not")]);
    let limits = format!(
        "min_val = {} : {element}, max_val = {} : {element}",
        element.literal(-1),
        element.literal(6)
    );
    if name == "negate" {
        let zero = constant(g, element, 0);
        operands.extend([zero.clone(), zero]);
    }
    emit(g, name, &operands, if name == "clamp" { &limits } else { "" }, &x.ty);
}

fn select(g: &mut Generator) {
    let x = g.operand(1..=4, |value| value.is_exact);
    let limit = g.argument(x.ty.shaped(x.ty.shape.iter().map(|_| 1)), None);
    let mut mask =
        emit(g, "greater", &[operand(&x), operand(&limit)], "", &x.ty.of(Element::Int(1)));
    if g.one_in(2) {
        let (axis, name) =
            (g.between(0..=x.ty.rank() - 1), g.choose(&["reduce_all", "reduce_any"]));
        mask = emit(
            g,
            name,
            &[operand(&mask)],
            &format!("axis = {axis} : i32"),
            &mask.ty.resized(axis, 1),
        );
    }
    let other = broadcastable(g, &x.ty);
    emit(g, "select", &[&mask, &x, &other].map(operand), "", &x.ty);
}

fn reduce(g: &mut Generator) {
    let x = g.any(1..=4);
    let name = g.choose(&[
        "reduce_sum",
        "reduce_sum",
        "reduce_max",
        x.ty.element.either("reduce_min", "reduce_product"),
    ]);
    let axis = g.between(0..=x.ty.rank() - 1);
    g.reassociates(x.ty.element);
    let mode = if name == "reduce_max" { nan_mode(g) } else { "" };
    emit(g, name, &[operand(&x)], &format!("axis = {axis} : i32{mode}"), &x.ty.resized(axis, 1));
}

fn argmax(g: &mut Generator) {
    let x = g.operand(1..=4, |value| value.is_exact);
    let (mut ty, axis) = (x.ty.of(Element::Int(32)), g.between(0..=x.ty.rank() - 1));
    ty.shape.remove(axis);
    let mode = nan_mode(g);
    emit(g, "argmax", &[operand(&x)], &format!("axis = {axis} : i32{mode}"), &ty);
}

fn nan_mode(g: &mut Generator) -> &'static str {
    g.choose(&["", "", ", nan_mode = IGNORE"])
}

/// Two sums along one dimension, of which one is scaled before they are added. One collective
/// would finish both, if scaling each part were the same as scaling their sum.
fn scaled_sums(g: &mut Generator) {
    let x = g.any_static(1..=3);
    let (y, axis) = (g.of_type(&x.ty), g.between(0..=x.ty.rank() - 1));
    let ty = x.ty.resized(axis, 1);
    g.reassociates(ty.element);
    let [a, b] = [x, y].map(|terms| {
        emit(g, "reduce_sum", &[operand(&terms)], &format!("axis = {axis} : i32"), &ty)
    });
    let a = scaled(g, &a);
    emit(g, "add", &[operand(&a), operand(&b)], "", &ty);
}

/// Gathers the first rows of a tensor that has more of them, though both counts are dynamic.
fn first_rows(g: &mut Generator) {
    let x = g.any(1..=3);
    if x.ty.is_static() {
        return gather(g);
    }
    let (ty, ids) =
        (x.ty.shaped([1, DYNAMIC, g.size()]), x.ty.shaped([1, DYNAMIC]).of(Element::Int(32)));
    let (table, empty) = (g.resized_input(ty.clone(), Some(2)), g.empty(&ids));
    let ids = g.auxiliary(&ids, format!(
        "linalg.generic {{indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>], iterator_types = [\"parallel\", \"parallel\"]}} outs({empty} : {ids}) {{\n\
         ^bb0(%old: i32):\n  %at = linalg.index 1 : index\n  %id = arith.index_cast %at : index to i32\n  \
         linalg.yield %id : i32\n}} -> {ids}"
    ));
    emit(g, "gather", &[&table, &ids].map(operand), "", &ty);
}

fn zero_points(g: &mut Generator, element: Element) -> [Operand; 2] {
    [(); 2].map(|()| {
        let value = element.either(0, g.number());
        constant(g, element, value)
    })
}

fn matmul(g: &mut Generator) {
    let (x, columns) = (g.any(3..=3), g.size());
    let a = if x.ty.element.is_float() { x.clone() } else { narrowed(g, &x) };
    let b = g.of_type(&a.ty.shaped([a.ty.shape[0], a.ty.shape[2], columns]));
    let [a_zero, b_zero] = zero_points(g, a.ty.element);
    g.reassociates(x.ty.element);
    emit(g, "matmul", &[operand(&a), operand(&b), a_zero, b_zero], "", &x.ty.resized(2, columns));
}

/// Windows over the padded height and width of `ty`, and the attributes that describe them.
fn windows(g: &mut Generator, ty: &Type, is_pool: bool) -> ([Window; 2], String) {
    loop {
        let pad = [(); 4].map(|()| g.choose(&[0, 0, 1, 1, 2]));
        let most_dilation = if is_pool { 1 } else { 2 };
        let windows = [0, 1].map(|at| {
            Window::random(g, ty.shape[at + 1] + pad[2 * at] + pad[2 * at + 1], most_dilation, true)
        });
        if is_pool && (0..4).any(|side| pad[side] >= windows[side / 2].size) {
            continue;
        }
        let each = |name, field: fn(&Window) -> usize| array(name, windows.iter().map(field));
        let own = if is_pool {
            each("kernel", |window| window.size)
        } else {
            each("dilation", |window| window.dilation)
        };
        let attributes = list([own, array("pad", pad), each("stride", |window| window.stride)]);
        return (windows, attributes);
    }
}

fn accumulator(g: &mut Generator, element: Element) -> Element {
    let may_be_narrow = element == Element::Float("f16") && g.one_in(3);
    if may_be_narrow { element } else { element.either(Element::F32, element) }
}

fn convolve(
    g: &mut Generator,
    name: &str,
    x: &Value,
    weights: [usize; 4],
    attributes: &str,
    ty: &Type,
) {
    let input = if ty.element.is_float() { x.clone() } else { narrowed(g, x) };
    let biases = g.choose(&[ty.shape[3], ty.shape[3], 1]);
    let (weights, bias) = (g.of_type(&input.ty.shaped(weights)), g.of_type(&ty.shaped([biases])));
    let [input_zero, weight_zero] = zero_points(g, input.ty.element);
    let total = accumulator(g, ty.element);
    g.reassociates(ty.element);
    let operands = [operand(&input), operand(&weights), operand(&bias), input_zero, weight_zero];
    emit(g, name, &operands, &format!("acc_type = {total}, {attributes}"), ty);
}

fn convolution(g: &mut Generator) {
    let x = g.operand(4..=4, |value| !value.ty.shape[1..].contains(&DYNAMIC));
    let (([rows, columns], attributes), channels) = (windows(g, &x.ty, false), x.ty.shape[3]);
    let (filters, multiplier) = (g.size().min(6), g.between(1..=2));
    let (name, weights, outputs) = match g.one_in(3) {
        true => (
            "depthwise_conv2d",
            [rows.size, columns.size, channels, multiplier],
            channels * multiplier,
        ),
        false => ("conv2d", [filters, rows.size, columns.size, channels], filters),
    };
    convolve(
        g,
        name,
        &x,
        weights,
        &attributes,
        &x.ty.shaped([x.ty.shape[0], rows.count, columns.count, outputs]),
    );
}

fn transposed_convolution(g: &mut Generator) {
    let (x, filters) = (image(g), g.between(1..=4));
    let [sizes, strides, pad] =
        [1..=3, 1..=2, 0..=1].map(|range| [g.between(range.clone()), g.between(range)]);
    let size = |at: usize| (x.ty.shape[at + 1] - 1) * strides[at] + sizes[at] + pad[at];
    let attributes = list([array("out_pad", [pad[0], 0, 0, pad[1]]), array("stride", strides)]);
    let ty = x.ty.shaped([x.ty.shape[0], size(0), size(1), filters]);
    convolve(
        g,
        "transpose_conv2d",
        &x,
        [filters, sizes[0], sizes[1], x.ty.shape[3]],
        &attributes,
        &ty,
    );
}

fn pool(g: &mut Generator) {
    let x = image(g);
    let ([rows, columns], attributes) = windows(g, &x.ty, true);
    let ty = x.ty.resized(1, rows.count).resized(2, columns.count);
    if g.one_in(2) {
        emit(g, "max_pool2d", &[operand(&x)], &attributes, &ty);
    } else {
        let [before, after] = zero_points(g, ty.element);
        let total = accumulator(g, ty.element);
        g.reassociates(ty.element);
        emit(
            g,
            "avg_pool2d",
            &[operand(&x), before, after],
            &format!("acc_type = {total}, {attributes}"),
            &ty,
        );
    }
}

fn resize(g: &mut Generator) {
    let (x, mode) = (image(g), g.choose(&["NEAREST_NEIGHBOR", "BILINEAR"]));
    let operands = [operand(&x), shape(g, &[2, 1, 1, 1]), shape(g, &[0, 0]), shape(g, &[1, 0])];
    emit(
        g,
        "resize",
        &operands,
        &format!("mode = {mode}"),
        &x.ty.resized(1, x.ty.shape[1].saturating_mul(2)),
    );
}

/// Rescales to `i8`, looks the result up and widens it again.
fn quantize(g: &mut Generator) {
    let x = g.operand(1..=4, |value| value.ty.element == Element::Int(32) && value.ty.is_static());
    let (narrow, is_per_channel) = (x.ty.of(Element::Int(8)), g.one_in(2));
    let channels = if is_per_channel { x.ty.shape[x.ty.rank() - 1] } else { 1 };
    let multiplier = x.ty.shaped([channels]);
    let multiplier = if g.one_in(2) {
        g.argument(multiplier, Some(9))
    } else {
        let values = list((0..channels).map(|_| g.between(1..=9)));
        g.auxiliary(&multiplier, format!("\"tosa.const\"() <{{values = dense<[{values}]> : {multiplier}}}> : () -> {multiplier}"))
    };
    let shift = g.local(format!(
        "\"tosa.const\"() <{{values = dense<3> : {0}}}> : () -> {0}",
        narrow.shaped([channels])
    ));
    let shift = (shift, narrow.shaped([channels]).to_string());
    let operands = [
        operand(&x),
        operand(&multiplier),
        shift,
        constant(g, Element::Int(32), 0),
        constant(g, Element::Int(8), 3),
    ];
    let attributes = format!(
        "input_unsigned = false, output_unsigned = false, per_channel = {is_per_channel}, rounding_mode = SINGLE_ROUND, scale32 = true"
    );
    let mut value = emit(g, "rescale", &operands, &attributes, &narrow);
    if g.one_in(2) {
        let table = g.of_type(&narrow.shaped([256]));
        value = emit(g, "table", &[operand(&value), operand(&table)], "", &narrow);
    }
    emit(g, "cast", &[operand(&value)], "", &x.ty);
}

fn concat(g: &mut Generator) {
    let (parts, axis, ty) = parts(g);
    emit(
        g,
        "concat",
        &parts.iter().map(operand).collect::<Vec<_>>(),
        &format!("axis = {axis} : i32"),
        &ty,
    );
}

fn pad(g: &mut Generator) {
    let (x, filler) = (g.any(1..=4), g.number());
    let (margins, ty) = margins(g, &x.ty);
    let operands = [operand(&x), shape(g, margins.as_flattened()), constant(g, ty.element, filler)];
    emit(g, "pad", &operands, "", &ty);
}

fn reshape(g: &mut Generator) {
    let (x, rank) = (g.any_static(0..=5), g.between(1..=4));
    let ty = x.ty.shaped(factors(g, x.ty.shape.iter().product(), rank));
    let inferred = g.between(0..=3 * rank);
    let sizes = ty
        .shape
        .iter()
        .enumerate()
        .map(|(at, &size)| if at == inferred { -1 } else { size as i64 });
    let operands = [operand(&x), shape(g, &Vec::from_iter(sizes))];
    emit(g, "reshape", &operands, "", &ty);
}

fn reverse(g: &mut Generator) {
    let x = g.any(1..=4);
    reversed(g, &x);
}

/// `x` reversed along one of its dimensions, which it must have.
pub(super) fn reversed(g: &mut Generator, x: &Value) -> Value {
    let axis = g.between(0..=x.ty.rank() - 1);
    emit(g, "reverse", &[operand(x)], &format!("axis = {axis} : i32"), &x.ty)
}

fn slice(g: &mut Generator) {
    let x = g.any_static(1..=4);
    let span = |&size: &usize| {
        let start = g.between(0..=size - 1);
        if g.one_in(2) { (0, size) } else { (start, g.between(1..=size - start)) }
    };
    let (starts, sizes): (Vec<usize>, Vec<usize>) = x.ty.shape.iter().map(span).unzip();
    let (ty, open) = (x.ty.shaped(sizes.clone()), g.between(0..=x.ty.rank() - 1));
    let mut sizes = Vec::from_iter(sizes.iter().map(|&size| size as i64));
    let is_open = starts[open] + ty.shape[open] == x.ty.shape[open] && g.one_in(2);
    if is_open {
        sizes[open] = -1;
    }
    let operands = [operand(&x), shape(g, &starts), shape(g, &sizes)];
    if is_open && g.one_in(2) {
        let (names, types) =
            (list(operands.iter().map(|it| &it.0)), list(operands.iter().map(|it| &it.1)));
        let unsized_type = ty.resized(open, DYNAMIC);
        let part = g.local(format!("tosa.slice {names} : ({types}) -> {unsized_type}"));
        g.emit(&ty, format!("tensor.cast {part} : {unsized_type} to {ty}"));
    } else {
        emit(g, "slice", &operands, "", &ty);
    }
}

fn tile(g: &mut Generator) {
    let x = g.any(1..=3);
    let multiples: Vec<usize> =
        x.ty.shape
            .iter()
            .map(|&size| if size == DYNAMIC { 1 } else { g.choose(&[1, 1, 2, 3]) })
            .collect();
    let operands = [operand(&x), shape(g, &multiples)];
    emit(
        g,
        "tile",
        &operands,
        "",
        &x.ty.shaped(x.ty.shape.iter().zip(&multiples).map(|(size, times)| size * times)),
    );
}

fn transpose(g: &mut Generator) {
    let x = g.any(2..=4);
    let order = g.permutation(x.ty.rank());
    let ty = x.ty.shaped(order.iter().map(|&dimension| x.ty.shape[dimension]));
    emit(g, "transpose", &[operand(&x)], &format!("perms = array<i32: {}>", list(order)), &ty);
}

/// A gather, or a scatter of one row per batch, since its indices must not repeat.
fn gather(g: &mut Generator) {
    let (x, scatters) = (g.operand(3..=3, |value| value.ty.shape[1] != DYNAMIC), g.one_in(3));
    let count = if scatters { 1 } else { g.size() };
    let indices = g.argument(
        Type { shape: vec![x.ty.shape[0], count], element: Element::Int(32) },
        Some(x.ty.shape[1]),
    );
    let rows = x.ty.resized(1, count);
    if scatters {
        let updates = g.of_type(&rows);
        emit(g, "scatter", &[&x, &indices, &updates].map(operand), "", &x.ty);
    } else {
        emit(g, "gather", &[&x, &indices].map(operand), "", &rows);
    }
}
