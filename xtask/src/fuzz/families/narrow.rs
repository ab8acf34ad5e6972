//! Ops on elements that are narrower than their sums: Booleans, bytes and quantised numbers.

use super::Writer;
use super::named::accumulate;
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{Element, Type, Value, list, typed, types};

pub(super) const OPS: &[Writer] =
    &[boolean_sum, boolean_sum, widening_product, widening_product, pool, quantised];

/// A static integer tensor of this rank, cut to `width` bits.
fn narrowed(g: &mut Generator, rank: usize, width: u8) -> Value {
    let x = g
        .operand(rank..=rank, |value| value.ty.element == Element::Int(32) && value.ty.is_static());
    let ty = x.ty.of(Element::Int(width));
    g.emit(&ty, format!("arith.trunci {x} : {} to {ty}", x.ty))
}

fn widen(g: &mut Generator, x: &Value) {
    let ty = x.ty.of(Element::Int(32));
    g.emit(&ty, format!("arith.extui {x} : {} to {ty}", x.ty));
}

/// Named ops add Booleans with `or`, and `arith.addi` with `xor`.
fn boolean_sum(g: &mut Generator) {
    let x = narrowed(g, 2, 1);
    let ty = x.ty.shaped([x.ty.shape[0]]);
    let total = if g.one_in(2) {
        let vector = g.of_type(&x.ty.shaped([x.ty.shape[1]]));
        accumulate(g, "matvec", [&x, &vector], &ty, 0)
    } else {
        let (init, name) =
            (g.init(&ty, "0"), g.choose(&["addi", "ori", "muli", "maxsi", "minsi", "maxui"]));
        g.emit(
            &ty,
            format!(
                "linalg.reduce {{ arith.{name} }} ins({}) outs({init} : {ty}) dimensions = [1]",
                typed([&x])
            ),
        )
    };
    widen(g, &total);
}

/// A product whose operands are extended, with or without a sign, to the type of its sum.
fn widening_product(g: &mut Generator) {
    let (a, columns) = (narrowed(g, 3, 8), g.size());
    let [batch, rows, inner] = a.ty.shape[..] else { return };
    let b = g.of_type(&a.ty.shaped([batch, inner, columns]));
    let ty = Type { shape: vec![rows, columns], element: Element::Int(32) };
    let cast = "cast = #linalg.type_fn<cast_unsigned>";
    if g.one_in(2) {
        let name = g.choose(&["batch_matmul".into(), format!("batch_matmul {{{cast}}}")]);
        let ty = ty.shaped([batch, rows, columns]).of(g.choose(&[ty.element, Element::F32]));
        return drop(accumulate(g, &name, [&a, &b], &ty, 0));
    }
    let init = g.init(&ty, "0");
    let maps = list(
        ["b, m, k", "b, k, n", "m, n"].map(|map| format!("affine_map<(b, m, n, k) -> ({map})>")),
    );
    g.emit(&ty, format!(
        "\"linalg.batch_reduce_matmul\"({a}, {b}, {init}) <{{{cast}, indexing_maps = [{maps}], operandSegmentSizes = array<i32: 2, 1>}}> ({{\n\
         ^bb0(%a: i8, %b: i8, %sum: i32):\n  %wide_a = arith.extui %a : i8 to i32\n  %wide_b = arith.extui %b : i8 to i32\n  \
         %term = arith.muli %wide_a, %wide_b : i32\n  %next = arith.addi %sum, %term : i32\n  \
         linalg.yield %next : i32\n}}) : ({}) -> {ty}",
        types([&a, &b, &init])
    ));
}

/// A pool whose window is a whole dimension.
fn pool(g: &mut Generator) {
    let width = g.choose(&[1, 8]);
    let x = narrowed(g, 3, width);
    let ty = x.ty.resized(1, 1).of(g.choose(&[x.ty.element, Element::Int(16)]));
    let (window, name) = (
        g.empty(&x.ty.shaped([x.ty.shape[1]])),
        g.choose(&["sum", "max", "max_unsigned", "min_unsigned"]),
    );
    let name = format!(
        "pooling_nwc_{name} {{dilations = dense<1> : tensor<1xi64>, strides = dense<1> : tensor<1xi64>}}"
    );
    let pooled = accumulate(g, &name, [&x, &window], &ty, 0);
    widen(g, &pooled);
}

/// Ops that only a rule describes, on a type with a scale for each index of one dimension.
fn quantised(g: &mut Generator) {
    let (x, axis) = (narrowed(g, 2, 8), g.between(0..=1));
    let scales = list((0..x.ty.shape[axis]).map(|_| g.choose(&["0.5", "1.0:3", "2.0", "4.0:-1"])));
    let element =
        if g.one_in(3) { "i8:f32, 0.5:1".into() } else { format!("i8:f32:{axis}, {{{scales}}}") };
    let quantised = x.ty.to_string().replace("i8", &format!("!quant.uniform<{element}>"));
    let (rule, ty) = ("{shardwright.rule = \"ab->ab\"}", x.ty.of(Element::F32));
    let stored = g.local(format!("\"quant.scast\"({x}) {rule} : ({}) -> {quantised}", x.ty));
    g.emit(&ty, format!("\"quant.dcast\"({stored}) {rule} : ({quantised}) -> {ty}"));
}
