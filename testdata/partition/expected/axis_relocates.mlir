shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<8x2xf32> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[], [0]]}}, %up_in: tensor<8x32xf32> {shardwright.layout = {global_shape = array<i64: 8, 32>, grid = @grid, split_axes = [[], []]}}, %down_in: tensor<32x8xf32> {shardwright.layout = {global_shape = array<i64: 32, 8>, grid = @grid, split_axes = [[], []]}}) -> (tensor<8x2xf32> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[], [0]]}}) {
  %wide = arith.constant dense<0.0> : tensor<2x32xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x8xf32>
  %x.v1 = shard.all_to_all %x_in on @grid grid_axes = [0] split_axis = 0 concat_axis = 1 : tensor<8x2xf32> -> tensor<2x8xf32>
  %h = linalg.matmul ins(%x.v1, %up_in : tensor<2x8xf32>, tensor<8x32xf32>) outs(%wide : tensor<2x32xf32>) -> tensor<2x32xf32>
  %a = math.tanh %h : tensor<2x32xf32>
  %y = linalg.matmul ins(%a, %down_in : tensor<2x32xf32>, tensor<32x8xf32>) outs(%zeros : tensor<2x8xf32>) -> tensor<2x8xf32>
  %y.v1 = shard.all_to_all %y on @grid grid_axes = [0] split_axis = 1 concat_axis = 0 : tensor<2x8xf32> -> tensor<8x2xf32>
  return %y.v1 : tensor<8x2xf32>
}
