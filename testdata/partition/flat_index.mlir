// `affine.linearize_index` of loop indices is the position in the whole tensor.
// most bytes: 0
shard.grid @grid(shape = 2x2)

func.func @main(%x_in: tensor<5x6xi32>) -> tensor<5x6xi32> {
  %x_layout = shard.sharding @grid split_axes = [[0], [1]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<5x6xi32>
  %y = linalg.map ins(%x : tensor<5x6xi32>) outs(%x : tensor<5x6xi32>) (%element: i32, %old: i32) {
    %row = linalg.index 0 : index
    %column = linalg.index 1 : index
    %flat = affine.linearize_index disjoint [%row, %column] by (5, 6) : index
    %position = arith.index_cast %flat : index to i32
    %new = arith.addi %element, %position : i32
    linalg.yield %new : i32
  }
  return %y : tensor<5x6xi32>
}
