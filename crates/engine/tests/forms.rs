//! The output's language follows the input's.

use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::explain::Settings;
use shardwright_engine::{Engine, Error, Form, Plan, Snapshot, mpi};

/// As JAX prints a function for one device, with locations.
const PRODUCT: &str = r#"#call = loc("/work/model.py":12:4)
#dot = loc("jit(f)/mlp/dot_general"(#call))
module @jit_f attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<8x6xf32> loc("x"), %arg1: tensor<6x4xf32> loc("w")) -> tensor<8x4xf32> {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<8x6xf32>, tensor<6x4xf32>) -> tensor<8x4xf32> loc(#dot)
    return %0 : tensor<8x4xf32>
  }
}
"#;

const PLAN: &str = "version = 1
grid = { axes = ['data', 'model'], shape = [4, 2] }
shard = [
  { arguments = 'x', split = [['data'], ['model']] },
  { arguments = 'w', split = [['model'], []] },
  { results = 0, split = [['data'], []] },
]";

fn ask<R>(text: &str, plan: &str, form: Option<Form>, question: impl FnOnce(Snapshot) -> R) -> R {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    let plan = (!plan.is_empty()).then(|| Plan::parse("plan.toml", plan).unwrap());
    engine.set_plan(file, plan).unwrap();
    engine.set_form(file, form).unwrap();
    question(engine.snapshot(file).unwrap())
}

fn output(text: &str, plan: &str, form: Option<Form>) -> String {
    let output = ask(text, plan, form, |snapshot| snapshot.output());
    output.map_or_else(|error| error.to_string(), |output| output.to_string())
}

#[test]
fn a_plan_becomes_a_mesh() {
    expect_test::expect![[r##"
        #call = loc("/work/model.py":12:4)
        #dot = loc("jit(f)/mlp/dot_general"(#call))
        module @jit_f attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
          sdy.mesh @mesh = <["data"=4, "model"=2]>
          func.func public @main(%arg0: tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {"model"}]>} loc("x"), %arg1: tensor<6x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"model"}, {}]>} loc("w")) -> (tensor<8x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}) {
            %$results = sdy.manual_computation(%arg0, %arg1) in_shardings=[<@mesh, [{"data"}, {"model"}]>, <@mesh, [{"model"}, {}]>] out_shardings=[<@mesh, [{"data"}, {}]>] manual_axes={"data", "model"} (%$shard0: tensor<2x3xf32>, %$shard1: tensor<3x4xf32>) {
              %$parts = func.call @main.per_device(%$shard0, %$shard1) : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
              sdy.return %$parts : tensor<2x4xf32>
            } : (tensor<8x6xf32>, tensor<6x4xf32>) -> tensor<8x4xf32>
            return %$results : tensor<8x4xf32>
          }
          func.func private @main.per_device(%arg0: tensor<2x3xf32> loc("x"), %arg1: tensor<3x4xf32> loc("w")) -> tensor<2x4xf32> {
            %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> loc(#dot)
            %_0.v1 = "stablehlo.all_reduce"(%0) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1], [2, 3], [4, 5], [6, 7]]> : tensor<4x2xi64>, use_global_device_ids}> ({
            ^bb0(%_0.v1.1: tensor<f32>, %_0.v1.2: tensor<f32>):
              %_0.v1.3 = stablehlo.add %_0.v1.1, %_0.v1.2 : tensor<f32>
              stablehlo.return %_0.v1.3 : tensor<f32>
            }) : (tensor<2x4xf32>) -> tensor<2x4xf32>
            return %_0.v1 : tensor<2x4xf32>
          }
        }
    "##]].assert_eq(&output(PRODUCT, PLAN, None));
    let verdict = ask(PRODUCT, PLAN, None, |it| it.check(Options::default())).unwrap();
    assert!(matches!(&verdict, Verdict::Right(run) if run.bytes() == 32), "{verdict:?}");
}

#[test]
fn the_local_form_has_no_sdy() {
    expect_test::expect![[r##"
        #call = loc("/work/model.py":12:4)
        #dot = loc("jit(f)/mlp/dot_general"(#call))
        module @jit_f attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32, shardwright.meshes = {mesh = {axes = ["data", "model"], shape = array<i64: 4, 2>}}} {
          func.func public @main(%arg0: tensor<2x3xf32> {shardwright.layout = {global_shape = array<i64: 8, 6>, mesh = "mesh", split_axes = [["data"], ["model"]]}} loc("x"), %arg1: tensor<3x4xf32> {shardwright.layout = {global_shape = array<i64: 6, 4>, mesh = "mesh", split_axes = [["model"], []]}} loc("w")) -> (tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 8, 4>, mesh = "mesh", split_axes = [["data"], []]}}) {
            %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> loc(#dot)
            %_0.v1 = "stablehlo.all_reduce"(%0) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1], [2, 3], [4, 5], [6, 7]]> : tensor<4x2xi64>, use_global_device_ids}> ({
            ^bb0(%_0.v1.1: tensor<f32>, %_0.v1.2: tensor<f32>):
              %_0.v1.3 = stablehlo.add %_0.v1.1, %_0.v1.2 : tensor<f32>
              stablehlo.return %_0.v1.3 : tensor<f32>
            }) : (tensor<2x4xf32>) -> tensor<2x4xf32>
            return %_0.v1 : tensor<2x4xf32>
          }
        }
    "##]].assert_eq(&output(PRODUCT, PLAN, Some(Form::Local)));
    let step = output(include_str!("../../../testdata/train_step.mlir"), "", Some(Form::Local));
    assert!(step.contains("stablehlo.all_reduce") && !step.contains("sdy."), "{step}");
}

#[test]
fn bare_functions_get_a_module_that_counts_the_devices() {
    let function = &PRODUCT[PRODUCT.find("  func.func").unwrap()..PRODUCT.len() - "}\n".len()];
    let text = output(&function.replace(" loc(#dot)", ""), PLAN, None);
    assert!(text.starts_with("module attributes {mhlo.num_partitions = 8 : i32"), "{text}");
}

#[test]
fn what_xla_could_not_run_is_refused() {
    let linalg = "func.func @main() {\n  return\n}";
    let mixed = format!("shard.grid @g(shape = 2)\nsdy.mesh @m = <[\"x\"=2]>\n{linalg}");
    let messages = [
        output(&mixed, "", None),
        output(linalg, "", Some(Form::Local)),
        output(PRODUCT, PLAN, Some(Form::Shard)),
        output(&PRODUCT.replace("replicas = 1", "replicas = 2"), PLAN, None),
        output(PRODUCT, &PLAN.replace("[4, 2]", "[3, 2]"), None),
        ask(PRODUCT, PLAN, None, |it| {
            it.mpi_module(&mpi::Options::default()).unwrap_err().to_string()
        }),
    ];
    expect_test::expect![[r#"
        model.mlir:2:1: error: the module has both an `sdy.mesh` and a `shard.grid`
        model.mlir: error: only a StableHLO module can be written as StableHLO
        model.mlir: error: a StableHLO module is written as StableHLO
        model.mlir:3:1: error: the module has several replicas
        plan.toml:4:17: error: this gives argument 0 (`x`) the layout [[data], [model]], but its devices do not divide the size 8 of dimension 0
        plan.toml:6:15: error: this gives result 0 (`jit(f)/mlp/dot_general`) the layout [[data], []], but its devices do not divide the size 8 of dimension 0
        model.mlir: error: XLA runs StableHLO modules, and they cannot be compiled for MPI"#]].assert_eq(&messages.join("\n"));
}

#[test]
fn messages_and_reports_say_what_an_op_was_traced_from() {
    let traced = "jit(f)/mlp/dot_general at /work/model.py:12";
    let wrong = PRODUCT.replace("[1] x [0]", "[0] x [0]");
    let Err(Error::Invalid(errors)) = ask(&wrong, "", None, |it| it.output()) else {
        panic!("the sizes do not fit");
    };
    assert_eq!(errors[0].traced_from.as_ref().unwrap().to_string(), traced);

    let report = ask(PRODUCT, PLAN, None, |it| it.explain("main", &Settings::default())).unwrap();
    let [sum] = &report.collectives[..] else { panic!("{report:#?}") };
    assert_eq!(
        (&*sum.kind, &sum.axes[..], sum.bytes),
        ("all_reduce", &["model".to_owned()][..], 32)
    );
    let value = ask(PRODUCT, PLAN, None, |it| {
        let mut settings = Settings::default();
        settings.value = Some("0".to_owned());
        it.explain("main", &settings).unwrap().value.unwrap()
    });
    assert_eq!(value.location.traced_from.unwrap().to_string(), traced);
}
