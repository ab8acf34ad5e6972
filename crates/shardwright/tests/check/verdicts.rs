//! What is right, what is wrong, and how each is reported.

use expect_test::{Expect, expect};

use crate::{SUM, check, headline, run};

/// Negates four integers, and gives every device all of them.
const NEGATE: &str = "// input 0: int 7 8
shard.grid @grid(shape = 2)
func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %a = shard.shard %x to %halves : tensor<4xi32>
  %zero = arith.constant dense<0> : tensor<4xi32>
  %b = arith.subi %zero, %a : tensor<4xi32>
  %c = shard.shard %b to %whole annotate_for_users : tensor<4xi32>
  return %c : tensor<4xi32>
}";

const GATHER: &str = "%r = shard.all_gather %n on @grid grid_axes = [0] gather_axis = 0 : tensor<2xi32> -> tensor<4xi32>";

/// Checks a partition of [`NEGATE`] in which `lines` make `%r` from `%x` and its negation `%n`.
fn check_against(lines: &str, expected: Expect) {
    let other = format!(
        "shard.grid @grid(shape = 2)
func.func @main(%x: tensor<2xi32>) -> tensor<4xi32> {{
%zero = arith.constant dense<0> : tensor<2xi32>
%n = arith.subi %zero, %x : tensor<2xi32>
{lines}
return %r : tensor<4xi32>
}}"
    );
    expected.assert_eq(&run(
        NEGATE,
        &[("other.mlir", other.as_bytes())],
        &["--against", "other.mlir"],
    ));
}

#[test]
fn a_right_partition_reports_its_costs() {
    check(
        SUM,
        &[],
        expect![[r#"
        exit 0
        right: the results match on 2 devices
        bytes: 4 sent by the busiest device
          devices 0 and 1: 4 bytes each, 1 all_reduce
        work: 1.20 times the whole program's 5 float operations
    "#]],
    );
    let printed = run(SUM, &[], &["--format", "json"]);
    let json: serde_json::Value =
        serde_json::from_str(printed.strip_prefix("exit 0").unwrap()).unwrap();
    expect![[r#"{"bytes":4,"devices":[{"bytes":4,"collectives":{"all_reduce":1},"operations":3},{"bytes":4,"collectives":{"all_reduce":1},"operations":3}],"grid":[2],"operations":5,"work":1.2}"#]].assert_eq(&json.to_string());
}

#[test]
fn another_tools_partition_can_be_right() {
    check_against(
        GATHER,
        expect![[r#"
        exit 0
        right: the results match on 2 devices
        bytes: 8 sent by the busiest device
          devices 0 and 1: 8 bytes each, 1 all_gather
        work: the whole program has no float operations
    "#]],
    );
}

#[test]
fn a_mismatch_names_the_line_the_device_the_index_and_both_numbers() {
    check_against(
        &GATHER.replace("%n", "%x"),
        expect![[r#"
        exit 1
        error: result 0 differs on device 0: element [0] is 7, but -7 in the whole program
         --> model.mlir:8:8
          |
        8 |   %b = arith.subi %zero, %a : tensor<4xi32>
          |        ^^^^^^^^^^
    "#]],
    );
}

#[test]
fn what_was_never_written_is_a_mismatch() {
    check_against(
        "%e = tensor.empty() : tensor<4xi32>
%r = tensor.insert_slice %n into %e[0] [2] [1] : tensor<2xi32> into tensor<4xi32>",
        expect![[r#"
            exit 1
            error: result 0 differs on device 0: element [2] is undefined, but -7 in the whole program
             --> model.mlir:8:8
              |
            8 |   %b = arith.subi %zero, %a : tensor<4xi32>
              |        ^^^^^^^^^^
        "#]],
    );
}

#[test]
fn an_access_out_of_bounds_is_an_error_at_its_line() {
    check_against(
        "%i = shard.process_linear_index on @grid : index
%j = arith.addi %i, %i : index
%one = tensor.extract %n[%j] : tensor<2xi32>
%r = tensor.splat %one : tensor<4xi32>",
        expect![[r#"
            exit 1
            error: on device 1: index 2 is out of bounds for dimension 0 of size 2
             --> other.mlir:7:8
              |
            7 | %one = tensor.extract %n[%j] : tensor<2xi32>
              |        ^^^^^^^^^^^^^^
        "#]],
    );
}

#[test]
fn a_deadlock_is_an_error_at_its_line() {
    let receive = "%m = shard.recv %n on @grid grid_axes = [0] source = [1] : (tensor<2xi32>) -> tensor<2xi32>";
    check_against(
        &format!("{receive}\n{GATHER}"),
        expect![[r#"
        exit 1
        error: on device 0: deadlock: it waits for device 1, which sends nothing more
         --> other.mlir:5:6
          |
        5 | %m = shard.recv %n on @grid grid_axes = [0] source = [1] : (tensor<2xi32>) -> tensor<2xi32>
          |      ^^^^^^^^^^
    "#]],
    );
}

#[test]
fn a_recorded_layout_must_be_the_annotated_one() {
    let other = format!(
        "shard.grid @grid(shape = 2)
func.func @main(%n: tensor<2xi32> {{shardwright.layout = {{grid = @grid, split_axes = [[]]}}}}) -> tensor<4xi32> {{
{GATHER}
return %r : tensor<4xi32>
}}"
    );
    let printed = run(NEGATE, &[("other.mlir", other.as_bytes())], &["--against", "other.mlir"]);
    expect![[r#"
        exit 1: error: argument 0 does not have its annotated layout
    "#]]
    .assert_eq(&headline(&printed));
}

#[test]
fn tolerances_can_be_set() {
    let scale = |factor: &str| {
        format!(
            "func.func @main(%x: f32) -> f32 {{
               %factor = arith.constant {factor} : f32
               %y = arith.mulf %x, %factor : f32
               return %y : f32
             }}"
        )
    };
    let status = |factor, flags: &[&str]| {
        let arguments = [&["--against", "other.mlir", "--input", "x=positive"], flags].concat();
        run(&scale("1.0"), &[("other.mlir", scale(factor).as_bytes())], &arguments)[..6].to_owned()
    };
    assert_eq!(status("1.0001", &[]), "exit 0");
    assert_eq!(status("1.0001", &["--rtol", "1e-6"]), "exit 1");
    assert_eq!(status("1.01", &[]), "exit 1");
    assert_eq!(status("1.01", &["--rtol", "0.01"]), "exit 0");
    assert_eq!(status("1.01", &["--atol", "0.02"]), "exit 0");
}

#[test]
fn every_float_type_is_checked() {
    for element in ["f16", "bf16", "f64"] {
        assert!(
            run(&SUM.replace("f32", element), &[], &[]).starts_with("exit 0\nright"),
            "{element}"
        );
    }
}

#[test]
fn a_result_without_a_finite_value_is_not_called_right() {
    let model = &SUM.replace("return %sum", "%root = math.sqrt %sum : tensor<f32>\n  return %root");
    assert!(
        run(&model.replace("0.0>", "-1.0e-9>"), &[], &["--seed", "1"]).starts_with("exit 0\nright")
    );
    check(
        model,
        &["--input", "0=float -2 -1"],
        expect![[r#"
            exit 1
            error: result 0 has no finite value, so the check proves nothing
             --> model.mlir:7:11
              |
            7 |   %root = math.sqrt %sum : tensor<f32>
              |           ^^^^^^^^^
              |
              = help: give the inputs a range that the model is meant for, as in `// input 0: float 0 1`
        "#]],
    );
}

#[test]
fn a_model_too_large_for_memory_is_refused_with_the_estimate() {
    let printed = run(&SUM.replace("5x", "1099511627776x"), &[], &["--max-memory", "512"]);
    expect![[r#"
        exit 1
        error: the check needs about 24576.0 GiB of memory, and 512.0 MiB are available
        --> model.mlir
         = help: export the model with smaller sizes or fewer layers, and check that with the same layouts
    "#]].assert_eq(&printed);
}

#[test]
fn a_plan_gives_the_layouts() {
    let model = "func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = arith.addf %x, %x : tensor<6xf32>
  return %y : tensor<6xf32>
}";
    let plan = "version = 1
names = 'model.names'
grid = { axes = ['data'], shape = [3] }
shard = [{ arguments = 'tokens', split = [['data']] }, { results = 0, split = [[]] }]";
    let files = [("plan.toml", plan.as_bytes()), ("model.names", b"tokens\n")];
    expect![[r#"
        exit 0
        right: the results match on 3 devices
        bytes: 16 sent by the busiest device
          devices 0 to 2: 16 bytes each, 1 all_gather
        work: 1.00 times the whole program's 6 float operations
    "#]]
    .assert_eq(&run(model, &files, &["--plan", "plan.toml", "--input", "tokens=positive"]));
}

/// The exit status of [`SUM`] of 4,000 `element`s, against a partition that ends in `last`.
fn long_sum(element: &str, range: &str, last: &str) -> String {
    let other = format!(
        "shard.grid @grid(shape = 2)
         func.func @main(%x: tensor<2000xf32>) -> tensor<f32> {{
           %zero = arith.constant dense<0.0> : tensor<f32>
           %part = linalg.reduce {{ arith.addf }} ins(%x : tensor<2000xf32>) outs(%zero : tensor<f32>) dimensions = [0]
           %sum = shard.all_reduce %part on @grid grid_axes = [0] : tensor<f32> -> tensor<f32>
           return {last} : tensor<f32>
         }}"
    );
    let [model, other] = [SUM.replace("5x", "4000x"), other].map(|it| it.replace("f32", element));
    let flags = ["--against", "other.mlir", "--rtol", "1e-7", "--input", range];
    run(&model, &[("other.mlir", other.as_bytes())], &flags)[..6].into()
}

#[test]
fn the_order_of_a_sum_is_excused_and_a_lost_part_is_not() {
    for element in ["bf16", "f16", "f32"] {
        for range in ["0=positive", "0=float -1 1"] {
            assert_eq!(long_sum(element, range, "%sum"), "exit 0", "{element} {range}");
            assert_eq!(long_sum(element, range, "%part"), "exit 1", "{element} {range}");
        }
    }
}

#[test]
fn a_lost_assertion_is_wrong() {
    let other = "func.func @main(%x: f32) -> f32 {\n  return %x : f32\n}";
    let model =
        other.replace("  return", "%yes = arith.constant true\ncf.assert %yes, \"holds\"\nreturn");
    let printed = run(&model, &[("other.mlir", other.as_bytes())], &["--against", "other.mlir"]);
    assert_eq!(headline(&printed), "exit 1: error: no device tests this assertion\n");
}
