// The devices compare their candidates, and a tie goes to the first.
// most bytes: 24
// input 0: int 0 5
shard.grid @grid(shape = 4)

func.func @main(%x_in: tensor<2x32xi32>) -> tensor<2xi32> {
  %x_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<2x32xi32>
  %y = tosa.argmax %x {axis = 1 : i32} : (tensor<2x32xi32>) -> tensor<2xi32>
  %layout0 = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<2xi32>
  return %result0 : tensor<2xi32>
}
