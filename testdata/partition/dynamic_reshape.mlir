// The sizes of a local `tensor.reshape` are integers, which upstream can lower.
// most bytes: 0
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<?x6xf32>) -> tensor<?x2x3xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<?x6xf32>
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
  %count = arith.index_cast %rows : index to i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %shape = tensor.from_elements %count, %two, %three : tensor<3xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x2x3xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<?x2x3xf32>
  return %result0 : tensor<?x2x3xf32>
}
