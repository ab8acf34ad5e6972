shard.grid @grid(shape = 4)
func.func @main(%x: tensor<8x4xbf16> {shardwright.layout = {global_shape = array<i64: 8, 16>, grid = @grid, split_axes = [[], [0]]}}, %w: tensor<16x8xbf16> {shardwright.layout = {global_shape = array<i64: 16, 8>, grid = @grid, split_axes = [[], []]}}) -> (tensor<8x8xbf16> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[], []]}}) {
  %zeros = arith.constant dense<0.0> : tensor<2x8xf32>
  %a.v1 = shard.all_to_all %x on @grid grid_axes = [0] split_axis = 0 concat_axis = 1 : tensor<8x4xbf16> -> tensor<2x16xbf16>
  %sum = linalg.matmul ins(%a.v1, %w : tensor<2x16xbf16>, tensor<16x8xbf16>) outs(%zeros : tensor<2x8xf32>) -> tensor<2x8xf32>
  %rounded = arith.truncf %sum : tensor<2x8xf32> to tensor<2x8xbf16>
  %rounded.v1 = shard.all_gather %rounded on @grid grid_axes = [0] gather_axis = 0 : tensor<2x8xbf16> -> tensor<8x8xbf16>
  return %rounded.v1 : tensor<8x8xbf16>
}
