// A pad that reflects two rows at each end, in two steps, and a difference over it. Only the halos travel.
// most bytes: 128
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
    -> (tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %top = stablehlo.slice %x [1:3, 0:8] : (tensor<32x8xf32>) -> tensor<2x8xf32>
  %above = stablehlo.reverse %top, dims = [0] : tensor<2x8xf32>
  %half = stablehlo.concatenate %above, %x, dim = 0 : (tensor<2x8xf32>, tensor<32x8xf32>) -> tensor<34x8xf32>
  %bottom = stablehlo.slice %half [31:33, 0:8] : (tensor<34x8xf32>) -> tensor<2x8xf32>
  %below = stablehlo.reverse %bottom, dims = [0] : tensor<2x8xf32>
  %padded = stablehlo.concatenate %half, %below, dim = 0 : (tensor<34x8xf32>, tensor<2x8xf32>) -> tensor<36x8xf32>
  %earlier = stablehlo.slice %padded [0:32, 0:8] : (tensor<36x8xf32>) -> tensor<32x8xf32>
  %later = stablehlo.slice %padded [4:36, 0:8] : (tensor<36x8xf32>) -> tensor<32x8xf32>
  %difference = stablehlo.subtract %later, %earlier : tensor<32x8xf32>
  return %difference : tensor<32x8xf32>
}
