// A body that is no plain combiner keeps its reduction whole.
// most bytes: 32
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<2x8xf32>) -> tensor<2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<2x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %y = linalg.reduce ins(%x : tensor<2x8xf32>) outs(%zeros : tensor<2xf32>) dimensions = [1] (%element: f32, %state: f32) {
    %next = arith.subf %element, %state : f32
    linalg.yield %next : f32
  }
  %layout0 = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<2xf32>
  return %result0 : tensor<2xf32>
}
