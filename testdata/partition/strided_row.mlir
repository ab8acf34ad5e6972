// The stride of a slice of one row means nothing.
// most bytes: 8
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<8x2xf32>) -> tensor<1x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<8x2xf32>
  %y = tensor.extract_slice %x[5, 0] [1, 2] [3, 1] : tensor<8x2xf32> to tensor<1x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<1x2xf32>
  return %result0 : tensor<1x2xf32>
}
