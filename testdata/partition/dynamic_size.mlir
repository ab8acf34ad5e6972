// `tensor.dim` means the global size, and a dynamic size must divide.
// most bytes: 0
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<?x3xf32>
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %count = arith.index_cast %rows : index to i32
  %divisor = arith.sitofp %count : i32 to f32
  %divisors = tensor.splat %divisor[%rows] : tensor<?x3xf32>
  %y = arith.divf %x, %divisors : tensor<?x3xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<?x3xf32>
  return %result0 : tensor<?x3xf32>
}
