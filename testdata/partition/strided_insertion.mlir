// Spreading rows out, as a transposed convolution does, moves none of them.
// most bytes: 0
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<8x2xf32>) -> tensor<16x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<8x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<16x2xf32>
  %y = tensor.insert_slice %x into %zeros[1, 0] [8, 2] [2, 1] : tensor<8x2xf32> into tensor<16x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<16x2xf32>
  return %result0 : tensor<16x2xf32>
}
