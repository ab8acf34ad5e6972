//! Step time, and the choices that a machine changes.

use shardwright_engine::explain::{Report, Settings};
use shardwright_engine::{Engine, Machine, machine_named, read_machine};

/// It does 10^9 operations of f32, and sends 10^6 bytes, in a second. Nothing else takes time.
const ROUND: &str = "tflops = 0.002
    memory_gib = 1
    memory_gb_per_s = 1e9
    link = [{ gb_per_s = 0.001, hop_us = 0 }]";

fn on(machine: Option<Machine>, text: &str) -> Report {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    engine.set_machine(file, machine).unwrap();
    engine.snapshot(file).unwrap().explain("main", &Settings::default()).unwrap()
}

/// The milliseconds of the step, the work, and the exposed and the hidden communication.
fn millis(machine: &str, statements: &str) -> [f64; 4] {
    let text = format!(
        "shard.grid @grid(shape = 2)
        func.func @main(%x: T, %part: tensor<5x100xf32>) -> (T, tensor<10x100xf32>) {{
          {statements}
          return %y, %all : T, tensor<10x100xf32>
        }}"
    );
    let text = text
        .replace("ALL", "shard.all_gather %part on @grid grid_axes = [0] gather_axis = 0 : tensor<5x100xf32> -> tensor<10x100xf32>")
        .replace('T', "tensor<100x100xf32>");
    let time = on(Some(read_machine("round", machine).unwrap()), &text).time.unwrap();
    [time.step_seconds, time.work_seconds, time.exposed_seconds, time.hidden_seconds]
        .map(|seconds| (1e4 * seconds).round() / 10.0)
}

#[test]
fn a_collective_hides_behind_the_work_between_its_start_and_its_use() {
    let (product, gather) =
        ("%y = linalg.matmul ins(%x, %x : T, T) outs(%x : T) -> T", "%all = ALL");
    assert_eq!(millis(ROUND, &format!("{product}\n{gather}")), [4.0, 2.0, 2.0, 0.0]);
    let early = format!("{gather}\n{product}");
    assert_eq!(millis(ROUND, &early), [2.0, 2.0, 0.0, 2.0]);
    assert_eq!(millis(&format!("{ROUND}\noverlaps = false"), &early), [4.0, 2.0, 2.0, 0.0]);
}

#[test]
fn a_loop_takes_the_time_of_all_its_iterations() {
    let repeated = "%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c5 = arith.constant 5 : index
        %y = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %x) -> T {
          %b = linalg.matmul ins(%a, %x : T, T) outs(%a : T) -> T
          scf.yield %b : T
        }
        %all = ALL";
    assert_eq!(millis(ROUND, repeated), [12.0, 10.0, 2.0, 0.0]);
}

/// A tensor that is split over the nodes and inside them is gathered.
fn gathered(split: &str) -> String {
    "shard.grid @grid(shape = 8x8)
    func.func @main(%a: T) -> T {
      %split = shard.sharding @grid split_axes = AXES : !shard.sharding
      %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
      %x = shard.shard %a to %split : T
      %y = shard.shard %x to %whole annotate_for_users : T
      return %y : T
    }"
    .replace('T', "tensor<4096x4096xf32>")
    .replace("AXES", split)
}

#[test]
fn the_slow_link_carries_a_shard_while_it_is_small() {
    let axes =
        |report: Report| Vec::from_iter(report.collectives.iter().map(|it| it.axes.concat()));
    for text in ["[[0], [1]]", "[[1], [0]]"].map(gathered) {
        assert_eq!(axes(on(machine_named("h100").ok(), &text)), ["1", "0"]);
    }
}

#[test]
fn a_tiny_product_is_repeated_to_spare_a_collective() {
    let text = "shard.grid @grid(shape = 8)
        func.func @main(%a: T, %b: T, %c: T) -> (T, T) {
          %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
          %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
          %x = shard.shard %a to %whole : T
          %w = shard.shard %b to %whole : T
          %z = shard.shard %c to %whole : T
          %p = linalg.matmul ins(%x, %w : T, T) outs(%z : T) -> T
          %r = shard.shard %p to %whole annotate_for_users : T
          %s = shard.shard %p to %rows annotate_for_users : T
          return %r, %s : T, T
        }"
    .replace('T', "tensor<32x32xf32>");
    assert_eq!(on(None, &text).work.ratio, 1.0);
    assert_eq!(on(machine_named("h100").ok(), &text).work.ratio, 8.0);
}
