// A padded convolution along a split dimension exchanges one row with each neighbour.
// most bytes: 16
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<1x16x2xf32>, %w_in: tensor<3x2x2xf32>) -> tensor<1x16x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<1x16x2xf32>
  %w_layout = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %w = shard.shard %w_in to %w_layout : tensor<3x2x2xf32>
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %zero : f32
  } : tensor<1x16x2xf32> to tensor<1x18x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x16x2xf32>
  %y = linalg.conv_1d_nwc_wcf ins(%padded, %w : tensor<1x18x2xf32>, tensor<3x2x2xf32>) outs(%zeros : tensor<1x16x2xf32>) -> tensor<1x16x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<1x16x2xf32>
  return %result0 : tensor<1x16x2xf32>
}
