shard.grid @grid(shape = 2x2)
func.func @main(%cache_in: tensor<8x4xf32> {shardwright.layout = {global_shape = array<i64: 15, 8>, grid = @grid, split_axes = [[0], [1]]}}, %rows_in: tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 8>, grid = @grid, split_axes = [[], [1]]}}, %places_in: tensor<4xi32> {shardwright.layout = {global_shape = array<i64: 4>, grid = @grid, split_axes = [[]]}}) -> (tensor<8x4xf32> {shardwright.layout = {global_shape = array<i64: 15, 8>, grid = @grid, split_axes = [[0], [1]]}}) {
  %new.1 = shard.process_multi_index on @grid axes = [0] : index
  %new.2 = arith.constant 8 : index
  %new.3 = arith.muli %new.1, %new.2 : index
  %new.4 = tensor.empty() : tensor<4xi32>
  %new.16 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%places_in : tensor<4xi32>) outs(%new.4 : tensor<4xi32>) {
  ^bb0(%new.5: i32, %new.6: i32):
    %new.7 = arith.index_cast %new.5 : i32 to index
    %new.8 = arith.subi %new.7, %new.3 : index
    %new.9 = arith.constant 8 : index
    %new.10 = arith.cmpi ult, %new.8, %new.9 : index
    %new.11 = arith.constant 0 : index
    %new.12 = arith.select %new.10, %new.8, %new.11 : index
    %new.13 = arith.constant 8 : index
    %new.14 = arith.select %new.10, %new.12, %new.13 : index
    %new.15 = arith.index_cast %new.14 : index to i32
    linalg.yield %new.15 : i32
  } -> tensor<4xi32>
  %new.17 = tensor.empty() : tensor<9x4xf32>
  %new.18 = tensor.insert_slice %cache_in into %new.17[0, 0] [8, 4] [1, 1] : tensor<8x4xf32> into tensor<9x4xf32>
  %new.21 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%rows_in, %new.16 : tensor<4x4xf32>, tensor<4xi32>) outs(%new.18 : tensor<9x4xf32>) {
  ^bb0(%update: f32, %old: f32):
    iree_linalg_ext.yield %update : f32
  } -> tensor<9x4xf32>
  %new = tensor.extract_slice %new.21[0, 0] [8, 4] [1, 1] : tensor<9x4xf32> to tensor<8x4xf32>
  return %new : tensor<8x4xf32>
}
