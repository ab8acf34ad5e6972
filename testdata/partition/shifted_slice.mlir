// A slice along a split dimension sends only the rows that change device.
// most bytes: 8
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<16x2xf32>) -> tensor<14x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<16x2xf32>
  %y = tensor.extract_slice %x[2, 0] [14, 2] [1, 1] : tensor<16x2xf32> to tensor<14x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<14x2xf32>
  return %result0 : tensor<14x2xf32>
}
