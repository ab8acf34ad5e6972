//! Annotated modules, from their text to a run on real ranks.

use std::fs;
use std::process::Command;

use crate::support::{Sandbox, Stored, printed};

/// A product whose contraction is split unevenly on one axis, and its dynamic rows on the other.
const PRODUCT: &str = r#"
shard.grid @grid(shape = 2x2)
func.func @main(%x: tensor<?x5xf32>, %w: tensor<5x3xf32> loc("layer.weight")) -> tensor<?x3xf32> {
  %both = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %rows = shard.sharding @grid split_axes = [[1], []] : !shard.sharding
  %a = shard.shard %x to %both : tensor<?x5xf32>
  %b = shard.shard %w to %rows : tensor<5x3xf32>
  %c0 = arith.constant 0 : index
  %count = tensor.dim %a, %c0 : tensor<?x5xf32>
  %room = tensor.empty(%count) : tensor<?x3xf32>
  %one = arith.constant 1.0 : f32
  %start = linalg.fill ins(%one : f32) outs(%room : tensor<?x3xf32>) -> tensor<?x3xf32>
  %p = linalg.matmul ins(%a, %b : tensor<?x5xf32>, tensor<5x3xf32>) outs(%start : tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = math.tanh %p : tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}"#;

/// Gathers its argument's columns. `GRID` stands for the grid's shape.
const GATHER: &str = "
shard.grid @grid(shape = GRID)
func.func @gather(%x: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %whole = shard.sharding @grid split_axes = [[], []] : !shard.sharding
  %a = shard.shard %x to %columns : tensor<2x4xi32>
  %b = shard.shard %a to %whole annotate_for_users : tensor<2x4xi32>
  return %b : tensor<2x4xi32>
}";

#[test]
fn a_real_run_matches_the_interpreter() {
    let text = Sandbox::new(PRODUCT).succeed("check --backend mpi model.mlir");
    assert!(text.contains("right: the results match on 4 devices"), "{text}");
}

#[test]
fn a_check_sizes_a_dynamic_grid() {
    let sandbox = Sandbox::new(&GATHER.replace("GRID", "2x?"));
    let text = sandbox.succeed("check --backend mpi model.mlir --dynamic-grid grid=2x1");
    assert!(text.contains("right: the results match on 2 devices"), "{text}");
}

#[test]
fn a_wrong_real_run_fails_the_check() {
    let sandbox = Sandbox::new(PRODUCT);
    let right = sandbox.succeed("partition model.mlir");
    fs::write(sandbox.path("wrong.mlir"), right.replace("math.tanh", "math.sin")).unwrap();
    let mut command = sandbox.command("check --backend mpi model.mlir --against wrong.mlir");
    let text = printed(command.output().unwrap(), false);
    assert!(text.contains("result 0 differs") && text.contains("model.mlir:14"), "{text}");
}

#[test]
fn a_partitioned_module_runs_as_its_source_does() {
    let (sandbox, input) = (Sandbox::new(&GATHER.replace("GRID", "2")), [Stored::iota(&[2, 4])]);
    assert_eq!(sandbox.run("", &input), input);
    sandbox.succeed("partition model.mlir -o shards.mlir");
    fs::rename(sandbox.path("shards.mlir"), sandbox.path("model.mlir")).unwrap();
    assert_eq!(sandbox.run("--partitioned", &input), input);
}

#[test]
fn a_host_program_calls_the_emitted_module() {
    const HOST: &str = r#"
        #include <stdint.h>
        #include <stdio.h>
        #include "shardwright_mpi.h"
        typedef struct { int32_t *allocated, *aligned; int64_t offset, sizes[2], strides[2]; } Matrix;
        void _mlir_ciface_gather(Matrix *whole, Matrix *shard);
        int main(int count, char **words) {
          int rank;
          MPI_Init(&count, &words);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          shardwright_mpi_start(MPI_COMM_WORLD, NULL);
          int32_t own[] = {2 * rank, 2 * rank + 1, 2 * rank + 4, 2 * rank + 5};
          Matrix shard = {own, own, 0, {2, 2}, {2, 1}}, whole;
          _mlir_ciface_gather(&whole, &shard);
          for (int i = 0; rank == 1 && i < 8; i++) printf("%d,", whole.aligned[i]);
          shardwright_mpi_finish();
          return MPI_Finalize();
        }"#;
    let with_interface = "-> tensor<2x4xi32> attributes {llvm.emit_c_interface} {";
    let sandbox =
        Sandbox::new(&GATHER.replace("GRID", "2").replace("-> tensor<2x4xi32> {", with_interface));
    fs::write(sandbox.path("host.c"), HOST).unwrap();
    sandbox.succeed("partition --emit mpi model.mlir -o lowered.mlir");
    sandbox.succeed("build model.mlir -o model --keep kept");
    let tool = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        let start = |name: &str| {
            Command::new(name).args(&words[1..]).current_dir(sandbox.path("")).output()
        };
        printed(start(&format!("{}-22", words[0])).or_else(|_| start(words[0])).unwrap(), true);
    };
    tool(
        "mlir-opt lowered.mlir -o llvm.mlir --one-shot-bufferize=bufferize-function-boundaries \
         --convert-to-llvm --reconcile-unrealized-casts",
    );
    tool("mlir-translate llvm.mlir --mlir-to-llvmir -o lowered.ll");
    tool("llc lowered.ll -relocation-model=pic -filetype=obj -o lowered.o");
    tool("mpicc -Ikept host.c kept/shardwright_mpi.c lowered.o -lm -o model");
    assert!(printed(sandbox.launch(2), true).contains("0,1,2,3,4,5,6,7,"));
}

#[test]
fn arguments_go_by_the_names_of_a_plan() {
    let sandbox = Sandbox::new(
        "func.func @main(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
           %y = arith.subi %a, %b : tensor<4xi32>
           return %y : tensor<4xi32>
         }",
    );
    let plan = r#"version = 1
                  names = "names"
                  grid = { axes = ["data"], shape = [2] }
                  shard = [{ arguments = "arg*", split = [["data"]] }]"#;
    fs::write(sandbox.path("plan.toml"), plan).unwrap();
    fs::write(sandbox.path("names"), "arg2\narg3\n").unwrap();
    let inputs = [0, 0, 7, 2].map(|value| Stored::i32(&[4], [value; 4]));
    assert_eq!(sandbox.run("--plan plan.toml", &inputs), [Stored::i32(&[4], [5; 4])]);
}
