module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=3]>
func.func @main(%x: tensor<6x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<12x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%$shard0: tensor<2x2xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<2x2xf32>) -> tensor<4x2xf32>
    sdy.return %$parts : tensor<4x2xf32>
  } : (tensor<6x2xf32>) -> tensor<12x2xf32>
  return %$results : tensor<12x2xf32>
}
func.func private @main.per_device(%x: tensor<2x2xf32>) -> tensor<4x2xf32> {
  %all.1 = stablehlo.iota dim = 0 : tensor<4xi32>
  %all.2 = stablehlo.partition_id : tensor<ui32>
  %all.3 = stablehlo.convert %all.2 : (tensor<ui32>) -> tensor<i32>
  %all.4 = stablehlo.constant dense<4> : tensor<i32>
  %all.5 = stablehlo.multiply %all.3, %all.4 : tensor<i32>
  %all.6 = stablehlo.broadcast_in_dim %all.5, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %all = stablehlo.add %all.1, %all.6 : tensor<4xi32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %$halves$0 = stablehlo.broadcast_in_dim %two, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %halves = stablehlo.divide %all, %$halves$0 : tensor<4xi32>
  %y.1 = stablehlo.constant dense<0> : tensor<4xi32>
  %y.2 = stablehlo.maximum %halves, %y.1 : tensor<4xi32>
  %y.3 = stablehlo.constant dense<5> : tensor<4xi32>
  %y.4 = stablehlo.minimum %y.2, %y.3 : tensor<4xi32>
  %y.5 = stablehlo.constant dense<0> : tensor<4xi32>
  %y.6 = stablehlo.constant dense<6> : tensor<4xi32>
  %y.7 = stablehlo.compare GE, %y.4, %y.5 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %y.8 = stablehlo.compare LT, %y.4, %y.6 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %y.9 = stablehlo.and %y.7, %y.8 : tensor<4xi1>
  %y.10 = stablehlo.constant dense<2> : tensor<4xi32>
  %y.11 = stablehlo.divide %y.4, %y.10 : tensor<4xi32>
  %y.12 = stablehlo.constant dense<2> : tensor<4xi32>
  %y.13 = stablehlo.remainder %y.4, %y.12 : tensor<4xi32>
  %y.14 = stablehlo.constant dense<3> : tensor<4xi32>
  %y.15 = stablehlo.divide %y.11, %y.14 : tensor<4xi32>
  %y.16 = stablehlo.constant dense<3> : tensor<4xi32>
  %y.17 = stablehlo.remainder %y.11, %y.16 : tensor<4xi32>
  %y.18 = stablehlo.partition_id : tensor<ui32>
  %y.19 = stablehlo.convert %y.18 : (tensor<ui32>) -> tensor<i32>
  %y.20 = stablehlo.broadcast_in_dim %y.19, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %y.21 = stablehlo.subtract %y.17, %y.20 : tensor<4xi32>
  %y.22 = stablehlo.constant dense<0> : tensor<4xi32>
  %y.23 = stablehlo.compare EQ, %y.21, %y.22 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %y.24 = stablehlo.and %y.9, %y.23 : tensor<4xi1>
  %y.25 = stablehlo.constant dense<2> : tensor<4xi32>
  %y.26 = stablehlo.multiply %y.15, %y.25 : tensor<4xi32>
  %y.27 = stablehlo.add %y.26, %y.13 : tensor<4xi32>
  %y.28 = stablehlo.constant dense<-1> : tensor<4xi32>
  %y.29 = stablehlo.select %y.24, %y.27, %y.28 : tensor<4xi1>, tensor<4xi32>
  %y = "stablehlo.gather"(%x, %y.29) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 2>}> : (tensor<2x2xf32>, tensor<4xi32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
}
