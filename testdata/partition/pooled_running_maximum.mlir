// A pool as long as the row, over a row that is padded to match, exchanges one maximum for each device.
// input 0: special
// most bytes: 16
shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<1x12x2xf32>) -> tensor<1x12x2xf32> {
  %steps = shard.sharding @grid split_axes = [[], [0], []] : !shard.sharding
  %x = shard.shard %x_in to %steps : tensor<1x12x2xf32>
  %lowest = arith.constant 0xFF800000 : f32
  %padded = tensor.pad %x low[0, 11, 0] high[0, 0, 0] {
  ^bb0(%n: index, %w: index, %c: index):
    tensor.yield %lowest : f32
  } : tensor<1x12x2xf32> to tensor<1x23x2xf32>
  %window = tensor.empty() : tensor<12xf32>
  %init = arith.constant dense<0xFF800000> : tensor<1x12x2xf32>
  %y = linalg.pooling_nwc_max ins(%padded, %window : tensor<1x23x2xf32>, tensor<12xf32>) outs(%init : tensor<1x12x2xf32>) -> tensor<1x12x2xf32>
  %y_out = shard.shard %y to %steps annotate_for_users : tensor<1x12x2xf32>
  return %y_out : tensor<1x12x2xf32>
}
