// Each token looks up its expert's matrix. It is multiplied on the device that has that, and no matrix travels.
// most bytes: 1968
// input 1: int 0 8
sdy.mesh @mesh = <["x"=4]>
func.func @main(%tokens: tensor<8x32xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>},
                %choices: tensor<8x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>},
                %experts: tensor<8x32x48xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}, {}]>})
    -> (tensor<8x48xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %chosen = "stablehlo.gather"(%experts, %choices) <{dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 32, 48>}> : (tensor<8x32x48xf32>, tensor<8x1xi32>) -> tensor<8x32x48xf32>
  %products = stablehlo.dot_general %tokens, %chosen, batching_dims = [0] x [0], contracting_dims = [1] x [1] : (tensor<8x32xf32>, tensor<8x32x48xf32>) -> tensor<8x48xf32>
  return %products : tensor<8x48xf32>
}
