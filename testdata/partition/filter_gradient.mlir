// A convolution whose filter is as long as its input splits the sum over it.
// most bytes: 30
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<34xf32>, %w_in: tensor<32xf32>) -> tensor<3xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<34xf32>
  %w_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %w = shard.shard %w_in to %w_layout : tensor<32xf32>
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %y = linalg.conv_1d ins(%x, %w : tensor<34xf32>, tensor<32xf32>) outs(%zeros : tensor<3xf32>) -> tensor<3xf32>
  %layout0 = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<3xf32>
  return %result0 : tensor<3xf32>
}
