// A softmax over a split dimension exchanges one maximum and one sum for each row.
// most bytes: 24
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<2x30xf32>) -> tensor<2x30xf32> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<2x30xf32>
  %room = tensor.empty() : tensor<2x30xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x30xf32>) outs(%room : tensor<2x30xf32>) -> tensor<2x30xf32>
  %layout0 = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<2x30xf32>
  return %result0 : tensor<2x30xf32>
}
