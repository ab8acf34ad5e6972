shard.grid @grid(shape = 2x2)
func.func @main(%a_in: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], []]}}, %b_in: tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], [1]]}}) -> (tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[], [0]]}}, tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[1], [0]]}}) {
  %a.v1 = shard.all_to_all %a_in on @grid grid_axes = [0] split_axis = 1 concat_axis = 0 : tensor<2x4xf32> -> tensor<4x2xf32>
  %b.v1.1, %b.v1.2 = shard.process_multi_index on @grid axes = [0, 1] : index, index
  %b.v1.3 = arith.constant 2 : index
  %b.v1.4 = arith.muli %b.v1.1, %b.v1.3 : index
  %b.v1.5 = arith.addi %b.v1.4, %b.v1.2 : index
  %b.v1.6 = arith.constant 2 : index
  %b.v1.7 = arith.remui %b.v1.5, %b.v1.6 : index
  %b.v1.8 = arith.constant 2 : index
  %b.v1.9 = arith.divui %b.v1.5, %b.v1.8 : index
  %b.v1.10 = shard.send %b_in on @grid grid_axes = [1, 0] destination = [%b.v1.9, %b.v1.7] : (tensor<2x2xf32>, index, index) -> tensor<2x2xf32>
  %b.v1.11, %b.v1.12 = shard.process_multi_index on @grid axes = [1, 0] : index, index
  %b.v1.13 = arith.constant 2 : index
  %b.v1.14 = arith.muli %b.v1.11, %b.v1.13 : index
  %b.v1.15 = arith.addi %b.v1.14, %b.v1.12 : index
  %b.v1.16 = arith.constant 2 : index
  %b.v1.17 = arith.remui %b.v1.15, %b.v1.16 : index
  %b.v1.18 = arith.constant 2 : index
  %b.v1.19 = arith.divui %b.v1.15, %b.v1.18 : index
  %b.v1 = shard.recv %b_in on @grid grid_axes = [0, 1] source = [%b.v1.19, %b.v1.17] : (tensor<2x2xf32>, index, index) -> tensor<2x2xf32>
  return %a.v1, %b.v1 : tensor<4x2xf32>, tensor<2x2xf32>
}
