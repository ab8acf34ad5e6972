// Two loops give one name to a weight that they annotate. It is gathered once before each of them.
// The third has the name of its result inside it too, so its one iteration gathers for itself.
// most bytes: 96
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<32x4xf32>, %w_in: tensor<4x4xf32>) -> tensor<32x4xf32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %rows : tensor<32x4xf32>
  %w = shard.shard %w_in to %rows : tensor<4x4xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zeros = arith.constant dense<0.0> : tensor<32x4xf32>
  %y = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %x) -> (tensor<32x4xf32>) {
    %here = shard.shard %w to %rows : tensor<4x4xf32>
    %next = linalg.matmul ins(%h, %here : tensor<32x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<32x4xf32>) -> tensor<32x4xf32>
    scf.yield %next : tensor<32x4xf32>
  }
  %z = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %y) -> (tensor<32x4xf32>) {
    %here = shard.shard %w to %rows : tensor<4x4xf32>
    %next = linalg.matmul ins(%h, %here : tensor<32x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<32x4xf32>) -> tensor<32x4xf32>
    scf.yield %next : tensor<32x4xf32>
  }
  %next = scf.for %i = %c0 to %c1 step %c1 iter_args(%h = %z) -> (tensor<32x4xf32>) {
    %here = shard.shard %w to %rows : tensor<4x4xf32>
    %next = linalg.matmul ins(%h, %here : tensor<32x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<32x4xf32>) -> tensor<32x4xf32>
    scf.yield %next : tensor<32x4xf32>
  }
  %result = shard.shard %next to %rows annotate_for_users : tensor<32x4xf32>
  return %result : tensor<32x4xf32>
}
