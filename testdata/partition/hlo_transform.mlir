// A transform of two dimensions moves its split from one to the other and back, even if that leaves padding.
// most bytes: 384
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> tensor<8x8xf32> {
  %waves = stablehlo.fft %x, type = RFFT, length = [8, 8] : (tensor<8x8xf32>) -> tensor<8x5xcomplex<f32>>
  %squares = stablehlo.multiply %waves, %waves : tensor<8x5xcomplex<f32>>
  %y = stablehlo.fft %squares, type = IRFFT, length = [8, 8] : (tensor<8x5xcomplex<f32>>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}
