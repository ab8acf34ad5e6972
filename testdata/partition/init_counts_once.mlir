// The init of a split sum is added by one device only, and padding by none.
// most bytes: 43
shard.grid @grid(shape = 3)

func.func @main(%a_in: tensor<4x7xf32>, %b_in: tensor<7x2xf32>, %c_in: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %a_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %a = shard.shard %a_in to %a_layout : tensor<4x7xf32>
  %b_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %b = shard.shard %b_in to %b_layout : tensor<7x2xf32>
  %c_layout = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %c = shard.shard %c_in to %c_layout : tensor<4x2xf32>
  %p = linalg.matmul ins(%a, %b : tensor<4x7xf32>, tensor<7x2xf32>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %result0 = shard.shard %p to %layout0 annotate_for_users : tensor<4x2xf32>
  return %result0 : tensor<4x2xf32>
}
