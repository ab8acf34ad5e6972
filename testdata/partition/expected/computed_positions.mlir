shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 12, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<8x2xf32> {shardwright.layout = {global_shape = array<i64: 24, 2>, grid = @grid, split_axes = [[0], []]}}) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %last = arith.constant 11 : index
  %list = tensor.empty() : tensor<8xindex>
  %positions.1 = shard.process_multi_index on @grid axes = [0] : index
  %positions.2 = arith.constant 8 : index
  %positions.3 = arith.muli %positions.1, %positions.2 : index
  %positions = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%list : tensor<8xindex>) {
  ^bb0(%unused: index):
    %positions.5 = linalg.index 0 : index
    %positions.6 = arith.addi %positions.5, %positions.3 : index
    %next = arith.addi %positions.6, %one : index
    %half = arith.divsi %next, %two : index
    %position = arith.minsi %half, %last : index
    linalg.yield %position : index
  } -> tensor<8xindex>
  %room = tensor.empty() : tensor<8x2xf32>
  %x.v1.1 = tensor.empty() : tensor<5x2xf32>
  %x.v1.2 = tensor.insert_slice %x_in into %x.v1.1[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> into tensor<5x2xf32>
  %x.v1 = shard.update_halo %x.v1.2 on @grid split_axes = [[0]] halo_sizes = [0, 1] : tensor<5x2xf32>
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 4 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%positions : tensor<8xindex>) outs(%room : tensor<8x2xf32>) {
  ^bb0(%row: index, %unused: f32):
    %y.6 = linalg.index 1 : index
    %y.7 = arith.subi %row, %y.3 : index
    %y.8 = arith.constant 5 : index
    %y.9 = arith.cmpi ult, %y.7, %y.8 : index
    %y.10 = arith.constant 0 : index
    %y.11 = arith.select %y.9, %y.7, %y.10 : index
    %y.12 = tensor.extract %x.v1[%y.11, %y.6] : tensor<5x2xf32>
    linalg.yield %y.12 : f32
  } -> tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}
