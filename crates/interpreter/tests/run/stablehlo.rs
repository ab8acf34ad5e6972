use shardwright_interpreter::{Contract, Expected, Program, Settings, Tensor, Tolerance};
use shardwright_ir::Scalar;

use crate::{check, check_op, check_with, parse, show};

/// A region that applies `op` to two elements of type `element`.
fn reducer(op: &str, element: &str) -> String {
    let ty = format!("tensor<{element}>");
    format!(
        "{{ ^bb0(%p: {ty}, %q: {ty}): %s = stablehlo.{op} %p, %q : {ty}\n stablehlo.return %s : {ty} }}"
    )
}

fn comparator(direction: &str) -> String {
    format!(
        "{{ ^bb0(%p: tensor<i32>, %q: tensor<i32>):
           %s = stablehlo.compare {direction}, %p, %q : (tensor<i32>, tensor<i32>) -> tensor<i1>
           stablehlo.return %s : tensor<i1> }}"
    )
}

#[test]
fn integers_have_a_result_for_every_operand() {
    let operands = ["[7, -128, -8] : 3xi8", "[0, -1, 9] : 3xi8"];
    for (op, expected) in [
        ("divide", "3: -1 -128 0"),
        ("remainder", "3: 7 0 -8"),
        ("shift_left", "3: 7 0 0"),
        ("shift_right_arithmetic", "3: 7 -1 -1"),
        ("power", "3: 1 0 0"),
    ] {
        check_op(&format!("stablehlo.{op} %a, %b : R"), &operands, "3xi8", expected);
    }
    let floats = ["[-1.0e9, 0x7FC00000, 2.9, 1.0e9] : 4xf32"];
    check_op("stablehlo.convert %a : (A) -> R", &floats, "4xui8", "4: 0 0 2 255");
}

#[test]
fn a_fused_product_and_sum_is_rounded_once() {
    let operands = ["[4097.0] : 1xf32", "[-16785408.0] : 1xf32"];
    check_op("stablehlo.fma %a, %a, %b : R", &operands, "1xf32", "1: 1.0");
}

#[test]
fn complex_numbers_multiply_and_transform() {
    let (signal, ty) = (["[(1.0, 2.0), (3.0, -1.0)] : 2xcomplex<f64>"], "2xcomplex<f64>");
    check_op("stablehlo.multiply %a, %a : R", &signal, ty, "2x2: -3.0 4.0 8.0 -6.0");
    check_op("stablehlo.reverse %a, dims = [0] : R", &signal, ty, "2x2: 3.0 -1.0 1.0 2.0");
    let inverse = "stablehlo.fft %a, type = IRFFT, length = [4] : (A) -> R";
    let spectrum = ["[(10.0, 0.0), (-2.0, 2.0), (-2.0, 0.0)] : 3xcomplex<f32>"];
    check_op(inverse, &spectrum, "4xf32", "4: 1.0 2.0 3.0 4.0");
}

#[test]
fn special_functions_have_their_known_values() {
    check_op("chlo.digamma %a : A -> R", &["1.0 : f32"], "f32", "-0.5772157");
    check_op("chlo.erf_inv %a : A -> R", &["-0.5 : f32"], "f32", "-0.47693628");
    check_op("chlo.zeta %a, %b : A, B -> R", &["2.0 : f32", "1.0 : f32"], "f32", "1.644934");
    check_op("chlo.polygamma %a, %b : A, B -> R", &["2.0 : f32", "1.0 : f32"], "f32", "-2.4041138");
}

#[test]
fn a_gather_clamps_and_a_scatter_drops() {
    let gather =
        "\"stablehlo.gather\"(%a, %b) <{dimension_numbers = #stablehlo.gather<offset_dims = [1],
        start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 2>}> : (A, B) -> R";
    let (table, starts) = ("[1, 2, 3, 4] : 4xi32", "[-1, 1, 3, 1] : 4xi32");
    check_op(gather, &[table, starts], "4x2xi32", "4x2: 1 2 2 3 3 4 2 3");
    let scatter = format!(
        "\"stablehlo.scatter\"(%a, %b, %c) <{{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
         scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> ({}) : (A, B, C) -> R",
        reducer("add", "i32")
    );
    check_op(&scatter, &[table, starts, "10 : 4x2xi32"], "4xi32", "4: 1 22 23 4");
}

#[test]
fn windows_are_dilated_padded_and_grouped() {
    let convolution = "stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
        window = {pad = [[1, 0]], lhs_dilate = [2], reverse = [true]}
        {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (A, B) -> R";
    let operands = ["[[[1, 2], [3, 4]]] : 1x2x2xi32", "[[[1, 10]], [[2, 20]]] : 2x1x2xi32"];
    check_op(convolution, &operands, "1x3x2xi32", "1x3x2: 1 20 2 40 3 40");
    let window = "window_dimensions = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>";
    let (sum, operand, zero) = (reducer("add", "i32"), "[5, 1, 2] : 3xi32", "0 : i32");
    let pool = format!("\"stablehlo.reduce_window\"(%a, %b) <{{{window}}}> ({sum}) : (A, B) -> R");
    check_op(&pool, &[operand, zero], "3xi32", "3: 5 6 3");
    let unpool = format!(
        "\"stablehlo.select_and_scatter\"(%a, %b, %c) <{{{window}}}> ({}, {sum}) : (A, B, C) -> R",
        comparator("GE")
    );
    check_op(&unpool, &[operand, "[1, 10, 100] : 3xi32", zero], "3xi32", "3: 11 0 100");
}

#[test]
fn every_length_sorts() {
    let sort = format!(
        "\"stablehlo.sort\"(%a) <{{dimension = 0 : i64}}> ({}) : (A) -> R",
        comparator("LT")
    );
    let mut random = fastrand::Rng::with_seed(0);
    for length in 1..40 {
        let mut numbers = Vec::from_iter((0..length).map(|_| random.u8(..20)));
        let operand = format!("{numbers:?} : {length}xi32");
        numbers.sort_unstable();
        let expected = Vec::from_iter(numbers.iter().map(u8::to_string)).join(" ");
        check_op(&sort, &[&operand], &format!("{length}xi32"), &format!("{length}: {expected}"));
    }
}

#[test]
fn solvers_and_normalisation_follow_their_formulas() {
    let matrix = "[[4.0, 99.0], [2.0, 10.0]] : 2x2xf32";
    check_op(
        "stablehlo.cholesky %a, lower = true : R",
        &[matrix],
        "2x2xf32",
        "2x2: 2.0 0.0 1.0 3.0",
    );
    let solve = "stablehlo.custom_call @lapack_strsm_ffi(%a, %b) {mhlo.backend_config =
        {diag = 78 : ui8, side = 76 : ui8, trans_x = 84 : ui8, uplo = 76 : ui8}} : (A, B) -> R";
    check_op(solve, &[matrix, "[[8.0], [20.0]] : 2x1xf32"], "2x1xf32", "2x1: 1.0 2.0");
    check(
        "%x = stablehlo.constant dense<[[1.0], [5.0]]> : tensor<2x1xf32>
         %ten = stablehlo.constant dense<10.0> : tensor<1xf32>
         %r:3 = \"stablehlo.batch_norm_training\"(%x, %ten, %ten) <{epsilon = 12.0 : f32, feature_index = 1 : i64}>
           : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>) -> (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>)
         return %r#0, %r#1, %r#2 : tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>",
        "2x1: 5.0 15.0 | 1: 3.0 | 1: 4.0",
    );
}

#[test]
fn an_unknown_custom_call_is_named_and_an_expectation_can_fail() {
    let call = "stablehlo.custom_call @acme(%a) : (A) -> R";
    check_op(call, &["1 : i32"], "i32", "stablehlo.custom_call: cannot run the custom call @acme");
    check(
        "%x = stablehlo.constant dense<1.0> : tensor<f32>
         check.expect_almost_eq_const %x, dense<1.001> : tensor<f32>
         return %x : tensor<f32>",
        "check.expect_almost_eq_const: assertion failed: element 0 is 1.0, not 1.001",
    );
}

#[test]
fn a_manual_region_is_local_along_its_own_axes() {
    check_with(
        "sdy.mesh @mesh = <[\"x\"=2, \"y\"=2]>",
        "%x = stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
         %r = sdy.manual_computation(%x) in_shardings=[<@mesh, [{\"x\", \"y\"}]>] out_shardings=[<@mesh, [{\"x\"}]>]
             manual_axes={\"x\"} (%a: tensor<2xi32>) {
           %b = \"stablehlo.collective_permute\"(%a) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
               source_target_pairs = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>}> : (tensor<2xi32>) -> tensor<2xi32>
           sdy.return %b : tensor<2xi32>
         } : (tensor<4xi32>) -> tensor<4xi32>
         return %r : tensor<4xi32>",
        "4: 0 0 1 2",
    );
}

#[test]
fn devices_follow_sub_axes_and_the_order_of_the_mesh() {
    let (mesh, halves) =
        ("sdy.mesh @mesh = <[\"x\"=4], device_ids=[3, 2, 1, 0]>", "<@mesh, [{\"x\":(2)2}]>");
    let whole = parse(&format!(
        "{mesh} func.func @main(%x: tensor<4xi32> {{sdy.sharding = #sdy.sharding{halves}}}) -> tensor<4xi32> {{
           return %x : tensor<4xi32> }}"
    ));
    let verdict = |groups: &str| {
        let partitioned = parse(&format!(
            "{mesh} func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {{
               %r = sdy.manual_computation(%x) in_shardings=[{halves}] out_shardings=[<@mesh, [{{}}]>]
                   manual_axes={{\"x\"}} (%a: tensor<2xi32>) {{
                 %b = \"stablehlo.all_gather\"(%a) <{{all_gather_dim = 0 : i64, use_global_device_ids,
                     channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
                     replica_groups = dense<{groups}> : tensor<2x2xi64>}}> : (tensor<2xi32>) -> tensor<4xi32>
                 sdy.return %b : tensor<4xi32>
               }} : (tensor<4xi32>) -> tensor<4xi32>
               return %r : tensor<4xi32> }}"
        ));
        let [whole, partitioned] =
            [&whole, &partitioned].map(|it| Program::new(it, Settings::default()).unwrap());
        let contract = Contract::new(&whole, &partitioned).unwrap();
        let input = Tensor::from_bits(Scalar::Int(32), &[4], 1..5).unwrap();
        let shards = contract.distribute(std::slice::from_ref(&input)).unwrap();
        assert_eq!(show(&shards[0][0]), "2: 3 4");
        let outcomes = partitioned.run_on_devices(shards, &|_| {}).unwrap();
        assert!(outcomes.iter().all(|outcome| outcome.traffic.bytes == 8.0));
        let found = Vec::from_iter(outcomes.into_iter().map(|outcome| outcome.results));
        contract
            .compare(&[Expected::new(input, Tolerance::default())], &found)
            .map_err(|it| it.device)
    };
    assert_eq!(verdict("[[3, 2], [1, 0]]"), Ok(()));
    assert_eq!(verdict("[[2, 3], [1, 0]]"), Err(2));
}
