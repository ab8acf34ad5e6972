shard.grid @grid(shape = 3)
func.func @main(%bins_in: tensor<11xindex> {shardwright.layout = {global_shape = array<i64: 31>, grid = @grid, split_axes = [[0]]}}, %weights_in: tensor<11xf32> {shardwright.layout = {global_shape = array<i64: 31>, grid = @grid, split_axes = [[0]]}}, %old: tensor<6xf32> {shardwright.layout = {global_shape = array<i64: 6>, grid = @grid, split_axes = [[]]}}) -> (tensor<6xf32> {shardwright.layout = {global_shape = array<i64: 6>, grid = @grid, split_axes = [[]]}}) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 31 : index
  %old.v1.1 = shard.process_multi_index on @grid axes = [0] : index
  %old.v1.2 = arith.constant 0 : index
  %old.v1.3 = arith.cmpi eq, %old.v1.1, %old.v1.2 : index
  %old.v1 = scf.if %old.v1.3 -> (tensor<6xf32>) {
    scf.yield %old : tensor<6xf32>
  } else {
    %old.v1.4 = tensor.empty() : tensor<6xf32>
    %old.v1.5 = arith.constant -0.000000e+00 : f32
    %old.v1.6 = linalg.fill ins(%old.v1.5 : f32) outs(%old.v1.4 : tensor<6xf32>) -> tensor<6xf32>
    scf.yield %old.v1.6 : tensor<6xf32>
  }
  %new.1 = shard.process_multi_index on @grid axes = [0] : index
  %new.2 = arith.constant 11 : index
  %new.3 = arith.muli %new.1, %new.2 : index
  %new.4 = arith.constant 11 : index
  %new = scf.for %sample = %zero to %new.4 step %one iter_args(%counts = %old.v1) -> (tensor<6xf32>) {
    %new.7 = arith.addi %sample, %new.3 : index
    %new.8 = arith.constant 31 : index
    %new.9 = arith.cmpi ult, %new.7, %new.8 : index
    %new.15 = scf.if %new.9 -> (tensor<6xf32>) {
      %bin = tensor.extract %bins_in[%sample] : tensor<11xindex>
      %weight = tensor.extract %weights_in[%sample] : tensor<11xf32>
      %count = tensor.extract %counts[%bin] : tensor<6xf32>
      %sum = arith.addf %count, %weight : f32
      %next = tensor.insert %sum into %counts[%bin] : tensor<6xf32>
      scf.yield %next : tensor<6xf32>
    } else {
      scf.yield %counts : tensor<6xf32>
    }
    scf.yield %new.15 : tensor<6xf32>
  }
  %new.v1 = shard.all_reduce %new on @grid grid_axes = [0] : tensor<6xf32> -> tensor<6xf32>
  return %new.v1 : tensor<6xf32>
}
