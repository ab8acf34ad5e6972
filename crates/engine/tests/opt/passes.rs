//! What propagation, partitioning and resharding write.

use expect_test::expect;
use shardwright_engine::Engine;

use crate::{check, run};

const PRODUCT: &str = "
    shard.grid @g(shape = 2)
    func.func @f(%a: tensor<4x6xf32>, %b: tensor<6x8xf32>, %c: tensor<4x8xf32>) -> tensor<4x8xf32> {
      %columns = shard.sharding @g split_axes = [[], [0]] : !shard.sharding
      %0 = shard.shard %a to %columns : tensor<4x6xf32>
      %1 = linalg.matmul ins(%0, %b : tensor<4x6xf32>, tensor<6x8xf32>)
          outs(%c : tensor<4x8xf32>) -> tensor<4x8xf32>
      return %1 : tensor<4x8xf32>
    }";

#[test]
fn propagation_annotates_every_port() {
    check(
        "sharding-propagation,cse",
        PRODUCT,
        expect![[r#"
        module {
          shard.grid @g(shape = 2)
          func.func @f(%arg0: tensor<4x6xf32>, %arg1: tensor<6x8xf32>, %arg2: tensor<4x8xf32>) -> tensor<4x8xf32> {
            %sharding = shard.sharding @g split_axes = [[], [0]] : !shard.sharding
            %sharding_annotated = shard.shard %arg0 to %sharding : tensor<4x6xf32>
            %sharding_annotated_0 = shard.shard %sharding_annotated to %sharding annotate_for_users : tensor<4x6xf32>
            %sharding_1 = shard.sharding @g split_axes = [[0]] : !shard.sharding
            %sharding_annotated_2 = shard.shard %arg1 to %sharding_1 annotate_for_users : tensor<6x8xf32>
            %sharding_3 = shard.sharding @g split_axes = [[]] : !shard.sharding
            %sharding_annotated_4 = shard.shard %arg2 to %sharding_3 annotate_for_users : tensor<4x8xf32>
            %0 = linalg.matmul ins(%sharding_annotated_0, %sharding_annotated_2 : tensor<4x6xf32>, tensor<6x8xf32>) outs(%sharding_annotated_4 : tensor<4x8xf32>) -> tensor<4x8xf32>
            %sharding_annotated_5 = shard.shard %0 to %sharding_3 : tensor<4x8xf32>
            return %sharding_annotated_5 : tensor<4x8xf32>
          }
        }
    "#]],
    );
}

#[test]
fn before_llvm_22_a_split_reduction_is_partial() {
    let text = PRODUCT.replace("shard.grid", "mesh.mesh").replace("shard.", "mesh.");
    assert!(run(&text, "sharding-propagation", |_| {}).text.contains("partial = sum [0]"));
}

#[test]
fn a_split_product_takes_its_init_once() {
    check(
        "sharding-propagation,shard-partition,fold-constants",
        PRODUCT,
        expect![[r#"
            module {
              shard.grid @g(shape = 2)
              func.func @f(%arg0: tensor<4x3xf32>, %arg1: tensor<3x8xf32>, %arg2: tensor<4x8xf32>) -> tensor<4x8xf32> {
                %c0 = arith.constant 0 : index
                %cst = arith.constant -0.000000e+00 : f32
                %proc_linear_idx = shard.process_multi_index on @g axes = [0] : index
                %grid_shape = shard.grid_shape @g axes = [0] : index
                %0 = arith.cmpi eq, %proc_linear_idx, %c0 : index
                %1 = scf.if %0 -> (tensor<4x8xf32>) {
                  scf.yield %arg2 : tensor<4x8xf32>
                } else {
                  %3 = tensor.empty() : tensor<4x8xf32>
                  %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<4x8xf32>) -> tensor<4x8xf32>
                  scf.yield %4 : tensor<4x8xf32>
                }
                %2 = linalg.matmul ins(%arg0, %arg1 : tensor<4x3xf32>, tensor<3x8xf32>) outs(%1 : tensor<4x8xf32>) -> tensor<4x8xf32>
                %all_reduce = shard.all_reduce %2 on @g grid_axes = [0] : tensor<4x8xf32> -> tensor<4x8xf32>
                return %all_reduce : tensor<4x8xf32>
              }
            }
        "#]],
    );
}

#[test]
fn a_function_of_several_blocks_is_only_partitioned() {
    let text = "shard.grid @g(shape = 2)
        func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
          %s = shard.sharding @g split_axes = [[0]] : !shard.sharding
          %0 = shard.shard %x to %s : tensor<4xf32>
          cf.br ^next(%0 : tensor<4xf32>)
        ^next(%y: tensor<4xf32>):
          return %y : tensor<4xf32>
        }";
    check(
        "sharding-propagation",
        text,
        expect![[r#"
        in.mlir:2:9: error: `sharding-propagation` takes only functions of one block

    "#]],
    );
    check(
        "shard-partition",
        text,
        expect![[r#"
            in.mlir:5:11: warning: layouts do not flow between blocks, so what follows runs whole on gathered operands
            module {
              shard.grid @g(shape = 2)
              func.func @f(%arg0: tensor<2xf32>) -> tensor<4xf32> {
                %all_gather = shard.all_gather %arg0 on @g grid_axes = [0] gather_axis = 0 : tensor<2xf32> -> tensor<4xf32>
                %0 = scf.execute_region -> tensor<4xf32> {
                  cf.br ^bb1(%all_gather : tensor<4xf32>)
                ^bb1(%1: tensor<4xf32>):
                  cf.br ^bb2(%1 : tensor<4xf32>)
                ^bb2(%2: tensor<4xf32>):
                  scf.yield %2 : tensor<4xf32>
                }
                return %0 : tensor<4xf32>
              }
            }
        "#]],
    );
}

#[test]
fn a_callee_has_a_copy_for_each_layout() {
    check(
        "shard-partition",
        "shard.grid @g(shape = 2)
        func.func private @outside(tensor<4x4xf32>)
        func.func private @exp(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
          %0 = math.exp %x : tensor<4x4xf32>
          return %0 : tensor<4x4xf32>
        }
        func.func @f(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
          %rows = shard.sharding @g split_axes = [[0]] : !shard.sharding
          %columns = shard.sharding @g split_axes = [[], [0]] : !shard.sharding
          %0 = shard.shard %x to %rows : tensor<4x4xf32>
          %1 = shard.shard %y to %columns : tensor<4x4xf32>
          %2 = call @exp(%0) : (tensor<4x4xf32>) -> tensor<4x4xf32>
          %3 = call @exp(%1) : (tensor<4x4xf32>) -> tensor<4x4xf32>
          call @outside(%3) : (tensor<4x4xf32>) -> ()
          return %2, %3 : tensor<4x4xf32>, tensor<4x4xf32>
        }",
        expect![[r#"
            module {
              shard.grid @g(shape = 2)
              func.func private @outside(tensor<4x4xf32>)
              func.func private @exp(%arg0: tensor<2x4xf32>) -> tensor<2x4xf32> {
                %0 = math.exp %arg0 : tensor<2x4xf32>
                return %0 : tensor<2x4xf32>
              }
              func.func private @exp_1(%arg0: tensor<4x2xf32>) -> tensor<4x2xf32> {
                %0 = math.exp %arg0 : tensor<4x2xf32>
                return %0 : tensor<4x2xf32>
              }
              func.func @f(%arg0: tensor<2x4xf32>, %arg1: tensor<4x2xf32>) -> (tensor<2x4xf32>, tensor<4x2xf32>) {
                %0 = call @exp(%arg0) : (tensor<2x4xf32>) -> tensor<2x4xf32>
                %1 = call @exp_1(%arg1) : (tensor<4x2xf32>) -> tensor<4x2xf32>
                %all_gather = shard.all_gather %1 on @g grid_axes = [0] gather_axis = 1 : tensor<4x2xf32> -> tensor<4x4xf32>
                call @outside(%all_gather) : (tensor<4x4xf32>) -> ()
                return %0, %1 : tensor<2x4xf32>, tensor<4x2xf32>
              }
            }
        "#]],
    );
}

#[test]
fn a_dead_tensor_with_offsets_stays_and_asks_for_its_shape() {
    check(
        "shard-partition",
        "shard.grid @g(shape = 2)
        func.func @f(%n: index) {
          %0 = tensor.empty(%n) : tensor<?x5xf32>
          %s = shard.sharding @g split_axes = [[], [0]] sharded_dims_offsets = [0, 1, 5] : !shard.sharding
          %1 = shard.shard %0 to %s : tensor<?x5xf32>
          return
        }",
        expect![[r#"
            module {
              shard.grid @g(shape = 2)
              func.func @f(%arg0: index) {
                %sharding = shard.sharding @g split_axes = [[], [0]] sharded_dims_offsets = [0, 1, 5] : !shard.sharding
                %proc_linear_idx = shard.process_multi_index on @g : index
                %shard_shape:2 = shard.shard_shape dims = [%arg0, 5] sharding = %sharding device = [%proc_linear_idx] : index, index
                %0 = tensor.empty(%arg0, %shard_shape#1) : tensor<?x?xf32>
                return
              }
            }
        "#]],
    );
}

fn pair(from: &str, to: &str) -> String {
    format!(
        "shard.grid @g(shape = 2x2)
        func.func @f(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {{
          %from = shard.sharding @g split_axes = {from} : !shard.sharding
          %to = shard.sharding @g split_axes = {to} : !shard.sharding
          %0 = shard.shard %x to %from : tensor<8x8xf32>
          %1 = shard.shard %0 to %to annotate_for_users : tensor<8x8xf32>
          return %1 : tensor<8x8xf32>
        }}"
    )
}

#[test]
fn a_reshard_has_all_of_its_steps() {
    check(
        "shard-reshard",
        &pair("[[0], [1]]", "[[]]"),
        expect![[r#"
        module {
          shard.grid @g(shape = 2x2)
          func.func @f(%arg0: tensor<8x8xf32>) -> tensor<8x8xf32> {
            %0 = builtin.unrealized_conversion_cast %arg0 : tensor<8x8xf32> to tensor<4x4xf32>
            %all_gather = shard.all_gather %0 on @g grid_axes = [0] gather_axis = 0 : tensor<4x4xf32> -> tensor<8x4xf32>
            %all_gather_0 = shard.all_gather %all_gather on @g grid_axes = [1] gather_axis = 1 : tensor<8x4xf32> -> tensor<8x8xf32>
            return %all_gather_0 : tensor<8x8xf32>
          }
        }
    "#]],
    );
}

#[test]
fn the_halos_of_all_dimensions_are_one_update() {
    let text = pair("[[0], [1]]", "[[0], [1]] halo_sizes = [1, 0, 2, 1]");
    check(
        "shard-partition",
        &text,
        expect![[r#"
        module {
          shard.grid @g(shape = 2x2)
          func.func @f(%arg0: tensor<4x4xf32>) -> tensor<5x7xf32> {
            %0 = tensor.empty() : tensor<5x7xf32>
            %inserted_slice = tensor.insert_slice %arg0 into %0[1, 2] [4, 4] [1, 1] : tensor<4x4xf32> into tensor<5x7xf32>
            %1 = shard.update_halo %inserted_slice on @g split_axes = [[0], [1]] halo_sizes = [1, 0, 2, 1] : tensor<5x7xf32>
            return %1 : tensor<5x7xf32>
          }
        }
    "#]],
    );
}

#[test]
fn an_absent_axis_is_an_error_once_its_size_matters() {
    let text = pair("[[2]]", "[[]]");
    let outcome = run(&text, "sharding-propagation", |_| {});
    assert!(outcome.is_success() && outcome.diagnostics.len() == 1);
    check(
        "shard-partition",
        &text,
        expect![[r#"
        in.mlir:5:16: error: grid axis 2 does not exist

    "#]],
    );
    check(
        "shard-reshard",
        &text,
        expect![[r#"
        in.mlir:6:16: error: grid axis 2 does not exist

    "#]],
    );
}

#[test]
fn a_lowered_multi_index_reads_back() {
    let text = "shard.grid @g(shape = 2x?)
        func.func @f() -> index {
          %0 = shard.process_multi_index on @g axes = [1] : index
          return %0 : index
        }";
    let lowered = run(text, "shard-lower-process-multi-index", |_| {}).text;
    check(
        "",
        &lowered,
        expect![[r#"
        module {
          shard.grid @g(shape = 2x?)
          func.func @f() -> index {
            %proc_linear_idx = shard.process_linear_index on @g : index
            %grid_shape:2 = shard.grid_shape @g : index, index
            %0:2 = affine.delinearize_index %proc_linear_idx into (%grid_shape#0, %grid_shape#1) : index, index
            return %0#1 : index
          }
        }
    "#]],
    );
}

#[test]
fn partition_simplifies_written_collectives_as_shard_simplify_does() {
    let text = "shard.grid @g(shape = 2)
        func.func @f(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2xf32> {
          %0 = shard.all_reduce %a on @g grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>
          %1 = shard.all_reduce %b on @g grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>
          %2 = arith.addf %0, %1 : tensor<4xf32>
          %3 = math.exp %2 : tensor<4xf32>
          %4 = shard.all_slice %3 on @g grid_axes = [0] slice_axis = 0 : tensor<4xf32> -> tensor<2xf32>
          return %4 : tensor<2xf32>
        }";
    let mut engine = Engine::new();
    let file = engine.open("in.mlir", text);
    let partitioned = engine.snapshot(file).unwrap().output().unwrap().to_string();
    assert_eq!(run(&partitioned, "", |_| {}).text, run(text, "shard-simplify", |_| {}).text);
    check(
        "shard-simplify",
        text,
        expect![[r#"
            module {
              shard.grid @g(shape = 2)
              func.func @f(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<2xf32> {
                %0 = arith.addf %arg0, %arg1 : tensor<4xf32>
                %reduce_scatter = shard.reduce_scatter %0 on @g grid_axes = [0] scatter_axis = 0 : tensor<4xf32> -> tensor<2xf32>
                %1 = math.exp %reduce_scatter : tensor<2xf32>
                return %1 : tensor<2xf32>
              }
            }
        "#]],
    );
}
