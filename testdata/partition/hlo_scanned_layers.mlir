// The loop gathers one layer's weights at a time, and never the stack.
// most bytes: 96
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<64x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %stack: tensor<3x4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}, {}]>}) -> tensor<64x4xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last:3 = stablehlo.while(%i = %zero, %h = %x, %layers = %stack) : tensor<i32>, tensor<64x4xf32>, tensor<3x4x4xf32>
  cond {
    %count = stablehlo.constant dense<3> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %layer = stablehlo.dynamic_slice %layers, %i, %zero, %zero, sizes = [1, 4, 4] : (tensor<3x4x4xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x4xf32>
    %w = stablehlo.reshape %layer : (tensor<1x4x4xf32>) -> tensor<4x4xf32>
    %next = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (tensor<64x4xf32>, tensor<4x4xf32>) -> tensor<64x4xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next, %layers : tensor<i32>, tensor<64x4xf32>, tensor<3x4x4xf32>
  }
  return %last#1 : tensor<64x4xf32>
}
