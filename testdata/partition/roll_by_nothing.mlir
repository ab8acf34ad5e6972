// A slice without elements, and joining it to a tensor, leave that split.
// most bytes: 0
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<8x6xf32>) -> tensor<8x6xf32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %rows : tensor<8x6xf32>
  %none = tensor.extract_slice %x[3, 0] [0, 6] [1, 1] : tensor<8x6xf32> to tensor<0x6xf32>
  %joined = tensor.concat dim(0) %none, %x, %none : (tensor<0x6xf32>, tensor<8x6xf32>, tensor<0x6xf32>) -> tensor<8x6xf32>
  %y = shard.shard %joined to %rows : tensor<8x6xf32>
  return %y : tensor<8x6xf32>
}
