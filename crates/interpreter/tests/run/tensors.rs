use shardwright_interpreter::{Program, Settings};

use crate::{check, check_op, module, show_results};

const MATRIX: &str = "[[1, 2, 3], [4, 5, 6]] : 2x3xi32";

#[test]
fn slices_take_offsets_strides_and_drop_ones() {
    check_op("tensor.extract_slice %a[1, 0] [1, 2] [1, 2] : A to R", &[MATRIX], "2xi32", "2: 4 6");
    let insert = "tensor.insert_slice %b into %a[0, 1] [2, 1] [1, 1] : B into A";
    check_op(insert, &[MATRIX, "[8, 9] : 2xi32"], "2x3xi32", "2x3: 1 8 3 4 9 6");
}

#[test]
fn reshapes_keep_the_row_major_order() {
    check_op("tensor.collapse_shape %a [[0, 1]] : A into R", &[MATRIX], "6xi32", "6: 1 2 3 4 5 6");
    check_op(
        "tensor.reshape %a(%b) : (A, B) -> R",
        &[MATRIX, "[3, 2] : 2xi64"],
        "?x?xi32",
        "3x2: 1 2 3 4 5 6",
    );
    check_op(
        "tensor.concat dim(1) %a, %b : (A, B) -> R",
        &[MATRIX, "0 : 2x1xi32"],
        "2x4xi32",
        "2x4: 1 2 3 0 4 5 6 0",
    );
}

#[test]
fn padding_sees_the_index_in_the_result() {
    let pad = "tensor.pad %a low[1] high[2] {
        ^bb0(%i: index):
          %n = arith.index_cast %i : index to i32
          tensor.yield %n : i32
        } : A to R";
    check_op(pad, &["[8, 9] : 2xi32"], "5xi32", "5: 0 8 9 3 4");
}

#[test]
fn gather_and_scatter_move_slices() {
    let columns = "[[2], [0]] : 2x1xindex";
    check_op(
        "tensor.gather %a[%b] gather_dims([1]) : (A, B) -> R",
        &[MATRIX, columns],
        "2x2xi32",
        "2x2: 3 6 1 4",
    );
    let scatter = "tensor.scatter %c into %a[%b] scatter_dims([1]) unique : (C, A, B) -> R";
    check_op(
        scatter,
        &[MATRIX, columns, "[[7, 8], [9, 0]] : 2x2xi32"],
        "2x3xi32",
        "2x3: 9 2 7 0 5 8",
    );
}

#[test]
fn an_access_out_of_bounds_is_a_fault() {
    check(
        "%n = arith.constant 3 : index
         %t = tensor.empty(%n) : tensor<?xf32>
         %r = tensor.extract %t[%n] : tensor<?xf32>
         return %r : f32",
        "tensor.extract: index 3 is out of bounds for dimension 0 of size 3",
    );
}

#[test]
fn an_insertion_leaves_its_operand_as_it_was() {
    check(
        "%t = arith.constant dense<[1, 2]> : tensor<2xindex>
         %c0 = arith.constant 0 : index
         %u = tensor.insert %c0 into %t[%c0] : tensor<2xindex>
         return %t, %u : tensor<2xindex>, tensor<2xindex>",
        "2: 1 2 | 2: 0 2",
    );
}

#[test]
fn resources_come_from_the_callback() {
    let body = module(
        "",
        "%w = arith.constant dense_resource<w> : tensor<2xi16>\n return %w : tensor<2xi16>",
    );
    let resources = |name: &str| (name == "w").then(|| vec![1, 1, 255, 255]);
    let program =
        Program::new(&body, Settings { resources: Some(&resources), ..Settings::default() })
            .unwrap();
    assert_eq!(show_results(&program.run(Vec::new(), &|_| {}).unwrap()), "2: 257 -1");
}

#[test]
fn each_row_of_a_quantised_tensor_has_its_scale() {
    let casts = |scales: &str| {
        let quantised = format!("tensor<2x2x!quant.uniform<i8:f32:0, {{{scales}}}>>");
        format!(
            "%x = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
             %q = \"quant.scast\"(%x) : (tensor<2x2xi8>) -> {quantised}
             %r = \"quant.dcast\"(%q) : ({quantised}) -> tensor<2x2xf32>
             return %r : tensor<2x2xf32>"
        )
    };
    crate::check(&casts("0.5, 2.0:1"), "2x2: 0.5 1.0 4.0 6.0");
    crate::check(
        &casts("0.5, 2.0, 4.0"),
        "quant.scast: dimension 0 does not have the size of its 3 scales",
    );
}
