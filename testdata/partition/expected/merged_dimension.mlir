shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<3x2x5xf32> {shardwright.layout = {global_shape = array<i64: 3, 4, 5>, grid = @grid, split_axes = [[], [0], []]}}) -> (tensor<3x2x5xf32> {shardwright.layout = {global_shape = array<i64: 3, 4, 5>, grid = @grid, split_axes = [[], [0], []]}}) {
  %merged = tensor.collapse_shape %x_in [[0, 1], [2]] : tensor<3x2x5xf32> into tensor<6x5xf32>
  %y = math.exp %merged : tensor<6x5xf32>
  %back = tensor.expand_shape %y [[0, 1], [2]] output_shape [3, 2, 5] : tensor<6x5xf32> into tensor<3x2x5xf32>
  return %back : tensor<3x2x5xf32>
}
