// An offset that is computed from constants counts as a constant.
// most bytes: 8
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<16x2xf32>) -> tensor<15x2xf32> {
  %x_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<16x2xf32>
  %given = arith.constant dense<5> : tensor<i32>
  %most = arith.constant 1 : index
  %number = tensor.extract %given[] : tensor<i32>
  %wanted = arith.index_cast %number : i32 to index
  %offset = arith.minsi %wanted, %most : index
  %y = tensor.extract_slice %x[%offset, 0] [15, 2] [1, 1] : tensor<16x2xf32> to tensor<15x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<15x2xf32>
  return %result0 : tensor<15x2xf32>
}
