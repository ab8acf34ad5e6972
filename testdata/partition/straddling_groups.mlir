// Two groups of rows lie on three devices. The middle one scales a part of each.
// most bytes: 0
shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<12x4xf32>, %scales_in: tensor<2x4xf32>) -> tensor<12x4xf32> {
  %rows = shard.sharding @grid split_axes = [[0], []] : !shard.sharding
  %x = shard.shard %x_in to %rows : tensor<12x4xf32>
  %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %scales = shard.shard %scales_in to %whole : tensor<2x4xf32>
  %groups = tensor.expand_shape %x [[0, 1], [2]] output_shape [2, 6, 4] : tensor<12x4xf32> into tensor<2x6x4xf32>
  %room = tensor.empty() : tensor<2x6x4xf32>
  %scaled = linalg.generic {indexing_maps = [affine_map<(g, i, j) -> (g, i, j)>, affine_map<(g, i, j) -> (g, j)>, affine_map<(g, i, j) -> (g, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%groups, %scales : tensor<2x6x4xf32>, tensor<2x4xf32>) outs(%room : tensor<2x6x4xf32>) {
  ^bb0(%element: f32, %scale: f32, %unused: f32):
    %product = arith.mulf %element, %scale : f32
    linalg.yield %product : f32
  } -> tensor<2x6x4xf32>
  %y = tensor.collapse_shape %scaled [[0, 1], [2]] : tensor<2x6x4xf32> into tensor<12x4xf32>
  %y_out = shard.shard %y to %rows annotate_for_users : tensor<12x4xf32>
  return %y_out : tensor<12x4xf32>
}
