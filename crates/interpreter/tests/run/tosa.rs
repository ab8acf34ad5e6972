use crate::check_op;

const MATRIX: &str = "[[1, 7, 7], [4, 5, 6]] : 2x3xi32";
const ZERO: &str = "0.0 : 1xf32";
/// 1 2 3 in one row, 4 5 6 in the next.
const IMAGE: &str = "[[[[1.0], [2.0], [3.0]], [[4.0], [5.0], [6.0]]]] : 1x2x3x1xf32";

/// Applies `tosa.name` to all the constants.
#[track_caller]
fn check(name: &str, attributes: &str, constants: &[&str], result: &str, expected: &str) {
    let list = |items: &str| items.split(' ').take(constants.len()).collect::<Vec<_>>().join(", ");
    let op = format!(
        "tosa.{name} {} {{{attributes}}} : ({}) -> R",
        list("%a %b %c %d %e"),
        list("A B C D E")
    );
    check_op(&op, constants, result, expected);
}

#[test]
fn elementwise_ops_broadcast_round_and_saturate() {
    check("sub", "", &[MATRIX, "[[1], [2]] : 2x1xi32"], "2x3xi32", "2x3: 0 6 6 2 3 4");
    check("mul", "", &["[5, -5] : 2xi32", "3 : 2xi32", "1 : 1xi8"], "2xi32", "2: 8 -7");
    check(
        "arithmetic_right_shift",
        "round = true",
        &["[5, 6] : 2xi8", "2 : 2xi8"],
        "2xi8",
        "2: 1 2",
    );
    check("cast", "", &["[2.5, 3.5, -300.0] : 3xf32"], "3xi8", "3: 2 4 -128");
    check("negate", "", &["[-128, 5] : 2xi8", "1 : 1xi8", "2 : 1xi8"], "2xi8", "2: 127 -2");
    check(
        "clamp",
        "min_val = 2 : i32, max_val = 5 : i32",
        &[MATRIX],
        "2x3xi32",
        "2x3: 2 5 5 4 5 5",
    );
    check("sigmoid", "", &[ZERO], "1xf32", "1: 0.5");
}

#[test]
fn reductions_and_argmax() {
    check("reduce_product", "axis = 0 : i32", &[MATRIX], "1x3xi32", "1x3: 4 35 42");
    check("reduce_max", "axis = 0 : i32", &["[-3, -2] : 2xi8"], "1xi8", "1: -2");
    check("argmax", "axis = 1 : i32", &[MATRIX], "2xi32", "2: 1 2");
}

#[test]
fn matmul_subtracts_zero_points() {
    let operands =
        ["[[[3, 4]]] : 1x1x2xi8", "[[[100], [10]]] : 1x2x1xi8", "1 : 1xi8", "-100 : 1xi8"];
    check("matmul", "", &operands, "1x1x1xi32", "1x1x1: 730");
}

#[test]
fn convolutions() {
    let window = "acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 2>";
    let operands = [IMAGE, "[[[[10.0], [1.0]]]] : 1x1x2x1xf32", "0.5 : 1xf32", ZERO, ZERO];
    check("conv2d", window, &operands, "1x2x2x1xf32", "1x2x2x1: 1.5 23.5 4.5 56.5");
    let two_filters =
        [IMAGE, "[[[[1.0, 0.0]], [[0.0, -1.0]]]] : 1x2x1x2xf32", "0.0 : 2xf32", ZERO, ZERO];
    check(
        "depthwise_conv2d",
        window,
        &two_filters,
        "1x2x2x2xf32",
        "1x2x2x2: 0.0 -1.0 2.0 -3.0 0.0 -4.0 5.0 -6.0",
    );
    let spread = "acc_type = f32, out_pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 1>";
    check(
        "transpose_conv2d",
        spread,
        &operands,
        "1x2x5x1xf32",
        "1x2x5x1: 10.5 21.5 32.5 3.5 0.5 40.5 54.5 65.5 6.5 0.5",
    );
}

#[test]
fn pools_leave_their_padding_out() {
    let window =
        "kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 2>";
    check("max_pool2d", window, &["-2.0 : 1x2x3x1xf32"], "1x1x2x1xf32", "1x1x2x1: -2.0 -2.0");
    check(
        "avg_pool2d",
        &format!("acc_type = f32, {window}"),
        &[IMAGE, ZERO, ZERO],
        "1x1x2x1xf32",
        "1x1x2x1: 2.5 4.0",
    );
}

#[test]
fn data_movement() {
    check(
        "tile",
        "",
        &["[[1], [2]] : 2x1xi32", "[2, 2] : shape"],
        "4x2xi32",
        "4x2: 1 1 2 2 1 1 2 2",
    );
    check("pad", "", &["[1, 2] : 2xi32", "[2, 1] : shape", "9 : 1xi32"], "5xi32", "5: 9 9 1 2 9");
    check("slice", "", &[MATRIX, "[1, 1] : shape", "[1, 2] : shape"], "1x2xi32", "1x2: 5 6");
    check("reshape", "", &[MATRIX, "[-1, 2] : shape"], "3x2xi32", "3x2: 1 7 7 4 5 6");
    check("reverse", "axis = 1 : i32", &[MATRIX], "2x3xi32", "2x3: 7 7 1 6 5 4");
    let rows = "[[[1, 2], [3, 4]]] : 1x2x2xi32";
    check("gather", "", &[rows, "[[1, 1, 0]] : 1x3xi32"], "1x3x2xi32", "1x3x2: 3 4 3 4 1 2");
    check("scatter", "", &[rows, "1 : 1x1xi32", "9 : 1x1x2xi32"], "1x2x2xi32", "1x2x2: 1 2 9 9");
}

#[test]
fn rescale_rounds_and_saturates() {
    let flags = "input_unsigned = false, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true";
    let operands =
        ["[3, -3, 999] : 3xi32", "1073741824 : 1xi32", "31 : 1xi8", "0 : 1xi32", "10 : 1xi8"];
    check("rescale", flags, &operands, "3xi8", "3: 12 9 127");
}

#[test]
fn resize_interpolates() {
    let operands = [
        "[[[[1.0], [3.0]]]] : 1x1x2x1xf32",
        "[1, 1, 2, 1] : shape",
        "[0, 0] : shape",
        "[0, 1] : shape",
    ];
    check("resize", "mode = BILINEAR", &operands, "1x1x4x1xf32", "1x1x4x1: 1.0 2.0 3.0 3.0");
    check(
        "resize",
        "mode = NEAREST_NEIGHBOR",
        &operands,
        "1x1x4x1xf32",
        "1x1x4x1: 1.0 3.0 3.0 3.0",
    );
}

#[test]
fn the_real_part_of_a_fourier_transform() {
    crate::check(
        "%x = arith.constant dense<[[[5.0, 2.0]]]> : tensor<1x1x2xf32>
         %re, %im = tosa.rfft2d %x : (tensor<1x1x2xf32>) -> (tensor<1x1x2xf32>, tensor<1x1x2xf32>)
         return %re : tensor<1x1x2xf32>",
        "1x1x2: 7.0 3.0",
    );
}

#[test]
fn an_undefined_element_wins_an_argmax() {
    crate::check(
        "%e = tensor.empty() : tensor<4xi32>
         %c = arith.constant dense<[1, 9, 2]> : tensor<3xi32>
         %x = tensor.insert_slice %c into %e[0] [3] [1] : tensor<3xi32> into tensor<4xi32>
         %r = tosa.argmax %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<i32>
         return %r : tensor<i32>",
        "3",
    );
}
