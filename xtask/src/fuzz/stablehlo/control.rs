//! Loops, branches, calls and manual regions.

use super::elementwise::combine;
use super::movement::reversed;
use super::reductions::matmul;
use super::{I32, constant, emit, indices, reducer, scalar};
use crate::fuzz::families::control::{self, DEPTH, bindings, block, call, carried};
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Value, indented, list, typed, types};

pub(super) const OPS: &[Writer] = &[
    counted_loop,
    counted_loop,
    scan,
    scan,
    branch,
    branch,
    call,
    call,
    composite,
    passed_through,
    group,
    manual,
    manual,
];

/// A value of the type of `x` that depends on it.
fn update(g: &mut Generator, x: &Value) -> Value {
    if g.depth() < DEPTH && g.one_in(3) {
        g.step();
    }
    let x = g.used(x.clone());
    match g.between(0..=5) {
        0 => x,
        1 => reversed(g, &x),
        2 | 3 if x.ty.rank() == 2 && x.ty.shape[1] <= 12 => matmul(g, &x),
        _ => combine(g, &x),
    }
}

/// A loop of so many `trips`, in which `write` makes the next `arguments` from them and the counter.
fn repeat(
    g: &mut Generator,
    starts: &[Value],
    arguments: &[Value],
    trips: usize,
    write: impl FnOnce(&mut Generator, &Value) -> Vec<Value>,
) {
    let counter = g.declare(scalar(I32));
    let all = [std::slice::from_ref(&counter), arguments].concat();
    let body = g.region(&all, |g| write(g, &counter));
    let [last, one, next, goes_on, ignored] =
        ["%l", "%o", "%j", "%c", "%n"].map(|prefix| g.fresh_name(prefix));
    let zero = g.local("stablehlo.constant dense<0> : tensor<i32>".into());
    let op = format!(
        ", {ignored} = stablehlo.while({}, {counter} = {zero}) : {types}, tensor<i32>
cond {{
  {last} = stablehlo.constant dense<{trips}> : tensor<i32>
  {goes_on} = stablehlo.compare LT, {counter}, {last} : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.return {goes_on} : tensor<i1>
}} do {{
{}  {one} = stablehlo.constant dense<1> : tensor<i32>
  {next} = stablehlo.add {counter}, {one} : tensor<i32>
  stablehlo.return {}, {next} : {types}, tensor<i32>\n}}",
        bindings(arguments, starts),
        indented(&body.statements),
        list(&body.yielded),
        types = types(starts),
    );
    control::emit(g, op, &[&body]);
}

fn counted_loop(g: &mut Generator) {
    let ((starts, arguments), trips) = (carried(g), g.between(0..=3));
    repeat(g, &starts, &arguments, trips, |g, _| {
        let mut next = Vec::from_iter(arguments.iter().map(|argument| update(g, argument)));
        if next.iter().all(|value| value.ty == next[0].ty) && g.one_in(2) {
            next.reverse();
        }
        next
    });
}

/// Rewrites a stack layer by layer.
fn scan(g: &mut Generator) {
    let x = g.operand(1..=4, |value| value.ty.shape[0] <= 6);
    g.reassociates(g.float);
    let (whole, layer) = (g.declare(x.ty.clone()), x.ty.resized(0, 1));
    repeat(
        g,
        std::slice::from_ref(&x),
        std::slice::from_ref(&whole),
        x.ty.shape[0],
        |g, counter| {
            let zero = constant(g, &scalar(I32), "0");
            let starts =
                || (0..x.ty.rank()).map(|dimension| if dimension == 0 { counter } else { &zero });
            let stack = if g.one_in(2) { &x } else { &whole };
            let read = emit(
                g,
                "dynamic_slice",
                &Vec::from_iter([stack].into_iter().chain(starts())),
                &format!(", sizes = {:?}", layer.shape),
                &layer,
            );
            let changed = update(g, &read);
            vec![emit(
                g,
                "dynamic_update_slice",
                &Vec::from_iter([&whole, &changed].into_iter().chain(starts())),
                "",
                &x.ty,
            )]
        },
    );
}

fn branch(g: &mut Generator) {
    let (x, selector) = (g.any(0..=3), indices(g, Vec::new(), 1));
    let branches =
        Vec::from_iter((0..g.between(1..=3)).map(|_| g.region(&[], |g| vec![update(g, &x)])));
    let regions = list(branches.iter().map(|region| block(region, "stablehlo.return")));
    let head = if branches.len() == 2 && g.one_in(2) {
        let condition =
            g.local(format!("stablehlo.convert {selector} : (tensor<i32>) -> tensor<i1>"));
        format!("\"stablehlo.if\"({condition}) ({regions}) : (tensor<i1>)")
    } else {
        format!("\"stablehlo.case\"({selector}) ({regions}) : (tensor<i32>)")
    };
    control::emit(g, format!("{head} -> {}", x.ty), &Vec::from_iter(&branches));
}

fn composite(g: &mut Generator) {
    let x = g.any(0..=3);
    let (body, name) = (g.region(&[], |g| vec![update(g, &x)]), g.fresh_name("@decomposition"));
    let (function, arguments) = g.outline(&name, &body);
    let op = format!(
        "stablehlo.composite \"fuzz.op\" {} {{decomposition = {name}}} : ({}) -> {}",
        list(&arguments),
        types(&arguments),
        x.ty
    );
    g.reassociates(g.float);
    g.emit_all(std::slice::from_ref(&x.ty), op, &[], function);
}

/// Two values that come out as they go in.
fn passed_through(g: &mut Generator) {
    let pair = [g.any(0..=3), g.any(0..=3)];
    if g.one_in(2) {
        let op = format!("stablehlo.optimization_barrier {}", typed(&pair));
        g.emit_all(&pair.map(|value| value.ty), op, &[], String::new());
    } else {
        let ty = format!("tuple<{}>", types(&pair));
        let tuple = g.local(format!("stablehlo.tuple {} : {ty}", list(&pair)));
        g.emit(
            &pair[1].ty,
            format!("stablehlo.get_tuple_element {tuple}[1] : ({ty}) -> {}", pair[1].ty),
        );
    }
}

fn group(g: &mut Generator) {
    let x = g.any(1..=3);
    let (y, id) = (g.of_type(&x.ty), g.fresh_name(""));
    let members =
        [&x, &y].map(|value| format!("\nsdy.sharding_group {value} group_id={id} : {}", x.ty));
    g.emit(&x.ty, format!("stablehlo.add {x}, {y} : {}{}", x.ty, members.concat()));
}

/// A region that is local along one axis or along all, and has a collective along that one.
fn manual(g: &mut Generator) {
    let x = g.any(1..=3);
    let axes = g.plain_axes().unwrap_or_default();
    let pairs =
        (0..axes.len()).flat_map(|axis| (0..x.ty.rank()).map(move |dimension| (axis, dimension)));
    let pairs = Vec::from_iter(
        pairs.filter(|&(axis, it)| axes[axis].1 > 1 && x.ty.shape[it].is_multiple_of(axes[axis].1)),
    );
    if pairs.is_empty() {
        return drop(combine(g, &x));
    }
    let (axis, dimension) = g.choose(&pairs);
    let (name, size) = axes[axis];
    let (devices, stride): (usize, usize) =
        (axes.iter().map(|it| it.1).product(), axes[axis + 1..].iter().map(|it| it.1).product());
    let firsts = (0..devices).filter(|device| (device / stride).is_multiple_of(size));
    let groups =
        Vec::from_iter(firsts.map(|first| Vec::from_iter((0..size).map(|at| first + at * stride))));
    let channel = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>";
    let among = format!(
        "{channel}, replica_groups = dense<{groups:?}> : tensor<{}x{size}xi64>, use_global_device_ids",
        groups.len()
    );
    let shard = x.ty.resized(dimension, x.ty.shape[dimension] / size);
    let (op, local, stays_split) = match g.between(0..=3) {
        0 => ("\"stablehlo.abs\"(%shard)".into(), &shard, true),
        1 => (
            format!(
                "\"stablehlo.all_reduce\"(%shard) <{{{among}}}> ({})",
                reducer("add", shard.element)
            ),
            &shard,
            false,
        ),
        2 => (
            format!(
                "\"stablehlo.all_gather\"(%shard) <{{all_gather_dim = {dimension} : i64, {among}}}>"
            ),
            &x.ty,
            false,
        ),
        _ => {
            let pairs = Vec::from_iter(groups.iter().flat_map(|group| group.windows(2)));
            let pairs =
                format!("source_target_pairs = dense<{pairs:?}> : tensor<{}x2xi64>", pairs.len());
            (
                format!("\"stablehlo.collective_permute\"(%shard) <{{{channel}, {pairs}}}>"),
                &shard,
                true,
            )
        }
    };
    let is_whole = g.one_in(2);
    let manual =
        list(axes.iter().filter(|it| is_whole || it.0 == name).map(|it| format!("\"{}\"", it.0)));
    let [taken, given] = [true, stays_split].map(|is_split| {
        list((0..x.ty.rank()).map(|it| {
            if it == dimension && is_split { format!("{{\"{name}\"}}") } else { "{}".into() }
        }))
    });
    let ty = if stays_split { &x.ty } else { local };
    g.reassociates(ty.element);
    g.emit(ty, format!(
        "sdy.manual_computation({x}) in_shardings=[<@mesh, [{taken}]>] out_shardings=[<@mesh, [{given}]>] manual_axes={{{manual}}} (%shard: {shard}) {{
  %local = {op} : ({shard}) -> {local}
  sdy.return %local : {local}\n}} : ({}) -> {ty}",
        x.ty
    ));
}
