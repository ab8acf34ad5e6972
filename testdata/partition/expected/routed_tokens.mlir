shard.grid @grid(shape = 3)
func.func @main(%table_in: tensor<2x8x6xf32> {shardwright.layout = {global_shape = array<i64: 6, 8, 6>, grid = @grid, split_axes = [[0], [], []]}}, %choices: tensor<4xindex> {shardwright.layout = {global_shape = array<i64: 4>, grid = @grid, split_axes = [[]]}}, %tokens: tensor<4x1x8xf32> {shardwright.layout = {global_shape = array<i64: 4, 1, 8>, grid = @grid, split_axes = [[], [], []]}}, %bias: tensor<4x1x6xf32> {shardwright.layout = {global_shape = array<i64: 4, 1, 6>, grid = @grid, split_axes = [[], [], []]}}) -> (tensor<4x1x6xf32> {shardwright.layout = {global_shape = array<i64: 4, 1, 6>, grid = @grid, split_axes = [[], [], []]}}) {
  %room = tensor.empty() : tensor<4x8x6xf32>
  %chosen.1 = shard.process_multi_index on @grid axes = [0] : index
  %chosen.2 = arith.constant 2 : index
  %chosen.3 = arith.muli %chosen.1, %chosen.2 : index
  %chosen = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%choices : tensor<4xindex>) outs(%room : tensor<4x8x6xf32>) {
  ^bb0(%expert: index, %unused: f32):
    %chosen.6 = linalg.index 1 : index
    %chosen.7 = linalg.index 2 : index
    %chosen.8 = arith.constant 5 : index
    %chosen.9 = arith.minui %expert, %chosen.8 : index
    %chosen.10 = arith.subi %chosen.9, %chosen.3 : index
    %chosen.11 = arith.constant 2 : index
    %chosen.12 = arith.cmpi ult, %chosen.10, %chosen.11 : index
    %chosen.13 = arith.constant 0 : index
    %chosen.14 = arith.select %chosen.12, %chosen.10, %chosen.13 : index
    %chosen.15 = tensor.extract %table_in[%chosen.14, %chosen.6, %chosen.7] : tensor<2x8x6xf32>
    %chosen.16 = arith.constant -0.000000e+00 : f32
    %chosen.17 = arith.select %chosen.12, %chosen.15, %chosen.16 : f32
    linalg.yield %chosen.17 : f32
  } -> tensor<4x8x6xf32>
  %y.1 = arith.constant false
  %y.2 = tensor.empty() : tensor<4xi1>
  %y.3 = linalg.fill ins(%y.1 : i1) outs(%y.2 : tensor<4xi1>) -> tensor<4xi1>
  %y.10 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0)>], iterator_types = ["parallel", "reduction", "reduction"]} ins(%chosen : tensor<4x8x6xf32>) outs(%y.3 : tensor<4xi1>) {
  ^bb0(%y.4: f32, %y.5: i1):
    %y.6 = arith.constant -2147483648 : i32
    %y.7 = arith.bitcast %y.4 : f32 to i32
    %y.8 = arith.cmpi ne, %y.7, %y.6 : i32
    %y.9 = arith.ori %y.5, %y.8 : i1
    linalg.yield %y.9 : i1
  } -> tensor<4xi1>
  %y.11 = shard.all_reduce %y.10 on @grid grid_axes = [0] reduction = bitwise_or : tensor<4xi1> -> tensor<4xi1>
  %y.12 = shard.process_multi_index on @grid axes = [0] : index
  %y.13 = arith.constant 0 : index
  %y.14 = arith.cmpi eq, %y.12, %y.13 : index
  %y.15 = tensor.empty() : tensor<4xi1>
  %y.20 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y.10, %y.11 : tensor<4xi1>, tensor<4xi1>) outs(%y.15 : tensor<4xi1>) {
  ^bb0(%y.16: i1, %y.17: i1, %y.18: i1):
    %y.19 = arith.select %y.17, %y.16, %y.14 : i1
    linalg.yield %y.19 : i1
  } -> tensor<4xi1>
  %y.25 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%y.20 : tensor<4xi1>) outs(%bias : tensor<4x1x6xf32>) {
  ^bb0(%y.21: i1, %y.22: f32):
    %y.23 = arith.constant -0.000000e+00 : f32
    %y.24 = arith.select %y.21, %y.22, %y.23 : f32
    linalg.yield %y.24 : f32
  } -> tensor<4x1x6xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%y.20, %tokens, %chosen : tensor<4xi1>, tensor<4x1x8xf32>, tensor<4x8x6xf32>) outs(%y.25 : tensor<4x1x6xf32>) {
  ^bb0(%y.26: i1, %y.27: f32, %y.28: f32, %y.29: f32):
    %y.32 = scf.if %y.26 -> (f32) {
      %y.30 = arith.mulf %y.27, %y.28 : f32
      %y.31 = arith.addf %y.29, %y.30 : f32
      scf.yield %y.31 : f32
    } else {
      scf.yield %y.29 : f32
    }
    linalg.yield %y.32 : f32
  } -> tensor<4x1x6xf32>
  %y.v1 = shard.all_reduce %y on @grid grid_axes = [0] : tensor<4x1x6xf32> -> tensor<4x1x6xf32>
  return %y.v1 : tensor<4x1x6xf32>
}
