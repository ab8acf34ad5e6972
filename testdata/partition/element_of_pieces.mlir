// A reshape gives eight groups to three devices, and a slice picks one member of one group. It must find that by its position.
// most bytes: 64
shard.grid @grid(shape = 3)
func.func @main(%x: tensor<3x8xf32>) -> tensor<f32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %split = shard.shard %x to %rows : tensor<3x8xf32>
  %shape = tosa.const_shape {values = dense<[8, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %groups = tosa.reshape %split, %shape : (tensor<3x8xf32>, !tosa.shape<2>) -> tensor<8x3xf32>
  %one = tensor.extract_slice %groups[6, 0] [1, 1] [1, 1] : tensor<8x3xf32> to tensor<f32>
  return %one : tensor<f32>
}
