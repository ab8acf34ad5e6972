shard.grid @grid(shape = 2x2)
func.func @main(%q_in: tensor<2x3x8xf32> {shardwright.layout = {global_shape = array<i64: 4, 5, 8>, grid = @grid, split_axes = [[0], [1], []]}}, %k_in: tensor<2x6x8xf32> {shardwright.layout = {global_shape = array<i64: 4, 6, 8>, grid = @grid, split_axes = [[0], [], []]}}, %mask_in: tensor<2x3x6xi1> {shardwright.layout = {global_shape = array<i64: 4, 5, 6>, grid = @grid, split_axes = [[0], [1], []]}}) -> (tensor<2x3x8xf32> {shardwright.layout = {global_shape = array<i64: 4, 5, 8>, grid = @grid, split_axes = [[0], [1], []]}}) {
  %room = tensor.empty() : tensor<2x3x8xf32>
  %first = tm_tensor.attention ins(%q_in, %k_in, %k_in, %mask_in : tensor<2x3x8xf32>, tensor<2x6x8xf32>, tensor<2x6x8xf32>, tensor<2x3x6xi1>) outs(%room : tensor<2x3x8xf32>) -> tensor<2x3x8xf32>
  %scale = arith.constant 2.500000e-01 : f32
  %second = iree_linalg_ext.attention {indexing_maps = [affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d3)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d2)>, affine_map<(d0, d1, d2, d3, d4) -> ()>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>]} ins(%first, %k_in, %k_in, %scale : tensor<2x3x8xf32>, tensor<2x6x8xf32>, tensor<2x6x8xf32>, f32) outs(%room : tensor<2x3x8xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x3x8xf32>
  return %second : tensor<2x3x8xf32>
}
