shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<4x6xf32> {shardwright.layout = {global_shape = array<i64: 8, 6>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<4x6xf32> {shardwright.layout = {global_shape = array<i64: 8, 6>, grid = @grid, split_axes = [[0], []]}}) {
  %none.1 = shard.process_multi_index on @grid axes = [0] : index
  %none.2 = arith.constant 4 : index
  %none.3 = arith.muli %none.1, %none.2 : index
  %none.4 = arith.constant 3 : index
  %none.5 = arith.subi %none.4, %none.3 : index
  %none.6 = arith.constant 4 : index
  %none.7 = arith.cmpi ult, %none.5, %none.6 : index
  %none.8 = arith.constant 0 : index
  %none.9 = arith.select %none.7, %none.5, %none.8 : index
  %none.10 = tensor.extract_slice %x_in[%none.9, 0] [0, 6] [1, 1] : tensor<4x6xf32> to tensor<0x6xf32>
  %none = scf.if %none.7 -> (tensor<0x6xf32>) {
    scf.yield %none.10 : tensor<0x6xf32>
  } else {
    %none.11 = tensor.empty() : tensor<0x6xf32>
    %none.12 = arith.constant -0.000000e+00 : f32
    %none.13 = linalg.fill ins(%none.12 : f32) outs(%none.11 : tensor<0x6xf32>) -> tensor<0x6xf32>
    scf.yield %none.13 : tensor<0x6xf32>
  }
  %none.v1 = tensor.empty() : tensor<0x6xf32>
  %joined.1 = shard.process_multi_index on @grid axes = [0] : index
  %joined.2 = arith.constant 4 : index
  %joined.3 = arith.muli %joined.1, %joined.2 : index
  %joined.4 = tensor.empty() : tensor<4x6xf32>
  %joined = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%x_in : tensor<4x6xf32>) outs(%joined.4 : tensor<4x6xf32>) {
  ^bb0(%joined.5: f32, %joined.6: f32):
    %joined.7 = linalg.index 0 : index
    %joined.8 = arith.addi %joined.7, %joined.3 : index
    linalg.yield %joined.5 : f32
  } -> tensor<4x6xf32>
  return %joined : tensor<4x6xf32>
}
