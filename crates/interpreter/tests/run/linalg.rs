use shardwright_interpreter::{Program, Settings};

use crate::{check_op, module};

const MATRIX: &str = "[[1, 2, 3], [4, 5, 6]] : 2x3xi32";

#[test]
fn a_product_adds_to_its_init() {
    let operands = [MATRIX, "[[1, 0], [0, 1], [2, -1]] : 3x2xi32", "100 : 2x2xi32"];
    check_op(
        "linalg.matmul ins(%a, %b : A, B) outs(%c : C) -> R",
        &operands,
        "2x2xi32",
        "2x2: 107 99 116 99",
    );
}

#[test]
fn windows_have_strides_and_dilations() {
    let operands =
        ["[[[1, 2, 3, 4, 5, 6]]] : 1x1x6xi32", "[[[10, 1]]] : 1x1x2xi32", "0 : 1x1x2xi32"];
    let convolution = "linalg.conv_1d_ncw_fcw {strides = dense<3> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}
        ins(%a, %b : A, B) outs(%c : C) -> R";
    check_op(convolution, &operands, "1x1x2xi32", "1x1x2: 13 46");
}

#[test]
fn a_reduction_keeps_the_order_of_its_loop() {
    let horner = "linalg.reduce ins(%a : A) outs(%b : B) dimensions = [1] (%x: i32, %sum: i32) {
          %ten = arith.constant 10 : i32
          %shifted = arith.muli %sum, %ten : i32
          %next = arith.addi %shifted, %x : i32
          linalg.yield %next : i32
        }";
    check_op(horner, &[MATRIX, "0 : 2xi32"], "2xi32", "2: 123 456");
}

#[test]
fn a_body_reads_only_where_its_branch_is_taken() {
    let guarded = r#"linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%b : B) {
        ^bb0(%old: i32):
          %i = linalg.index 0 : index
          %two = arith.constant 2 : index
          %inside = arith.cmpi ult, %i, %two : index
          %x = scf.if %inside -> i32 {
            %found = tensor.extract %a[%i, %i] : A
            scf.yield %found : i32
          } else {
            scf.yield %old : i32
          }
          linalg.yield %x : i32
        } -> R"#;
    check_op(guarded, &[MATRIX, "-1 : 3xi32"], "3xi32", "3: 1 5 -1");
}

#[test]
fn a_body_may_hold_a_loop() {
    let powers = r#"linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%a : A) outs(%b : B) {
        ^bb0(%x: i32, %one: i32):
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %i = linalg.index 0 : index
          %power = scf.for %k = %c0 to %i step %c1 iter_args(%p = %one) -> i32 {
            %next = arith.muli %p, %x : i32
            scf.yield %next : i32
          }
          linalg.yield %power : i32
        } -> R"#;
    check_op(powers, &["[2, 3] : 2xi32", "1 : 4xi32"], "4xi32", "4: 1 2 9 27");
}

#[test]
fn data_movement_and_softmax() {
    let transpose = "linalg.transpose ins(%a : A) outs(%b : B) permutation = [1, 2, 0]";
    check_op(
        transpose,
        &["[[[1, 2, 3]], [[4, 5, 6]]] : 2x1x3xi32", "0 : 1x3x2xi32"],
        "1x3x2xi32",
        "1x3x2: 1 4 2 5 3 6",
    );
    let unpack = "linalg.unpack %a outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %b : A -> R";
    let packed = "[[[1, 2], [4, 5]], [[3, 0], [6, 0]]] : 2x2x2xi32";
    check_op(unpack, &[packed, "0 : 2x3xi32"], "2x3xi32", "2x3: 1 2 3 4 5 6");
    let pack = "linalg.pack %a inner_dims_pos = [0] inner_tiles = [2] into %b : A -> R";
    check_op(pack, &[MATRIX, "0 : 1x3x2xi32"], "1x3x2xi32", "1x3x2: 1 4 2 5 3 6");
    let softmax = "linalg.softmax dimension(0) ins(%a : A) outs(%a : A) -> R";
    check_op(
        softmax,
        &["[[500.0, 0.0], [500.0, -500.0]] : 2x2xf32"],
        "2x2xf32",
        "2x2: 0.5 1.0 0.5 0.0",
    );
}

#[test]
fn work_counts_live_float_arithmetic() {
    let body = module(
        "",
        "%a = arith.constant dense<1.0> : tensor<3x3xf32>
         %dead = arith.addf %a, %a : tensor<3x3xf32>
         %p = linalg.matmul ins(%a, %a : tensor<3x3xf32>, tensor<3x3xf32>) outs(%a : tensor<3x3xf32>) -> tensor<3x3xf32>
         %r = math.exp %p : tensor<3x3xf32>
         return %r : tensor<3x3xf32>",
    );
    let outcome =
        Program::new(&body, Settings::default()).unwrap().run(Vec::new(), &|_| {}).unwrap();
    assert_eq!(outcome.work, 2 * 27);
}

#[test]
fn a_sum_of_narrow_floats_is_rounded_once() {
    // Step by step, 256 + 1 would stay 256.
    let dot = "linalg.dot ins(%a, %a : A, A) outs(%b : B) -> R";
    crate::check_op(dot, &["1.0 : 1000xbf16", "0.0 : bf16"], "bf16", "1000.0");
}

#[test]
fn a_sum_of_booleans_is_their_or() {
    let dot = "linalg.dot ins(%a, %a : A, A) outs(%b : B) -> R";
    crate::check_op(dot, &["true : 2xi1", "false : i1"], "i1", "1");
}
