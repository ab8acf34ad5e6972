//! What `Snapshot::explain` says about a partition.

mod bytes;
mod costs;
mod memory;
mod reasons;
mod time;

use shardwright_engine::explain::{Report, Settings};
use shardwright_engine::{Engine, Plan, Snapshot};

/// Asks `question` about a module with this text, and this plan if it is not empty.
fn ask<R>(text: &str, plan: &str, question: impl FnOnce(&Snapshot) -> R) -> R {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    if !plan.is_empty() {
        engine.set_plan(file, Some(Plan::parse("plan.toml", plan).unwrap())).unwrap();
    }
    question(&engine.snapshot(file).unwrap())
}

fn explain(text: &str) -> Report {
    ask(text, "", |snapshot| snapshot.explain("main", &Settings::default()))
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// A module that takes a tensor of type `ty` from one sharding to another.
fn reshard(grid: &str, ty: &str, from: &str, to: &str) -> String {
    format!(
        "shard.grid @grid(shape = {grid})
        func.func @main(%x: {ty}) -> {ty} {{
          %from = shard.sharding @grid split_axes = {from} : !shard.sharding
          %to = shard.sharding @grid split_axes = {to} : !shard.sharding
          %a = shard.shard %x to %from : {ty}
          %b = shard.shard %a to %to annotate_for_users : {ty}
          return %b : {ty}
        }}"
    )
}

/// A module on 4 devices whose `@main` has these statements. In them `%x` is 4 floats on each device,
/// `%n` is not known, and `GATHER` is a collective that sends 48 bytes.
fn around_gather(statements: &str, functions: &str) -> String {
    let gather = "%all = shard.all_gather %x on @grid grid_axes = [0] gather_axis = 0 \
                  : tensor<4xf32> -> tensor<16xf32>
                  \"test.keep\"(%all) : (tensor<16xf32>) -> ()";
    let text = format!(
        "shard.grid @grid(shape = 4)
        func.func @main(%x: tensor<4xf32>, %n: index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          {statements}
          return
        }}
        {functions}"
    );
    text.replace("GATHER", gather)
}
