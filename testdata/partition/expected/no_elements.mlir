shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<0x2xf32> {shardwright.layout = {global_shape = array<i64: 0, 8>, grid = @grid, split_axes = [[], [0]]}}, %w_in: tensor<2x8xf32> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<0x8xf32> {shardwright.layout = {global_shape = array<i64: 0, 8>, grid = @grid, split_axes = [[0], []]}}, tensor<0x8xf32> {shardwright.layout = {global_shape = array<i64: 0, 8>, grid = @grid, split_axes = [[0], []]}}) {
  %zeros = arith.constant dense<0.0> : tensor<0x8xf32>
  %y = linalg.matmul ins(%x_in, %w_in : tensor<0x2xf32>, tensor<2x8xf32>) outs(%zeros : tensor<0x8xf32>) -> tensor<0x8xf32>
  %y.v1 = tensor.empty() : tensor<0x8xf32>
  %x.v1 = tensor.empty() : tensor<0x8xf32>
  return %y.v1, %x.v1 : tensor<0x8xf32>, tensor<0x8xf32>
}
