shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<2x8xi32> {shardwright.layout = {global_shape = array<i64: 2, 32>, grid = @grid, split_axes = [[], [0]]}}) -> (tensor<2xi32> {shardwright.layout = {global_shape = array<i64: 2>, grid = @grid, split_axes = [[]]}}) {
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 8 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = tosa.argmax %x_in {axis = 1 : i32} : (tensor<2x8xi32>) -> tensor<2xi32>
  %y.5 = tensor.empty() : tensor<2xi32>
  %y.11 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y.4 : tensor<2xi32>) outs(%y.5 : tensor<2xi32>) {
  ^bb0(%y.6: i32, %y.7: i32):
    %y.8 = linalg.index 0 : index
    %y.9 = arith.index_cast %y.6 : i32 to index
    %y.10 = tensor.extract %x_in[%y.8, %y.9] : tensor<2x8xi32>
    linalg.yield %y.10 : i32
  } -> tensor<2xi32>
  %y.12 = shard.all_reduce %y.11 on @grid grid_axes = [0] reduction = max : tensor<2xi32> -> tensor<2xi32>
  %y.13 = tensor.empty() : tensor<2xi32>
  %y.24 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%y.4, %y.11, %y.12 : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) outs(%y.13 : tensor<2xi32>) {
  ^bb0(%y.14: i32, %y.15: i32, %y.16: i32, %y.17: i32):
    %y.18 = arith.cmpi eq, %y.15, %y.16 : i32
    %y.19 = arith.index_cast %y.14 : i32 to index
    %y.20 = arith.addi %y.19, %y.3 : index
    %y.21 = arith.index_cast %y.20 : index to i32
    %y.22 = arith.constant 2147483647 : i32
    %y.23 = arith.select %y.18, %y.21, %y.22 : i32
    linalg.yield %y.23 : i32
  } -> tensor<2xi32>
  %y = shard.all_reduce %y.24 on @grid grid_axes = [0] reduction = min : tensor<2xi32> -> tensor<2xi32>
  return %y : tensor<2xi32>
}
