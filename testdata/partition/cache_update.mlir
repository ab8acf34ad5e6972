// Each device writes the rows that fall in its shard of a cache.
// most bytes: 0
// input 2: int 0 15
shard.grid @grid(shape = 2x2)

func.func @main(%cache_in: tensor<15x8xf32>, %rows_in: tensor<4x8xf32>, %places_in: tensor<4xi32>) -> (tensor<15x8xf32>) {
  %cache_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %cache = shard.shard %cache_in to %cache_layout : tensor<15x8xf32>
  %rows_layout = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %rows = shard.shard %rows_in to %rows_layout : tensor<4x8xf32>
  %places_layout = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %places = shard.shard %places_in to %places_layout : tensor<4xi32>
  %new = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%rows, %places : tensor<4x8xf32>, tensor<4xi32>) outs(%cache : tensor<15x8xf32>) {
  ^bb0(%update: f32, %old: f32):
    iree_linalg_ext.yield %update : f32
  } -> tensor<15x8xf32>
  return %new : tensor<15x8xf32>
}
