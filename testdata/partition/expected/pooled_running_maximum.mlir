shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<1x4x2xf32> {shardwright.layout = {global_shape = array<i64: 1, 12, 2>, grid = @grid, split_axes = [[], [0], []]}}) -> (tensor<1x4x2xf32> {shardwright.layout = {global_shape = array<i64: 1, 12, 2>, grid = @grid, split_axes = [[], [0], []]}}) {
  %lowest = arith.constant 0xFF800000 : f32
  %padded = tensor.cast %x_in : tensor<1x4x2xf32> to tensor<1x4x2xf32>
  %window = tensor.empty() : tensor<12xf32>
  %init = arith.constant dense<0xFF800000> : tensor<1x4x2xf32>
  %y.1 = arith.constant 0xFF800000 : f32
  %y.5 = tensor.pad %padded low[0, 3, 0] high[0, 0, 0] {
  ^bb0(%y.2: index, %y.3: index, %y.4: index):
    tensor.yield %y.1 : f32
  } : tensor<1x4x2xf32> to tensor<1x7x2xf32>
  %y.6 = tensor.empty() : tensor<4xf32>
  %y.7 = linalg.pooling_nwc_max ins(%y.5, %y.6 : tensor<1x7x2xf32>, tensor<4xf32>) outs(%init : tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  %y.8 = tensor.extract_slice %y.7[0, 3, 0] [1, 1, 2] [1, 1, 1] : tensor<1x4x2xf32> to tensor<1x1x2xf32>
  %y.9 = tensor.expand_shape %y.8 [[0, 1], [2], [3]] output_shape [1, 1, 1, 2] : tensor<1x1x2xf32> into tensor<1x1x1x2xf32>
  %y.10 = shard.all_gather %y.9 on @grid grid_axes = [0] gather_axis = 0 : tensor<1x1x1x2xf32> -> tensor<3x1x1x2xf32>
  %y.11 = shard.process_multi_index on @grid axes = [0] : index
  %y.12 = arith.constant 0xFF800000 : f32
  %y.13 = tensor.empty() : tensor<1x2xf32>
  %y.14 = linalg.fill ins(%y.12 : f32) outs(%y.13 : tensor<1x2xf32>) -> tensor<1x2xf32>
  %y.23, %y.24 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d1, d3)>], iterator_types = ["reduction", "parallel", "reduction", "parallel"]} ins(%y.10 : tensor<3x1x1x2xf32>) outs(%y.14, %y.14 : tensor<1x2xf32>, tensor<1x2xf32>) {
  ^bb0(%y.15: f32, %y.16: f32, %y.17: f32):
    %y.18 = linalg.index 0 : index
    %y.19 = arith.cmpi ult, %y.18, %y.11 : index
    %y.20 = arith.maximumf %y.16, %y.15 : f32
    %y.21 = arith.select %y.19, %y.20, %y.16 : f32
    %y.22 = arith.maximumf %y.17, %y.15 : f32
    linalg.yield %y.21, %y.22 : f32, f32
  } -> (tensor<1x2xf32>, tensor<1x2xf32>)
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%y.23 : tensor<1x2xf32>) outs(%y.7 : tensor<1x4x2xf32>) {
  ^bb0(%y.25: f32, %y.26: f32):
    %y.27 = arith.maximumf %y.25, %y.26 : f32
    linalg.yield %y.27 : f32
  } -> tensor<1x4x2xf32>
  return %y : tensor<1x4x2xf32>
}
