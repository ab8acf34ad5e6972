module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4]>
func.func @main(%tokens: tensor<32xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}, %rows: tensor<32x7xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<6x7xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, tensor<32x7xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results, %$results.r1 = sdy.manual_computation(%tokens, %rows) in_shardings=[<@mesh, [{"x"}]>, <@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{}, {}]>, <@mesh, [{"x"}, {}]>] manual_axes={"x"} (%$shard0: tensor<8xi32>, %$shard1: tensor<8x7xf32>) {
    %$parts, %$parts.r1 = func.call @main.per_device(%$shard0, %$shard1) : (tensor<8xi32>, tensor<8x7xf32>) -> (tensor<6x7xf32>, tensor<8x7xf32>)
    sdy.return %$parts, %$parts.r1 : tensor<6x7xf32>, tensor<8x7xf32>
  } : (tensor<32xi32>, tensor<32x7xf32>) -> (tensor<6x7xf32>, tensor<32x7xf32>)
  return %$results, %$results.r1 : tensor<6x7xf32>, tensor<32x7xf32>
}
func.func private @main.per_device(%tokens: tensor<8xi32>, %rows: tensor<8x7xf32>) -> (tensor<6x7xf32>, tensor<8x7xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %no_table = stablehlo.constant dense<0.0> : tensor<6x7xf32>
  %no_total = stablehlo.constant dense<1.0> : tensor<7xf32>
  %no_sums = stablehlo.constant dense<0.0> : tensor<8x7xf32>
  %r.1 = stablehlo.partition_id : tensor<ui32>
  %r.2 = stablehlo.convert %r.1 : (tensor<ui32>) -> tensor<i32>
  %r.3 = stablehlo.constant dense<8> : tensor<i32>
  %r.4 = stablehlo.multiply %r.2, %r.3 : tensor<i32>
  %r.5 = stablehlo.constant dense<0x80000000> : tensor<f32>
  %r.6 = stablehlo.broadcast_in_dim %r.5, dims = [] : (tensor<f32>) -> tensor<7xf32>
  %r, %r.r1, %r.r2, %r.122 = stablehlo.while(%i = %zero, %table = %no_table, %total = %r.6, %sums = %no_sums) : tensor<i32>, tensor<6x7xf32>, tensor<7xf32>, tensor<8x7xf32>
  cond {
    %r.11 = stablehlo.constant dense<8> : tensor<i32>
    %r.12 = stablehlo.compare LT, %i, %r.11 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %r.12 : tensor<i1>
  } do {
    %r.17 = stablehlo.add %i, %r.4 : tensor<i32>
    %r.18 = stablehlo.constant dense<0> : tensor<i32>
    %r.19 = stablehlo.maximum %r.17, %r.18 : tensor<i32>
    %r.20 = stablehlo.constant dense<31> : tensor<i32>
    %r.21 = stablehlo.minimum %r.19, %r.20 : tensor<i32>
    %r.22 = stablehlo.constant dense<0> : tensor<i32>
    %r.23 = stablehlo.constant dense<32> : tensor<i32>
    %r.24 = stablehlo.compare GE, %r.21, %r.22 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r.25 = stablehlo.compare LT, %r.21, %r.23 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r.26 = stablehlo.and %r.24, %r.25 : tensor<i1>
    %r.27 = stablehlo.constant dense<8> : tensor<i32>
    %r.28 = stablehlo.divide %r.21, %r.27 : tensor<i32>
    %r.29 = stablehlo.constant dense<8> : tensor<i32>
    %r.30 = stablehlo.remainder %r.21, %r.29 : tensor<i32>
    %r.31 = stablehlo.constant dense<4> : tensor<i32>
    %r.32 = stablehlo.divide %r.28, %r.31 : tensor<i32>
    %r.33 = stablehlo.constant dense<4> : tensor<i32>
    %r.34 = stablehlo.remainder %r.28, %r.33 : tensor<i32>
    %r.35 = stablehlo.partition_id : tensor<ui32>
    %r.36 = stablehlo.convert %r.35 : (tensor<ui32>) -> tensor<i32>
    %r.37 = stablehlo.subtract %r.34, %r.36 : tensor<i32>
    %r.38 = stablehlo.constant dense<0> : tensor<i32>
    %r.39 = stablehlo.compare EQ, %r.37, %r.38 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r.40 = stablehlo.and %r.26, %r.39 : tensor<i1>
    %r.41 = stablehlo.constant dense<8> : tensor<i32>
    %r.42 = stablehlo.multiply %r.32, %r.41 : tensor<i32>
    %r.43 = stablehlo.add %r.42, %r.30 : tensor<i32>
    %r.44 = stablehlo.dynamic_slice %tokens, %r.43, sizes = [1] : (tensor<8xi32>, tensor<i32>) -> tensor<1xi32>
    %r.45 = stablehlo.constant dense<0> : tensor<i32>
    %r.46 = stablehlo.broadcast_in_dim %r.45, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %r.47 = stablehlo.select %r.40, %r.44, %r.46 : tensor<i1>, tensor<1xi32>
    %r.48 = stablehlo.constant dense<0> : tensor<i32>
    %r.49 = stablehlo.maximum %r.17, %r.48 : tensor<i32>
    %r.50 = stablehlo.constant dense<31> : tensor<i32>
    %r.51 = stablehlo.minimum %r.49, %r.50 : tensor<i32>
    %r.52 = stablehlo.constant dense<0> : tensor<i32>
    %r.53 = stablehlo.constant dense<32> : tensor<i32>
    %r.54 = stablehlo.compare GE, %r.51, %r.52 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r.55 = stablehlo.compare LT, %r.51, %r.53 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r.56 = stablehlo.and %r.54, %r.55 : tensor<i1>
    %r.57 = stablehlo.constant dense<8> : tensor<i32>
    %r.58 = stablehlo.divide %r.51, %r.57 : tensor<i32>
    %r.59 = stablehlo.constant dense<8> : tensor<i32>
    %r.60 = stablehlo.remainder %r.51, %r.59 : tensor<i32>
    %r.61 = stablehlo.constant dense<4> : tensor<i32>
    %r.62 = stablehlo.divide %r.58, %r.61 : tensor<i32>
    %r.63 = stablehlo.constant dense<4> : tensor<i32>
    %r.64 = stablehlo.remainder %r.58, %r.63 : tensor<i32>
    %r.65 = stablehlo.partition_id : tensor<ui32>
    %r.66 = stablehlo.convert %r.65 : (tensor<ui32>) -> tensor<i32>
    %r.67 = stablehlo.subtract %r.64, %r.66 : tensor<i32>
    %r.68 = stablehlo.constant dense<0> : tensor<i32>
    %r.69 = stablehlo.compare EQ, %r.67, %r.68 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r.70 = stablehlo.and %r.56, %r.69 : tensor<i1>
    %r.71 = stablehlo.constant dense<8> : tensor<i32>
    %r.72 = stablehlo.multiply %r.62, %r.71 : tensor<i32>
    %r.73 = stablehlo.add %r.72, %r.60 : tensor<i32>
    %r.74 = stablehlo.constant dense<0> : tensor<i32>
    %r.75 = stablehlo.dynamic_slice %rows, %r.73, %r.74, sizes = [1, 7] : (tensor<8x7xf32>, tensor<i32>, tensor<i32>) -> tensor<1x7xf32>
    %r.76 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %r.77 = stablehlo.broadcast_in_dim %r.76, dims = [] : (tensor<f32>) -> tensor<1x7xf32>
    %r.78 = stablehlo.select %r.70, %r.75, %r.77 : tensor<i1>, tensor<1x7xf32>
    %r.79 = stablehlo.reshape %r.78 : (tensor<1x7xf32>) -> tensor<7xf32>
    %r.83 = "stablehlo.scatter"(%table, %r.47, %r.79) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>}> ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      %sum = stablehlo.add %old, %new : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) : (tensor<6x7xf32>, tensor<1xi32>, tensor<7xf32>) -> tensor<6x7xf32>
    %r.84 = stablehlo.convert %total : tensor<7xf32>
    %r.85 = stablehlo.add %r.84, %r.79 : tensor<7xf32>
    %r.86 = stablehlo.broadcast_in_dim %r.85, dims = [1] : (tensor<7xf32>) -> tensor<1x7xf32>
    %r.87 = stablehlo.constant dense<0> : tensor<i32>
    %r.88 = stablehlo.maximum %r.17, %r.87 : tensor<i32>
    %r.89 = stablehlo.constant dense<31> : tensor<i32>
    %r.90 = stablehlo.minimum %r.88, %r.89 : tensor<i32>
    %r.91 = stablehlo.partition_id : tensor<ui32>
    %r.92 = stablehlo.convert %r.91 : (tensor<ui32>) -> tensor<i32>
    %r.93 = stablehlo.constant dense<8> : tensor<i32>
    %r.94 = stablehlo.multiply %r.92, %r.93 : tensor<i32>
    %r.95 = stablehlo.subtract %r.90, %r.94 : tensor<i32>
    %r.96 = stablehlo.constant dense<0> : tensor<i32>
    %r.97 = stablehlo.maximum %r.95, %r.96 : tensor<i32>
    %r.98 = stablehlo.constant dense<7> : tensor<i32>
    %r.99 = stablehlo.minimum %r.97, %r.98 : tensor<i32>
    %r.100 = stablehlo.subtract %r.99, %r.95 : tensor<i32>
    %r.101 = stablehlo.iota dim = 0 : tensor<1xi32>
    %r.102 = stablehlo.broadcast_in_dim %r.100, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %r.103 = stablehlo.add %r.101, %r.102 : tensor<1xi32>
    %r.104 = stablehlo.constant dense<0> : tensor<1xi32>
    %r.105 = stablehlo.constant dense<1> : tensor<1xi32>
    %r.106 = stablehlo.compare GE, %r.103, %r.104 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    %r.107 = stablehlo.compare LT, %r.103, %r.105 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    %r.108 = stablehlo.and %r.106, %r.107 : tensor<1xi1>
    %r.109 = stablehlo.constant dense<0> : tensor<i32>
    %r.110 = stablehlo.dynamic_slice %sums, %r.99, %r.109, sizes = [1, 7] : (tensor<8x7xf32>, tensor<i32>, tensor<i32>) -> tensor<1x7xf32>
    %r.111 = stablehlo.broadcast_in_dim %r.108, dims = [0] : (tensor<1xi1>) -> tensor<1x7xi1>
    %r.112 = stablehlo.select %r.111, %r.86, %r.110 : tensor<1x7xi1>, tensor<1x7xf32>
    %r.113 = stablehlo.constant dense<0> : tensor<i32>
    %r.114 = stablehlo.dynamic_update_slice %sums, %r.112, %r.99, %r.113 : (tensor<8x7xf32>, tensor<1x7xf32>, tensor<i32>, tensor<i32>) -> tensor<8x7xf32>
    %r.115 = stablehlo.constant dense<1> : tensor<i32>
    %r.116 = stablehlo.add %r.17, %r.115 : tensor<i32>
    %r.117 = stablehlo.constant dense<1> : tensor<i32>
    %r.118 = stablehlo.add %i, %r.117 : tensor<i32>
    stablehlo.return %r.118, %r.83, %r.85, %r.114 : tensor<i32>, tensor<6x7xf32>, tensor<7xf32>, tensor<8x7xf32>
  }
  %r.123 = stablehlo.reshape %r.r2 : (tensor<7xf32>) -> tensor<1x7xf32>
  %r.124 = "stablehlo.all_gather"(%r.123) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<1x7xf32>) -> tensor<4x7xf32>
  %r.125 = stablehlo.constant dense<0x80000000> : tensor<f32>
  %r.126 = stablehlo.iota dim = 0 : tensor<4xi32>
  %r.127 = stablehlo.partition_id : tensor<ui32>
  %r.128 = stablehlo.convert %r.127 : (tensor<ui32>) -> tensor<i32>
  %r.129 = stablehlo.broadcast_in_dim %r.128, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %r.130 = stablehlo.compare LT, %r.126, %r.129 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %r.131 = stablehlo.broadcast_in_dim %r.130, dims = [0] : (tensor<4xi1>) -> tensor<4x7xi1>
  %r.132 = stablehlo.broadcast_in_dim %r.125, dims = [] : (tensor<f32>) -> tensor<4x7xf32>
  %r.133 = stablehlo.select %r.131, %r.124, %r.132 : tensor<4x7xi1>, tensor<4x7xf32>
  %r.137 = stablehlo.reduce(%r.133 init: %r.125) applies stablehlo.add across dimensions = [0] : (tensor<4x7xf32>, tensor<f32>) -> tensor<7xf32>
  %r.138 = stablehlo.add %no_total, %r.137 : tensor<7xf32>
  %r.139 = stablehlo.broadcast_in_dim %r.138, dims = [1] : (tensor<7xf32>) -> tensor<8x7xf32>
  %r.r3 = stablehlo.add %r.139, %r.122 : tensor<8x7xf32>
  %r.r1.v1 = "stablehlo.all_reduce"(%r.r1) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> ({
  ^bb0(%r.r1.v1.1: tensor<f32>, %r.r1.v1.2: tensor<f32>):
    %r.r1.v1.3 = stablehlo.add %r.r1.v1.1, %r.r1.v1.2 : tensor<f32>
    stablehlo.return %r.r1.v1.3 : tensor<f32>
  }) : (tensor<6x7xf32>) -> tensor<6x7xf32>
  return %r.r1.v1, %r.r3 : tensor<6x7xf32>, tensor<8x7xf32>
}
}
