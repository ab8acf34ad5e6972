// Tensors without elements are joined into one of a dynamic size.
// most bytes: 0
shard.grid @grid(shape = 2)

func.func @main(%a: tensor<0x6xf32>, %b: tensor<0x6xf32>) -> tensor<?x6xf32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %joined = tensor.concat dim(0) %a, %b : (tensor<0x6xf32>, tensor<0x6xf32>) -> tensor<?x6xf32>
  %y = shard.shard %joined to %rows : tensor<?x6xf32>
  return %y : tensor<?x6xf32>
}
