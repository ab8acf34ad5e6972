// Alone, the lookup is cheapest with the table's own splits. The layers after it need those of the tokens.
// most bytes: 768
sdy.mesh @mesh = <["data"=4]>
func.func @main(%table: tensor<256x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"data"}]>},
                %tokens: tensor<64xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}]>},
                %w: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}) -> tensor<64x8xf32> {
  %0 = call @take(%table, %tokens) : (tensor<256x8xf32>, tensor<64xi32>) -> tensor<64x8xf32>
  %1 = stablehlo.dot_general %0, %w, contracting_dims = [1] x [0] : (tensor<64x8xf32>, tensor<8x8xf32>) -> tensor<64x8xf32>
  %2 = stablehlo.tanh %1 : tensor<64x8xf32>
  %3 = stablehlo.dot_general %2, %w, contracting_dims = [1] x [0] : (tensor<64x8xf32>, tensor<8x8xf32>) -> tensor<64x8xf32>
  return %3 : tensor<64x8xf32>
}
func.func private @take(%table: tensor<256x8xf32>, %tokens: tensor<64xi32>) -> tensor<64x8xf32> {
  %0 = "stablehlo.gather"(%table, %tokens) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<256x8xf32>, tensor<64xi32>) -> tensor<64x8xf32>
  return %0 : tensor<64x8xf32>
}
