// A loop that stores a running total runs on each device's part, which then adds the totals before it.
// most bytes: 8
shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<30xi32>) -> tensor<30xi32> {
  %parts = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %parts : tensor<30xi32>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 30 : index
  %nothing = arith.constant 0 : i32
  %room = tensor.empty() : tensor<30xi32>
  %last, %y = scf.for %i = %zero to %end step %one iter_args(%before = %nothing, %so_far = %room) -> (i32, tensor<30xi32>) {
    %term = tensor.extract %x[%i] : tensor<30xi32>
    %total = arith.addi %before, %term : i32
    %next = tensor.insert %total into %so_far[%i] : tensor<30xi32>
    scf.yield %total, %next : i32, tensor<30xi32>
  }
  %y_out = shard.shard %y to %parts annotate_for_users : tensor<30xi32>
  return %y_out : tensor<30xi32>
}
