// Many updates of a small table are summed where they are, and few of a large one are gathered. A row without any keeps its -0.0.
// input 0,3: special
// input 1: int 0 3
// input 4: int 0 64
// most bytes: 288
sdy.mesh @mesh = <["x"=3]>
func.func @main(%small: tensor<7x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>},
                %rows: tensor<96x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>},
                %many: tensor<96x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>},
                %large: tensor<64x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>},
                %places: tensor<6x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>},
                %few: tensor<6x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
    -> (tensor<7x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, tensor<64x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) {
  %summed = "stablehlo.scatter"(%small, %rows, %many) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<7x5xf32>, tensor<96x1xi32>, tensor<96x5xf32>) -> tensor<7x5xf32>
  %updated = "stablehlo.scatter"(%large, %places, %few) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<64x5xf32>, tensor<6x1xi32>, tensor<6x5xf32>) -> tensor<64x5xf32>
  return %summed, %updated : tensor<7x5xf32>, tensor<64x5xf32>
}
