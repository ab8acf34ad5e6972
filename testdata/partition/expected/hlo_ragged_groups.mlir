module attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4, "y"=2]>
func.func @main(%all: tensor<12x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %w: tensor<3x4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"y"}]>}) -> (tensor<12x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, tensor<3x4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"y"}]>}) {
  %$results, %$results.r1 = sdy.manual_computation(%all, %w) in_shardings=[<@mesh, [{"x"}, {}]>, <@mesh, [{}, {}, {"y"}]>] out_shardings=[<@mesh, [{"x"}, {"y"}]>, <@mesh, [{}, {}, {"y"}]>] manual_axes={"x", "y"} (%$shard0: tensor<3x4xf32>, %$shard1: tensor<3x4x2xf32>) {
    %$parts, %$parts.r1 = func.call @main.per_device(%$shard0, %$shard1) : (tensor<3x4xf32>, tensor<3x4x2xf32>) -> (tensor<3x2xf32>, tensor<3x4x2xf32>)
    sdy.return %$parts, %$parts.r1 : tensor<3x2xf32>, tensor<3x4x2xf32>
  } : (tensor<12x4xf32>, tensor<3x4x4xf32>) -> (tensor<12x4xf32>, tensor<3x4x4xf32>)
  return %$results, %$results.r1 : tensor<12x4xf32>, tensor<3x4x4xf32>
}
func.func private @main.per_device(%all: tensor<3x4xf32>, %w: tensor<3x4x2xf32>) -> (tensor<3x2xf32>, tensor<3x4x2xf32>) {
  %sizes = stablehlo.constant dense<[2, 0, 8]> : tensor<3xi32>
  %x = stablehlo.reshape %all : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %y.1 = stablehlo.iota dim = 0 : tensor<3xi32>
  %y.2 = stablehlo.broadcast_in_dim %y.1, dims = [0] : (tensor<3xi32>) -> tensor<3x3xi32>
  %y.3 = stablehlo.broadcast_in_dim %y.1, dims = [1] : (tensor<3xi32>) -> tensor<3x3xi32>
  %y.4 = stablehlo.compare LT, %y.3, %y.2 : (tensor<3x3xi32>, tensor<3x3xi32>) -> tensor<3x3xi1>
  %y.5 = stablehlo.broadcast_in_dim %sizes, dims = [1] : (tensor<3xi32>) -> tensor<3x3xi32>
  %y.6 = stablehlo.constant dense<0> : tensor<i32>
  %y.7 = stablehlo.broadcast_in_dim %y.6, dims = [] : (tensor<i32>) -> tensor<3x3xi32>
  %y.8 = stablehlo.select %y.4, %y.5, %y.7 : tensor<3x3xi1>, tensor<3x3xi32>
  %y.12 = stablehlo.reduce(%y.8 init: %y.6) applies stablehlo.add across dimensions = [1] : (tensor<3x3xi32>, tensor<i32>) -> tensor<3xi32>
  %y.13 = stablehlo.partition_id : tensor<ui32>
  %y.14 = stablehlo.convert %y.13 : (tensor<ui32>) -> tensor<i32>
  %y.15 = stablehlo.constant dense<2> : tensor<i32>
  %y.16 = stablehlo.divide %y.14, %y.15 : tensor<i32>
  %y.17 = stablehlo.constant dense<3> : tensor<i32>
  %y.18 = stablehlo.multiply %y.16, %y.17 : tensor<i32>
  %y.19 = stablehlo.broadcast_in_dim %y.18, dims = [] : (tensor<i32>) -> tensor<3xi32>
  %y.20 = stablehlo.subtract %y.12, %y.19 : tensor<3xi32>
  %y.21 = stablehlo.add %y.20, %sizes : tensor<3xi32>
  %y.22 = stablehlo.constant dense<0> : tensor<3xi32>
  %y.23 = stablehlo.maximum %y.20, %y.22 : tensor<3xi32>
  %y.24 = stablehlo.constant dense<3> : tensor<3xi32>
  %y.25 = stablehlo.minimum %y.23, %y.24 : tensor<3xi32>
  %y.26 = stablehlo.constant dense<0> : tensor<3xi32>
  %y.27 = stablehlo.maximum %y.21, %y.26 : tensor<3xi32>
  %y.28 = stablehlo.constant dense<3> : tensor<3xi32>
  %y.29 = stablehlo.minimum %y.27, %y.28 : tensor<3xi32>
  %y.30 = stablehlo.subtract %y.29, %y.25 : tensor<3xi32>
  %y = "chlo.ragged_dot"(%x, %w, %y.30) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<3x4xf32>, tensor<3x4x2xf32>, tensor<3xi32>) -> tensor<3x2xf32>
  %g.1 = stablehlo.iota dim = 0 : tensor<3xi32>
  %g.2 = stablehlo.partition_id : tensor<ui32>
  %g.3 = stablehlo.convert %g.2 : (tensor<ui32>) -> tensor<i32>
  %g.4 = stablehlo.constant dense<2> : tensor<i32>
  %g.5 = stablehlo.divide %g.3, %g.4 : tensor<i32>
  %g.6 = stablehlo.constant dense<3> : tensor<i32>
  %g.7 = stablehlo.multiply %g.5, %g.6 : tensor<i32>
  %g.8 = stablehlo.broadcast_in_dim %g.7, dims = [] : (tensor<i32>) -> tensor<3xi32>
  %g.9 = stablehlo.add %g.1, %g.8 : tensor<3xi32>
  %g.10 = stablehlo.constant dense<0> : tensor<3xi32>
  %g.11 = stablehlo.constant dense<11> : tensor<3xi32>
  %g.12 = stablehlo.compare GE, %g.9, %g.10 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  %g.13 = stablehlo.compare LT, %g.9, %g.11 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  %g.14 = stablehlo.and %g.12, %g.13 : tensor<3xi1>
  %g.15 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %g.16 = stablehlo.broadcast_in_dim %g.14, dims = [0] : (tensor<3xi1>) -> tensor<3x4xi1>
  %g.17 = stablehlo.broadcast_in_dim %g.15, dims = [] : (tensor<f32>) -> tensor<3x4xf32>
  %g.18 = stablehlo.select %g.16, %x, %g.17 : tensor<3x4xi1>, tensor<3x4xf32>
  %g.19 = stablehlo.iota dim = 0 : tensor<3xi32>
  %g.20 = stablehlo.partition_id : tensor<ui32>
  %g.21 = stablehlo.convert %g.20 : (tensor<ui32>) -> tensor<i32>
  %g.22 = stablehlo.constant dense<2> : tensor<i32>
  %g.23 = stablehlo.divide %g.21, %g.22 : tensor<i32>
  %g.24 = stablehlo.constant dense<3> : tensor<i32>
  %g.25 = stablehlo.multiply %g.23, %g.24 : tensor<i32>
  %g.26 = stablehlo.broadcast_in_dim %g.25, dims = [] : (tensor<i32>) -> tensor<3xi32>
  %g.27 = stablehlo.add %g.19, %g.26 : tensor<3xi32>
  %g.28 = stablehlo.constant dense<0> : tensor<3xi32>
  %g.29 = stablehlo.constant dense<11> : tensor<3xi32>
  %g.30 = stablehlo.compare GE, %g.27, %g.28 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  %g.31 = stablehlo.compare LT, %g.27, %g.29 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  %g.32 = stablehlo.and %g.30, %g.31 : tensor<3xi1>
  %g.33 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %g.34 = stablehlo.broadcast_in_dim %g.32, dims = [0] : (tensor<3xi1>) -> tensor<3x2xi1>
  %g.35 = stablehlo.broadcast_in_dim %g.33, dims = [] : (tensor<f32>) -> tensor<3x2xf32>
  %g.36 = stablehlo.select %g.34, %y, %g.35 : tensor<3x2xi1>, tensor<3x2xf32>
  %g.37 = stablehlo.iota dim = 0 : tensor<3xi32>
  %g.38 = stablehlo.broadcast_in_dim %g.37, dims = [0] : (tensor<3xi32>) -> tensor<3x3xi32>
  %g.39 = stablehlo.broadcast_in_dim %g.37, dims = [1] : (tensor<3xi32>) -> tensor<3x3xi32>
  %g.40 = stablehlo.compare LT, %g.39, %g.38 : (tensor<3x3xi32>, tensor<3x3xi32>) -> tensor<3x3xi1>
  %g.41 = stablehlo.broadcast_in_dim %sizes, dims = [1] : (tensor<3xi32>) -> tensor<3x3xi32>
  %g.42 = stablehlo.constant dense<0> : tensor<i32>
  %g.43 = stablehlo.broadcast_in_dim %g.42, dims = [] : (tensor<i32>) -> tensor<3x3xi32>
  %g.44 = stablehlo.select %g.40, %g.41, %g.43 : tensor<3x3xi1>, tensor<3x3xi32>
  %g.48 = stablehlo.reduce(%g.44 init: %g.42) applies stablehlo.add across dimensions = [1] : (tensor<3x3xi32>, tensor<i32>) -> tensor<3xi32>
  %g.49 = stablehlo.partition_id : tensor<ui32>
  %g.50 = stablehlo.convert %g.49 : (tensor<ui32>) -> tensor<i32>
  %g.51 = stablehlo.constant dense<2> : tensor<i32>
  %g.52 = stablehlo.divide %g.50, %g.51 : tensor<i32>
  %g.53 = stablehlo.constant dense<3> : tensor<i32>
  %g.54 = stablehlo.multiply %g.52, %g.53 : tensor<i32>
  %g.55 = stablehlo.broadcast_in_dim %g.54, dims = [] : (tensor<i32>) -> tensor<3xi32>
  %g.56 = stablehlo.subtract %g.48, %g.55 : tensor<3xi32>
  %g.57 = stablehlo.add %g.56, %sizes : tensor<3xi32>
  %g.58 = stablehlo.constant dense<0> : tensor<3xi32>
  %g.59 = stablehlo.maximum %g.56, %g.58 : tensor<3xi32>
  %g.60 = stablehlo.constant dense<3> : tensor<3xi32>
  %g.61 = stablehlo.minimum %g.59, %g.60 : tensor<3xi32>
  %g.62 = stablehlo.constant dense<0> : tensor<3xi32>
  %g.63 = stablehlo.maximum %g.57, %g.62 : tensor<3xi32>
  %g.64 = stablehlo.constant dense<3> : tensor<3xi32>
  %g.65 = stablehlo.minimum %g.63, %g.64 : tensor<3xi32>
  %g.66 = stablehlo.subtract %g.65, %g.61 : tensor<3xi32>
  %g = "chlo.ragged_dot"(%g.18, %g.36, %g.66) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]>}> : (tensor<3x4xf32>, tensor<3x2xf32>, tensor<3xi32>) -> tensor<3x4x2xf32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %padded.1 = stablehlo.iota dim = 0 : tensor<3xi32>
  %padded.2 = stablehlo.partition_id : tensor<ui32>
  %padded.3 = stablehlo.convert %padded.2 : (tensor<ui32>) -> tensor<i32>
  %padded.4 = stablehlo.constant dense<2> : tensor<i32>
  %padded.5 = stablehlo.divide %padded.3, %padded.4 : tensor<i32>
  %padded.6 = stablehlo.constant dense<3> : tensor<i32>
  %padded.7 = stablehlo.multiply %padded.5, %padded.6 : tensor<i32>
  %padded.8 = stablehlo.broadcast_in_dim %padded.7, dims = [] : (tensor<i32>) -> tensor<3xi32>
  %padded.9 = stablehlo.add %padded.1, %padded.8 : tensor<3xi32>
  %padded.10 = stablehlo.constant dense<0> : tensor<3xi32>
  %padded.11 = stablehlo.constant dense<11> : tensor<3xi32>
  %padded.12 = stablehlo.compare GE, %padded.9, %padded.10 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  %padded.13 = stablehlo.compare LT, %padded.9, %padded.11 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  %padded.14 = stablehlo.and %padded.12, %padded.13 : tensor<3xi1>
  %padded.15 = stablehlo.broadcast_in_dim %padded.14, dims = [0] : (tensor<3xi1>) -> tensor<3x2xi1>
  %padded.16 = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<f32>) -> tensor<3x2xf32>
  %padded = stablehlo.select %padded.15, %y, %padded.16 : tensor<3x2xi1>, tensor<3x2xf32>
  %g.v1 = "stablehlo.all_reduce"(%g) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2, 4, 6], [1, 3, 5, 7]]> : tensor<2x4xi64>, use_global_device_ids}> ({
  ^bb0(%g.v1.1: tensor<f32>, %g.v1.2: tensor<f32>):
    %g.v1.3 = stablehlo.add %g.v1.1, %g.v1.2 : tensor<f32>
    stablehlo.return %g.v1.3 : tensor<f32>
  }) : (tensor<3x4x2xf32>) -> tensor<3x4x2xf32>
  return %padded, %g.v1 : tensor<3x2xf32>, tensor<3x4x2xf32>
}
}
