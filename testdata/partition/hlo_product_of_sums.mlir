// Both operands of the second product come from one partial sum. Finishing it whole would repeat that product on
// every device, so it is scattered first.
// most bytes: 9216
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<32x128xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>}) -> tensor<32x128xf32> {
  %gram = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (tensor<32x128xf32>, tensor<32x128xf32>) -> tensor<32x32xf32>
  %bent = stablehlo.tanh %gram : tensor<32x32xf32>
  %square = stablehlo.dot_general %bent, %gram, contracting_dims = [1] x [0] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  %y = stablehlo.dot_general %square, %x, contracting_dims = [1] x [0] : (tensor<32x32xf32>, tensor<32x128xf32>) -> tensor<32x128xf32>
  return %y : tensor<32x128xf32>
}
