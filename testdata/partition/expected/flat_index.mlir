shard.grid @grid(shape = 2x2)
func.func @main(%x_in: tensor<3x3xi32> {shardwright.layout = {global_shape = array<i64: 5, 6>, grid = @grid, split_axes = [[0], [1]]}}) -> (tensor<3x3xi32> {shardwright.layout = {global_shape = array<i64: 5, 6>, grid = @grid, split_axes = [[0], [1]]}}) {
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 3 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = shard.process_multi_index on @grid axes = [1] : index
  %y.5 = arith.constant 3 : index
  %y.6 = arith.muli %y.4, %y.5 : index
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%x_in : tensor<3x3xi32>) outs(%x_in : tensor<3x3xi32>) {
  ^bb0(%element: i32, %old: i32):
    %y.9 = linalg.index 0 : index
    %y.10 = linalg.index 1 : index
    %y.11 = arith.addi %y.9, %y.3 : index
    %y.12 = arith.constant 5 : index
    %y.13 = arith.cmpi ult, %y.11, %y.12 : index
    %y.19 = scf.if %y.13 -> (i32) {
      %y.14 = arith.addi %y.9, %y.3 : index
      %y.15 = arith.addi %y.10, %y.6 : index
      %flat = affine.linearize_index disjoint [%y.14, %y.15] by (5, 6) : index
      %position = arith.index_cast %flat : index to i32
      %new = arith.addi %element, %position : i32
      scf.yield %new : i32
    } else {
      scf.yield %old : i32
    }
    linalg.yield %y.19 : i32
  } -> tensor<3x3xi32>
  return %y : tensor<3x3xi32>
}
