shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<3x8xi8> {shardwright.layout = {global_shape = array<i64: 3, 16>, grid = @grid, split_axes = [[], [0]]}}) -> (tensor<3xi8> {shardwright.layout = {global_shape = array<i64: 3>, grid = @grid, split_axes = [[]]}}) {
  %zeros = arith.constant dense<0> : tensor<3xi8>
  %y = linalg.reduce { arith.maxui } ins(%x_in : tensor<3x8xi8>) outs(%zeros : tensor<3xi8>) dimensions = [1]
  %y.v1.1 = arith.constant -128 : i8
  %y.v1.2 = tensor.empty() : tensor<3xi8>
  %y.v1.6 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y : tensor<3xi8>) outs(%y.v1.2 : tensor<3xi8>) {
  ^bb0(%y.v1.3: i8, %y.v1.4: i8):
    %y.v1.5 = arith.xori %y.v1.3, %y.v1.1 : i8
    linalg.yield %y.v1.5 : i8
  } -> tensor<3xi8>
  %y.v1.7 = shard.all_reduce %y.v1.6 on @grid grid_axes = [0] reduction = max : tensor<3xi8> -> tensor<3xi8>
  %y.v1.8 = arith.constant -128 : i8
  %y.v1.9 = tensor.empty() : tensor<3xi8>
  %y.v1 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y.v1.7 : tensor<3xi8>) outs(%y.v1.9 : tensor<3xi8>) {
  ^bb0(%y.v1.10: i8, %y.v1.11: i8):
    %y.v1.12 = arith.xori %y.v1.10, %y.v1.8 : i8
    linalg.yield %y.v1.12 : i8
  } -> tensor<3xi8>
  return %y.v1 : tensor<3xi8>
}
