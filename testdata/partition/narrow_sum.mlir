// A sum in f32 that is rounded at once is scattered, rounded, and gathered in bf16.
// most bytes: 288
shard.grid @grid(shape = 4)
func.func @main(%x: tensor<8x16xbf16>, %w: tensor<16x8xbf16>) -> tensor<8x8xbf16> {
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %a = shard.shard %x to %columns : tensor<8x16xbf16>
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %sum = linalg.matmul ins(%a, %w : tensor<8x16xbf16>, tensor<16x8xbf16>) outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32>
  %rounded = arith.truncf %sum : tensor<8x8xf32> to tensor<8x8xbf16>
  %y = shard.shard %rounded to %whole annotate_for_users : tensor<8x8xbf16>
  return %y : tensor<8x8xbf16>
}
