// A layout on the minor factor of a merged dimension survives the reshape.
// most bytes: 0
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<3x4x5xf32>) -> tensor<3x4x5xf32> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<3x4x5xf32>
  %merged = tensor.collapse_shape %x [[0, 1], [2]] : tensor<3x4x5xf32> into tensor<12x5xf32>
  %y = math.exp %merged : tensor<12x5xf32>
  %back = tensor.expand_shape %y [[0, 1], [2]] output_shape [3, 4, 5] : tensor<12x5xf32> into tensor<3x4x5xf32>
  %layout0 = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %result0 = shard.shard %back to %layout0 annotate_for_users : tensor<3x4x5xf32>
  return %result0 : tensor<3x4x5xf32>
}
