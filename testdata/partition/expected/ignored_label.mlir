shard.grid @grid(shape = 3)
func.func @main(%scores_in: tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 10>, grid = @grid, split_axes = [[], [0]]}}, %labels: tensor<4xi32> {shardwright.layout = {global_shape = array<i64: 4>, grid = @grid, split_axes = [[]]}}) -> (tensor<4xf32> {shardwright.layout = {global_shape = array<i64: 4>, grid = @grid, split_axes = [[]]}}) {
  %first = arith.constant 0 : i32
  %zero = arith.constant 0.000000e+00 : f32
  %room = tensor.empty() : tensor<4xf32>
  %losses.1 = shard.process_multi_index on @grid axes = [0] : index
  %losses.2 = arith.constant 4 : index
  %losses.3 = arith.muli %losses.1, %losses.2 : index
  %losses = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%labels : tensor<4xi32>) outs(%room : tensor<4xf32>) {
  ^bb0(%label: i32, %unused: f32):
    %losses.6 = linalg.index 0 : index
    %counts = arith.cmpi sge, %label, %first : i32
    %safe = arith.select %counts, %label, %first : i32
    %class = arith.index_cast %safe : i32 to index
    %losses.10 = arith.constant 9 : index
    %losses.11 = arith.minui %class, %losses.10 : index
    %losses.12 = arith.subi %losses.11, %losses.3 : index
    %losses.13 = arith.constant 4 : index
    %losses.14 = arith.cmpi ult, %losses.12, %losses.13 : index
    %losses.15 = arith.constant 0 : index
    %losses.16 = arith.select %losses.14, %losses.12, %losses.15 : index
    %losses.17 = tensor.extract %scores_in[%losses.6, %losses.16] : tensor<4x4xf32>
    %negated = arith.negf %losses.17 : f32
    %loss = arith.select %counts, %negated, %zero : f32
    %losses.20 = arith.constant -0.000000e+00 : f32
    %losses.21 = arith.select %losses.14, %loss, %losses.20 : f32
    linalg.yield %losses.21 : f32
  } -> tensor<4xf32>
  %losses.v1 = shard.all_reduce %losses on @grid grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>
  return %losses.v1 : tensor<4xf32>
}
