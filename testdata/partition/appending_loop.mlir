// Each device writes the new entries that fall into its own part of the log.
// input 2: int 0 9
// most bytes: 0
shard.grid @grid(shape = 3)
func.func @main(%log_in: tensor<6x9xf32>, %entries: tensor<6xf32>, %slots: tensor<6xindex>) -> tensor<6x9xf32> {
  %times = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %log = shard.shard %log_in to %times : tensor<6x9xf32>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 6 : index
  %new = scf.for %row = %zero to %end step %one iter_args(%so_far = %log) -> (tensor<6x9xf32>) {
    %slot = tensor.extract %slots[%row] : tensor<6xindex>
    %entry = tensor.extract %entries[%row] : tensor<6xf32>
    %next = tensor.insert %entry into %so_far[%row, %slot] : tensor<6x9xf32>
    scf.yield %next : tensor<6x9xf32>
  }
  %new_out = shard.shard %new to %times annotate_for_users : tensor<6x9xf32>
  return %new_out : tensor<6x9xf32>
}
