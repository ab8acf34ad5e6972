// Ops and arguments that differ only in their sizes. Only the second sum runs over padding.
// most bytes: 32
shard.grid @grid(shape = 2)
func.func @main(%a: tensor<2x8xf32>, %v: tensor<8x4xf32>, %b: tensor<2x5xf32>, %w: tensor<5x4xf32>,
                %c: tensor<2x6xf32>, %u: tensor<6x4xf32>, %halo: tensor<2x6xf32>, %deep: tensor<2x6x3xf32>)
    -> (tensor<2x4xf32>, tensor<2x6xf32>, tensor<2x6x3xf32>) {
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %wide = shard.sharding @grid split_axes = [[], [0]] halo_sizes = [1, 1] : !shard.sharding
  %a1 = shard.shard %a to %columns : tensor<2x8xf32>
  %b1 = shard.shard %b to %columns : tensor<2x5xf32>
  %c1 = shard.shard %c to %columns : tensor<2x6xf32>
  %halo1 = shard.shard %halo to %wide : tensor<2x6xf32>
  %deep1 = shard.shard %deep to %columns : tensor<2x6x3xf32>
  %a2 = math.cos %a1 : tensor<2x8xf32>
  %b2 = math.cos %b1 : tensor<2x5xf32>
  %c2 = math.cos %c1 : tensor<2x6xf32>
  %zero = arith.constant dense<0.0> : tensor<2x4xf32>
  %p = linalg.matmul ins(%a2, %v : tensor<2x8xf32>, tensor<8x4xf32>) outs(%zero : tensor<2x4xf32>) -> tensor<2x4xf32>
  %q = linalg.matmul ins(%b2, %w : tensor<2x5xf32>, tensor<5x4xf32>) outs(%p : tensor<2x4xf32>) -> tensor<2x4xf32>
  %r = linalg.matmul ins(%c2, %u : tensor<2x6xf32>, tensor<6x4xf32>) outs(%q : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %r, %halo1, %deep1 : tensor<2x4xf32>, tensor<2x6xf32>, tensor<2x6x3xf32>
}
