// `linalg.index` means the global position.
// most bytes: 0
shard.grid @grid(shape = 2x2)

func.func @main(%x_in: tensor<5x6xi32>) -> tensor<5x6xi32> {
  %x_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<5x6xi32>
  %y = linalg.map outs(%x : tensor<5x6xi32>) (%old: i32) {
    %row = linalg.index 0 : index
    %column = linalg.index 1 : index
    %difference = arith.subi %row, %column : index
    %new = arith.index_cast %difference : index to i32
    linalg.yield %new : i32
  }
  %layout0 = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<5x6xi32>
  return %result0 : tensor<5x6xi32>
}
