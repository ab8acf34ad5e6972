// Tokens that are sorted by their expert meet the weights, and then give their gradients. The 11 tokens do not divide, and
// the groups straddle the devices, so each takes its own part of each. Only the gradients are summed.
// most bytes: 144
sdy.mesh @mesh = <["x"=4, "y"=2]>
func.func @main(%all: tensor<12x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %w: tensor<3x4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"y"}]>}) -> (tensor<12x4xf32>, tensor<3x4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"y"}]>}) {
  %sizes = stablehlo.constant dense<[2, 0, 8]> : tensor<3xi32>
  %x = stablehlo.slice %all [0:11, 0:4] : (tensor<12x4xf32>) -> tensor<11x4xf32>
  %y = "chlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<11x4xf32>, tensor<3x4x4xf32>, tensor<3xi32>) -> tensor<11x4xf32>
  %g = "chlo.ragged_dot"(%x, %y, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]>} : (tensor<11x4xf32>, tensor<11x4xf32>, tensor<3xi32>) -> tensor<3x4x4xf32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %padded = stablehlo.pad %y, %one, low = [0, 0], high = [1, 0], interior = [0, 0] : (tensor<11x4xf32>, tensor<f32>) -> tensor<12x4xf32>
  return %padded, %g : tensor<12x4xf32>, tensor<3x4x4xf32>
}
