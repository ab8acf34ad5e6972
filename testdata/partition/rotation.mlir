// To rotate the rows, each device sends one.
// most bytes: 8
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<16x2xf32>) -> tensor<16x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<16x2xf32>
  %last = tensor.extract_slice %x[15, 0] [1, 2] [1, 1] : tensor<16x2xf32> to tensor<1x2xf32>
  %rest = tensor.extract_slice %x[0, 0] [15, 2] [1, 1] : tensor<16x2xf32> to tensor<15x2xf32>
  %y = tensor.concat dim(0) %last, %rest : (tensor<1x2xf32>, tensor<15x2xf32>) -> tensor<16x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<16x2xf32>
  return %result0 : tensor<16x2xf32>
}
