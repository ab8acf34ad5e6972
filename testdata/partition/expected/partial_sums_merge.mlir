shard.grid @grid(shape = 4)
func.func @main(%a_in: tensor<8x4xf32> {shardwright.layout = {global_shape = array<i64: 8, 16>, grid = @grid, split_axes = [[], [0]]}}, %b_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}, %c_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 8, 2>, grid = @grid, split_axes = [[0], []]}}) {
  %zeros = arith.constant dense<0.0> : tensor<8x2xf32>
  %p = linalg.matmul ins(%a_in, %b_in : tensor<8x4xf32>, tensor<4x2xf32>) outs(%zeros : tensor<8x2xf32>) -> tensor<8x2xf32>
  %q = linalg.matmul ins(%a_in, %c_in : tensor<8x4xf32>, tensor<4x2xf32>) outs(%zeros : tensor<8x2xf32>) -> tensor<8x2xf32>
  %sum = arith.addf %p, %q : tensor<8x2xf32>
  %sum.v1 = shard.reduce_scatter %sum on @grid grid_axes = [0] scatter_axis = 0 : tensor<8x2xf32> -> tensor<2x2xf32>
  %negated = arith.negf %sum.v1 : tensor<2x2xf32>
  return %negated : tensor<2x2xf32>
}
