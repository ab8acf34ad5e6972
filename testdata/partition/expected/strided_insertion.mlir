shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 8, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) {
  %zeros = arith.constant dense<0.0> : tensor<4x2xf32>
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 4 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = shard.process_multi_index on @grid axes = [0] : index
  %y.5 = arith.constant 2 : index
  %y.6 = arith.muli %y.4, %y.5 : index
  %y.7 = tensor.empty() : tensor<4x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%zeros : tensor<4x2xf32>) outs(%y.7 : tensor<4x2xf32>) {
  ^bb0(%y.8: f32, %y.9: f32):
    %y.10 = linalg.index 0 : index
    %y.11 = arith.addi %y.10, %y.3 : index
    %y.12 = arith.constant 1 : index
    %y.13 = arith.subi %y.11, %y.12 : index
    %y.14 = arith.constant 2 : index
    %y.15 = arith.divui %y.13, %y.14 : index
    %y.16 = arith.constant 2 : index
    %y.17 = arith.remui %y.13, %y.16 : index
    %y.18 = arith.constant 8 : index
    %y.19 = arith.cmpi ult, %y.15, %y.18 : index
    %y.20 = arith.constant 0 : index
    %y.21 = arith.cmpi eq, %y.17, %y.20 : index
    %y.22 = arith.subi %y.15, %y.6 : index
    %y.23 = arith.constant 2 : index
    %y.24 = arith.cmpi ult, %y.22, %y.23 : index
    %y.25 = arith.constant 0 : index
    %y.26 = arith.select %y.24, %y.22, %y.25 : index
    %y.27 = linalg.index 1 : index
    %y.28 = arith.constant 2 : index
    %y.29 = arith.cmpi ult, %y.27, %y.28 : index
    %y.30 = arith.andi %y.19, %y.21 : i1
    %y.31 = arith.andi %y.30, %y.29 : i1
    %y.33 = scf.if %y.31 -> (f32) {
      %y.32 = tensor.extract %x_in[%y.26, %y.27] : tensor<2x2xf32>
      scf.yield %y.32 : f32
    } else {
      scf.yield %y.8 : f32
    }
    linalg.yield %y.33 : f32
  } -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
