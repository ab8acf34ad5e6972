shard.grid @grid(shape = 2x2)
func.func @main(%counts_in: tensor<4x3xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[], [1]]}}, %terms_in: tensor<32xf32> {shardwright.layout = {global_shape = array<i64: 63>, grid = @grid, split_axes = [[0]]}}, %places_in: tensor<32x2xi64> {shardwright.layout = {global_shape = array<i64: 63, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<4x3xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[], [1]]}}) {
  %counts.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %counts.v1.2 = arith.constant 0 : index
  %counts.v1.3 = arith.cmpi eq, %counts.v1.1, %counts.v1.2 : index
  %counts.v1 = scf.if %counts.v1.3 -> (tensor<4x3xf32>) {
    scf.yield %counts_in : tensor<4x3xf32>
  } else {
    %counts.v1.4 = tensor.empty() : tensor<4x3xf32>
    %counts.v1.5 = arith.constant -0.000000e+00 : f32
    %counts.v1.6 = linalg.fill ins(%counts.v1.5 : f32) outs(%counts.v1.4 : tensor<4x3xf32>) -> tensor<4x3xf32>
    scf.yield %counts.v1.6 : tensor<4x3xf32>
  }
  %new.1 = shard.process_multi_index on @grid axes = [0] : index
  %new.2 = arith.constant 32 : index
  %new.3 = arith.muli %new.1, %new.2 : index
  %new.4 = arith.constant -0.000000e+00 : f32
  %new.5 = tensor.empty() : tensor<32xf32>
  %new.13 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%terms_in : tensor<32xf32>) outs(%new.5 : tensor<32xf32>) {
  ^bb0(%new.6: f32, %new.7: f32):
    %new.8 = linalg.index 0 : index
    %new.9 = arith.addi %new.8, %new.3 : index
    %new.10 = arith.constant 63 : index
    %new.11 = arith.cmpi ult, %new.9, %new.10 : index
    %new.12 = arith.select %new.11, %new.6, %new.4 : f32
    linalg.yield %new.12 : f32
  } -> tensor<32xf32>
  %new.14 = shard.process_multi_index on @grid axes = [0] : index
  %new.15 = arith.constant 32 : index
  %new.16 = arith.muli %new.14, %new.15 : index
  %new.17 = arith.constant 0 : i64
  %new.18 = tensor.empty() : tensor<32x2xi64>
  %new.26 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%places_in : tensor<32x2xi64>) outs(%new.18 : tensor<32x2xi64>) {
  ^bb0(%new.19: i64, %new.20: i64):
    %new.21 = linalg.index 0 : index
    %new.22 = arith.addi %new.21, %new.16 : index
    %new.23 = arith.constant 63 : index
    %new.24 = arith.cmpi ult, %new.22, %new.23 : index
    %new.25 = arith.select %new.24, %new.19, %new.17 : i64
    linalg.yield %new.25 : i64
  } -> tensor<32x2xi64>
  %new.27 = shard.process_multi_index on @grid axes = [1] : index
  %new.28 = arith.constant 3 : index
  %new.29 = arith.muli %new.27, %new.28 : index
  %new.30 = tensor.empty() : tensor<32x2xi64>
  %new.46 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%new.26 : tensor<32x2xi64>) outs(%new.30 : tensor<32x2xi64>) {
  ^bb0(%new.31: i64, %new.32: i64):
    %new.33 = arith.index_cast %new.31 : i64 to index
    %new.34 = linalg.index 1 : index
    %new.35 = arith.subi %new.33, %new.29 : index
    %new.36 = arith.constant 3 : index
    %new.37 = arith.cmpi ult, %new.35, %new.36 : index
    %new.38 = arith.constant 0 : index
    %new.39 = arith.select %new.37, %new.35, %new.38 : index
    %new.40 = arith.constant 3 : index
    %new.41 = arith.select %new.37, %new.39, %new.40 : index
    %new.42 = arith.constant 1 : index
    %new.43 = arith.cmpi eq, %new.34, %new.42 : index
    %new.44 = arith.select %new.43, %new.41, %new.33 : index
    %new.45 = arith.index_cast %new.44 : index to i64
    linalg.yield %new.45 : i64
  } -> tensor<32x2xi64>
  %new.47 = tensor.empty() : tensor<4x4xf32>
  %new.48 = tensor.insert_slice %counts.v1 into %new.47[0, 0] [4, 3] [1, 1] : tensor<4x3xf32> into tensor<4x4xf32>
  %new.52 = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%new.13, %new.46 : tensor<32xf32>, tensor<32x2xi64>) outs(%new.48 : tensor<4x4xf32>) {
  ^bb0(%update: f32, %old: f32):
    %sum = arith.addf %old, %update : f32
    tm_tensor.yield %sum : f32
  } -> tensor<4x4xf32>
  %new = tensor.extract_slice %new.52[0, 0] [4, 3] [1, 1] : tensor<4x4xf32> to tensor<4x3xf32>
  %new.v1 = shard.all_reduce %new on @grid grid_axes = [0] : tensor<4x3xf32> -> tensor<4x3xf32>
  return %new.v1 : tensor<4x3xf32>
}
