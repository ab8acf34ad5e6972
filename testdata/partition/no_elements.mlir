// A tensor without elements changes its layout without a collective.
// most bytes: 0
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<0x8xf32>, %w_in: tensor<8x8xf32>) -> (tensor<0x8xf32>, tensor<0x8xf32>) {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %columns : tensor<0x8xf32>
  %w = shard.shard %w_in to %rows : tensor<8x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<0x8xf32>
  %y = linalg.matmul ins(%x, %w : tensor<0x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<0x8xf32>) -> tensor<0x8xf32>
  %sum = shard.shard %y to %rows annotate_for_users : tensor<0x8xf32>
  %moved = shard.shard %x to %rows annotate_for_users : tensor<0x8xf32>
  return %sum, %moved : tensor<0x8xf32>, tensor<0x8xf32>
}
