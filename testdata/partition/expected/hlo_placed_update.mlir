module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=3]>
func.func @main(%x: tensor<12x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<12x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%$shard0: tensor<4x2xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<4x2xf32>) -> tensor<4x2xf32>
    sdy.return %$parts : tensor<4x2xf32>
  } : (tensor<12x2xf32>) -> tensor<12x2xf32>
  return %$results : tensor<12x2xf32>
}
func.func private @main.per_device(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %x.v1.1 = stablehlo.slice %x [0:1, 0:2] : (tensor<4x2xf32>) -> tensor<1x2xf32>
  %x.v1.2 = "stablehlo.collective_permute"(%x.v1.1) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[1, 0], [2, 1]]> : tensor<2x2xi64>}> : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %x.v1.3 = stablehlo.concatenate %x, %x.v1.2, dim = 0 : (tensor<4x2xf32>, tensor<1x2xf32>) -> tensor<5x2xf32>
  %x.v1.4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %x.v1 = stablehlo.slice %x.v1.3 [1:5, 0:2] : (tensor<5x2xf32>) -> tensor<4x2xf32>
  %below = stablehlo.reshape %x.v1 : (tensor<4x2xf32>) -> tensor<4x2xf32>
  %start = stablehlo.constant dense<1> : tensor<1xi32>
  %sums.1 = stablehlo.iota dim = 0 : tensor<4xi32>
  %sums.2 = stablehlo.partition_id : tensor<ui32>
  %sums.3 = stablehlo.convert %sums.2 : (tensor<ui32>) -> tensor<i32>
  %sums.4 = stablehlo.constant dense<4> : tensor<i32>
  %sums.5 = stablehlo.multiply %sums.3, %sums.4 : tensor<i32>
  %sums.6 = stablehlo.broadcast_in_dim %sums.5, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %sums.7 = stablehlo.add %sums.1, %sums.6 : tensor<4xi32>
  %sums.8 = stablehlo.constant dense<-1> : tensor<4xi32>
  %sums.9 = stablehlo.add %sums.7, %sums.8 : tensor<4xi32>
  %sums.10 = stablehlo.constant dense<0> : tensor<4xi32>
  %sums.11 = stablehlo.constant dense<10> : tensor<4xi32>
  %sums.12 = stablehlo.compare GE, %sums.9, %sums.10 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %sums.13 = stablehlo.compare LT, %sums.9, %sums.11 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %sums.14 = stablehlo.and %sums.12, %sums.13 : tensor<4xi1>
  %sums.15 = stablehlo.constant dense<0> : tensor<1xi32>
  %sums.16 = stablehlo.iota dim = 0 : tensor<1xi32>
  %sums.17 = stablehlo.constant dense<0> : tensor<1xi32>
  %sums.18 = stablehlo.compare EQ, %sums.16, %sums.17 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
  %sums.22 = "stablehlo.scatter"(%x, %sums.15, %below) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<4x2xf32>, tensor<1xi32>, tensor<4x2xf32>) -> tensor<4x2xf32>
  %sums.23 = stablehlo.broadcast_in_dim %sums.14, dims = [0] : (tensor<4xi1>) -> tensor<4x2xi1>
  %sums = stablehlo.select %sums.23, %sums.22, %x : tensor<4x2xi1>, tensor<4x2xf32>
  %above = stablehlo.reshape %sums : (tensor<4x2xf32>) -> tensor<4x2xf32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %above.v1.1 = stablehlo.slice %above [3:4, 0:2] : (tensor<4x2xf32>) -> tensor<1x2xf32>
  %above.v1.2 = "stablehlo.collective_permute"(%above.v1.1) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1], [1, 2]]> : tensor<2x2xi64>}> : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %above.v1.3 = stablehlo.concatenate %above.v1.2, %above, dim = 0 : (tensor<1x2xf32>, tensor<4x2xf32>) -> tensor<5x2xf32>
  %above.v1.4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %above.v1 = stablehlo.slice %above.v1.3 [0:4, 0:2] : (tensor<5x2xf32>) -> tensor<4x2xf32>
  %y.1 = stablehlo.iota dim = 0 : tensor<4xi32>
  %y.2 = stablehlo.partition_id : tensor<ui32>
  %y.3 = stablehlo.convert %y.2 : (tensor<ui32>) -> tensor<i32>
  %y.4 = stablehlo.constant dense<4> : tensor<i32>
  %y.5 = stablehlo.multiply %y.3, %y.4 : tensor<i32>
  %y.6 = stablehlo.broadcast_in_dim %y.5, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %y.7 = stablehlo.add %y.1, %y.6 : tensor<4xi32>
  %y.8 = stablehlo.constant dense<-1> : tensor<4xi32>
  %y.9 = stablehlo.add %y.7, %y.8 : tensor<4xi32>
  %y.10 = stablehlo.constant dense<0> : tensor<4xi32>
  %y.11 = stablehlo.constant dense<10> : tensor<4xi32>
  %y.12 = stablehlo.compare GE, %y.9, %y.10 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %y.13 = stablehlo.compare LT, %y.9, %y.11 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %y.14 = stablehlo.and %y.12, %y.13 : tensor<4xi1>
  %y.15 = stablehlo.constant dense<0> : tensor<i32>
  %y.16 = stablehlo.dynamic_slice %sums, %y.15, %y.15, sizes = [4, 2] : (tensor<4x2xf32>, tensor<i32>, tensor<i32>) -> tensor<4x2xf32>
  %y.17 = stablehlo.broadcast_in_dim %y.14, dims = [0] : (tensor<4xi1>) -> tensor<4x2xi1>
  %y.18 = stablehlo.select %y.17, %above.v1, %y.16 : tensor<4x2xi1>, tensor<4x2xf32>
  %y.19 = stablehlo.constant dense<0> : tensor<i32>
  %y = stablehlo.dynamic_update_slice %sums, %y.18, %y.19, %y.19 : (tensor<4x2xf32>, tensor<4x2xf32>, tensor<i32>, tensor<i32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
}
