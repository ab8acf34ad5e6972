// A global is whole on every device, so only a store gathers.
// most bytes: 16
shard.grid @grid(shape = 2x2)
ml_program.global private mutable @state(dense<1.0> : tensor<8xf32>) : tensor<8xf32>

func.func @main(%x_in: tensor<8xf32>) -> (tensor<8xf32>) {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<8xf32>
  %old = ml_program.global_load @state : tensor<8xf32>
  %sum = arith.addf %old, %x : tensor<8xf32>
  ml_program.global_store @state = %sum : tensor<8xf32>
  %new = ml_program.global_load @state : tensor<8xf32>
  return %new : tensor<8xf32>
}
