//! Ops of arith and math on tensors.

use super::Writer;
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{Element, Value, list};

pub(super) const OPS: &[Writer] =
    &[unary, binary, binary, binary, scale, select, convert, divide, constant];

/// A random op on two elements of this type.
pub(super) fn binary_name(g: &mut Generator, element: Element) -> &'static str {
    g.choose(element.either(
        &[
            "arith.addf",
            "arith.addf",
            "arith.subf",
            "arith.mulf",
            "arith.maximumf",
            "arith.minnumf",
        ][..],
        &[
            "arith.addi",
            "arith.addi",
            "arith.subi",
            "arith.muli",
            "arith.maxsi",
            "arith.minui",
            "arith.xori",
        ],
    ))
}

/// Combines `a` with a value of its type.
pub(super) fn combine(g: &mut Generator, a: &Value) -> Value {
    let (b, name) = (g.of_type(&a.ty), binary_name(g, a.ty.element));
    g.emit(&a.ty, format!("{name} {a}, {b} : {}", a.ty))
}

fn unary(g: &mut Generator) {
    let x = g.any(0..=4);
    let name = g.choose(x.ty.element.either(
        &["arith.negf", "math.absf", "math.tanh", "arith.negf"][..],
        &["math.absi", "math.ctpop"],
    ));
    g.emit(&x.ty, format!("{name} {x} : {}", x.ty));
}

fn binary(g: &mut Generator) {
    let a = g.any(0..=4);
    combine(g, &a);
}

/// Linear ops, through which an unfinished sum may flow.
fn scale(g: &mut Generator) {
    let x = g.any_static(0..=4);
    scaled(g, &x);
}

/// `x`, whose sizes are static, combined with a constant.
pub(super) fn scaled(g: &mut Generator, x: &Value) -> Value {
    let (ty, number) = (&x.ty, g.choose::<i64>(&[-2, -1, 2, 3]));
    let name = g.choose(ty.element.either(&["mulf", "divf", "addf"], &["muli", "divsi", "addi"]));
    let literal = match g.between(0..=3) {
        0 if ty.element.is_float() => g.literal(ty.element),
        1 if ty.element.is_float() && ty.rank() <= 2 => elements(g, &ty.shape, ty.element),
        // The least integer cannot be divided by -1.
        _ => ty.element.literal(if name == "divsi" { number.abs() } else { number }),
    };
    let factor = g.auxiliary(ty, format!("arith.constant dense<{literal}> : {ty}"));
    g.emit(ty, format!("arith.{name} {x}, {factor} : {ty}"))
}

fn select(g: &mut Generator) {
    let x = g.operand(0..=4, |value| value.is_exact);
    let (ty, mask_type) = (&x.ty, x.ty.of(Element::Int(1)));
    let (limit, other) = (g.argument(ty.clone(), None), g.of_type(ty));
    let comparison = ty.element.either("cmpf ogt", "cmpi slt");
    let mask = g.emit(&mask_type, format!("arith.{comparison}, {x}, {limit} : {ty}"));
    g.emit(ty, format!("arith.select {mask}, {x}, {other} : {mask_type}, {ty}"));
}

fn convert(g: &mut Generator) {
    let x = g.operand(0..=4, |value| value.ty.element == Element::Int(32));
    let (narrow, to) = (
        x.ty.of(Element::Int(g.choose(&[1, 4, 8]))),
        x.ty.of(g.choose(&[g.float, Element::Int(32)])),
    );
    let cut = g.emit(&narrow, format!("arith.trunci {x} : {} to {narrow}", x.ty));
    let name = g.choose(to.element.either(&["sitofp", "uitofp"], &["extsi", "extui"]));
    g.emit(&to, format!("arith.{name} {cut} : {narrow} to {to}"));
}

/// A divisor is never 0, but its padding may be.
fn divide(g: &mut Generator) {
    let x = g.operand(0..=4, |value| value.ty.element == Element::Int(32) && value.ty.is_static());
    let (ty, divisor) = (&x.ty, g.argument(x.ty.clone(), Some(5)));
    let one = g.local(format!("arith.constant dense<1> : {ty}"));
    let divisor = g.local(format!("arith.addi {divisor}, {one} : {ty}"));
    let name = g.choose(&["divsi", "remsi", "divui", "floordivsi"]);
    g.emit(ty, format!("arith.{name} {x}, {divisor} : {ty}"));
}

/// The literal of a `dense` attribute.
pub(crate) fn elements(g: &mut Generator, shape: &[usize], element: Element) -> String {
    match shape.split_first() {
        Some((&size, rest)) => format!("[{}]", list((0..size).map(|_| elements(g, rest, element)))),
        None => g.literal(element),
    }
}

fn constant(g: &mut Generator) {
    let ty = g.any_static(0..=2).ty;
    let elements = elements(g, &ty.shape, ty.element);
    let value = g.emit(&ty, format!("arith.constant dense<{elements}> : {ty}"));
    combine(g, &value);
}
