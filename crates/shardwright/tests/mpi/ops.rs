//! A native program gives the interpreter's values, or is refused at the line of the op.

use std::fs;

use safetensors::Dtype;

use crate::support::{Sandbox, Stored, printed};

/// A function of `arguments` that runs `ops`, and returns each value that is called `%r..`.
fn module(arguments: &str, ops: &str) -> String {
    let results = ops
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("%r"))
        .map(|line| (line.split(' ').next().unwrap(), line.rsplit(' ').next().unwrap()));
    let (names, types): (Vec<_>, Vec<_>) = results.unzip();
    let (names, types) = (names.join(", "), types.join(", "));
    format!("func.func @main({arguments}) -> ({types}) {{{ops}\n  return {names} : {types}\n}}\n")
}

#[track_caller]
fn agrees(arguments: &str, ops: &str) {
    let text = Sandbox::new(&module(arguments, ops)).succeed("check --backend mpi model.mlir");
    assert!(text.contains("right: the results match"), "{text}");
}

#[test]
fn data_moves_in_tiles_and_by_indices() {
    agrees(
        "%x: tensor<5x6xf32>, %d: tensor<?x6xf32>, %u: tensor<2x6xf32>",
        "
        %pad = arith.constant 7.0 : f32
        %tiles = tensor.empty() : tensor<2x3x4x2xf32>
        %r0 = linalg.pack %x padding_value(%pad : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %tiles : tensor<5x6xf32> -> tensor<2x3x4x2xf32>
        %plain = tensor.empty() : tensor<5x6xf32>
        %r1 = linalg.unpack %r0 outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %plain : tensor<2x3x4x2xf32> -> tensor<5x6xf32>
        %points = arith.constant dense<[[[4, 1]], [[0, 5]], [[2, 2]]]> : tensor<3x1x2xi64>
        %r2 = tensor.gather %x[%points] gather_dims([0, 1]) : (tensor<5x6xf32>, tensor<3x1x2xi64>) -> tensor<3x1xf32>
        %lines = arith.constant dense<[[3], [0]]> : tensor<2x1xindex>
        %r3 = tensor.gather %d[%lines] gather_dims([1]) : (tensor<?x6xf32>, tensor<2x1xindex>) -> tensor<2x?x1xf32>
        %r4 = tensor.scatter %u into %x[%lines] scatter_dims([0]) unique : (tensor<2x6xf32>, tensor<5x6xf32>, tensor<2x1xindex>) -> tensor<5x6xf32>
        %r5 = tensor.bitcast %d : tensor<?x6xf32> to tensor<?x6xui32>",
    );
}

#[test]
fn a_transposed_convolution_pads_crops_and_centres() {
    agrees(
        "%x: tensor<2x3x4x2xf32>, %w: tensor<3x2x3x2xf32>, %b: tensor<1xf32>, \
         %q: tensor<1x2x2x3xi8>, %v: tensor<2x3x3x3xi8>, %c: tensor<2xi32>",
        r#"
        %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
        %r0 = tosa.transpose_conv2d %x, %w, %b, %z, %z {acc_type = f32, out_pad = array<i64: 1, 0, -1, 2>, stride = array<i64: 3, 2>} : (tensor<2x3x4x2xf32>, tensor<3x2x3x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x9x10x3xf32>
        %p = "tosa.const"() <{values = dense<-5> : tensor<1xi8>}> : () -> tensor<1xi8>
        %r1 = tosa.transpose_conv2d %q, %v, %c, %p, %p {acc_type = i32, out_pad = array<i64: 0, -1, 0, 0>, stride = array<i64: 1, 2>} : (tensor<1x2x2x3xi8>, tensor<2x3x3x3xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x5x2xi32>"#,
    );
}

#[test]
fn a_resize_may_start_before_its_input() {
    let resize = |number, x, mode, from, to| {
        format!(
            "\n%r{number} = tosa.resize %{x}, %scale, %offset, %border {{mode = {mode}}} : \
             (tensor<1x3x2x2x{from}>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x9x4x2x{to}>"
        )
    };
    let shapes = "
        %scale = tosa.const_shape {values = dense<[6, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
        %offset = tosa.const_shape {values = dense<[-2, -3]> : tensor<2xindex>} : () -> !tosa.shape<2>
        %border = tosa.const_shape {values = dense<[2, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>";
    let ops = [
        shapes.to_owned(),
        resize(0, "q", "BILINEAR", "i8", "i32"),
        resize(1, "q", "NEAREST_NEIGHBOR", "i8", "i8"),
        resize(2, "x", "BILINEAR", "f32", "f32"),
    ];
    agrees("%q: tensor<1x3x2x2xi8>, %x: tensor<1x3x2x2xf32>", &ops.concat());
}

#[test]
fn unsigned_integers_keep_their_values() {
    agrees(
        "%x: tensor<4xf32>",
        r#"
        %u = "tosa.const"() <{values = dense<[0, 127, 128, 255]> : tensor<4xui8>}> : () -> tensor<4xui8>
        %r0 = tosa.reverse %u {axis = 0 : i32} : (tensor<4xui8>) -> tensor<4xui8>
        %r1 = tosa.cast %r0 : (tensor<4xui8>) -> tensor<4xf16>
        %r2 = tosa.cast %u : (tensor<4xui8>) -> tensor<4xi32>
        %far = arith.constant dense<[-9.0, 2.5, 200.0, 900.0]> : tensor<4xf32>
        %f = arith.addf %far, %x : tensor<4xf32>
        %r3 = tosa.cast %f : (tensor<4xf32>) -> tensor<4xui8>
        %m = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
        %s = "tosa.const"() <{values = dense<30> : tensor<1xi8>}> : () -> tensor<1xi8>
        %in = "tosa.const"() <{values = dense<128> : tensor<1xui8>}> : () -> tensor<1xui8>
        %out = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
        %r4 = tosa.rescale %u, %m, %s, %in, %out {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : (tensor<4xui8>, tensor<1xi32>, tensor<1xi8>, tensor<1xui8>, tensor<1xi8>) -> tensor<4xi8>"#,
    );
}

#[test]
fn special_values_come_out_bit_for_bit() {
    const INF: f32 = f32::INFINITY;
    let sandbox = Sandbox::new(&module(
        "%x: tensor<4x2xf32>",
        r#"
        %r0 = tosa.reduce_max %x {axis = 1 : i32} : (tensor<4x2xf32>) -> tensor<4x1xf32>
        %r1 = tosa.reduce_min %x {axis = 1 : i32, nan_mode = IGNORE} : (tensor<4x2xf32>) -> tensor<4x1xf32>
        %four = tosa.const_shape {values = dense<[1, 4, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
        %image = tosa.reshape %x, %four : (tensor<4x2xf32>, !tosa.shape<4>) -> tensor<1x4x2x1xf32>
        %r2 = tosa.max_pool2d %image {kernel = array<i64: 1, 3>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, nan_mode = IGNORE} : (tensor<1x4x2x1xf32>) -> tensor<1x4x1x1xf32>
        %zero = "tosa.const"() <{values = dense<0.0> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
        %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
        %r3 = tosa.mul %r0, %zero, %shift : (tensor<4x1xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<4x1xf32>
        %r4 = tosa.argmax %x {axis = 1 : i32} : (tensor<4x2xf32>) -> tensor<4xi32>
        %r5 = tosa.argmax %x {axis = 1 : i32, nan_mode = IGNORE} : (tensor<4x2xf32>) -> tensor<4xi32>"#,
    ));
    let rows = [-INF, -INF, -INF, f32::MIN, 0.0, -0.0, f32::NAN, INF];
    let bytes = rows.into_iter().flat_map(f32::to_le_bytes).collect();
    let results = sandbox.run("", &[Stored { dtype: Dtype::F32, shape: vec![4, 2], bytes }]);
    let text = |stored: &Stored| {
        format!(
            "{:?}",
            Vec::from_iter(stored.bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)))
        )
    };
    assert_eq!(text(&results[0]), "[-inf, -3.4028235e38, 0.0, NaN]");
    assert_eq!(text(&results[1]), "[-inf, -inf, -0.0, inf]");
    assert_eq!(text(&results[2]), "[-inf, -3.4028235e38, 0.0, inf]");
    assert_eq!(text(&results[3]), "[NaN, -0.0, 0.0, NaN]");
    assert_eq!(results[4..], [Stored::i32(&[4], [0, 1, 0, 0]), Stored::i32(&[4], [0, 1, 0, 1])]);
}

#[test]
fn what_cannot_be_compiled_is_refused_at_its_line() {
    for op in [
        r#"%r = "acme.blur"(%x) : (tensor<4xf32>) -> tensor<4xf32>"#,
        r#""acme.log"(%x) : (tensor<4xf32>) -> ()"#,
        r#"%r = "acme.scalar"() : () -> i32"#,
        "%r = tosa.maximum %u, %u : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xui8>",
        r#"%r = tosa.custom %x {domain_name = "a", operator_name = "b", implementation_attrs = ""} : (tensor<4xf32>) -> tensor<4xf32>"#,
    ] {
        let ops = format!("\n// A comment.\n%r0 = arith.negf %x : tensor<4xf32>\n{op}");
        let sandbox = Sandbox::new(&module("%x: tensor<4xf32>, %u: tensor<4xui8>", &ops));
        let text = printed(sandbox.command("build model.mlir -o model").output().unwrap(), false);
        assert!(text[text.find("error: ").unwrap()..].contains("model.mlir:4:"), "{text}");
    }
}

#[test]
fn no_build_or_run_replaces_a_file_of_the_user() {
    let sandbox =
        Sandbox::new(&module("%x: tensor<2xi32>", "\n%r = arith.addi %x, %x : tensor<2xi32>"));
    sandbox.write_inputs(&[Stored::iota(&[2])]);
    fs::create_dir(sandbox.path("own")).unwrap();
    fs::write(sandbox.path("own/main.c"), "mine").unwrap();
    for _again in 0..2 {
        sandbox.succeed("build model.mlir -o model --keep kept");
    }
    let before = sandbox.listing();
    for words in [
        "build model.mlir -o model --keep .",
        "build model.mlir -o model --keep own",
        "build model.mlir -o model.mlir",
        "run model.mlir --inputs in.safetensors -o ./in.safetensors",
    ] {
        assert!(printed(sandbox.command(words).output().unwrap(), false).contains("overwrite"));
    }
    assert_eq!(sandbox.listing(), before);

    let link =
        |target| std::os::unix::fs::symlink(target, sandbox.path("out.safetensors")).unwrap();
    link("in.safetensors");
    assert!(printed(sandbox.launch(1), false).contains("its input"));
    fs::remove_file(sandbox.path("out.safetensors")).unwrap();
    link("new.safetensors");
    printed(sandbox.launch(1), true);
    assert!(sandbox.path("out.safetensors").is_symlink());
    assert_eq!(sandbox.results(), [Stored::i32(&[2], [0, 2])]);
}

#[test]
fn what_torch_mlir_prints_beside_linalg_is_compiled() {
    for name in ["running_sum", "cache_update", "scattered_sums", "global_state"] {
        let path = format!("{}/../../testdata/partition/{name}.mlir", env!("CARGO_MANIFEST_DIR"));
        Sandbox::new(&fs::read_to_string(path).unwrap()).succeed("check --backend mpi model.mlir");
    }
    let sort = "!keys = tensor<2x13xi8>
        !values = tensor<2x13xf32>
        // input 0: int 0 5
        func.func @main(%k: !keys, %v: !values) -> (!keys, !values) {
          %r:2 = tm_tensor.sort dimension(1) outs(%k, %v : !keys, !values) {
          ^bb0(%a: i8, %b: i8, %x: f32, %y: f32):
            %is_in_order = arith.cmpi sge, %a, %b : i8
            tm_tensor.yield %is_in_order : i1
          } -> !keys, !values
          return %r#0, %r#1 : !keys, !values
        }";
    Sandbox::new(sort).succeed("check --backend mpi model.mlir");
}
