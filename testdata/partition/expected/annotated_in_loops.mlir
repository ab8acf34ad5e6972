shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<16x4xf32> {shardwright.layout = {global_shape = array<i64: 32, 4>, grid = @grid, split_axes = [[0], []]}}, %w_in: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<16x4xf32> {shardwright.layout = {global_shape = array<i64: 32, 4>, grid = @grid, split_axes = [[0], []]}}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zeros = arith.constant dense<0.0> : tensor<16x4xf32>
  %y.r1 = shard.all_gather %w_in on @grid grid_axes = [0] gather_axis = 0 : tensor<2x4xf32> -> tensor<4x4xf32>
  %y = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %x_in) -> (tensor<16x4xf32>) {
    %next = linalg.matmul ins(%h, %y.r1 : tensor<16x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<16x4xf32>) -> tensor<16x4xf32>
    scf.yield %next : tensor<16x4xf32>
  }
  %z.r1 = shard.all_gather %w_in on @grid grid_axes = [0] gather_axis = 0 : tensor<2x4xf32> -> tensor<4x4xf32>
  %z = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %y) -> (tensor<16x4xf32>) {
    %next = linalg.matmul ins(%h, %z.r1 : tensor<16x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<16x4xf32>) -> tensor<16x4xf32>
    scf.yield %next : tensor<16x4xf32>
  }
  %next = scf.for %i = %c0 to %c1 step %c1 iter_args(%h = %z) -> (tensor<16x4xf32>) {
    %here.v1 = shard.all_gather %w_in on @grid grid_axes = [0] gather_axis = 0 : tensor<2x4xf32> -> tensor<4x4xf32>
    %next = linalg.matmul ins(%h, %here.v1 : tensor<16x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<16x4xf32>) -> tensor<16x4xf32>
    scf.yield %next : tensor<16x4xf32>
  }
  return %next : tensor<16x4xf32>
}
