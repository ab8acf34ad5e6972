// A weight that every iteration needs whole is gathered once, before the loop.
// most bytes: 32
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<32x4xf32>, %w_in: tensor<4x4xf32>) -> tensor<32x4xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<32x4xf32>
  %w_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %w = shard.shard %w_in to %w_layout : tensor<4x4xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %zeros = arith.constant dense<0.0> : tensor<32x4xf32>
  %y = scf.for %i = %c0 to %c5 step %c1 iter_args(%h = %x) -> (tensor<32x4xf32>) {
    %next = linalg.matmul ins(%h, %w : tensor<32x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<32x4xf32>) -> tensor<32x4xf32>
    scf.yield %next : tensor<32x4xf32>
  }
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<32x4xf32>
  return %result0 : tensor<32x4xf32>
}
