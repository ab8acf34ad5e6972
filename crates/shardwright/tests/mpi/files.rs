//! Inputs are cut as their layouts say, and results are put together again.

use std::fs;

use crate::support::{Sandbox, Stored, layout, printed};

/// A per-device function that returns its argument, read in one layout and written in another.
fn identity(grid: &str, ty: &str, argument: &str, result: &str) -> Sandbox {
    Sandbox::new(&format!(
        "shard.grid @g(shape = {grid})
         func.func @main(%x: tensor<{ty}> {argument}) -> (tensor<{ty}> {result}) {{ return %x : tensor<{ty}> }}"
    ))
}

#[test]
fn uneven_shards_come_back_whole() {
    let uneven = &layout("5, 3, 7", "[[1], [], [0]]", "");
    let input = [Stored::iota(&[5, 3, 7])];
    assert_eq!(identity("2x2", "3x3x4xi32", uneven, uneven).run("--partitioned", &input), input);
}

#[test]
fn shards_follow_their_offsets() {
    let offsets = &layout("2, 6", "[[], [0]]", ", sharded_dims_offsets = array<i64: 0, 1, 1, 6>");
    let input = [Stored::iota(&[2, 6])];
    assert_eq!(identity("3", "2x?xi32", offsets, offsets).run("--partitioned", &input), input);
}

#[test]
fn halos_are_read_with_their_shard() {
    let (halos, plain) =
        (layout("4", "[[0]]", ", halo_sizes = array<i64: 1, 2>"), layout("10", "[[0]]", ""));
    let results =
        identity("2", "5xi32", &halos, &plain).run("--partitioned", &[Stored::i32(&[4], 1..5)]);
    assert_eq!(results, [Stored::i32(&[10], [0, 1, 2, 3, 4, 2, 3, 4, 0, 0])]);
}

#[test]
fn a_partial_argument_counts_once() {
    let partial = &layout("3", "[[]]", r#", partial = "product", partial_axes = [0]"#);
    let input = [Stored::i32(&[3], [2, 3, 4])];
    assert_eq!(identity("2", "3xi32", partial, partial).run("--partitioned", &input), input);
}

#[test]
fn the_launch_sizes_a_dynamic_grid() {
    let split = &layout("-1, -1", "[[0], [1]]", "");
    let input = [Stored::iota(&[4, 6])];
    assert_eq!(
        identity("?x?", "?x?xi32", split, split).run("--partitioned --dynamic-grid 1x3", &input),
        input
    );

    let sandbox = identity("?x2", "?x?xi32", split, split);
    sandbox.write_inputs(&input);
    sandbox.succeed("build --partitioned model.mlir -o model");
    printed(sandbox.launch(4), true);
    assert_eq!(sandbox.results(), input);
    assert!(
        printed(sandbox.launch(3), false)
            .contains("needs a multiple of 2 ranks, but was started on 3")
    );
}

#[test]
fn scalars_and_empty_tensors_pass_through_a_function_with_a_name_of_the_c_library() {
    let sandbox = Sandbox::new(
        "func.func @free(%n: i32, %none: tensor<0x3xi32>) -> (tensor<0x3xi32>, i32) {
           %square = arith.muli %n, %n : i32
           return %none, %square : tensor<0x3xi32>, i32
         }",
    );
    let results = sandbox.run("", &[Stored::i32(&[], [7]), Stored::iota(&[0, 3])]);
    assert_eq!(results, [Stored::iota(&[0, 3]), Stored::i32(&[], [49])]);
}

#[test]
fn a_send_that_nothing_receives_does_not_hang_the_job() {
    let sandbox = Sandbox::new(
        "shard.grid @g(shape = 2)
         func.func @main(%x: tensor<100000xi32>) -> tensor<100000xi32> {
           %y = shard.send %x on @g grid_axes = [0] destination = [1] : (tensor<100000xi32>) -> tensor<100000xi32>
           return %y : tensor<100000xi32>
         }",
    );
    let input = [Stored::iota(&[100_000])];
    assert!(sandbox.run("--partitioned", &input) == input);
}

#[test]
fn a_loop_frees_its_buffers() {
    // Each iteration makes 4 MB, and all of them 2 GB.
    let sandbox = Sandbox::new(
        "shard.grid @g(shape = 1)
         func.func @main(%x: tensor<1000000xi32>) -> tensor<1000000xi32> {
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %end = arith.constant 500 : index
           %y = scf.for %i = %c0 to %end step %c1 iter_args(%a = %x) -> tensor<1000000xi32> {
             %b = shard.all_reduce %a on @g grid_axes = [0] : tensor<1000000xi32> -> tensor<1000000xi32>
             scf.yield %b : tensor<1000000xi32>
           }
           return %y : tensor<1000000xi32>
         }",
    );
    sandbox.write_inputs(&[Stored::iota(&[1_000_000])]);
    let stats = sandbox
        .succeed("run --partitioned model.mlir --inputs in.safetensors -o out.safetensors --stats");
    let peak: u64 =
        stats.split("peak memory ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(peak < 200 << 10, "{stats}");
}

#[test]
fn the_runtime_compiles_without_warnings() {
    let sandbox = identity("1", "2xi32", "", "");
    sandbox.succeed("build model.mlir -o model --keep kept --mpicc-arg=-Wall --mpicc-arg=-Wextra --mpicc-arg=-Werror");
    assert!(
        fs::read_to_string(sandbox.path("kept/shardwright_mpi.h"))
            .unwrap()
            .contains("shardwright_mpi_start")
    );
}

#[test]
fn a_returned_slice_of_a_dynamic_width_keeps_its_rows() {
    let sandbox = Sandbox::new(
        "func.func private @first(%x: tensor<2x4xi32>, %width: index) -> tensor<2x?xi32> {
           %part = tensor.extract_slice %x[0, 0] [2, %width] [1, 1] : tensor<2x4xi32> to tensor<2x?xi32>
           return %part : tensor<2x?xi32>
         }
         func.func @main(%x: tensor<2x4xi32>, %n: i32) -> (tensor<2x?xi32>, tensor<?xi32>) {
           %width = arith.index_cast %n : i32 to index
           %part = call @first(%x, %width) : (tensor<2x4xi32>, index) -> tensor<2x?xi32>
           %flat = tensor.collapse_shape %part [[0, 1]] : tensor<2x?xi32> into tensor<?xi32>
           return %part, %flat : tensor<2x?xi32>, tensor<?xi32>
         }",
    );
    let results = sandbox.run("", &[Stored::iota(&[2, 4]), Stored::i32(&[], [2])]);
    assert_eq!(results, [&[2, 2][..], &[4]].map(|shape| Stored::i32(shape, [0, 1, 4, 5])));
}
