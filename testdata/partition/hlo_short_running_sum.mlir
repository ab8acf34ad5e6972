// A running sum along a dimension that has fewer elements than devices.
// most bytes: 144
module attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4, "y"=2]>

func.func @main(%x: tensor<7x2xi32>) -> (tensor<7x2xi32>) {
  %rows = sdy.sharding_constraint %x <@mesh, [{"x"}, {}]> : tensor<7x2xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %sums = "stablehlo.reduce_window"(%rows, %zero) <{window_dimensions = array<i64: 1, 2>, base_dilations = array<i64: 1, 1>, window_dilations = array<i64: 1, 1>, padding = dense<[[0, 0], [0, 1]]> : tensor<2x2xi64>, window_strides = array<i64: 1, 1>}> ({
  ^bb0(%p: tensor<i32>, %q: tensor<i32>):
    %next = stablehlo.add %p, %q : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }) : (tensor<7x2xi32>, tensor<i32>) -> (tensor<7x2xi32>)
  %columns = sdy.sharding_constraint %sums <@mesh, [{}, {"y", "x"}]> : tensor<7x2xi32>
  return %columns : tensor<7x2xi32>
}
}
