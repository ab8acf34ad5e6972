shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 2, 8>, grid = @grid, split_axes = [[], [0]]}}) -> (tensor<2xf32> {shardwright.layout = {global_shape = array<i64: 2>, grid = @grid, split_axes = [[]]}}) {
  %zeros = arith.constant dense<0.0> : tensor<1xf32>
  %x.v1 = shard.all_to_all %x_in on @grid grid_axes = [0] split_axis = 0 concat_axis = 1 : tensor<2x4xf32> -> tensor<1x8xf32>
  %y = linalg.reduce ins(%x.v1 : tensor<1x8xf32>) outs(%zeros : tensor<1xf32>) dimensions = [1]
    (%element: f32, %state: f32) {
      %next = arith.subf %element, %state : f32
      linalg.yield %next : f32
    }
  %y.v1 = shard.all_gather %y on @grid grid_axes = [0] gather_axis = 0 : tensor<1xf32> -> tensor<2xf32>
  return %y.v1 : tensor<2xf32>
}
