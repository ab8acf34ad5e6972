// JAX writes a roll by 0 as all of a tensor joined to none of it. Neither part is gathered.
// most bytes: 0
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> (tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) {
  %no_rows = stablehlo.slice %x [0:0, 0:6] : (tensor<8x6xf32>) -> tensor<0x6xf32>
  %rows = stablehlo.concatenate %x, %no_rows, dim = 0 : (tensor<8x6xf32>, tensor<0x6xf32>) -> tensor<8x6xf32>
  %no_columns = stablehlo.slice %rows [0:8, 6:6] : (tensor<8x6xf32>) -> tensor<8x0xf32>
  %y = stablehlo.concatenate %no_columns, %rows, dim = 1 : (tensor<8x0xf32>, tensor<8x6xf32>) -> tensor<8x6xf32>
  return %y : tensor<8x6xf32>
}
