//! The ops that generated StableHLO programs are made of. Each function writes one op and its operands.

mod chains;
mod control;
mod elementwise;
mod indexing;
mod movement;
mod reductions;
mod sweeps;
mod windows;

use std::fmt::Display;

use super::generator::{Generator, Writer};
use super::program::{Element, Type, Value, list, types};

/// A family is drawn first, and then one of its ops.
pub(crate) const FAMILIES: &[&[Writer]] = &[
    elementwise::OPS,
    elementwise::OPS,
    movement::OPS,
    movement::OPS,
    reductions::OPS,
    reductions::OPS,
    windows::OPS,
    indexing::OPS,
    control::OPS,
    sweeps::OPS,
    chains::OPS,
    chains::OPS,
];

const I32: Element = Element::Int(32);

fn scalar(element: Element) -> Type {
    Type { shape: Vec::new(), element }
}

/// A constant that only the current op uses.
fn constant(g: &mut Generator, ty: &Type, literal: &str) -> Value {
    g.auxiliary(ty, format!("stablehlo.constant dense<{literal}> : {ty}"))
}

/// An op whose custom form ends in its function type. `rest` follows its operands.
fn emit(g: &mut Generator, name: &str, operands: &[&Value], rest: &str, ty: &Type) -> Value {
    let operands = || operands.iter().copied();
    g.emit(
        ty,
        format!("stablehlo.{name} {}{rest} : ({}) -> {ty}", list(operands()), types(operands())),
    )
}

/// An op in generic form.
fn generic(
    g: &mut Generator,
    name: &str,
    operands: &[&Value],
    properties: &str,
    regions: &[String],
    results: &[Type],
) -> Vec<Value> {
    let operands = || operands.iter().copied();
    let regions = if regions.is_empty() { String::new() } else { format!(" ({})", list(regions)) };
    let (names, types) = (list(operands()), types(operands()));
    let op = format!(
        "\"stablehlo.{name}\"({names}) <{{{properties}}}>{regions} : ({types}) -> ({})",
        list(results)
    );
    g.emit_all(results, op, &[], String::new())
}

fn array(name: &str, values: impl IntoIterator<Item = impl Display>) -> String {
    match list(values) {
        values if values.is_empty() => format!("{name} = array<i64>"),
        values => format!("{name} = array<i64: {values}>"),
    }
}

/// A region that applies the op `name` to two elements.
fn reducer(name: &str, element: Element) -> String {
    let ty = scalar(element);
    format!(
        "{{\n^bb0(%p: {ty}, %q: {ty}):\n  %next = stablehlo.{name} %p, %q : {ty}\n  stablehlo.return %next : {ty}\n}}"
    )
}

/// A random associative op, and the literal that it leaves every element unchanged with.
fn combiner(g: &mut Generator, element: Element) -> (&'static str, &'static str) {
    g.reassociates(element);
    if element.is_float() {
        let [_, infinity, minus_infinity, ..] = element.special_literals();
        return g.choose(&[
            ("add", "0.0"),
            ("add", "0.0"),
            ("maximum", minus_infinity),
            ("minimum", infinity),
        ]);
    }
    g.choose(&[
        ("add", "0"),
        ("add", "0"),
        ("multiply", "1"),
        ("maximum", "-2147483648"),
        ("minimum", "2147483647"),
        ("and", "-1"),
        ("or", "0"),
        ("xor", "0"),
    ])
}

/// The dimensions below `rank` that a coin picks.
fn some_dimensions(g: &mut Generator, rank: usize, one_in: usize) -> Vec<usize> {
    (0..rank).filter(|_| g.one_in(one_in)).collect()
}

/// A new argument of indices that reach a little past both ends of a dimension of this `size`.
fn indices(g: &mut Generator, shape: Vec<usize>, size: usize) -> Value {
    let value = g.input(Type { shape, element: I32 }, Some(format!("int -2 {}", size + 2)));
    g.used(value)
}
