shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<2x8xf32> {shardwright.layout = {global_shape = array<i64: 2, 30>, grid = @grid, split_axes = [[], [0]]}}) -> (tensor<2x8xf32> {shardwright.layout = {global_shape = array<i64: 2, 30>, grid = @grid, split_axes = [[], [0]]}}) {
  %room = tensor.empty() : tensor<2x8xf32>
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 8 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = arith.constant 0xFF800000 : f32
  %y.5 = tensor.empty() : tensor<2x8xf32>
  %y.13 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%x_in : tensor<2x8xf32>) outs(%y.5 : tensor<2x8xf32>) {
  ^bb0(%y.6: f32, %y.7: f32):
    %y.8 = linalg.index 1 : index
    %y.9 = arith.addi %y.8, %y.3 : index
    %y.10 = arith.constant 30 : index
    %y.11 = arith.cmpi ult, %y.9, %y.10 : index
    %y.12 = arith.select %y.11, %y.6, %y.4 : f32
    linalg.yield %y.12 : f32
  } -> tensor<2x8xf32>
  %y.14 = arith.constant 0xFF800000 : f32
  %y.15 = tensor.empty() : tensor<2xf32>
  %y.16 = linalg.fill ins(%y.14 : f32) outs(%y.15 : tensor<2xf32>) -> tensor<2xf32>
  %y.20 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%y.13 : tensor<2x8xf32>) outs(%y.16 : tensor<2xf32>) {
  ^bb0(%y.17: f32, %y.18: f32):
    %y.19 = arith.maximumf %y.17, %y.18 : f32
    linalg.yield %y.19 : f32
  } -> tensor<2xf32>
  %y.21 = shard.all_reduce %y.20 on @grid grid_axes = [0] reduction = max : tensor<2xf32> -> tensor<2xf32>
  %y.27 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%y.13, %y.21 : tensor<2x8xf32>, tensor<2xf32>) outs(%room : tensor<2x8xf32>) {
  ^bb0(%y.22: f32, %y.23: f32, %y.24: f32):
    %y.25 = arith.subf %y.22, %y.23 : f32
    %y.26 = math.exp %y.25 : f32
    linalg.yield %y.26 : f32
  } -> tensor<2x8xf32>
  %y.28 = arith.constant -0.000000e+00 : f32
  %y.29 = tensor.empty() : tensor<2xf32>
  %y.30 = linalg.fill ins(%y.28 : f32) outs(%y.29 : tensor<2xf32>) -> tensor<2xf32>
  %y.34 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%y.27 : tensor<2x8xf32>) outs(%y.30 : tensor<2xf32>) {
  ^bb0(%y.31: f32, %y.32: f32):
    %y.33 = arith.addf %y.31, %y.32 : f32
    linalg.yield %y.33 : f32
  } -> tensor<2xf32>
  %y.35 = shard.all_reduce %y.34 on @grid grid_axes = [0] : tensor<2xf32> -> tensor<2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%y.27, %y.35 : tensor<2x8xf32>, tensor<2xf32>) outs(%room : tensor<2x8xf32>) {
  ^bb0(%y.36: f32, %y.37: f32, %y.38: f32):
    %y.39 = arith.divf %y.36, %y.37 : f32
    linalg.yield %y.39 : f32
  } -> tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}
