// A product whose inner dimension is split over four devices.
shard.grid @grid(shape = 4)

func.func @main(%x: tensor<8x64xf32>, %w: tensor<64x16xf32>) -> tensor<8x16xf32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %xs = shard.shard %x to %columns : tensor<8x64xf32>
  %ws = shard.shard %w to %rows : tensor<64x16xf32>
  %zero = arith.constant dense<0.0> : tensor<8x16xf32>
  %product = linalg.matmul ins(%xs, %ws : tensor<8x64xf32>, tensor<64x16xf32>) outs(%zero : tensor<8x16xf32>) -> tensor<8x16xf32>
  %y = math.tanh %product : tensor<8x16xf32>
  return %y : tensor<8x16xf32>
}
