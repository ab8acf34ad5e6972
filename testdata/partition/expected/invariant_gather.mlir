shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<16x4xf32> {shardwright.layout = {global_shape = array<i64: 32, 4>, grid = @grid, split_axes = [[0], []]}}, %w_in: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<16x4xf32> {shardwright.layout = {global_shape = array<i64: 32, 4>, grid = @grid, split_axes = [[0], []]}}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %zeros = arith.constant dense<0.0> : tensor<16x4xf32>
  %w.v1 = shard.all_gather %w_in on @grid grid_axes = [0] gather_axis = 0 : tensor<2x4xf32> -> tensor<4x4xf32>
  %y = scf.for %i = %c0 to %c5 step %c1 iter_args(%h = %x_in) -> (tensor<16x4xf32>) {
    %next = linalg.matmul ins(%h, %w.v1 : tensor<16x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<16x4xf32>) -> tensor<16x4xf32>
    scf.yield %next : tensor<16x4xf32>
  }
  return %y : tensor<16x4xf32>
}
