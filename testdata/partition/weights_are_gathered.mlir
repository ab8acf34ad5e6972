// With the batch and the weights on one axis, the smaller weights move.
// most bytes: 192
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<64x8xf32>, %w_in: tensor<8x8xf32>) -> tensor<64x8xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<64x8xf32>
  %w_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %w = shard.shard %w_in to %w_layout : tensor<8x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<64x8xf32>
  %y = linalg.matmul ins(%x, %w : tensor<64x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<64x8xf32>) -> tensor<64x8xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<64x8xf32>
  return %result0 : tensor<64x8xf32>
}
