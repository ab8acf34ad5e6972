// An axis changes dimension by an all-to-all, and two axes swap by a permutation.
// most bytes: 32
shard.grid @grid(shape = 2x2)

func.func @main(%a_in: tensor<4x4xf32>, %b_in: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %a_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %a = shard.shard %a_in to %a_layout : tensor<4x4xf32>
  %b_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %b = shard.shard %b_in to %b_layout : tensor<4x4xf32>
  %layout0 = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %result0 = shard.shard %a to %layout0 annotate_for_users : tensor<4x4xf32>
  %layout1 = shard.sharding @grid split_axes = [[1], [0]] : !shard.sharding
  %result1 = shard.shard %b to %layout1 annotate_for_users : tensor<4x4xf32>
  return %result0, %result1 : tensor<4x4xf32>, tensor<4x4xf32>
}
