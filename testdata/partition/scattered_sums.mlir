// Split updates are summed where they are, and the tensor counts once.
// most bytes: 48
// input 2: int 0 4
shard.grid @grid(shape = 2x2)

func.func @main(%counts_in: tensor<4x6xf32>, %terms_in: tensor<63xf32>, %places_in: tensor<63x2xi64>) -> (tensor<4x6xf32>) {
  %counts_layout = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %counts = shard.shard %counts_in to %counts_layout : tensor<4x6xf32>
  %terms_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %terms = shard.shard %terms_in to %terms_layout : tensor<63xf32>
  %places_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %places = shard.shard %places_in to %places_layout : tensor<63x2xi64>
  %new = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%terms, %places : tensor<63xf32>, tensor<63x2xi64>) outs(%counts : tensor<4x6xf32>) {
  ^bb0(%update: f32, %old: f32):
    %sum = arith.addf %old, %update : f32
    tm_tensor.yield %sum : f32
  } -> tensor<4x6xf32>
  return %new : tensor<4x6xf32>
}
