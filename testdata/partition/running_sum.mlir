// A scan along a split dimension exchanges only the total of each shard.
// most bytes: 8
shard.grid @grid(shape = 2x2)

func.func @main(%x_in: tensor<3x64xf32>) -> (tensor<3x64xf32>, tensor<3xf32>) {
  %x_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<3x64xf32>
  %room = tensor.empty() : tensor<3x64xf32>
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %sums, %total = tm_tensor.scan dimension(1) inclusive(true) ins(%x : tensor<3x64xf32>) outs(%room, %zeros : tensor<3x64xf32>, tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tm_tensor.yield %sum : f32
  } -> tensor<3x64xf32>, tensor<3xf32>
  return %sums, %total : tensor<3x64xf32>, tensor<3xf32>
}
