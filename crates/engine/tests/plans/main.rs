//! Sharding a module from a plan.

mod edits;
mod errors;
mod found;
mod inner;
mod layouts;

use shardwright_engine::{Engine, Error, FileId, Options, Plan};

/// Two products, whose arguments have names of each kind.
const MODEL: &str = r#"#up = loc("mlp.up.weight")
func.func @main(%x: tensor<8x4xf32>, %arg1: tensor<4x12xf32> loc(#up),
    %arg2: tensor<12x4xf32> loc("mlp.down.weight"("model.py":3:1)), %arg3: tensor<4xf32> loc("bias[0]"),
    %zero: f32) -> (tensor<8x4xf32>, tensor<8x12xf32> {jax.result_info = "activations"}) {
  %e0 = tensor.empty() : tensor<8x12xf32>
  %f0 = linalg.fill ins(%zero : f32) outs(%e0 : tensor<8x12xf32>) -> tensor<8x12xf32>
  %h = linalg.matmul ins(%x, %arg1 : tensor<8x4xf32>, tensor<4x12xf32>) outs(%f0 : tensor<8x12xf32>) -> tensor<8x12xf32> loc("hidden")
  %e1 = tensor.empty() : tensor<8x4xf32>
  %b = linalg.broadcast ins(%arg3 : tensor<4xf32>) outs(%e1 : tensor<8x4xf32>) dimensions = [0]
  %y = linalg.matmul ins(%h, %arg2 : tensor<8x12xf32>, tensor<12x4xf32>) outs(%b : tensor<8x4xf32>) -> tensor<8x4xf32>
  return %y, %h : tensor<8x4xf32>, tensor<8x12xf32>
}
"#;

/// A plan on two by two devices, with `rest` from its third line on.
fn plan_text(rest: &str) -> String {
    format!("version = 1\ngrid = {{ axes = ['data', 'model'], shape = [2, 2] }}\n{rest}")
}

fn plan(rest: &str) -> Plan {
    Plan::parse("plan.toml", plan_text(rest)).unwrap()
}

fn open(model: &str, plan: Option<Plan>, segment_size: usize) -> (Engine, FileId) {
    let mut options = Options::default();
    (options.threads, options.segment_size) = (1, segment_size);
    let mut engine = Engine::with_options(options);
    let file = engine.open("model.mlir", model);
    engine.set_plan(file, plan).unwrap();
    (engine, file)
}

fn output(engine: &Engine, file: FileId) -> Result<String, Error> {
    Ok(engine.snapshot(file)?.output()?.to_string())
}

/// The output, which must not depend on where segments end.
fn partition(model: &str, plan: Option<Plan>) -> Result<String, Error> {
    let [whole, cut] = [512, 1].map(|size| {
        let (engine, file) = open(model, plan.clone(), size);
        output(&engine, file)
    });
    assert_eq!(whole, cut);
    whole
}

/// [`MODEL`] on a grid of `shape`, with the annotation `split_axes` on `%x`.
fn annotated(shape: &str, split_axes: &str) -> String {
    let annotation = format!(
        "%s = shard.sharding @devices split_axes = {split_axes} : !shard.sharding
  %ax = shard.shard %x to %s : tensor<8x4xf32>
  %e0 ="
    );
    MODEL
        .replace("func.func", &format!("shard.grid @devices(shape = {shape})\nfunc.func"))
        .replace("ins(%x,", "ins(%ax,")
        .replace("%e0 =", &annotation)
}
