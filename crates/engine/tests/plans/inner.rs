//! Entries for values inside a function, and results that are laid out like arguments.

use expect_test::expect;
use shardwright_engine::check::{Options, Verdict};

use super::{MODEL, annotated, open, output, partition, plan};

const MEGATRON: &str = "[[shard]]\narguments = 'mlp.up.weight'\nsplit = [[], ['model']]
    [[shard]]\narguments = 'mlp.down.weight'\nsplit = [['model'], []]\n";

/// Two layers in a loop, whose weights are stacked, sliced and converted, and a last one outside it.
const SCANNED: &str = r#"
func.func @main(%x: tensor<8x4xf32>, %stack: tensor<2x4x4xbf16>, %w: tensor<4x4xf32>) -> (tensor<8x4xf32>, tensor<4x4xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %h = %x, %s = %stack) : tensor<i32>, tensor<8x4xf32>, tensor<2x4x4xbf16>
  cond {
    %two = stablehlo.constant dense<2> : tensor<i32>
    %more = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %row = stablehlo.dynamic_slice %s, %i, %zero, %zero, sizes = [1, 4, 4] : (tensor<2x4x4xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x4xbf16>
    %next = func.call @layer(%h, %row) : (tensor<8x4xf32>, tensor<1x4x4xbf16>) -> tensor<8x4xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next, %s : tensor<i32>, tensor<8x4xf32>, tensor<2x4x4xbf16>
  }
  %y = stablehlo.dot_general %r#1, %w, contracting_dims = [1] x [0] : (tensor<8x4xf32>, tensor<4x4xf32>) -> tensor<8x4xf32>
  %z = stablehlo.dot_general %y, %w, contracting_dims = [1] x [1] : (tensor<8x4xf32>, tensor<4x4xf32>) -> tensor<8x4xf32>
  %new = stablehlo.dot_general %z, %y, contracting_dims = [0] x [0] : (tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<4x4xf32>
  return %z, %new : tensor<8x4xf32>, tensor<4x4xf32>
}
func.func private @layer(%h: tensor<8x4xf32>, %row: tensor<1x4x4xbf16>) -> tensor<8x4xf32> {
  %flat = stablehlo.reshape %row : (tensor<1x4x4xbf16>) -> tensor<4x4xbf16> loc("layer/linear")
  %wide = stablehlo.convert %flat : (tensor<4x4xbf16>) -> tensor<4x4xf32> loc("layer/linear")
  %p = stablehlo.dot_general %h, %wide, contracting_dims = [1] x [0] : (tensor<8x4xf32>, tensor<4x4xf32>) -> tensor<8x4xf32> loc("layer/linear")
  %t = stablehlo.tanh %p : tensor<8x4xf32>
  return %t : tensor<8x4xf32>
}
"#;

/// The layout of each of `values` under a plan whose program is right.
fn layouts(model: &str, entries: &str, values: &[&str]) -> Vec<String> {
    partition(model, Some(plan(entries))).unwrap();
    let (engine, file) = open(model, Some(plan(entries)), 2);
    let snapshot = engine.snapshot(file).unwrap();
    assert!(matches!(snapshot.check(Options::default()).unwrap(), Verdict::Right(_)));
    values.iter().map(|value| snapshot.layout("main", value).unwrap().description).collect()
}

fn error(model: &str, entries: &str) -> String {
    let plan = shardwright_engine::Plan::parse("plan.toml", super::plan_text(entries));
    plan.and_then(|plan| partition(model, Some(plan))).unwrap_err().to_string()
}

#[test]
fn a_value_is_selected_by_its_location_or_its_name() {
    for name in ["hidden", "hid*", "%h"] {
        let entries = format!("[[shard]]\nvalues = '{name}'\nsplit = [['data'], ['model']]");
        let found = layouts(MODEL, &entries, &["h", "x", "arg1"]);
        assert_eq!(found, ["[[data], [model]]", "[[data], []]", "[[], [model]]"]);
    }
}

#[test]
fn a_partial_product_is_scattered_into_its_layout() {
    let entries = format!("{MEGATRON}[[shard]]\nproduct_of = '*.down.*'\nsplit = [['model'], []]");
    assert_eq!(layouts(MODEL, &entries, &["y"]), ["[[model], []]"]);
    assert!(partition(MODEL, Some(plan(&entries))).unwrap().contains("shard.reduce_scatter"));
}

#[test]
fn a_value_has_its_layout_though_neither_end_wants_it() {
    let entries = format!(
        "{MEGATRON}[[shard]]\nresults = 1\nsplit = []\n[[shard]]\nproduct_of = 1\nsplit = [['model'], []]"
    );
    assert_eq!(layouts(MODEL, &entries, &["h"]), ["[[model], []]"]);
}

#[test]
fn products_are_counted_in_the_order_in_which_they_run() {
    let entries = "[[shard]]\nproduct_of = 'w'\nsplit = [['data'], []]
        [[shard]]\nproduct_of = 'w'\nnth = 1\nsplit = [[], ['model']]";
    assert_eq!(layouts(SCANNED, entries, &["y", "z"]), ["[[data], []]", "[[], [model]]"]);
}

#[test]
fn a_product_is_found_through_loops_and_calls() {
    let [by_argument, by_location] = ["product_of = 'stack'", "values = 'layer/*'"]
        .map(|selector| format!("[[shard]]\n{selector}\nsplit = [['data'], ['model']]"));
    assert_eq!(layouts(SCANNED, &by_argument, &["stack"]), ["[[], [], [model]]"]);
    assert_eq!(
        partition(SCANNED, Some(plan(&by_argument))),
        partition(SCANNED, Some(plan(&by_location)))
    );
}

#[test]
fn an_edit_can_move_a_selected_product() {
    let entries = "[[shard]]\nproduct_of = 'w'\nsplit = [[], ['model']]";
    let (mut engine, file) = open(SCANNED, Some(plan(entries)), 1);
    output(&engine, file).unwrap();
    let edited = SCANNED
        .replace("%r#1, %w,", "%r#1, %v,")
        .replace("%w: tensor", "%v: tensor<4x4xf32>, %w: tensor");
    engine.replace(file, edited.clone()).unwrap();
    assert_eq!(output(&engine, file), partition(&edited, Some(plan(entries))));
    assert_eq!(
        engine.snapshot(file).unwrap().layout("main", "z").unwrap().description,
        "[[], [model]]"
    );
}

#[test]
fn a_result_is_laid_out_like_an_argument() {
    let results = |model: &str, entries: &str| {
        let (engine, file) = open(model, Some(plan(entries)), 512);
        let report = engine.snapshot(file).unwrap().explain("main", &Default::default()).unwrap();
        (report.arguments, report.results)
    };
    let like =
        "[[shard]]\nresults = 1\nlike = 'w'\n[[shard]]\narguments = 'x'\nsplit = [['data'], []]\n";
    for more in
        ["arguments = 'w'\nsplit = [[], ['data']]", "product_of = 'w'\nsplit = [[], ['model']]"]
    {
        let (arguments, results) = results(SCANNED, &format!("{like}[[shard]]\n{more}"));
        assert_ne!(results[1].layout.shard_type, "tensor<4x4xf32>");
        assert_eq!(arguments[2].layout, results[1].layout);
    }
    let entries = "unmatched = 'replicate'\n[[shard]]\nresults = 0\nlike = 'x'";
    let (_, results) = results(&annotated("2x2", "[[], [1]]"), entries);
    assert_eq!(results[0].layout.shard_type, "tensor<8x2xf32>");
}

#[test]
fn mistakes_point_into_the_plan() {
    let errors = [
        "values = 'hiden'\nsplit = []",
        "values = 3\nsplit = []",
        "values = 'hidden'\nsplit = [['data']]",
        "product_of = 'bias[0]'\nnth = 1\nsplit = []",
        "arguments = 0\nnth = 1\nsplit = []",
        "results = 1\nlike = 'x'",
        "results = 0\nlike = 'mlp.*'",
        "arguments = 0\nlike = 'x'",
    ];
    let mut errors = errors.map(|entry| error(MODEL, &format!("[[shard]]\n{entry}"))).to_vec();
    errors.push(error(&SCANNED.replace("private ", ""), "[[shard]]\nproduct_of = 1\nsplit = []"));
    errors.push(error(SCANNED, "[[shard]]\narguments = 1\nsplit = [['data', 'model'], [], []]"));
    errors.push(error(MODEL, "memory = '80 gallons'"));
    expect![[r#"
        plan.toml:4:10: error: no value matches `hiden`
        plan.toml:4:10: error: a value inside the function has no index
        plan.toml:5:9: error: this split has 1 dimension, but the value `hidden` has 2 dimensions
        plan.toml:4:14: error: argument 3 (`bias[0]`) is read by 1 product
        plan.toml:5:7: error: `nth` counts the products of `product_of`, from 0
        plan.toml:5:8: error: result 1 is `tensor<8x12xf32>`, but argument 0 is `tensor<8x4xf32>`
        plan.toml:5:8: error: this selects 2 arguments for 1 result
        plan.toml:5:8: error: `like` goes with `results` and no other key
        plan.toml:4:14: error: this selects a value of @layer, which is called from outside too
        plan.toml:4:13: error: this gives argument 1 (`stack`) the layout [[data, model], [], []], but its devices do not divide the size 2 of dimension 0
        plan.toml:3:10: error: expected a positive number of bytes, or a size such as 80GiB, 512MiB or 96GB"#]].assert_eq(&errors.join("\n"));
}
