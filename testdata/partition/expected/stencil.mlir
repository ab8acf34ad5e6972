shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) {
  %padded = call @pad(%x_in) : (tensor<4x2xf32>) -> tensor<8x2xf32>
  %padded.v1 = tensor.extract_slice %padded[0, 0] [4, 2] [1, 1] : tensor<8x2xf32> to tensor<4x2xf32>
  %s0 = tensor.extract_slice %padded.v1[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> to tensor<4x2xf32>
  %padded.v2 = tensor.extract_slice %padded[1, 0] [4, 2] [1, 1] : tensor<8x2xf32> to tensor<4x2xf32>
  %s1 = tensor.extract_slice %padded.v2[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> to tensor<4x2xf32>
  %padded.v3 = tensor.extract_slice %padded[3, 0] [4, 2] [1, 1] : tensor<8x2xf32> to tensor<4x2xf32>
  %s3 = tensor.extract_slice %padded.v3[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> to tensor<4x2xf32>
  %padded.v4 = tensor.extract_slice %padded[4, 0] [4, 2] [1, 1] : tensor<8x2xf32> to tensor<4x2xf32>
  %s4 = tensor.extract_slice %padded.v4[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> to tensor<4x2xf32>
  %above = arith.addf %s0, %s1 : tensor<4x2xf32>
  %below = arith.addf %s3, %s4 : tensor<4x2xf32>
  %y = arith.subf %above, %below : tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
func.func private @pad(%x: tensor<4x2xf32>) -> tensor<8x2xf32> {
  %zero = arith.constant 0.000000e+00 : f32
  %x.v1.1 = tensor.empty() : tensor<8x2xf32>
  %x.v1.2 = tensor.insert_slice %x into %x.v1.1[2, 0] [4, 2] [1, 1] : tensor<4x2xf32> into tensor<8x2xf32>
  %x.v1 = shard.update_halo %x.v1.2 on @grid split_axes = [[0]] halo_sizes = [2, 2] : tensor<8x2xf32>
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 4 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = arith.constant -2 : index
  %y.5 = arith.addi %y.3, %y.4 : index
  %y.6 = tensor.empty() : tensor<8x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%x.v1 : tensor<8x2xf32>) outs(%y.6 : tensor<8x2xf32>) {
  ^bb0(%y.7: f32, %y.8: f32):
    %y.9 = linalg.index 0 : index
    %y.10 = arith.addi %y.9, %y.5 : index
    %y.11 = arith.constant 16 : index
    %y.12 = arith.cmpi ult, %y.10, %y.11 : index
    %y.13 = arith.select %y.12, %y.7, %zero : f32
    linalg.yield %y.13 : f32
  } -> tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}
