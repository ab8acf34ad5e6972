// Positions that already have the type `index` are not cast.
// most bytes: 24
shard.grid @grid(shape = 2)

func.func @main(%x_in: tensor<2x8xi32>) -> tensor<2xindex> {
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %columns : tensor<2x8xi32>
  %y = tosa.argmax %x {axis = 1 : i32} : (tensor<2x8xi32>) -> tensor<2xindex>
  return %y : tensor<2xindex>
}
