shard.grid @grid(shape = 6)
func.func @main(%x: tensor<1x2xi1> {shardwright.layout = {global_shape = array<i64: 2, 2>, grid = @grid, split_axes = [[0], []]}}, %init: tensor<1xi1> {shardwright.layout = {global_shape = array<i64: 2>, grid = @grid, split_axes = [[0]]}}) -> (tensor<1xi32> {shardwright.layout = {global_shape = array<i64: 2>, grid = @grid, split_axes = [[0]]}}, tensor<1xi32> {shardwright.layout = {global_shape = array<i64: 2>, grid = @grid, split_axes = [[0]]}}) {
  %any = linalg.reduce { arith.ori } ins(%x : tensor<1x2xi1>) outs(%init : tensor<1xi1>) dimensions = [1]
  %any.v1.1 = tensor.empty() : tensor<2xi1>
  %any.v1.2 = tensor.insert_slice %any into %any.v1.1[1] [1] [1] : tensor<1xi1> into tensor<2xi1>
  %any.v1 = shard.update_halo %any.v1.2 on @grid split_axes = [[0]] halo_sizes = [1, 0] : tensor<2xi1>
  %wide = arith.extui %any.v1 : tensor<2xi1> to tensor<2xi32>
  %wide.v3 = tensor.extract_slice %wide[1] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %wide.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %wide.v1.2 = arith.constant 3 : index
  %wide.v1.3 = arith.muli %wide.v1.1, %wide.v1.2 : index
  %wide.v1.4 = arith.constant 1 : index
  %wide.v1.5 = arith.addi %wide.v1.3, %wide.v1.4 : index
  %wide.v1.6 = arith.constant 0 : index
  %wide.v1.7 = arith.constant 6 : index
  %wide.v1.8 = arith.constant 1 : index
  scf.for %wide.v1.9 = %wide.v1.6 to %wide.v1.7 step %wide.v1.8 {
    %wide.v1.10 = arith.constant 3 : index
    %wide.v1.11 = arith.muli %wide.v1.9, %wide.v1.10 : index
    %wide.v1.12 = arith.constant 1 : index
    %wide.v1.13 = arith.addi %wide.v1.11, %wide.v1.12 : index
    %wide.v1.14 = arith.maxsi %wide.v1.1, %wide.v1.13 : index
    %wide.v1.15 = arith.constant 1 : index
    %wide.v1.16 = arith.addi %wide.v1.1, %wide.v1.15 : index
    %wide.v1.17 = arith.constant 1 : index
    %wide.v1.18 = arith.addi %wide.v1.13, %wide.v1.17 : index
    %wide.v1.19 = arith.constant 2 : index
    %wide.v1.20 = arith.minsi %wide.v1.19, %wide.v1.16 : index
    %wide.v1.21 = arith.minsi %wide.v1.20, %wide.v1.18 : index
    %wide.v1.22 = arith.subi %wide.v1.21, %wide.v1.14 : index
    %wide.v1.23 = arith.cmpi slt, %wide.v1.14, %wide.v1.21 : index
    scf.if %wide.v1.23 {
      %wide.v1.24 = arith.subi %wide.v1.14, %wide.v1.1 : index
      %wide.v1.25 = tensor.extract_slice %wide.v3[%wide.v1.24] [%wide.v1.22] [1] : tensor<1xi32> to tensor<?xi32>
      %wide.v1.26 = shard.send %wide.v1.25 on @grid grid_axes = [0] destination = [%wide.v1.9] : (tensor<?xi32>, index) -> tensor<?xi32>
    }
  }
  %wide.v1.27 = tensor.empty() : tensor<1xi32>
  %wide.v1.28 = arith.constant 0 : index
  %wide.v1.29 = arith.constant 6 : index
  %wide.v1.30 = arith.constant 1 : index
  %wide.v1 = scf.for %wide.v1.31 = %wide.v1.28 to %wide.v1.29 step %wide.v1.30 iter_args(%wide.v1.32 = %wide.v1.27) -> (tensor<1xi32>) {
    %wide.v1.33 = arith.maxsi %wide.v1.31, %wide.v1.5 : index
    %wide.v1.34 = arith.constant 1 : index
    %wide.v1.35 = arith.addi %wide.v1.31, %wide.v1.34 : index
    %wide.v1.36 = arith.constant 1 : index
    %wide.v1.37 = arith.addi %wide.v1.5, %wide.v1.36 : index
    %wide.v1.38 = arith.constant 2 : index
    %wide.v1.39 = arith.minsi %wide.v1.38, %wide.v1.35 : index
    %wide.v1.40 = arith.minsi %wide.v1.39, %wide.v1.37 : index
    %wide.v1.41 = arith.subi %wide.v1.40, %wide.v1.33 : index
    %wide.v1.42 = arith.cmpi slt, %wide.v1.33, %wide.v1.40 : index
    %wide.v1.49 = scf.if %wide.v1.42 -> (tensor<1xi32>) {
      %wide.v1.43 = tensor.empty(%wide.v1.41) : tensor<?xi32>
      %wide.v1.44 = shard.recv %wide.v1.43 on @grid grid_axes = [0] source = [%wide.v1.31] : (tensor<?xi32>, index) -> tensor<?xi32>
      %wide.v1.45 = arith.subi %wide.v1.33, %wide.v1.5 : index
      %wide.v1.46 = arith.constant 0 : index
      %wide.v1.47 = tensor.dim %wide.v1.44, %wide.v1.46 : tensor<?xi32>
      %wide.v1.48 = tensor.insert_slice %wide.v1.44 into %wide.v1.32[%wide.v1.45] [%wide.v1.47] [1] : tensor<?xi32> into tensor<1xi32>
      scf.yield %wide.v1.48 : tensor<1xi32>
    } else {
      scf.yield %wide.v1.32 : tensor<1xi32>
    }
    scf.yield %wide.v1.49 : tensor<1xi32>
  }
  %last = tensor.extract_slice %wide.v1[0] [1] [1] : tensor<1xi32> to tensor<1xi32>
  %wide.v2 = tensor.extract_slice %wide[0] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %first = tensor.extract_slice %wide.v2[0] [1] [1] : tensor<1xi32> to tensor<1xi32>
  %rolled.1 = shard.process_multi_index on @grid axes = [0] : index
  %rolled.2 = tensor.empty() : tensor<1xi32>
  %rolled = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} ins(%last, %first : tensor<1xi32>, tensor<1xi32>) outs(%rolled.2 : tensor<1xi32>) {
  ^bb0(%rolled.3: i32, %rolled.4: i32, %rolled.5: i32):
    %rolled.6 = linalg.index 0 : index
    %rolled.7 = arith.addi %rolled.6, %rolled.1 : index
    %rolled.8 = arith.constant 1 : index
    %rolled.9 = arith.cmpi ult, %rolled.7, %rolled.8 : index
    %rolled.10 = arith.select %rolled.9, %rolled.3, %rolled.4 : i32
    linalg.yield %rolled.10 : i32
  } -> tensor<1xi32>
  return %wide.v3, %rolled : tensor<1xi32>, tensor<1xi32>
}
