// Shifted slices of a padded tensor share one exchange of halos, also when a callee pads.
// most bytes: 32
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<16x2xf32>) -> tensor<16x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<16x2xf32>
  %padded = call @pad(%x) : (tensor<16x2xf32>) -> tensor<20x2xf32>
  %s0 = tensor.extract_slice %padded[0, 0] [16, 2] [1, 1] : tensor<20x2xf32> to tensor<16x2xf32>
  %s1 = tensor.extract_slice %padded[1, 0] [16, 2] [1, 1] : tensor<20x2xf32> to tensor<16x2xf32>
  %s3 = tensor.extract_slice %padded[3, 0] [16, 2] [1, 1] : tensor<20x2xf32> to tensor<16x2xf32>
  %s4 = tensor.extract_slice %padded[4, 0] [16, 2] [1, 1] : tensor<20x2xf32> to tensor<16x2xf32>
  %above = arith.addf %s0, %s1 : tensor<16x2xf32>
  %below = arith.addf %s3, %s4 : tensor<16x2xf32>
  %y = arith.subf %above, %below : tensor<16x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<16x2xf32>
  return %result0 : tensor<16x2xf32>
}

func.func private @pad(%x: tensor<16x2xf32>) -> tensor<20x2xf32> {
  %zero = arith.constant 0.0 : f32
  %y = tensor.pad %x low[2, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<16x2xf32> to tensor<20x2xf32>
  return %y : tensor<20x2xf32>
}
