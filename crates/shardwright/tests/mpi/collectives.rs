//! Each shard op gives on real ranks what it gives in the interpreter.

use std::fmt::Write;

use safetensors::Dtype;
use shardwright_interpreter::{Element, Parameter, Program, Settings, Tensor};
use shardwright_ir::Scalar;

use crate::support::{Sandbox, Stored, layout};

/// So small that every tensor goes in several pieces, as one of 2^31 elements does.
const TINY_PIECES: &str = "--mpicc-arg=-DSHARDWRIGHT_PIECE_BYTES=96";
const DEVICES: usize = 4;

/// Functions from `%x` to `%y`, on a grid of 2x2 that is also a line of 4.
#[derive(Default)]
struct Cases {
    /// The shape and element type of `%x` and of `%y`, and the ops between them.
    list: Vec<(String, String, String)>,
}

impl Cases {
    fn add(&mut self, input: &str, result: &str, ops: &str) {
        self.list.push((input.into(), result.into(), ops.into()));
    }

    /// One op whose types are written `input -> result`.
    fn op(&mut self, input: &str, result: &str, op: &str) {
        self.add(input, result, &format!("%y = shard.{op} : tensor<{input}> -> tensor<{result}>"));
    }

    /// One op whose types are written `(input) -> result`.
    fn rooted(&mut self, input: &str, result: &str, op: &str) {
        self.add(
            input,
            result,
            &format!("%y = shard.{op} : (tensor<{input}>) -> tensor<{result}>"),
        );
    }

    /// Each device has its own rows of every argument and result.
    fn module(&self) -> String {
        let port = |ty: &str| {
            let mut sizes: Vec<usize> = ty.split('x').map_while(|size| size.parse().ok()).collect();
            sizes[0] *= DEVICES;
            format!(
                "tensor<{ty}> {}",
                layout(format!("{sizes:?}").trim_matches(['[', ']']), "[[0, 1]]", "")
            )
        };
        let mut text = String::from("shard.grid @g(shape = 2x2)\nshard.grid @line(shape = 4)\n");
        let mut lists: [Vec<String>; 5] = Default::default();
        for (n, (x, y, ops)) in self.list.iter().enumerate() {
            writeln!(text, "func.func private @case{n}(%x: tensor<{x}>) -> tensor<{y}> {{\n{ops}\nreturn %y : tensor<{y}>\n}}").unwrap();
            let call = format!("%y{n} = call @case{n}(%x{n}) : (tensor<{x}>) -> tensor<{y}>\n");
            let items = [
                format!("%x{n}: {}", port(x)),
                port(y),
                format!("%y{n}"),
                format!("tensor<{y}>"),
                call,
            ];
            lists.iter_mut().zip(items).for_each(|(list, item)| list.push(item));
        }
        let calls = lists[4].concat();
        let [arguments, results, values, types, _] = lists.map(|list| list.join(", "));
        text + &format!(
            "func.func @main({arguments}) -> ({results}) {{\n{calls}return {values} : {types}\n}}\n"
        )
    }

    fn check(&self, flags: &[&str]) {
        let text = self.module();
        let file = shardwright_syntax::parse_file(&text.clone().into()).unwrap();
        let program = Program::new(&file.parsed.body, Settings::default()).unwrap();
        let (parameters, mut random) = (program.parameters().unwrap(), fastrand::Rng::with_seed(8));
        let inputs: Vec<Vec<Tensor>> = (0..DEVICES)
            .map(|_| parameters.iter().map(|it| random_tensor(it, &mut random)).collect())
            .collect();
        let stored: Vec<Stored> = (0..parameters.len())
            .map(|n| stacked(inputs.iter().map(|device| &device[n])))
            .collect();
        let outcomes = program.run_on_devices(inputs, &|_| {}).unwrap();

        let sandbox = Sandbox::new(&text);
        for flags in flags {
            let results = sandbox.run(&format!("--partitioned {flags}"), &stored);
            assert_eq!(results.len(), self.list.len());
            for (n, result) in results.iter().enumerate() {
                let found = Tensor::from_bytes(
                    outcomes[0].results[n].scalar(),
                    &result.shape,
                    &result.bytes,
                )
                .unwrap();
                let expected: Vec<Element> =
                    outcomes.iter().flat_map(|device| device.results[n].elements()).collect();
                assert_eq!(expected.len(), found.elements().len());
                assert!(
                    expected.iter().any(|element| element.bits().is_some()),
                    "{}",
                    self.list[n].2
                );
                for (index, (expected, found)) in
                    expected.into_iter().zip(found.elements()).enumerate()
                {
                    let is_nan = |element: Element| element.number().is_some_and(f64::is_nan);
                    let agrees = expected.bits().is_none()
                        || expected == found
                        || is_nan(expected) && is_nan(found);
                    assert!(
                        agrees,
                        "element {index} is {found}, not {expected}, with `{flags}` in\n{}",
                        self.list[n].2
                    );
                }
            }
        }
    }
}

/// Floats are such that the order of a sum or a product does not matter.
fn random_tensor(parameter: &Parameter, random: &mut fastrand::Rng) -> Tensor {
    let (scalar, shape) =
        (parameter.scalar, parameter.shape.iter().map(|&size| size as usize).collect::<Vec<_>>());
    let element = |_| match random.u8(..32) {
        _ if !scalar.is_float() => random.u64(..) & scalar.mask(),
        0 => scalar.float_bits(f64::NAN),
        1 => scalar.float_bits(f64::NEG_INFINITY),
        2..8 => scalar.float_bits(-0.0),
        _ => scalar.float_bits(f64::from(random.i8(-4..=4)) / 2.0),
    };
    Tensor::from_bits(
        scalar,
        &shape,
        (0..shape.iter().product::<usize>()).map(element).collect::<Vec<_>>(),
    )
    .unwrap()
}

fn stacked<'a>(shards: impl Iterator<Item = &'a Tensor>) -> Stored {
    let shards: Vec<&Tensor> = shards.collect();
    let mut shape = shards[0].shape().to_vec();
    shape[0] *= shards.len();
    let dtype = match shards[0].scalar() {
        Scalar::Int(1) => Dtype::BOOL,
        Scalar::Int(8) => Dtype::I8,
        Scalar::Int(16) => Dtype::I16,
        Scalar::Int(32) => Dtype::I32,
        Scalar::Unsigned(8) => Dtype::U8,
        Scalar::Unsigned(32) => Dtype::U32,
        Scalar::Unsigned(64) => Dtype::U64,
        Scalar::F16 => Dtype::F16,
        Scalar::Bf16 => Dtype::BF16,
        Scalar::F32 => Dtype::F32,
        Scalar::F64 => Dtype::F64,
        _ => Dtype::I64,
    };
    Stored { dtype, shape, bytes: shards.iter().flat_map(|shard| shard.to_bytes()).collect() }
}

#[test]
fn data_moves_along_every_dimension_and_list_of_axes() {
    let mut cases = Cases::default();
    for (axes, size, root, element) in [("[0]", 2, "[1]", "i8"), ("[1, 0]", 4, "[0, 1]", "i32")] {
        let on = format!("%x on @g grid_axes = {axes}");
        let ty = |scales: [f32; 3]| {
            let [a, b, c] = [0, 1, 2].map(|dim| [4.0, 8.0, 12.0][dim] * scales[dim]);
            format!("{a}x{b}x{c}x{element}")
        };
        let scaled =
            |dim: usize, by: f32| std::array::from_fn(|other| if other == dim { by } else { 1.0 });
        let (x, size) = (&ty([1.0; 3]), size as f32);
        cases.rooted(x, x, &format!("broadcast {on} root = {root}"));
        cases.rooted(x, x, &format!("reduce {on} root = {root}"));
        for dim in 0..3 {
            let (more, less) = (&ty(scaled(dim, size)), &ty(scaled(dim, 1.0 / size)));
            cases.op(x, more, &format!("all_gather {on} gather_axis = {dim}"));
            cases.op(x, less, &format!("all_slice {on} slice_axis = {dim}"));
            cases.op(x, less, &format!("reduce_scatter {on} scatter_axis = {dim}"));
            cases.rooted(x, more, &format!("gather {on} gather_axis = {dim} root = {root}"));
            cases.rooted(x, less, &format!("scatter {on} scatter_axis = {dim} root = {root}"));
            for concat in 0..3 {
                let mut scales = scaled(dim, 1.0 / size);
                scales[concat] *= size;
                cases.op(
                    x,
                    &ty(scales),
                    &format!("all_to_all {on} split_axis = {dim} concat_axis = {concat}"),
                );
            }
        }
    }
    cases.check(&["", TINY_PIECES]);
}

#[test]
fn every_reduction_works_on_every_element_type() {
    let mut cases = Cases::default();
    for element in [
        "i1", "i8", "i16", "i32", "i64", "index", "ui8", "ui32", "ui64", "f16", "bf16", "f32",
        "f64",
    ] {
        let more: &[&str] = match element {
            "f16" | "bf16" | "f32" | "f64" => &["average"],
            "i1" => &["bitwise_and", "bitwise_or", "bitwise_xor"],
            _ => &["average", "bitwise_and", "bitwise_or", "bitwise_xor"],
        };
        for kind in ["sum", "product", "max", "min"].iter().chain(more) {
            let ty = &format!("128x{element}");
            cases.op(ty, ty, &format!("all_reduce %x on @line grid_axes = [0] reduction = {kind}"));
        }
    }
    for (from, to) in
        [("i8", "i32"), ("f16", "f32"), ("f32", "f64"), ("f32", "bf16"), ("i64", "i16")]
    {
        let (x, on) = (&format!("64x{from}"), "%x on @g grid_axes = [0, 1]");
        cases.op(x, &format!("64x{to}"), &format!("all_reduce {on}"));
        cases.op(
            x,
            &format!("16x{to}"),
            &format!("reduce_scatter {on} reduction = max scatter_axis = 0"),
        );
    }
    cases.check(&[""]);
}

#[test]
fn shifts_halos_and_sends_need_no_buffering() {
    let mut cases = Cases::default();
    // Far more than a library sends before the receiver is ready.
    let large = "300x300xi32";
    for shift in ["1 rotate", "-7 rotate", "4 rotate", "-1", "3"] {
        cases.op(
            large,
            large,
            &format!("shift %x on @line grid_axes = [0] shift_axis = 0 offset = {shift}"),
        );
    }
    for (axes, halos) in [("[[0], [1]]", "[100, 2, 1, 90]"), ("[[], [1, 0]]", "[0, 3]")] {
        cases.add(large, large, &format!("%y = shard.update_halo %x on @g split_axes = {axes} halo_sizes = {halos} : tensor<{large}>"));
    }
    let ring = format!(
        "%me = shard.process_linear_index on @line : index
         %next = affine.apply affine_map<(d) -> ((d + 1) mod 4)>(%me)
         %row = affine.apply affine_map<(d) -> (((d + 3) mod 4) floordiv 2)>(%me)
         %column = affine.apply affine_map<(d) -> ((d + 1) mod 2)>(%me)
         %twice = arith.addi %x, %x : tensor<{large}>
         %s0 = shard.send %x on @line grid_axes = [0] destination = [%next] : (tensor<{large}>, index) -> tensor<{large}>
         %s1 = shard.send %twice on @line grid_axes = [0] destination = [%next] : (tensor<{large}>, index) -> tensor<{large}>
         %first = shard.recv %x on @g grid_axes = [0, 1] source = [%row, %column] : (tensor<{large}>, index, index) -> tensor<{large}>
         %second = shard.recv %x on @g grid_axes = [0, 1] source = [%row, %column] : (tensor<{large}>, index, index) -> tensor<{large}>
         %y = arith.subi %first, %second : tensor<{large}>"
    );
    cases.add(large, large, &ring);
    cases.check(&["", "--mpicc-arg=-DSHARDWRIGHT_PIECE_BYTES=100000"]);
}

impl Cases {
    /// `ops` make `%got` of `%part`, the first columns of `%x`. `T` stands for the type of both, and
    /// `width` is their number as an expression of the device `d`.
    fn on_columns(&mut self, width: &str, ops: &str) {
        let (ty, dynamic) = ("2x16xi32", "tensor<2x?xi32>");
        let ops = format!(
            "%me = shard.process_linear_index on @line : index
             %width = affine.apply affine_map<(d) -> ({width})>(%me)
             %part = tensor.extract_slice %x[0, 0] [2, %width] [1, 1] : tensor<{ty}> to {dynamic}
             {}
             %c1 = arith.constant 1 : index
             %size = tensor.dim %got, %c1 : {dynamic}
             %zero = arith.constant dense<0> : tensor<{ty}>
             %y = tensor.insert_slice %got into %zero[0, 0] [2, %size] [1, 1] : {dynamic} into tensor<{ty}>",
            ops.replace('T', dynamic)
        );
        self.add(ty, ty, &ops);
    }
}

const ON_LINE: &str = "%part on @line grid_axes = [0]";

#[test]
fn sizes_may_be_dynamic() {
    let mut cases = Cases::default();
    for (name, rest) in [
        ("all_gather", "gather_axis = 1 : T"),
        ("all_reduce", ": T"),
        ("all_slice", "slice_axis = 1 : T"),
        ("all_to_all", "split_axis = 1 concat_axis = 1 : T"),
        ("broadcast", "root = [2] : (T)"),
        ("reduce_scatter", "scatter_axis = 1 : T"),
        ("scatter", "scatter_axis = 1 root = [3] : (T)"),
        ("shift", "shift_axis = 0 offset = 1 rotate : T"),
    ] {
        cases.on_columns("4", &format!("%got = shard.{name} {ON_LINE} {rest} -> T"));
    }
    cases.check(&[TINY_PIECES]);
}

#[test]
fn dynamic_sizes_may_differ_between_devices() {
    let mut cases = Cases::default();
    let mirror = format!(
        "%peer = affine.apply affine_map<(d) -> (3 - d)>(%me)
         %sent = shard.send {ON_LINE} destination = [%peer] : (T, index) -> T
         %got = shard.recv {ON_LINE} source = [%peer] : (T, index) -> T"
    );
    // The ops, and for each device those whose parts it gets.
    let sources: [(String, [&[i32]; DEVICES]); 4] = [
        (format!("%got = shard.all_gather {ON_LINE} gather_axis = 1 : T -> T"), [&[0, 1, 2, 3]; 4]),
        (format!("%got = shard.broadcast {ON_LINE} root = [2] : (T) -> T"), [&[2]; 4]),
        (
            format!("%got = shard.shift {ON_LINE} shift_axis = 0 offset = 1 rotate : T -> T"),
            [&[3], &[0], &[1], &[2]],
        ),
        (mirror, [&[3], &[2], &[1], &[0]]),
    ];
    sources.iter().for_each(|(ops, _)| cases.on_columns("d", ops));
    let row = |row: i32, devices: &[i32]| {
        let part = |&device: &i32| (0..device).map(move |column| (2 * device + row) * 16 + column);
        devices.iter().flat_map(part).chain(std::iter::repeat(0)).take(16).collect::<Vec<_>>()
    };
    let expected = sources.map(|(_, sources)| {
        Stored::i32(&[8, 16], sources.iter().flat_map(|it| [row(0, it), row(1, it)].concat()))
    });
    let inputs = vec![Stored::iota(&[8, 16]); expected.len()];
    assert_eq!(Sandbox::new(&cases.module()).run("--partitioned", &inputs), expected);
}

#[test]
fn queries_describe_the_device() {
    let mut cases = Cases::default();
    let mut add = |ops: &str| {
        let own = "%at:2 = shard.process_multi_index on @g : index, index";
        cases.add(
            "1xi8",
            "2xindex",
            &format!("{own}\n{ops}\n%y = tensor.from_elements %r#0, %r#1 : tensor<2xindex>"),
        );
    };
    add("%r:2 = shard.process_multi_index on @g axes = [1, 0] : index, index");
    add("%r:2 = shard.grid_shape @g : index, index");
    add(
        "%r:2 = shard.neighbors_linear_indices on @g[%at#0, %at#1] split_axes = [0] : index, index",
    );
    for sharding in [
        "[[1], [0]] halo_sizes = [1, 2, 0, 3]",
        "[[], [1, 0]] sharded_dims_offsets = [0, 1, 3, 3, 9]",
    ] {
        add(&format!(
            "%s = shard.sharding @g split_axes = {sharding} : !shard.sharding
             %r:2 = shard.shard_shape dims = [7, 9] sharding = %s device = [%at#0, %at#1] : index, index"
        ));
    }
    cases.check(&[""]);
}
