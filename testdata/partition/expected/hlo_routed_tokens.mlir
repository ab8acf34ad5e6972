module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4]>
func.func @main(%tokens: tensor<8x32xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %choices: tensor<8x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %experts: tensor<8x32x48xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}, {}]>}) -> (tensor<8x48xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results = sdy.manual_computation(%tokens, %choices, %experts) in_shardings=[<@mesh, [{"x"}, {}]>, <@mesh, [{"x"}, {}]>, <@mesh, [{"x"}, {}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%$shard0: tensor<2x32xf32>, %$shard1: tensor<2x1xi32>, %$shard2: tensor<2x32x48xf32>) {
    %$parts = func.call @main.per_device(%$shard0, %$shard1, %$shard2) : (tensor<2x32xf32>, tensor<2x1xi32>, tensor<2x32x48xf32>) -> tensor<2x48xf32>
    sdy.return %$parts : tensor<2x48xf32>
  } : (tensor<8x32xf32>, tensor<8x1xi32>, tensor<8x32x48xf32>) -> tensor<8x48xf32>
  return %$results : tensor<8x48xf32>
}
func.func private @main.per_device(%tokens: tensor<2x32xf32>, %choices: tensor<2x1xi32>, %experts: tensor<2x32x48xf32>) -> tensor<2x48xf32> {
  %choices.v1 = "stablehlo.all_gather"(%choices) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<2x1xi32>) -> tensor<8x1xi32>
  %chosen.1 = stablehlo.constant dense<0> : tensor<8x1xi32>
  %chosen.2 = stablehlo.maximum %choices.v1, %chosen.1 : tensor<8x1xi32>
  %chosen.3 = stablehlo.constant dense<7> : tensor<8x1xi32>
  %chosen.4 = stablehlo.minimum %chosen.2, %chosen.3 : tensor<8x1xi32>
  %chosen.5 = stablehlo.constant dense<0> : tensor<8x1xi32>
  %chosen.6 = stablehlo.constant dense<8> : tensor<8x1xi32>
  %chosen.7 = stablehlo.compare GE, %chosen.4, %chosen.5 : (tensor<8x1xi32>, tensor<8x1xi32>) -> tensor<8x1xi1>
  %chosen.8 = stablehlo.compare LT, %chosen.4, %chosen.6 : (tensor<8x1xi32>, tensor<8x1xi32>) -> tensor<8x1xi1>
  %chosen.9 = stablehlo.and %chosen.7, %chosen.8 : tensor<8x1xi1>
  %chosen.10 = stablehlo.constant dense<2> : tensor<8x1xi32>
  %chosen.11 = stablehlo.divide %chosen.4, %chosen.10 : tensor<8x1xi32>
  %chosen.12 = stablehlo.constant dense<2> : tensor<8x1xi32>
  %chosen.13 = stablehlo.remainder %chosen.4, %chosen.12 : tensor<8x1xi32>
  %chosen.14 = stablehlo.constant dense<4> : tensor<8x1xi32>
  %chosen.15 = stablehlo.divide %chosen.11, %chosen.14 : tensor<8x1xi32>
  %chosen.16 = stablehlo.constant dense<4> : tensor<8x1xi32>
  %chosen.17 = stablehlo.remainder %chosen.11, %chosen.16 : tensor<8x1xi32>
  %chosen.18 = stablehlo.partition_id : tensor<ui32>
  %chosen.19 = stablehlo.convert %chosen.18 : (tensor<ui32>) -> tensor<i32>
  %chosen.20 = stablehlo.broadcast_in_dim %chosen.19, dims = [] : (tensor<i32>) -> tensor<8x1xi32>
  %chosen.21 = stablehlo.subtract %chosen.17, %chosen.20 : tensor<8x1xi32>
  %chosen.22 = stablehlo.constant dense<0> : tensor<8x1xi32>
  %chosen.23 = stablehlo.compare EQ, %chosen.21, %chosen.22 : (tensor<8x1xi32>, tensor<8x1xi32>) -> tensor<8x1xi1>
  %chosen.24 = stablehlo.and %chosen.9, %chosen.23 : tensor<8x1xi1>
  %chosen.25 = stablehlo.constant dense<2> : tensor<8x1xi32>
  %chosen.26 = stablehlo.multiply %chosen.15, %chosen.25 : tensor<8x1xi32>
  %chosen.27 = stablehlo.add %chosen.26, %chosen.13 : tensor<8x1xi32>
  %chosen.28 = stablehlo.constant dense<-1> : tensor<8x1xi32>
  %chosen.29 = stablehlo.select %chosen.24, %chosen.27, %chosen.28 : tensor<8x1xi1>, tensor<8x1xi32>
  %chosen.30 = stablehlo.reshape %chosen.24 : (tensor<8x1xi1>) -> tensor<8xi1>
  %chosen.31 = "stablehlo.gather"(%experts, %chosen.29) <{dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 32, 48>}> : (tensor<2x32x48xf32>, tensor<8x1xi32>) -> tensor<8x32x48xf32>
  %chosen.32 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %chosen.33 = stablehlo.broadcast_in_dim %chosen.30, dims = [0] : (tensor<8xi1>) -> tensor<8x32x48xi1>
  %chosen.34 = stablehlo.broadcast_in_dim %chosen.32, dims = [] : (tensor<f32>) -> tensor<8x32x48xf32>
  %chosen = stablehlo.select %chosen.33, %chosen.31, %chosen.34 : tensor<8x32x48xi1>, tensor<8x32x48xf32>
  %tokens.v1 = "stablehlo.all_gather"(%tokens) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<2x32xf32>) -> tensor<8x32xf32>
  %products.1 = stablehlo.bitcast_convert %chosen : (tensor<8x32x48xf32>) -> tensor<8x32x48xui32>
  %products.2 = stablehlo.constant dense<0> : tensor<8x32x48xui32>
  %products.3 = stablehlo.compare NE, %products.1, %products.2 : (tensor<8x32x48xui32>, tensor<8x32x48xui32>) -> tensor<8x32x48xi1>
  %products.4 = stablehlo.constant dense<false> : tensor<i1>
  %products.8 = stablehlo.reduce(%products.3 init: %products.4) applies stablehlo.or across dimensions = [1, 2] : (tensor<8x32x48xi1>, tensor<i1>) -> tensor<8xi1>
  %products.12 = "stablehlo.all_reduce"(%products.8) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> ({
  ^bb0(%products.9: tensor<i1>, %products.10: tensor<i1>):
    %products.11 = stablehlo.or %products.9, %products.10 : tensor<i1>
    stablehlo.return %products.11 : tensor<i1>
  }) : (tensor<8xi1>) -> tensor<8xi1>
  %products.13 = stablehlo.partition_id : tensor<ui32>
  %products.14 = stablehlo.convert %products.13 : (tensor<ui32>) -> tensor<i32>
  %products.15 = stablehlo.constant dense<0> : tensor<i32>
  %products.16 = stablehlo.compare EQ, %products.14, %products.15 : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %products.17 = stablehlo.broadcast_in_dim %products.16, dims = [] : (tensor<i1>) -> tensor<8xi1>
  %products.18 = stablehlo.select %products.12, %products.8, %products.17 : tensor<8xi1>, tensor<8xi1>
  %products.19 = stablehlo.iota dim = 0 : tensor<8xi32>
  %products.20 = stablehlo.constant dense<8> : tensor<i32>
  %products.21 = stablehlo.broadcast_in_dim %products.20, dims = [] : (tensor<i32>) -> tensor<8xi32>
  %products.22 = stablehlo.select %products.18, %products.19, %products.21 : tensor<8xi1>, tensor<8xi32>
  %products.26 = stablehlo.reduce(%products.22 init: %products.20) applies stablehlo.minimum across dimensions = [0] : (tensor<8xi32>, tensor<i32>) -> tensor<i32>
  %products.27 = stablehlo.constant dense<0.000000e+00> : tensor<8x48xf32>
  %products.50, %products = "stablehlo.while"(%products.26, %products.27) ({
  ^bb0(%products.28: tensor<i32>, %products.29: tensor<8x48xf32>):
    %products.30 = stablehlo.compare LT, %products.28, %products.20 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %products.30 : tensor<i1>
  }, {
  ^bb0(%products.31: tensor<i32>, %products.32: tensor<8x48xf32>):
    %products.33 = stablehlo.constant dense<8> : tensor<i32>
    %products.34 = stablehlo.remainder %products.31, %products.33 : tensor<i32>
    %products.35 = stablehlo.constant dense<0> : tensor<i32>
    %products.36 = stablehlo.dynamic_slice %tokens.v1, %products.34, %products.35, sizes = [1, 32] : (tensor<8x32xf32>, tensor<i32>, tensor<i32>) -> tensor<1x32xf32>
    %products.37 = stablehlo.constant dense<0> : tensor<i32>
    %products.38 = stablehlo.dynamic_slice %chosen, %products.34, %products.37, %products.37, sizes = [1, 32, 48] : (tensor<8x32x48xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x48xf32>
    %products.39 = stablehlo.dot_general %products.36, %products.38, batching_dims = [0] x [0], contracting_dims = [1] x [1] : (tensor<1x32xf32>, tensor<1x32x48xf32>) -> tensor<1x48xf32>
    %products.40 = stablehlo.constant dense<0> : tensor<i32>
    %products.41 = stablehlo.dynamic_update_slice %products.32, %products.39, %products.34, %products.40 : (tensor<8x48xf32>, tensor<1x48xf32>, tensor<i32>, tensor<i32>) -> tensor<8x48xf32>
    %products.42 = stablehlo.broadcast_in_dim %products.31, dims = [] : (tensor<i32>) -> tensor<8xi32>
    %products.43 = stablehlo.compare GT, %products.22, %products.42 : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi1>
    %products.44 = stablehlo.broadcast_in_dim %products.20, dims = [] : (tensor<i32>) -> tensor<8xi32>
    %products.45 = stablehlo.select %products.43, %products.22, %products.44 : tensor<8xi1>, tensor<8xi32>
    %products.49 = stablehlo.reduce(%products.45 init: %products.20) applies stablehlo.minimum across dimensions = [0] : (tensor<8xi32>, tensor<i32>) -> tensor<i32>
    stablehlo.return %products.49, %products.41 : tensor<i32>, tensor<8x48xf32>
  }) : (tensor<i32>, tensor<8x48xf32>) -> (tensor<i32>, tensor<8x48xf32>)
  %products.v1.1 = stablehlo.bitcast_convert %products : (tensor<8x48xf32>) -> tensor<8x48xui32>
  %products.v1.5 = "stablehlo.reduce_scatter"(%products.v1.1) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, scatter_dimension = 0 : i64, use_global_device_ids}> ({
  ^bb0(%products.v1.2: tensor<ui32>, %products.v1.3: tensor<ui32>):
    %products.v1.4 = stablehlo.maximum %products.v1.2, %products.v1.3 : tensor<ui32>
    stablehlo.return %products.v1.4 : tensor<ui32>
  }) : (tensor<8x48xui32>) -> tensor<2x48xui32>
  %products.v1 = stablehlo.bitcast_convert %products.v1.5 : (tensor<2x48xui32>) -> tensor<2x48xf32>
  return %products.v1 : tensor<2x48xf32>
}
}
