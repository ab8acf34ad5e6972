// A function works on all pairs of its rows, which its small argument and result do not show. Each device takes its
// own rows in every trip, though gathering once before the loop would send less.
// most bytes: 3072
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<256xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> (tensor<256xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last:2 = stablehlo.while(%i = %zero, %now = %x) : tensor<i32>, tensor<256xf32>
  cond {
    %count = stablehlo.constant dense<4> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %next = func.call @farthest(%now) : (tensor<256xf32>) -> tensor<256xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next : tensor<i32>, tensor<256xf32>
  }
  return %last#1 : tensor<256xf32>
}
func.func private @farthest(%x: tensor<256xf32>) -> tensor<256xf32> {
  %down = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<256xf32>) -> tensor<256x256xf32>
  %across = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<256xf32>) -> tensor<256x256xf32>
  %gap = stablehlo.subtract %down, %across : tensor<256x256xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %most = stablehlo.reduce(%gap init: %zero) applies stablehlo.maximum across dimensions = [1] : (tensor<256x256xf32>, tensor<f32>) -> tensor<256xf32>
  return %most : tensor<256xf32>
}
