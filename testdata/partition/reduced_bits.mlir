// The region of a short form has no names of its own, so its values are named after the op.
// most bytes: 8
shard.grid @grid(shape = 3)
func.func @main(%x: tensor<6x2xi1>, %init: tensor<6xi1>) -> tensor<6xi1> {
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %bits = shard.shard %x to %columns : tensor<6x2xi1>
  %any = linalg.reduce { arith.maxui } ins(%bits : tensor<6x2xi1>) outs(%init : tensor<6xi1>) dimensions = [1]
  return %any : tensor<6xi1>
}
