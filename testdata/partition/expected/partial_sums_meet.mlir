shard.grid @grid(shape = 3)
func.func @main(%a_in: tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 2, 6>, grid = @grid, split_axes = [[], [0]]}}, %b_in: tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 2, 6>, grid = @grid, split_axes = [[], [0]]}}, %w_in: tensor<2x3xf32> {shardwright.layout = {global_shape = array<i64: 6, 3>, grid = @grid, split_axes = [[0], []]}}, %skip_in: tensor<2x3xf32> {shardwright.layout = {global_shape = array<i64: 2, 3>, grid = @grid, split_axes = [[], []]}}) -> (tensor<2x3xf32> {shardwright.layout = {global_shape = array<i64: 2, 3>, grid = @grid, split_axes = [[], []]}}) {
  %zeros = arith.constant dense<0.0> : tensor<2x3xf32>
  %first = linalg.matmul ins(%a_in, %w_in : tensor<2x2xf32>, tensor<2x3xf32>) outs(%zeros : tensor<2x3xf32>) -> tensor<2x3xf32>
  %skip.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %skip.v1.2 = arith.constant 0 : index
  %skip.v1.3 = arith.cmpi eq, %skip.v1.1, %skip.v1.2 : index
  %skip.v1 = scf.if %skip.v1.3 -> (tensor<2x3xf32>) {
    scf.yield %skip_in : tensor<2x3xf32>
  } else {
    %skip.v1.4 = tensor.empty() : tensor<2x3xf32>
    %skip.v1.5 = arith.constant -0.000000e+00 : f32
    %skip.v1.6 = linalg.fill ins(%skip.v1.5 : f32) outs(%skip.v1.4 : tensor<2x3xf32>) -> tensor<2x3xf32>
    scf.yield %skip.v1.6 : tensor<2x3xf32>
  }
  %some = arith.addf %skip.v1, %first : tensor<2x3xf32>
  %second = linalg.matmul ins(%b_in, %w_in : tensor<2x2xf32>, tensor<2x3xf32>) outs(%zeros : tensor<2x3xf32>) -> tensor<2x3xf32>
  %all = arith.addf %some, %second : tensor<2x3xf32>
  %all.v1 = shard.all_reduce %all on @grid grid_axes = [0] : tensor<2x3xf32> -> tensor<2x3xf32>
  return %all.v1 : tensor<2x3xf32>
}
