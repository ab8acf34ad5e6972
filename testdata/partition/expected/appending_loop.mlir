shard.grid @grid(shape = 3)
func.func @main(%log_in: tensor<6x3xf32> {shardwright.layout = {global_shape = array<i64: 6, 9>, grid = @grid, split_axes = [[], [0]]}}, %entries: tensor<6xf32> {shardwright.layout = {global_shape = array<i64: 6>, grid = @grid, split_axes = [[]]}}, %slots: tensor<6xindex> {shardwright.layout = {global_shape = array<i64: 6>, grid = @grid, split_axes = [[]]}}) -> (tensor<6x3xf32> {shardwright.layout = {global_shape = array<i64: 6, 9>, grid = @grid, split_axes = [[], [0]]}}) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 6 : index
  %new.1 = shard.process_multi_index on @grid axes = [0] : index
  %new.2 = arith.constant 3 : index
  %new.3 = arith.muli %new.1, %new.2 : index
  %new = scf.for %row = %zero to %end step %one iter_args(%so_far = %log_in) -> (tensor<6x3xf32>) {
    %slot = tensor.extract %slots[%row] : tensor<6xindex>
    %entry = tensor.extract %entries[%row] : tensor<6xf32>
    %new.8 = arith.subi %slot, %new.3 : index
    %new.9 = arith.constant 3 : index
    %new.10 = arith.cmpi ult, %new.8, %new.9 : index
    %new.11 = arith.constant 0 : index
    %new.12 = arith.select %new.10, %new.8, %new.11 : index
    %next = scf.if %new.10 -> (tensor<6x3xf32>) {
      %new.13 = tensor.insert %entry into %so_far[%row, %new.12] : tensor<6x3xf32>
      scf.yield %new.13 : tensor<6x3xf32>
    } else {
      scf.yield %so_far : tensor<6x3xf32>
    }
    scf.yield %next : tensor<6x3xf32>
  }
  return %new : tensor<6x3xf32>
}
