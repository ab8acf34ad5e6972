// Moving the axis to the rows and back sends less than summing a wide result.
// most bytes: 96
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<8x8xf32>, %up_in: tensor<8x32xf32>, %down_in: tensor<32x8xf32>) -> tensor<8x8xf32> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<8x8xf32>
  %up_layout = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %up = shard.shard %up_in to %up_layout : tensor<8x32xf32>
  %down_layout = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %down = shard.shard %down_in to %down_layout : tensor<32x8xf32>
  %wide = arith.constant dense<0.0> : tensor<8x32xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %h = linalg.matmul ins(%x, %up : tensor<8x8xf32>, tensor<8x32xf32>) outs(%wide : tensor<8x32xf32>) -> tensor<8x32xf32>
  %a = math.tanh %h : tensor<8x32xf32>
  %y = linalg.matmul ins(%a, %down : tensor<8x32xf32>, tensor<32x8xf32>) outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32>
  %layout0 = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<8x8xf32>
  return %result0 : tensor<8x8xf32>
}
