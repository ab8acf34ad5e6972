//! Each module in `testdata/partition` has a snapshot of its output, and is also executed.

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::{expect, expect_file};
use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::{Engine, Plan, Snapshot};

fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path)
}

fn with_model<R>(text: &str, ask: impl FnOnce(Snapshot) -> R) -> R {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    ask(engine.snapshot(file).unwrap())
}

/// The bytes that the busiest device sends, if the partition computes the right values.
fn bytes_sent(text: &str) -> Result<u64, String> {
    match with_model(text, |model| model.check(Options::default())) {
        Ok(Verdict::Right(report)) => Ok(report.bytes()),
        Ok(wrong) => Err(format!("{wrong:?}")),
        Err(error) => Err(error.to_string()),
    }
}

fn cases() -> Vec<(String, String)> {
    let paths = fs::read_dir(testdata("partition")).unwrap().map(|entry| entry.unwrap().path());
    let case = |path: PathBuf| {
        (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap())
    };
    let cases: Vec<_> = paths.filter(|path| path.is_file()).map(case).collect();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn each_case_matches_its_snapshot() {
    for (name, text) in cases() {
        let output = with_model(&text, |model| model.output()).unwrap();
        assert_eq!(output.warnings(), [], "{name}");
        expect_file![testdata("partition/expected").join(name)].assert_eq(&output.to_string());
    }
}

#[test]
fn each_case_is_right_and_within_its_budget() {
    for (name, text) in cases() {
        let budget = text.lines().find_map(|line| line.strip_prefix("// most bytes: "));
        let budget: u64 = budget.unwrap().parse().unwrap();
        let bytes = bytes_sent(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(bytes <= budget, "{name} sends {bytes} bytes, not {budget}");
    }
}

#[test]
fn a_transformer_block_needs_two_all_reduces() {
    // Each is over 4 devices, of 16x32 floats.
    let text = fs::read_to_string(testdata("transformer.mlir")).unwrap();
    assert_eq!(bytes_sent(&text), Ok(2 * (2 * 16 * 32 * 4 * 3 / 4)));
}

fn with_own_op(attributes: &str) -> String {
    format!(
        r#"shard.grid @grid(shape = 2)
        func.func @main(%x: tensor<4x8xf32>, %w: tensor<8x2xf32>) -> tensor<4x2xf32> {{
          %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
          %a = shard.shard %x to %columns : tensor<4x8xf32>
          %y = "acme.product"(%a, %w) {attributes} : (tensor<4x8xf32>, tensor<8x2xf32>) -> tensor<4x2xf32>
          return %y : tensor<4x2xf32>
        }}"#
    )
}

#[test]
fn an_op_without_a_rule_runs_whole_with_a_warning() {
    let output = with_model(&with_own_op(""), |model| model.output()).unwrap();
    assert!(output.to_string().contains("(tensor<4x8xf32>, tensor<8x2xf32>) -> tensor<4x2xf32>"));
    assert_eq!(output.fallbacks(), 1);
    expect!["model.mlir:5:16: warning: `acme.product` has no sharding rule, so it runs whole on gathered operands"].assert_eq(&output.warnings()[0].to_string());
}

#[test]
fn an_attribute_or_the_engine_gives_an_op_its_rule() {
    let text = with_own_op(r#"{shardwright.rule = "mk,kn->mn sum"}"#);
    let by_attribute = with_model(&text, |model| model.output()).unwrap();
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", with_own_op(""));
    engine.register_rule("acme.product", "mk,kn->mn sum").unwrap();
    for output in [by_attribute, engine.snapshot(file).unwrap().output().unwrap()] {
        let text = output.to_string();
        assert!(text.contains("(tensor<4x4xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>"), "{text}");
        assert!(text.contains("shard.all_reduce") && output.fallbacks() == 0, "{text}");
    }
}

#[test]
fn a_rule_that_does_not_fit_its_op_is_an_error() {
    let text = with_own_op(r#"{shardwright.rule = "mk,nk->mn sum"}"#);
    let error = with_model(&text, |model| model.output()).unwrap_err();
    expect!["model.mlir:5:16: error: letter `k` stands for dimensions of different sizes"]
        .assert_eq(&error.to_string());
}

#[test]
fn asking_once_gives_the_same_output() {
    let function = |number: usize| {
        let (ty, op) =
            (format!("tensor<{}xf32>", number + 2), ["math.exp", "math.erf"][number % 2]);
        let value = if number == 7 {
            "call @inner(%b) : (tensor<7xf32>) -> tensor<7xf32>".to_owned()
        } else {
            format!("{op} %b : tensor<7xf32>")
        };
        format!(
            "func.func @f{number}(%x: {ty}, %b: tensor<7xf32>) -> ({ty}, tensor<7xf32>) {{
              %s = shard.sharding @grid split_axes = [[0]] : !shard.sharding
              %a = shard.shard %x to %s : {ty}
              %y = {value}
              return %a, %y : {ty}, tensor<7xf32>
            }}\n"
        )
    };
    let inner = "func.func private @inner(%x: tensor<7xf32>) -> tensor<7xf32> { return %x : tensor<7xf32> }";
    let text = format!(
        "shard.grid @grid(shape = 2)\n{inner}\n{}",
        String::from_iter((0..40).map(function))
    );
    for text in [text.clone(), text.replace("math.erf %b", "math.erf %missing")] {
        let [usual, once] = [true, false].map(|expects_edits| {
            let mut options = shardwright_engine::Options::default();
            options.expects_edits = expects_edits;
            let mut engine = Engine::with_options(options);
            let file = engine.open("model.mlir", &text);
            engine.snapshot(file).unwrap().output().map(|output| output.to_string())
        });
        assert_eq!(usual.is_ok(), !text.contains("missing"));
        assert_eq!(usual, once);
    }
}

#[test]
fn a_long_function_that_sees_no_edit_is_the_same_on_any_number_of_threads() {
    let layer = |n: usize| {
        format!(
            "%h{} = linalg.generic {{indexing_maps = [#id, #id], iterator_types = [\"parallel\"]}} \
             ins(%h{n} : tensor<4xf32>) outs(%h0 : tensor<4xf32>) {{
             ^bb0(%in: f32, %out: f32):
               %scaled = arith.mulf %in, %k : f32
               linalg.yield %scaled : f32
             }} -> tensor<4xf32>\n",
            n + 1
        )
    };
    let text = format!(
        "#id = affine_map<(i) -> (i)>
        shard.grid @grid(shape = 2)
        func.func @main(%x: tensor<4xf32>, %k: f32) -> tensor<4xf32> {{
          %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
          %h0 = shard.shard %x to %rows : tensor<4xf32>
          {}return %h800 : tensor<4xf32>
        }}",
        String::from_iter((0..800).map(layer))
    );
    let usual = with_model(&text, |model| model.output()).unwrap().to_string();
    assert_eq!(usual.matches("-> tensor<2xf32>\n").count(), 800);
    for threads in 1..=3 {
        let mut options = shardwright_engine::Options::default();
        (options.expects_edits, options.threads) = (false, threads);
        let mut engine = Engine::with_options(options);
        let file = engine.open("model.mlir", &text);
        assert!(engine.snapshot(file).unwrap().output().unwrap().to_string() == usual);
    }
}

#[test]
fn a_mistake_in_a_repeated_region_is_reported_at_its_own_line() {
    let negation = |name: &str| {
        format!(
            "%{name} = linalg.generic {{indexing_maps = [#id, #id], iterator_types = [\"parallel\"]}} \
             ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) {{
             ^bb0(%in: f32, %out: f32):
               %n = arith.negf %in : f32
               %i = linalg.index 1 : index
               linalg.yield %n : f32
             }} -> tensor<4xf32>\n"
        )
    };
    let text = format!(
        "#id = affine_map<(i) -> (i)>
        func.func @main(%x: tensor<4xf32>) {{\n{}{}return\n}}",
        negation("a"),
        negation("b"),
    );
    let error = with_model(&text, |model| model.output()).map(|it| it.to_string()).unwrap_err();
    let error = error.to_string();
    assert!(error.contains("model.mlir:6:") && error.contains("model.mlir:12:"), "{error}");
}

#[test]
fn each_block_of_a_function_needs_its_terminator() {
    let (open, closed) = ("%y = arith.negf %x : f32", "return %x : f32");
    for [first, second] in [[open, closed], [closed, open], [closed, ""]] {
        let text = format!("func.func @main(%x: f32) -> f32 {{\n{first}\n^next:\n{second}\n}}");
        let error = with_model(&text, |model| model.output()).map(|it| it.to_string()).unwrap_err();
        assert!(error.to_string().contains("does not end in a terminator"), "{text}\n{error}");
    }
}

#[test]
fn a_result_that_differs_between_devices_records_no_layout() {
    let text = "shard.grid @grid(shape = 2)
        func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<2xf32>) {
          %s = shard.sharding @grid split_axes = [[0]] : !shard.sharding
          %a = shard.shard %x to %s : tensor<4xf32>
          %own = shard.all_slice %a on @grid grid_axes = [0] slice_axis = 0 : tensor<4xf32> -> tensor<2xf32>
          return %a, %own : tensor<4xf32>, tensor<2xf32>
        }";
    let output = with_model(text, |model| model.output()).unwrap().to_string();
    assert!(output.contains("split_axes = [[0]]}}, tensor<2xf32>) {"), "{output}");
}

#[test]
fn a_plan_may_ask_for_sums_in_the_type_of_their_result() {
    let mut engine = Engine::new();
    let file = engine
        .open("model.mlir", fs::read_to_string(testdata("partition/narrow_sum.mlir")).unwrap());
    let plan = "version = 1\nnarrow_sums = true\ngrid = { axes = ['model'], shape = [4] }";
    engine.set_plan(file, Some(Plan::parse("plan.toml", plan).unwrap())).unwrap();
    let verdict = engine.snapshot(file).unwrap().check(Options::default()).unwrap();
    assert!(
        matches!(&verdict, Verdict::Right(run) if run.bytes() == 2 * 8 * 8 * 2 * 3 / 4),
        "{verdict:?}"
    );
}

#[test]
fn a_training_step_from_jax_is_right() {
    let bytes = bytes_sent(&fs::read_to_string(testdata("train_step.mlir")).unwrap()).unwrap();
    expect!["18119"].assert_eq(&bytes.to_string());
}

#[test]
fn an_effect_that_every_device_would_repeat_is_refused() {
    let text = r#"sdy.mesh @mesh = <["x"=2]>
        func.func @main(%x: tensor<4xf32>) {
          stablehlo.custom_call @log(%x) {has_side_effect = true} : (tensor<4xf32>) -> ()
          return
        }"#;
    let error = with_model(text, |model| model.output()).unwrap_err();
    expect!["model.mlir:3:11: error: `stablehlo.custom_call` has an effect, which every device would repeat"].assert_eq(&error.to_string());
}

#[test]
fn jaxs_approximate_top_k_splits_its_rows_and_keeps_its_comparator() {
    let text = r#"sdy.mesh @mesh = <["x"=2]>
        func.func @greater(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<i1> {
          %is = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
          stablehlo.return %is : tensor<i1>
        }
        func.func @main(%x: tensor<16x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>}) -> tensor<3x4xi32> {
          %at = stablehlo.iota dim = 0 : tensor<16x4xi32>
          %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
          %none = stablehlo.constant dense<-1> : tensor<i32>
          %top:2 = stablehlo.custom_call @ApproxTopK(%x, %at, %least, %none) {called_computations = [@greater],
            mhlo.backend_config = {reduction_dim = 0 : i64, top_k = 3 : i64}}
            : (tensor<16x4xf32>, tensor<16x4xi32>, tensor<f32>, tensor<i32>) -> (tensor<3x4xf32>, tensor<3x4xi32>)
          return %top#1 : tensor<3x4xi32>
        }"#;
    let output = with_model(text, |model| model.output()).unwrap();
    assert_eq!(output.warnings(), []);
    let output = output.to_string();
    let generic = r#""stablehlo.return"(%is) : (tensor<i1>) -> ()"#;
    let generic = text.replace("stablehlo.return %is : tensor<i1>", generic);
    assert_eq!(with_model(&generic, |model| model.output()).unwrap().to_string(), output);
    assert!(output.contains("-> (tensor<3x2xf32>, tensor<3x2xi32>)"), "{output}");
    assert!(output.contains("@greater(%a: tensor<f32>") && !output.contains("all_"), "{output}");
}

#[test]
fn the_results_of_a_call_that_is_read_in_place_keep_their_names() {
    let text = fs::read_to_string(testdata("partition/hlo_scanned_rows.mlir")).unwrap();
    assert_eq!(
        with_model(&text, |model| model.shard_type("main", "next#1")).unwrap(),
        "tensor<2xf32>"
    );
}
