shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 12, 4>, grid = @grid, split_axes = [[0], []]}}, %scales_in: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 2, 4>, grid = @grid, split_axes = [[], []]}}) -> (tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 12, 4>, grid = @grid, split_axes = [[0], []]}}) {
  %groups = tensor.expand_shape %x_in [[0, 1], [2]] output_shape [2, 2, 4] : tensor<4x4xf32> into tensor<2x2x4xf32>
  %room = tensor.empty() : tensor<2x2x4xf32>
  %scales.v1.1 = tensor.empty() : tensor<2x3x4xf32>
  %scales.v1.4 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%scales_in : tensor<2x4xf32>) outs(%scales.v1.1 : tensor<2x3x4xf32>) {
  ^bb0(%scales.v1.2: f32, %scales.v1.3: f32):
    linalg.yield %scales.v1.2 : f32
  } -> tensor<2x3x4xf32>
  %scales.v1.5 = tensor.collapse_shape %scales.v1.4 [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %scales.v1 = shard.all_slice %scales.v1.5 on @grid grid_axes = [0] slice_axis = 0 : tensor<6x4xf32> -> tensor<2x4xf32>
  %scaled = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%groups, %scales.v1 : tensor<2x2x4xf32>, tensor<2x4xf32>) outs(%room : tensor<2x2x4xf32>) {
  ^bb0(%element: f32, %scale: f32, %unused: f32):
    %product = arith.mulf %element, %scale : f32
    linalg.yield %product : f32
  } -> tensor<2x2x4xf32>
  %y = tensor.collapse_shape %scaled [[0, 1], [2]] : tensor<2x2x4xf32> into tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
