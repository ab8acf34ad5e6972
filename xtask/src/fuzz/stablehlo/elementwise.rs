//! Ops on single elements, and those that make tensors from nothing.

use super::{I32, constant, emit, scalar};
use crate::fuzz::families::arith::elements;
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Element, Type, Value};

pub(super) const OPS: &[Writer] = &[
    unary,
    binary,
    binary,
    binary,
    scale,
    scale,
    select,
    clamp,
    convert,
    bitcast,
    made,
    random_bits,
    fourier,
];

/// Combines `a` with a value of its type.
pub(super) fn combine(g: &mut Generator, a: &Value) -> Value {
    let b = g.of_type(&a.ty);
    let name = g.choose(a.ty.element.either(
        &["add", "add", "subtract", "multiply", "maximum"][..],
        &[
            "add",
            "add",
            "subtract",
            "multiply",
            "minimum",
            "xor",
            "divide",
            "remainder",
            "shift_right_logical",
        ],
    ));
    emit(g, name, &[a, &b], "", &a.ty)
}

/// `x` combined with a constant, which may be a broadcast.
pub(super) fn scaled(g: &mut Generator, x: &Value) -> Value {
    let (ty, literal) = (&x.ty, g.literal(x.ty.element));
    let factor = if g.one_in(2) {
        let single = constant(g, &scalar(ty.element), &literal);
        g.auxiliary(
            ty,
            format!("stablehlo.broadcast_in_dim {single}, dims = [] : ({}) -> {ty}", single.ty),
        )
    } else {
        constant(g, ty, &literal)
    };
    let name = g.choose(&["multiply", "multiply", "divide", "add"]);
    emit(g, name, &[x, &factor], "", ty)
}

fn unary(g: &mut Generator) {
    let x = g.any(0..=4);
    match g.choose(x.ty.element.either(
        &["negate", "abs", "tanh", "logistic", "square"],
        &["negate", "abs", "not", "popcnt", "sign"],
    )) {
        "square" => g.emit(&x.ty, format!("chlo.square {x} : {0} -> {0}", x.ty)),
        name => emit(g, name, &[&x], "", &x.ty),
    };
}

fn binary(g: &mut Generator) {
    let a = g.any(0..=4);
    combine(g, &a);
}

fn scale(g: &mut Generator) {
    let x = g.any(0..=4);
    scaled(g, &x);
}

fn select(g: &mut Generator) {
    let x = g.operand(0..=4, |value| value.is_exact);
    let (limit, other) = (g.argument(x.ty.clone(), None), g.of_type(&x.ty));
    let direction = g.choose(&["compare GT,", "compare LE,", "compare NE,"]);
    let mask = emit(g, direction, &[&x, &limit], "", &x.ty.of(Element::Int(1)));
    emit(g, "select", &[&mask, &x, &other], "", &x.ty);
}

fn clamp(g: &mut Generator) {
    let x = g.any(0..=4);
    let [low, high] =
        [-1, 3].map(|limit| constant(g, &scalar(x.ty.element), &x.ty.element.literal(limit)));
    emit(g, "clamp", &[&low, &x, &high], "", &x.ty);
}

fn convert(g: &mut Generator) {
    let x = g.operand(0..=4, |value| value.is_exact);
    let through = g.choose(&[
        Element::Int(1),
        Element::Int(8),
        Element::Other("ui8"),
        Element::F32,
        Element::Float("bf16"),
    ]);
    let (narrow, to) =
        (emit(g, "convert", &[&x], "", &x.ty.of(through)), g.choose(&[g.float, I32]));
    emit(g, "convert", &[&narrow], "", &x.ty.of(to));
}

/// Takes integers apart into bytes, and puts them together in another order.
fn bitcast(g: &mut Generator) {
    let x = g.operand(0..=3, |value| value.ty.element == I32);
    let ty = Type { shape: [&x.ty.shape[..], &[4]].concat(), element: Element::Int(8) };
    let bytes = emit(g, "bitcast_convert", &[&x], "", &ty);
    let bytes = emit(g, "reverse", &[&bytes], &format!(", dims = [{}]", x.ty.rank()), &ty);
    emit(g, "bitcast_convert", &[&bytes], "", &x.ty);
}

fn made(g: &mut Generator) {
    let ty = g.any(1..=3).ty;
    let op = match ty.rank() < 3 && g.one_in(2) {
        true => format!("constant dense<{}>", elements(g, &ty.shape, ty.element)),
        false => format!("iota dim = {}", g.between(0..=ty.rank() - 1)),
    };
    let value = g.emit(&ty, format!("stablehlo.{op} : {ty}"));
    combine(g, &value);
}

fn random_bits(g: &mut Generator) {
    let ty = g.any(1..=3).ty;
    let state = g.input(
        Type { shape: vec![2], element: Element::Other("ui64") },
        Some("int 0 1000000".into()),
    );
    let results = [state.ty.clone(), ty.of(Element::Other("ui32"))];
    let op = format!(
        "stablehlo.rng_bit_generator {state}, algorithm = DEFAULT : ({0}) -> ({0}, {1})",
        results[0], results[1]
    );
    let bits = g.emit_all(&results, op, &[], String::new()).swap_remove(1);
    emit(g, "convert", &[&bits], "", &ty.of(I32));
}

/// The order of a transform's sums decides what becomes of an infinity, so its input has none.
fn fourier(g: &mut Generator) {
    let ty = g.any(1..=3).ty.of(Element::F32);
    let (x, count) = (g.input(ty.clone(), Some("uniform -1 1".into())), g.between(1..=ty.rank()));
    let (complex, last) = (ty.of(Element::Other("complex<f32>")), ty.rank() - 1);
    let lengths = &ty.shape[ty.rank() - count..];
    let transform = |g: &mut Generator, x: &Value, kind: &str, to: &Type| {
        emit(g, "fft", &[x], &format!(", type = {kind}, length = {lengths:?}"), to)
    };
    g.reassociates(Element::F32);
    if g.one_in(2) {
        let spectrum = transform(g, &x, "RFFT", &complex.resized(last, ty.shape[last] / 2 + 1));
        let squared = emit(g, "multiply", &[&spectrum, &spectrum], "", &spectrum.ty);
        transform(g, &squared, "IRFFT", &ty);
    } else {
        let (signal, kind) = (emit(g, "convert", &[&x], "", &complex), g.choose(&["FFT", "IFFT"]));
        let spectrum = transform(g, &signal, kind, &complex);
        if g.one_in(2) {
            emit(g, "real", &[&spectrum], "", &ty);
        }
    }
}
