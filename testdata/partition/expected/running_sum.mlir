shard.grid @grid(shape = 2x2)
func.func @main(%x_in: tensor<2x32xf32> {shardwright.layout = {global_shape = array<i64: 3, 64>, grid = @grid, split_axes = [[0], [1]]}}) -> (tensor<2x32xf32> {shardwright.layout = {global_shape = array<i64: 3, 64>, grid = @grid, split_axes = [[0], [1]]}}, tensor<2xf32> {shardwright.layout = {global_shape = array<i64: 3>, grid = @grid, split_axes = [[0]]}}) {
  %room = tensor.empty() : tensor<2x32xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %sums.4, %sums.5 = tm_tensor.scan dimension(1) inclusive(true) ins(%x_in : tensor<2x32xf32>) outs(%room, %zeros : tensor<2x32xf32>, tensor<2xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tm_tensor.yield %sum : f32
  } -> tensor<2x32xf32>, tensor<2xf32>
  %sums.6 = tensor.extract_slice %sums.4[0, 31] [2, 1] [1, 1] : tensor<2x32xf32> to tensor<2x1xf32>
  %sums.7 = tensor.expand_shape %sums.6 [[0, 1], [2]] output_shape [1, 2, 1] : tensor<2x1xf32> into tensor<1x2x1xf32>
  %sums.8 = shard.all_gather %sums.7 on @grid grid_axes = [1] gather_axis = 0 : tensor<1x2x1xf32> -> tensor<2x2x1xf32>
  %sums.9 = shard.process_multi_index on @grid axes = [1] : index
  %sums.10 = arith.constant -0.000000e+00 : f32
  %sums.11 = tensor.empty() : tensor<2xf32>
  %sums.12 = linalg.fill ins(%sums.10 : f32) outs(%sums.11 : tensor<2xf32>) -> tensor<2xf32>
  %sums.21, %total = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d1)>, affine_map<(d0, d1, d2) -> (d1)>], iterator_types = ["reduction", "parallel", "reduction"]} ins(%sums.8 : tensor<2x2x1xf32>) outs(%sums.12, %sums.12 : tensor<2xf32>, tensor<2xf32>) {
  ^bb0(%sums.13: f32, %sums.14: f32, %sums.15: f32):
    %sums.16 = linalg.index 0 : index
    %sums.17 = arith.cmpi ult, %sums.16, %sums.9 : index
    %sums.18 = arith.addf %sums.14, %sums.13 : f32
    %sums.19 = arith.select %sums.17, %sums.18, %sums.14 : f32
    %sums.20 = arith.addf %sums.15, %sums.13 : f32
    linalg.yield %sums.19, %sums.20 : f32, f32
  } -> (tensor<2xf32>, tensor<2xf32>)
  %sums = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%sums.21 : tensor<2xf32>) outs(%sums.4 : tensor<2x32xf32>) {
  ^bb0(%sums.23: f32, %sums.24: f32):
    %sums.25 = arith.addf %sums.23, %sums.24 : f32
    linalg.yield %sums.25 : f32
  } -> tensor<2x32xf32>
  return %sums, %total : tensor<2x32xf32>, tensor<2xf32>
}
