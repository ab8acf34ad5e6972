//! Loops, branches and calls.

use super::Writer;
use super::arith::combine;
use super::named::matmul;
use super::tensor::element_of;
use super::tosa::reversed;
use crate::fuzz::generator::{Generator, Region};
use crate::fuzz::program::{DYNAMIC, Type, Value, indented, list, typed, types};

pub(super) const OPS: &[Writer] = &[counted_loop, scan, while_loop, branch, branch, call, call];

/// Regions nest no deeper than this.
pub(crate) const DEPTH: usize = 2;

/// A value of the type of `x` that depends on it.
fn update(g: &mut Generator, x: &Value) -> Value {
    if g.depth() < DEPTH && g.one_in(3) {
        g.step();
    }
    let x = g.used(x.clone());
    match g.between(0..=5) {
        0 => x,
        1 if x.ty.rank() > 0 => reversed(g, &x),
        2 | 3 if x.ty.rank() == 2 && x.ty.shape[1] <= 12 => matmul(g, &x, x.ty.shape[1]),
        _ => combine(g, &x),
    }
}

/// The values that a loop starts from, and the block arguments that carry them.
pub(crate) fn carried(g: &mut Generator) -> (Vec<Value>, Vec<Value>) {
    let starts: Vec<Value> = (0..g.between(1..=2)).map(|_| g.any(0..=3)).collect();
    g.reassociates(g.float);
    let arguments = starts.iter().map(|start| g.declare(start.ty.clone())).collect();
    (starts, arguments)
}

fn updated(g: &mut Generator, arguments: &[Value]) -> Region {
    g.region(arguments, |g| {
        let mut next: Vec<Value> = arguments.iter().map(|argument| update(g, argument)).collect();
        if next.iter().all(|value| value.ty == next[0].ty) && g.one_in(2) {
            next.reverse();
        }
        next
    })
}

pub(crate) fn bindings(arguments: &[Value], starts: &[Value]) -> String {
    list(arguments.iter().zip(starts).map(|(argument, start)| format!("{argument} = {start}")))
}

pub(crate) fn block(region: &Region, terminator: &str) -> String {
    format!("{{\n{}  {terminator} {}\n}}", indented(&region.statements), typed(&region.yielded))
}

pub(crate) fn emit(g: &mut Generator, op: String, regions: &[&Region]) {
    let types: Vec<Type> = regions[0].yielded.iter().map(|value| value.ty.clone()).collect();
    g.reassociates(g.float);
    g.emit_all(&types, op, regions, String::new());
}

fn counted_loop(g: &mut Generator) {
    let ((starts, arguments), trips) = (carried(g), g.between(0..=3));
    let (body, index) = (updated(g, &arguments), g.fresh_name("%i"));
    let [start, end, step] = [0, trips, 1].map(|bound| g.index(bound));
    let header = format!(
        "{index} = {start} to {end} step {step} iter_args({})",
        bindings(&arguments, &starts)
    );
    emit(
        g,
        format!("scf.for {header} -> ({}) {}", types(&starts), block(&body, "scf.yield")),
        &[&body],
    );
}

/// Rewrites a tensor row by row.
fn scan(g: &mut Generator) {
    let x = g.operand(1..=3, |value| value.ty.is_static() && value.ty.shape[0] <= 8);
    let (ty, index) = (&x.ty, g.fresh_name("%i"));
    g.reassociates(g.float);
    let (whole, row_type) = (g.declare(ty.clone()), ty.resized(0, 1));
    let offsets = list((0..ty.rank()).map(|dimension| if dimension == 0 { &index } else { "0" }));
    let spans = format!("[{offsets}] {:?} {:?}", row_type.shape, vec![1; ty.rank()]);
    let body = g.region(std::slice::from_ref(&whole), |g| {
        let row =
            g.emit(&row_type, format!("tensor.extract_slice {x}{spans} : {ty} to {row_type}"));
        let row = update(g, &row);
        vec![g.emit(
            ty,
            format!("tensor.insert_slice {row} into {whole}{spans} : {row_type} into {ty}"),
        )]
    });
    let [start, end, step] = [0, ty.shape[0], 1].map(|bound| g.index(bound));
    let header = format!("{index} = {start} to {end} step {step} iter_args({whole} = {x})");
    emit(g, format!("scf.for {header} -> ({ty}) {}", block(&body, "scf.yield")), &[&body]);
}

fn while_loop(g: &mut Generator) {
    let (starts, arguments) = carried(g);
    let body = updated(g, &arguments);
    let [count, next, goes_on] = ["%i", "%j", "%c"].map(|prefix| g.fresh_name(prefix));
    let [zero, one, two] = [0, 1, 2].map(|bound| g.index(bound));
    let (names, types, lines) = (list(&arguments), types(&starts), indented(&body.statements));
    let declared = list(arguments.iter().map(|argument| format!("{argument}: {}", argument.ty)));
    let op = format!(
        "scf.while ({}, {count} = {zero}) : ({types}, index) -> ({types}, index) {{\n  \
         {goes_on} = arith.cmpi slt, {count}, {two} : index\n  \
         scf.condition({goes_on}) {names}, {count} : {types}, index\n\
         }} do {{\n^bb0({declared}, {count}: index):\n{lines}  \
         {next} = arith.addi {count}, {one} : index\n  \
         scf.yield {}, {next} : {types}, index\n}}",
        bindings(&arguments, &starts),
        list(&body.yielded),
    );
    let counter = g.fresh_name("%n");
    emit(g, format!(", {counter} = {op}"), &[&body]);
}

fn branch(g: &mut Generator) {
    let (x, tested) = (
        g.any(0..=3),
        g.operand(0..=2, |value| value.is_exact && !value.ty.shape.contains(&DYNAMIC)),
    );
    let [then, otherwise] = [(); 2].map(|()| g.region(&[], |g| vec![update(g, &x)]));
    let (element, number) = (tested.ty.element, element_of(g, &tested));
    let zero = g.local(format!("arith.constant {} : {element}", element.literal(0)));
    let condition = g.local(format!(
        "arith.{}, {number}, {zero} : {element}",
        element.either("cmpf ogt", "cmpi sgt")
    ));
    let op = if g.one_in(4) {
        let condition = g.local(format!("tensor.from_elements {condition} : tensor<i1>"));
        let [then, otherwise] = [&then, &otherwise].map(|region| block(region, "tosa.yield"));
        format!("tosa.cond_if {condition} : tensor<i1> -> {} {then} else {otherwise}", x.ty)
    } else {
        format!(
            "scf.if {condition} -> ({}) {} else {}",
            x.ty,
            block(&then, "scf.yield"),
            block(&otherwise, "scf.yield")
        )
    };
    emit(g, op, &[&then, &otherwise]);
}

/// Calls a new function, and sometimes calls it again with other arguments of the same types.
pub(crate) fn call(g: &mut Generator) {
    if g.depth() >= DEPTH {
        return g.step();
    }
    let body = g.region(&[], |g| {
        (0..g.between(1..=2)).for_each(|_| g.step());
        vec![g.latest()]
    });
    let (name, ty) = (g.fresh_name("@callee"), [body.yielded[0].ty.clone()]);
    let (mut function, mut arguments) = g.outline(&name, &body);
    for is_again in [false, true].into_iter().take(g.between(1..=2)) {
        if is_again {
            let other = |argument: Value| {
                if argument.range.is_some() { argument } else { g.argument(argument.ty, None) }
            };
            arguments = arguments.into_iter().map(other).collect();
        }
        let op = format!(
            "func.call {name}({}) : ({}) -> {}",
            list(&arguments),
            types(&arguments),
            ty[0]
        );
        g.reassociates(g.float);
        g.emit_all(&ty, op, &[], std::mem::take(&mut function));
    }
}
