shard.grid @grid(shape = 2x2)
func.func @main(%x_in: tensor<3x3xi32> {shardwright.layout = {global_shape = array<i64: 5, 6>, grid = @grid, split_axes = [[0], [1]]}}) -> (tensor<3x3xi32> {shardwright.layout = {global_shape = array<i64: 5, 6>, grid = @grid, split_axes = [[0], [1]]}}) {
  %y.1 = shard.process_multi_index on @grid axes = [1] : index
  %y.2 = arith.constant 3 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = shard.process_multi_index on @grid axes = [0] : index
  %y.5 = arith.constant 3 : index
  %y.6 = arith.muli %y.4, %y.5 : index
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} outs(%x_in : tensor<3x3xi32>) {
  ^bb0(%old: i32):
    %y.8 = linalg.index 0 : index
    %y.9 = linalg.index 1 : index
    %y.10 = arith.addi %y.8, %y.6 : index
    %y.11 = arith.addi %y.9, %y.3 : index
    %difference = arith.subi %y.10, %y.11 : index
    %new = arith.index_cast %difference : index to i32
    linalg.yield %new : i32
  } -> tensor<3x3xi32>
  return %y : tensor<3x3xi32>
}
