shard.grid @grid(shape = 4)
func.func @main(%table_in: tensor<1x16x2xf32> {shardwright.layout = {global_shape = array<i64: 1, 64, 2>, grid = @grid, split_axes = [[], [0], []]}}, %ids_in: tensor<1x3xi32> {shardwright.layout = {global_shape = array<i64: 1, 3>, grid = @grid, split_axes = [[], []]}}) -> (tensor<1x3x2xf32> {shardwright.layout = {global_shape = array<i64: 1, 3, 2>, grid = @grid, split_axes = [[], [], []]}}) {
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 16 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = tensor.empty() : tensor<1x3x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%ids_in : tensor<1x3xi32>) outs(%y.4 : tensor<1x3x2xf32>) {
  ^bb0(%y.5: i32, %y.6: f32):
    %y.7 = linalg.index 0 : index
    %y.8 = linalg.index 2 : index
    %y.9 = arith.index_cast %y.5 : i32 to index
    %y.10 = arith.subi %y.9, %y.3 : index
    %y.11 = arith.constant 16 : index
    %y.12 = arith.cmpi ult, %y.10, %y.11 : index
    %y.13 = arith.constant 0 : index
    %y.14 = arith.select %y.12, %y.10, %y.13 : index
    %y.15 = tensor.extract %table_in[%y.7, %y.14, %y.8] : tensor<1x16x2xf32>
    %y.16 = arith.constant -0.000000e+00 : f32
    %y.17 = arith.select %y.12, %y.15, %y.16 : f32
    linalg.yield %y.17 : f32
  } -> tensor<1x3x2xf32>
  %y.v1 = shard.all_reduce %y on @grid grid_axes = [0] : tensor<1x3x2xf32> -> tensor<1x3x2xf32>
  return %y.v1 : tensor<1x3x2xf32>
}
