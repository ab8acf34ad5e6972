shard.grid @grid(shape = 4)
func.func @main(%x_in: tensor<9xf32> {shardwright.layout = {global_shape = array<i64: 34>, grid = @grid, split_axes = [[0]]}}, %w_in: tensor<8xf32> {shardwright.layout = {global_shape = array<i64: 32>, grid = @grid, split_axes = [[0]]}}) -> (tensor<3xf32> {shardwright.layout = {global_shape = array<i64: 3>, grid = @grid, split_axes = [[]]}}) {
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %x.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %x.v1.2 = arith.constant 9 : index
  %x.v1.3 = arith.muli %x.v1.1, %x.v1.2 : index
  %x.v1.4 = arith.constant 8 : index
  %x.v1.5 = arith.muli %x.v1.1, %x.v1.4 : index
  %x.v1.6 = arith.constant 0 : index
  %x.v1.7 = arith.constant 4 : index
  %x.v1.8 = arith.constant 1 : index
  scf.for %x.v1.9 = %x.v1.6 to %x.v1.7 step %x.v1.8 {
    %x.v1.10 = arith.constant 8 : index
    %x.v1.11 = arith.muli %x.v1.9, %x.v1.10 : index
    %x.v1.12 = arith.maxsi %x.v1.3, %x.v1.11 : index
    %x.v1.13 = arith.constant 9 : index
    %x.v1.14 = arith.addi %x.v1.3, %x.v1.13 : index
    %x.v1.15 = arith.constant 10 : index
    %x.v1.16 = arith.addi %x.v1.11, %x.v1.15 : index
    %x.v1.17 = arith.constant 34 : index
    %x.v1.18 = arith.minsi %x.v1.17, %x.v1.14 : index
    %x.v1.19 = arith.minsi %x.v1.18, %x.v1.16 : index
    %x.v1.20 = arith.subi %x.v1.19, %x.v1.12 : index
    %x.v1.21 = arith.cmpi slt, %x.v1.12, %x.v1.19 : index
    scf.if %x.v1.21 {
      %x.v1.22 = arith.subi %x.v1.12, %x.v1.3 : index
      %x.v1.23 = tensor.extract_slice %x_in[%x.v1.22] [%x.v1.20] [1] : tensor<9xf32> to tensor<?xf32>
      %x.v1.24 = shard.send %x.v1.23 on @grid grid_axes = [0] destination = [%x.v1.9] : (tensor<?xf32>, index) -> tensor<?xf32>
    }
  }
  %x.v1.25 = tensor.empty() : tensor<10xf32>
  %x.v1.26 = arith.constant 0 : index
  %x.v1.27 = arith.constant 4 : index
  %x.v1.28 = arith.constant 1 : index
  %x.v1 = scf.for %x.v1.29 = %x.v1.26 to %x.v1.27 step %x.v1.28 iter_args(%x.v1.30 = %x.v1.25) -> (tensor<10xf32>) {
    %x.v1.31 = arith.constant 9 : index
    %x.v1.32 = arith.muli %x.v1.29, %x.v1.31 : index
    %x.v1.33 = arith.maxsi %x.v1.32, %x.v1.5 : index
    %x.v1.34 = arith.constant 9 : index
    %x.v1.35 = arith.addi %x.v1.32, %x.v1.34 : index
    %x.v1.36 = arith.constant 10 : index
    %x.v1.37 = arith.addi %x.v1.5, %x.v1.36 : index
    %x.v1.38 = arith.constant 34 : index
    %x.v1.39 = arith.minsi %x.v1.38, %x.v1.35 : index
    %x.v1.40 = arith.minsi %x.v1.39, %x.v1.37 : index
    %x.v1.41 = arith.subi %x.v1.40, %x.v1.33 : index
    %x.v1.42 = arith.cmpi slt, %x.v1.33, %x.v1.40 : index
    %x.v1.49 = scf.if %x.v1.42 -> (tensor<10xf32>) {
      %x.v1.43 = tensor.empty(%x.v1.41) : tensor<?xf32>
      %x.v1.44 = shard.recv %x.v1.43 on @grid grid_axes = [0] source = [%x.v1.29] : (tensor<?xf32>, index) -> tensor<?xf32>
      %x.v1.45 = arith.subi %x.v1.33, %x.v1.5 : index
      %x.v1.46 = arith.constant 0 : index
      %x.v1.47 = tensor.dim %x.v1.44, %x.v1.46 : tensor<?xf32>
      %x.v1.48 = tensor.insert_slice %x.v1.44 into %x.v1.30[%x.v1.45] [%x.v1.47] [1] : tensor<?xf32> into tensor<10xf32>
      scf.yield %x.v1.48 : tensor<10xf32>
    } else {
      scf.yield %x.v1.30 : tensor<10xf32>
    }
    scf.yield %x.v1.49 : tensor<10xf32>
  }
  %y = linalg.conv_1d ins(%x.v1, %w_in : tensor<10xf32>, tensor<8xf32>) outs(%zeros : tensor<3xf32>) -> tensor<3xf32>
  %y.v1 = shard.all_reduce %y on @grid grid_axes = [0] : tensor<3xf32> -> tensor<3xf32>
  return %y.v1 : tensor<3xf32>
}
