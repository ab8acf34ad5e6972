// One function computes positions and another reads there. In place of their calls, they repeat each device's own rows.
// most bytes: 0
sdy.mesh @mesh = <["x"=3]>
func.func @main(%x: tensor<6x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<12x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %all = stablehlo.iota dim = 0 : tensor<12xi32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %halves = call @divide(%all, %two) : (tensor<12xi32>, tensor<i32>) -> tensor<12xi32>
  %y = call @take(%x, %halves) : (tensor<6x2xf32>, tensor<12xi32>) -> tensor<12x2xf32>
  return %y : tensor<12x2xf32>
}
func.func private @divide(%a: tensor<12xi32>, %b: tensor<i32>) -> tensor<12xi32> {
  %spread = stablehlo.broadcast_in_dim %b, dims = [] : (tensor<i32>) -> tensor<12xi32>
  %quotient = stablehlo.divide %a, %spread : tensor<12xi32>
  return %quotient : tensor<12xi32>
}
func.func private @take(%x: tensor<6x2xf32>, %rows: tensor<12xi32>) -> tensor<12x2xf32> {
  %y = "stablehlo.gather"(%x, %rows) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 2>}> : (tensor<6x2xf32>, tensor<12xi32>) -> tensor<12x2xf32>
  return %y : tensor<12x2xf32>
}
