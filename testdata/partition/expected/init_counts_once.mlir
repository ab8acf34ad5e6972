shard.grid @grid(shape = 3)
func.func @main(%a_in: tensor<4x3xf32> {shardwright.layout = {global_shape = array<i64: 4, 7>, grid = @grid, split_axes = [[], [0]]}}, %b_in: tensor<3x2xf32> {shardwright.layout = {global_shape = array<i64: 7, 2>, grid = @grid, split_axes = [[0], []]}}, %c_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 2>, grid = @grid, split_axes = [[], []]}}) -> (tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 2>, grid = @grid, split_axes = [[], []]}}) {
  %c.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %c.v1.2 = arith.constant 0 : index
  %c.v1.3 = arith.cmpi eq, %c.v1.1, %c.v1.2 : index
  %c.v1 = scf.if %c.v1.3 -> (tensor<4x2xf32>) {
    scf.yield %c_in : tensor<4x2xf32>
  } else {
    %c.v1.4 = tensor.empty() : tensor<4x2xf32>
    %c.v1.5 = arith.constant -0.000000e+00 : f32
    %c.v1.6 = linalg.fill ins(%c.v1.5 : f32) outs(%c.v1.4 : tensor<4x2xf32>) -> tensor<4x2xf32>
    scf.yield %c.v1.6 : tensor<4x2xf32>
  }
  %p.1 = shard.process_multi_index on @grid axes = [0] : index
  %p.2 = arith.constant 3 : index
  %p.3 = arith.muli %p.1, %p.2 : index
  %p.4 = arith.constant 0.000000e+00 : f32
  %p.5 = tensor.empty() : tensor<4x3xf32>
  %p.13 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%a_in : tensor<4x3xf32>) outs(%p.5 : tensor<4x3xf32>) {
  ^bb0(%p.6: f32, %p.7: f32):
    %p.8 = linalg.index 1 : index
    %p.9 = arith.addi %p.8, %p.3 : index
    %p.10 = arith.constant 7 : index
    %p.11 = arith.cmpi ult, %p.9, %p.10 : index
    %p.12 = arith.select %p.11, %p.6, %p.4 : f32
    linalg.yield %p.12 : f32
  } -> tensor<4x3xf32>
  %p.14 = shard.process_multi_index on @grid axes = [0] : index
  %p.15 = arith.constant 3 : index
  %p.16 = arith.muli %p.14, %p.15 : index
  %p.17 = arith.constant -0.000000e+00 : f32
  %p.18 = tensor.empty() : tensor<3x2xf32>
  %p.26 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%b_in : tensor<3x2xf32>) outs(%p.18 : tensor<3x2xf32>) {
  ^bb0(%p.19: f32, %p.20: f32):
    %p.21 = linalg.index 0 : index
    %p.22 = arith.addi %p.21, %p.16 : index
    %p.23 = arith.constant 7 : index
    %p.24 = arith.cmpi ult, %p.22, %p.23 : index
    %p.25 = arith.select %p.24, %p.19, %p.17 : f32
    linalg.yield %p.25 : f32
  } -> tensor<3x2xf32>
  %p = linalg.matmul ins(%p.13, %p.26 : tensor<4x3xf32>, tensor<3x2xf32>) outs(%c.v1 : tensor<4x2xf32>) -> tensor<4x2xf32>
  %p.v1 = shard.all_reduce %p on @grid grid_axes = [0] : tensor<4x2xf32> -> tensor<4x2xf32>
  return %p.v1 : tensor<4x2xf32>
}
