use crate::{check, check_op, check_with};

/// A region on two `i32`s, or on more, that yields `%c`.
fn region(dialect: &str, arguments: &str, op: &str, yielded: &str) -> String {
    format!("{{\n^bb0({arguments}):\n%z = arith.{op} : i32\n{dialect}.yield %z : {yielded}\n}}")
}

const PAIR: &str = "%x: i32, %y: i32";

#[test]
fn a_scan_passes_the_total_first_and_an_exclusive_one_starts_from_its_accumulator() {
    for (inclusive, expected) in [(true, "3: 9 7 4 | 4"), (false, "3: 20 11 9 | 9")] {
        let region = region("tm_tensor", PAIR, "subi %x, %y", "i32");
        let body = format!(
            "%a = arith.constant dense<[9, 2, 3]> : tensor<3xi32>
             %b = arith.constant dense<20> : tensor<i32>
             %r:2 = tm_tensor.scan dimension(0) inclusive({inclusive}) ins(%a : tensor<3xi32>)
                 outs(%a, %b : tensor<3xi32>, tensor<i32>) {region} -> tensor<3xi32>, tensor<i32>
             return %r#0, %r#1 : tensor<3xi32>, tensor<i32>"
        );
        check(&body, expected);
    }
}

#[test]
fn a_scatter_passes_the_update_first_and_checks_its_indices() {
    let op = |dialect: &str, head: &str| {
        let region = region(dialect, PAIR, "subi %x, %y", "i32");
        format!(
            "{dialect}.scatter {head} unique_indices(false) ins(%a, %b : A, B) outs(%c : C) {region} -> R"
        )
    };
    let (torch, iree) = (
        op("tm_tensor", "{dimension_map = array<i64: 0>}"),
        op("iree_linalg_ext", "dimension_map = [0]"),
    );
    let rows = ["[[[5, 6]], [[7, 9]]] : 2x1x2xi32", "[[2], [2]] : 2x1xi64", "1 : 3x2xi32"];
    check_op(&torch, &rows, "3x2xi32", "3x2: 1 1 1 1 3 4");
    check_op(&iree, &["[5, 7] : 2xi32", "[2, 0] : 2xi32", "1 : 3xi32"], "3xi32", "3: 6 1 4");
    let outside = "iree_linalg_ext.scatter: index 3 is out of bounds for dimension 0 of size 3";
    check_op(&iree, &["5 : 1xi32", "3 : 1xi32", "1 : 3xi32"], "3xi32", outside);
}

#[test]
fn a_sort_keeps_ties_in_order_and_moves_its_operands_together() {
    let region =
        region("tm_tensor", "%x: i32, %y: i32, %i: i32, %j: i32", "cmpi sge, %x, %y", "i1");
    let body = format!(
        "%a = arith.constant dense<[1, 5, 1, 7, 5]> : !t
         %b = arith.constant dense<[0, 1, 2, 3, 4]> : !t
         %r:2 = tm_tensor.sort dimension(0) outs(%a, %b : !t, !t) {region} -> !t, !t
         return %r#0, %r#1 : !t, !t"
    );
    check_with("!t = tensor<5xi32>", &body, "5: 7 5 5 1 1 | 5: 3 1 4 0 2");
}

#[test]
fn top_k_competes_with_its_destination_and_prefers_the_first_of_a_tie() {
    let region = region("iree_linalg_ext", PAIR, "cmpi sgt, %x, %y", "i1");
    let body = format!(
        "%a = arith.constant dense<[1, 5, 8, 5]> : tensor<4xi32>
         %b = arith.constant dense<[6, 0, 0]> : !t
         %c = arith.constant dense<9> : !t
         %r:2 = iree_linalg_ext.topk dimension(0) ins(%a : tensor<4xi32>) outs(%b, %c : !t, !t) {region} -> !t, !t
         return %r#0, %r#1 : !t, !t"
    );
    check_with("!t = tensor<3xi32>", &body, "3: 8 6 5 | 3: 2 9 1");
}

#[test]
fn attention_scales_and_masks_its_scores() {
    // The first query scores 0 and 2 ln 3 over the root of 4, so its weights are a quarter and three quarters.
    let op = "tm_tensor.attention ins(%a, %b, %c, %d : A, B, C, D) outs(%e : E) -> R";
    let operands = [
        "2.1972245773362196 : 3x4xf64",
        "[[0., 0., 0., 0.], [1., 0., 0., 0.]] : 2x4xf64",
        "[[4.], [8.]] : 2x1xf64",
        "[[true, true], [true, false], [false, false]] : 3x2xi1",
        "1. : 3x1xf32",
    ];
    check_op(op, &operands, "3x1xf32", "3x1: 7.0 4.0 0.0");
}

#[test]
fn a_global_has_its_value_until_a_store() {
    let body = "%a = ml_program.global_load @g : tensor<i32>
        %b = arith.addi %a, %a : tensor<i32>
        ml_program.global_store @g = %b : tensor<i32>
        %c = ml_program.global_load @g : tensor<i32>
        return %a, %c : tensor<i32>, tensor<i32>";
    check_with(
        "ml_program.global private mutable @g(dense<3> : tensor<i32>) : tensor<i32>",
        body,
        "3 | 6",
    );
}
