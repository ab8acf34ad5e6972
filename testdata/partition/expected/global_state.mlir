shard.grid @grid(shape = 2x2)
ml_program.global private mutable @state(dense<1.0> : tensor<8xf32>) : tensor<8xf32>
func.func @main(%x_in: tensor<4xf32> {shardwright.layout = {global_shape = array<i64: 8>, grid = @grid, split_axes = [[0]]}}) -> (tensor<8xf32> {shardwright.layout = {global_shape = array<i64: 8>, grid = @grid, split_axes = [[]]}}) {
  %old.v1 = ml_program.global_load @state : tensor<8xf32>
  %old = shard.all_slice %old.v1 on @grid grid_axes = [0] slice_axis = 0 : tensor<8xf32> -> tensor<4xf32>
  %sum = arith.addf %old, %x_in : tensor<4xf32>
  %sum.v1 = shard.all_gather %sum on @grid grid_axes = [0] gather_axis = 0 : tensor<4xf32> -> tensor<8xf32>
  ml_program.global_store @state = %sum.v1 : tensor<8xf32>
  %new = ml_program.global_load @state : tensor<8xf32>
  return %new : tensor<8xf32>
}
