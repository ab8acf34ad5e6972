// Along a split row, top-k exchanges candidates and a running sum exchanges totals.
// most bytes: 60
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<1x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x", "y"}]>}) -> (tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x64xf32>) {
  %values, %indices = chlo.top_k(%x, k = 2) : tensor<1x64xf32> -> (tensor<1x2xf32>, tensor<1x2xi32>)
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sums = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[0, 0], [0, 63]]> : tensor<2x2xi64>, window_dimensions = array<i64: 1, 64>}> ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %0 = stablehlo.add %p, %q : tensor<f32>
    stablehlo.return %0 : tensor<f32>
  }) : (tensor<1x64xf32>, tensor<f32>) -> tensor<1x64xf32>
  return %values, %indices, %sums : tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x64xf32>
}
