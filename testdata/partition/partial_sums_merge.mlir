// Two partial products are added before one reduce-scatter.
// most bytes: 48
shard.grid @grid(shape = 4)

func.func @main(%a_in: tensor<8x16xf32>, %b_in: tensor<16x2xf32>, %c_in: tensor<16x2xf32>) -> tensor<8x2xf32> {
  %a_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %a = shard.shard %a_in to %a_layout : tensor<8x16xf32>
  %b_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %b = shard.shard %b_in to %b_layout : tensor<16x2xf32>
  %c_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %c = shard.shard %c_in to %c_layout : tensor<16x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x2xf32>
  %p = linalg.matmul ins(%a, %b : tensor<8x16xf32>, tensor<16x2xf32>) outs(%zeros : tensor<8x2xf32>) -> tensor<8x2xf32>
  %q = linalg.matmul ins(%a, %c : tensor<8x16xf32>, tensor<16x2xf32>) outs(%zeros : tensor<8x2xf32>) -> tensor<8x2xf32>
  %sum = arith.addf %p, %q : tensor<8x2xf32>
  %negated = arith.negf %sum : tensor<8x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %negated to %layout0 annotate_for_users : tensor<8x2xf32>
  return %result0 : tensor<8x2xf32>
}
