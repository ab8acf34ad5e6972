// An unsigned maximum stays unsigned, although collectives compare with a sign.
// most bytes: 3
// input 0: int -100 100
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<3x16xi8>) -> tensor<3xi8> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<3x16xi8>
  %zeros = arith.constant dense<0> : tensor<3xi8>
  %y = linalg.reduce { arith.maxui } ins(%x : tensor<3x16xi8>) outs(%zeros : tensor<3xi8>) dimensions = [1]
  %layout0 = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<3xi8>
  return %result0 : tensor<3xi8>
}
