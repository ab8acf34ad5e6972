module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> (tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}, {"y"}]>] out_shardings=[<@mesh, [{"x"}, {"y"}]>] manual_axes={"x", "y"} (%$shard0: tensor<4x3xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<4x3xf32>) -> tensor<4x3xf32>
    sdy.return %$parts : tensor<4x3xf32>
  } : (tensor<8x6xf32>) -> tensor<8x6xf32>
  return %$results : tensor<8x6xf32>
}
func.func private @main.per_device(%x: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %no_rows.1 = stablehlo.constant dense<0> : tensor<i32>
  %no_rows.2 = stablehlo.constant dense<0> : tensor<i32>
  %no_rows.3 = stablehlo.constant dense<8> : tensor<i32>
  %no_rows.4 = stablehlo.compare GE, %no_rows.1, %no_rows.2 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %no_rows.5 = stablehlo.compare LT, %no_rows.1, %no_rows.3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %no_rows.6 = stablehlo.and %no_rows.4, %no_rows.5 : tensor<i1>
  %no_rows.7 = stablehlo.constant dense<4> : tensor<i32>
  %no_rows.8 = stablehlo.divide %no_rows.1, %no_rows.7 : tensor<i32>
  %no_rows.9 = stablehlo.constant dense<4> : tensor<i32>
  %no_rows.10 = stablehlo.remainder %no_rows.1, %no_rows.9 : tensor<i32>
  %no_rows.11 = stablehlo.constant dense<2> : tensor<i32>
  %no_rows.12 = stablehlo.divide %no_rows.8, %no_rows.11 : tensor<i32>
  %no_rows.13 = stablehlo.constant dense<2> : tensor<i32>
  %no_rows.14 = stablehlo.remainder %no_rows.8, %no_rows.13 : tensor<i32>
  %no_rows.15 = stablehlo.partition_id : tensor<ui32>
  %no_rows.16 = stablehlo.convert %no_rows.15 : (tensor<ui32>) -> tensor<i32>
  %no_rows.17 = stablehlo.constant dense<2> : tensor<i32>
  %no_rows.18 = stablehlo.divide %no_rows.16, %no_rows.17 : tensor<i32>
  %no_rows.19 = stablehlo.subtract %no_rows.14, %no_rows.18 : tensor<i32>
  %no_rows.20 = stablehlo.constant dense<0> : tensor<i32>
  %no_rows.21 = stablehlo.compare EQ, %no_rows.19, %no_rows.20 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %no_rows.22 = stablehlo.and %no_rows.6, %no_rows.21 : tensor<i1>
  %no_rows.23 = stablehlo.constant dense<4> : tensor<i32>
  %no_rows.24 = stablehlo.multiply %no_rows.12, %no_rows.23 : tensor<i32>
  %no_rows.25 = stablehlo.add %no_rows.24, %no_rows.10 : tensor<i32>
  %no_rows.26 = stablehlo.constant dense<0> : tensor<i32>
  %no_rows.27 = stablehlo.dynamic_slice %x, %no_rows.25, %no_rows.26, sizes = [0, 3] : (tensor<4x3xf32>, tensor<i32>, tensor<i32>) -> tensor<0x3xf32>
  %no_rows.28 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %no_rows.29 = stablehlo.broadcast_in_dim %no_rows.28, dims = [] : (tensor<f32>) -> tensor<0x3xf32>
  %no_rows = stablehlo.select %no_rows.22, %no_rows.27, %no_rows.29 : tensor<i1>, tensor<0x3xf32>
  %no_rows.v1 = stablehlo.constant dense<0.000000e+00> : tensor<0x3xf32>
  %rows = stablehlo.reshape %x : (tensor<4x3xf32>) -> tensor<4x3xf32>
  %no_columns.1 = stablehlo.constant dense<6> : tensor<i32>
  %no_columns.2 = stablehlo.constant dense<0> : tensor<i32>
  %no_columns.3 = stablehlo.constant dense<6> : tensor<i32>
  %no_columns.4 = stablehlo.compare GE, %no_columns.1, %no_columns.2 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %no_columns.5 = stablehlo.compare LT, %no_columns.1, %no_columns.3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %no_columns.6 = stablehlo.and %no_columns.4, %no_columns.5 : tensor<i1>
  %no_columns.7 = stablehlo.constant dense<3> : tensor<i32>
  %no_columns.8 = stablehlo.divide %no_columns.1, %no_columns.7 : tensor<i32>
  %no_columns.9 = stablehlo.constant dense<3> : tensor<i32>
  %no_columns.10 = stablehlo.remainder %no_columns.1, %no_columns.9 : tensor<i32>
  %no_columns.11 = stablehlo.constant dense<2> : tensor<i32>
  %no_columns.12 = stablehlo.divide %no_columns.8, %no_columns.11 : tensor<i32>
  %no_columns.13 = stablehlo.constant dense<2> : tensor<i32>
  %no_columns.14 = stablehlo.remainder %no_columns.8, %no_columns.13 : tensor<i32>
  %no_columns.15 = stablehlo.partition_id : tensor<ui32>
  %no_columns.16 = stablehlo.convert %no_columns.15 : (tensor<ui32>) -> tensor<i32>
  %no_columns.17 = stablehlo.constant dense<2> : tensor<i32>
  %no_columns.18 = stablehlo.remainder %no_columns.16, %no_columns.17 : tensor<i32>
  %no_columns.19 = stablehlo.subtract %no_columns.14, %no_columns.18 : tensor<i32>
  %no_columns.20 = stablehlo.constant dense<0> : tensor<i32>
  %no_columns.21 = stablehlo.compare EQ, %no_columns.19, %no_columns.20 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %no_columns.22 = stablehlo.and %no_columns.6, %no_columns.21 : tensor<i1>
  %no_columns.23 = stablehlo.constant dense<3> : tensor<i32>
  %no_columns.24 = stablehlo.multiply %no_columns.12, %no_columns.23 : tensor<i32>
  %no_columns.25 = stablehlo.add %no_columns.24, %no_columns.10 : tensor<i32>
  %no_columns.26 = stablehlo.constant dense<0> : tensor<i32>
  %no_columns.27 = stablehlo.dynamic_slice %rows, %no_columns.26, %no_columns.25, sizes = [4, 0] : (tensor<4x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x0xf32>
  %no_columns.28 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %no_columns.29 = stablehlo.broadcast_in_dim %no_columns.28, dims = [] : (tensor<f32>) -> tensor<4x0xf32>
  %no_columns = stablehlo.select %no_columns.22, %no_columns.27, %no_columns.29 : tensor<i1>, tensor<4x0xf32>
  %no_columns.v1 = stablehlo.constant dense<0.000000e+00> : tensor<4x0xf32>
  %y = stablehlo.reshape %rows : (tensor<4x3xf32>) -> tensor<4x3xf32>
  return %y : tensor<4x3xf32>
}
}
