shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<16x8xf32> {shardwright.layout = {global_shape = array<i64: 64, 8>, grid = @grid, split_axes = [[0], []]}}, %w_in: tensor<2x8xf32> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<16x8xf32> {shardwright.layout = {global_shape = array<i64: 64, 8>, grid = @grid, split_axes = [[0], []]}}) {
  %zeros = arith.constant dense<0.0> : tensor<16x8xf32>
  %w.v1 = shard.all_gather %w_in on @grid grid_axes = [0] gather_axis = 0 : tensor<2x8xf32> -> tensor<8x8xf32>
  %y = linalg.matmul ins(%x_in, %w.v1 : tensor<16x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<16x8xf32>) -> tensor<16x8xf32>
  return %y : tensor<16x8xf32>
}
