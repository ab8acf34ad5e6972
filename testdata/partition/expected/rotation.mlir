shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) {
  %x.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %x.v1.2 = arith.constant 4 : index
  %x.v1.3 = arith.muli %x.v1.1, %x.v1.2 : index
  %x.v1.4 = arith.constant 4 : index
  %x.v1.5 = arith.muli %x.v1.1, %x.v1.4 : index
  %x.v1.6 = arith.constant 15 : index
  %x.v1.7 = arith.addi %x.v1.5, %x.v1.6 : index
  %x.v1.8 = arith.constant 0 : index
  %x.v1.9 = arith.constant 4 : index
  %x.v1.10 = arith.constant 1 : index
  scf.for %x.v1.11 = %x.v1.8 to %x.v1.9 step %x.v1.10 {
    %x.v1.12 = arith.constant 4 : index
    %x.v1.13 = arith.muli %x.v1.11, %x.v1.12 : index
    %x.v1.14 = arith.constant 15 : index
    %x.v1.15 = arith.addi %x.v1.13, %x.v1.14 : index
    %x.v1.16 = arith.maxsi %x.v1.3, %x.v1.15 : index
    %x.v1.17 = arith.constant 4 : index
    %x.v1.18 = arith.addi %x.v1.3, %x.v1.17 : index
    %x.v1.19 = arith.constant 4 : index
    %x.v1.20 = arith.addi %x.v1.15, %x.v1.19 : index
    %x.v1.21 = arith.constant 16 : index
    %x.v1.22 = arith.minsi %x.v1.21, %x.v1.18 : index
    %x.v1.23 = arith.minsi %x.v1.22, %x.v1.20 : index
    %x.v1.24 = arith.subi %x.v1.23, %x.v1.16 : index
    %x.v1.25 = arith.cmpi slt, %x.v1.16, %x.v1.23 : index
    scf.if %x.v1.25 {
      %x.v1.26 = arith.subi %x.v1.16, %x.v1.3 : index
      %x.v1.27 = tensor.extract_slice %x_in[%x.v1.26, 0] [%x.v1.24, 2] [1, 1] : tensor<4x2xf32> to tensor<?x2xf32>
      %x.v1.28 = shard.send %x.v1.27 on @grid grid_axes = [0] destination = [%x.v1.11] : (tensor<?x2xf32>, index) -> tensor<?x2xf32>
    }
  }
  %x.v1.29 = tensor.empty() : tensor<4x2xf32>
  %x.v1.30 = arith.constant 0 : index
  %x.v1.31 = arith.constant 4 : index
  %x.v1.32 = arith.constant 1 : index
  %x.v1 = scf.for %x.v1.33 = %x.v1.30 to %x.v1.31 step %x.v1.32 iter_args(%x.v1.34 = %x.v1.29) -> (tensor<4x2xf32>) {
    %x.v1.35 = arith.constant 4 : index
    %x.v1.36 = arith.muli %x.v1.33, %x.v1.35 : index
    %x.v1.37 = arith.maxsi %x.v1.36, %x.v1.7 : index
    %x.v1.38 = arith.constant 4 : index
    %x.v1.39 = arith.addi %x.v1.36, %x.v1.38 : index
    %x.v1.40 = arith.constant 4 : index
    %x.v1.41 = arith.addi %x.v1.7, %x.v1.40 : index
    %x.v1.42 = arith.constant 16 : index
    %x.v1.43 = arith.minsi %x.v1.42, %x.v1.39 : index
    %x.v1.44 = arith.minsi %x.v1.43, %x.v1.41 : index
    %x.v1.45 = arith.subi %x.v1.44, %x.v1.37 : index
    %x.v1.46 = arith.cmpi slt, %x.v1.37, %x.v1.44 : index
    %x.v1.53 = scf.if %x.v1.46 -> (tensor<4x2xf32>) {
      %x.v1.47 = tensor.empty(%x.v1.45) : tensor<?x2xf32>
      %x.v1.48 = shard.recv %x.v1.47 on @grid grid_axes = [0] source = [%x.v1.33] : (tensor<?x2xf32>, index) -> tensor<?x2xf32>
      %x.v1.49 = arith.subi %x.v1.37, %x.v1.7 : index
      %x.v1.50 = arith.constant 0 : index
      %x.v1.51 = tensor.dim %x.v1.48, %x.v1.50 : tensor<?x2xf32>
      %x.v1.52 = tensor.insert_slice %x.v1.48 into %x.v1.34[%x.v1.49, 0] [%x.v1.51, 2] [1, 1] : tensor<?x2xf32> into tensor<4x2xf32>
      scf.yield %x.v1.52 : tensor<4x2xf32>
    } else {
      scf.yield %x.v1.34 : tensor<4x2xf32>
    }
    scf.yield %x.v1.53 : tensor<4x2xf32>
  }
  %last = tensor.extract_slice %x.v1[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> to tensor<4x2xf32>
  %rest = tensor.extract_slice %x_in[0, 0] [4, 2] [1, 1] : tensor<4x2xf32> to tensor<4x2xf32>
  %rest.v1.1 = tensor.empty() : tensor<5x2xf32>
  %rest.v1.2 = tensor.insert_slice %rest into %rest.v1.1[1, 0] [4, 2] [1, 1] : tensor<4x2xf32> into tensor<5x2xf32>
  %rest.v1.3 = shard.update_halo %rest.v1.2 on @grid split_axes = [[0]] halo_sizes = [1, 0] : tensor<5x2xf32>
  %rest.v1 = tensor.extract_slice %rest.v1.3[0, 0] [4, 2] [1, 1] : tensor<5x2xf32> to tensor<4x2xf32>
  %y.1 = shard.process_multi_index on @grid axes = [0] : index
  %y.2 = arith.constant 4 : index
  %y.3 = arith.muli %y.1, %y.2 : index
  %y.4 = tensor.empty() : tensor<4x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%last, %rest.v1 : tensor<4x2xf32>, tensor<4x2xf32>) outs(%y.4 : tensor<4x2xf32>) {
  ^bb0(%y.5: f32, %y.6: f32, %y.7: f32):
    %y.8 = linalg.index 0 : index
    %y.9 = arith.addi %y.8, %y.3 : index
    %y.10 = arith.constant 1 : index
    %y.11 = arith.cmpi ult, %y.9, %y.10 : index
    %y.12 = arith.select %y.11, %y.5, %y.6 : f32
    linalg.yield %y.12 : f32
  } -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
