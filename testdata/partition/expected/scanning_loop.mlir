shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<10xi32> {shardwright.layout = {global_shape = array<i64: 30>, grid = @grid, split_axes = [[0]]}}) -> (tensor<10xi32> {shardwright.layout = {global_shape = array<i64: 30>, grid = @grid, split_axes = [[0]]}}) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 30 : index
  %nothing = arith.constant 0 : i32
  %room = tensor.empty() : tensor<10xi32>
  %last.1 = shard.process_multi_index on @grid axes = [0] : index
  %last.2 = arith.constant 10 : index
  %last.3 = arith.muli %last.1, %last.2 : index
  %last.4 = arith.constant 10 : index
  %last, %last.13 = scf.for %i = %zero to %last.4 step %one iter_args(%before = %nothing, %so_far = %room) -> (i32, tensor<10xi32>) {
    %last.8 = arith.addi %i, %last.3 : index
    %term = tensor.extract %x_in[%i] : tensor<10xi32>
    %total = arith.addi %before, %term : i32
    %next = tensor.insert %total into %so_far[%i] : tensor<10xi32>
    scf.yield %total, %next : i32, tensor<10xi32>
  }
  %last.14 = tensor.extract_slice %last.13[9] [1] [1] : tensor<10xi32> to tensor<1xi32>
  %last.15 = tensor.expand_shape %last.14 [[0, 1]] output_shape [1, 1] : tensor<1xi32> into tensor<1x1xi32>
  %last.16 = shard.all_gather %last.15 on @grid grid_axes = [0] gather_axis = 0 : tensor<1x1xi32> -> tensor<3x1xi32>
  %last.17 = shard.process_multi_index on @grid axes = [0] : index
  %last.18 = arith.constant 0 : i32
  %last.19 = tensor.empty() : tensor<i32>
  %last.20 = linalg.fill ins(%last.18 : i32) outs(%last.19 : tensor<i32>) -> tensor<i32>
  %last.29, %last.30 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> ()>], iterator_types = ["reduction", "reduction"]} ins(%last.16 : tensor<3x1xi32>) outs(%last.20, %last.20 : tensor<i32>, tensor<i32>) {
  ^bb0(%last.21: i32, %last.22: i32, %last.23: i32):
    %last.24 = linalg.index 0 : index
    %last.25 = arith.cmpi ult, %last.24, %last.17 : index
    %last.26 = arith.addi %last.22, %last.21 : i32
    %last.27 = arith.select %last.25, %last.26, %last.22 : i32
    %last.28 = arith.addi %last.23, %last.21 : i32
    linalg.yield %last.27, %last.28 : i32, i32
  } -> (tensor<i32>, tensor<i32>)
  %y = linalg.generic {indexing_maps = [affine_map<(d0) -> ()>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%last.29 : tensor<i32>) outs(%last.13 : tensor<10xi32>) {
  ^bb0(%last.31: i32, %last.32: i32):
    %last.33 = arith.addi %last.31, %last.32 : i32
    linalg.yield %last.33 : i32
  } -> tensor<10xi32>
  return %y : tensor<10xi32>
}
