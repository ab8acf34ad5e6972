// All rows but the first and the last gain the row below them, and are then replaced by the row above.
// input 0: special
// most bytes: 16
sdy.mesh @mesh = <["x"=3]>
func.func @main(%x: tensor<12x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<12x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %below = stablehlo.slice %x [2:12, 0:2] : (tensor<12x2xf32>) -> tensor<10x2xf32>
  %start = stablehlo.constant dense<1> : tensor<1xi32>
  %sums = "stablehlo.scatter"(%x, %start, %below) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1], scatter_dims_to_operand_dims = [0]>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<12x2xf32>, tensor<1xi32>, tensor<10x2xf32>) -> tensor<12x2xf32>
  %above = stablehlo.slice %sums [0:10, 0:2] : (tensor<12x2xf32>) -> tensor<10x2xf32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %y = stablehlo.dynamic_update_slice %sums, %above, %one, %zero : (tensor<12x2xf32>, tensor<10x2xf32>, tensor<i32>, tensor<i32>) -> tensor<12x2xf32>
  return %y : tensor<12x2xf32>
}
