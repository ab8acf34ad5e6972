shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<2x4xi32> {shardwright.layout = {global_shape = array<i64: 2, 8>, grid = @grid, split_axes = [[], [0]]}}) -> (tensor<2xindex> {shardwright.layout = {global_shape = array<i64: 2>, grid = @grid, split_axes = [[]]}}) {
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 4 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = tosa.argmax %x_in {axis = 1 : i32} : (tensor<2x4xi32>) -> tensor<2xindex>
  %y.5 = tensor.empty() : tensor<2xi32>
  %y.10 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y.4 : tensor<2xindex>) outs(%y.5 : tensor<2xi32>) {
  ^bb0(%y.6: index, %y.7: i32):
    %y.8 = linalg.index 0 : index
    %y.9 = tensor.extract %x_in[%y.8, %y.6] : tensor<2x4xi32>
    linalg.yield %y.9 : i32
  } -> tensor<2xi32>
  %y.11 = shard.all_reduce %y.10 on @grid grid_axes = [0] reduction = max : tensor<2xi32> -> tensor<2xi32>
  %y.12 = tensor.empty() : tensor<2xindex>
  %y.21 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y.4, %y.10, %y.11 : tensor<2xindex>, tensor<2xi32>, tensor<2xi32>) outs(%y.12 : tensor<2xindex>) {
  ^bb0(%y.13: index, %y.14: i32, %y.15: i32, %y.16: index):
    %y.17 = arith.cmpi eq, %y.14, %y.15 : i32
    %y.18 = arith.addi %y.13, %y.3 : index
    %y.19 = arith.constant 9223372036854775807 : index
    %y.20 = arith.select %y.17, %y.18, %y.19 : index
    linalg.yield %y.20 : index
  } -> tensor<2xindex>
  %y = shard.all_reduce %y.21 on @grid grid_axes = [0] reduction = min : tensor<2xindex> -> tensor<2xindex>
  return %y : tensor<2xindex>
}
