shard.grid @grid(shape = 3)
func.func @main(%x: tensor<1x8xf32> {shardwright.layout = {global_shape = array<i64: 3, 8>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<f32> {shardwright.layout = {global_shape = array<i64>, grid = @grid, split_axes = []}}) {
  %shape = tosa.const_shape {values = dense<[8, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %groups.1 = tosa.const_shape {values = dense<[8, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %groups = tosa.reshape %x, %groups.1 : (tensor<1x8xf32>, !tosa.shape<2>) -> tensor<8x1xf32>
  %groups.v1.1 = shard.all_gather %groups on @grid grid_axes = [0] gather_axis = 0 : tensor<8x1xf32> -> tensor<24x1xf32>
  %groups.v1.2 = tensor.expand_shape %groups.v1.1 [[0, 1], [2]] output_shape [8, 3, 1] : tensor<24x1xf32> into tensor<8x3x1xf32>
  %groups.v1 = tensor.collapse_shape %groups.v1.2 [[0], [1, 2]] : tensor<8x3x1xf32> into tensor<8x3xf32>
  %one = tensor.extract_slice %groups.v1[6, 0] [1, 1] [1, 1] : tensor<8x3xf32> to tensor<f32>
  return %one : tensor<f32>
}
