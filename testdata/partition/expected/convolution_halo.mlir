shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<1x4x2xf32> {shardwright.layout = {global_shape = array<i64: 1, 16, 2>, grid = @grid, split_axes = [[], [0], []]}}, %w_in: tensor<3x2x2xf32> {shardwright.layout = {global_shape = array<i64: 3, 2, 2>, grid = @grid, split_axes = [[], [], []]}}) -> (tensor<1x4x2xf32> {shardwright.layout = {global_shape = array<i64: 1, 16, 2>, grid = @grid, split_axes = [[], [0], []]}}) {
  %zero = arith.constant 0.000000e+00 : f32
  %x.v1.1 = tensor.empty() : tensor<1x6x2xf32>
  %x.v1.2 = tensor.insert_slice %x_in into %x.v1.1[0, 1, 0] [1, 4, 2] [1, 1, 1] : tensor<1x4x2xf32> into tensor<1x6x2xf32>
  %x.v1 = shard.update_halo %x.v1.2 on @grid split_axes = [[], [0]] halo_sizes = [1, 1] : tensor<1x6x2xf32>
  %padded.1 = shard.process_multi_index on @grid axes = [0] : index
  %padded.2 = arith.constant 4 : index
  %padded.3 = arith.muli %padded.1, %padded.2 : index
  %padded.4 = arith.constant -1 : index
  %padded.5 = arith.addi %padded.3, %padded.4 : index
  %padded.6 = tensor.empty() : tensor<1x6x2xf32>
  %padded = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%x.v1 : tensor<1x6x2xf32>) outs(%padded.6 : tensor<1x6x2xf32>) {
  ^bb0(%padded.7: f32, %padded.8: f32):
    %padded.9 = linalg.index 1 : index
    %padded.10 = arith.addi %padded.9, %padded.5 : index
    %padded.11 = arith.constant 16 : index
    %padded.12 = arith.cmpi ult, %padded.10, %padded.11 : index
    %padded.13 = arith.select %padded.12, %padded.7, %zero : f32
    linalg.yield %padded.13 : f32
  } -> tensor<1x6x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x4x2xf32>
  %y = linalg.conv_1d_nwc_wcf ins(%padded, %w_in : tensor<1x6x2xf32>, tensor<3x2x2xf32>) outs(%zeros : tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  return %y : tensor<1x4x2xf32>
}
