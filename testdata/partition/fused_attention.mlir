// Attention as one op is split by heads and by queries.
// most bytes: 0
shard.grid @grid(shape = 2x2)

func.func @main(%q_in: tensor<4x5x8xf32>, %k_in: tensor<4x6x8xf32>, %mask_in: tensor<4x5x6xi1>) -> (tensor<4x5x8xf32>) {
  %q_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %q = shard.shard %q_in to %q_layout : tensor<4x5x8xf32>
  %k_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %k = shard.shard %k_in to %k_layout : tensor<4x6x8xf32>
  %mask_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %mask = shard.shard %mask_in to %mask_layout : tensor<4x5x6xi1>
  %room = tensor.empty() : tensor<4x5x8xf32>
  %first = tm_tensor.attention ins(%q, %k, %k, %mask : tensor<4x5x8xf32>, tensor<4x6x8xf32>, tensor<4x6x8xf32>, tensor<4x5x6xi1>) outs(%room : tensor<4x5x8xf32>) -> tensor<4x5x8xf32>
  %scale = arith.constant 0.25 : f32
  %second = iree_linalg_ext.attention {indexing_maps = [affine_map<(b, m, n, j, k) -> (b, m, j)>, affine_map<(b, m, n, j, k) -> (b, k, j)>, affine_map<(b, m, n, j, k) -> (b, k, n)>, affine_map<(b, m, n, j, k) -> ()>, affine_map<(b, m, n, j, k) -> (b, m, n)>]} ins(%first, %k, %k, %scale : tensor<4x5x8xf32>, tensor<4x6x8xf32>, tensor<4x6x8xf32>, f32) outs(%room : tensor<4x5x8xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<4x5x8xf32>
  return %second : tensor<4x5x8xf32>
}
