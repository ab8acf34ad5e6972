module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<1x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x", "y"}]>}) -> (tensor<1x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, tensor<1x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, tensor<1x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x", "y"}]>}) {
  %$results, %$results.r1, %$results.r2 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{}, {"x", "y"}]>] out_shardings=[<@mesh, [{}, {}]>, <@mesh, [{}, {}]>, <@mesh, [{}, {"x", "y"}]>] manual_axes={"x", "y"} (%$shard0: tensor<1x16xf32>) {
    %$parts, %$parts.r1, %$parts.r2 = func.call @main.per_device(%$shard0) : (tensor<1x16xf32>) -> (tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x16xf32>)
    sdy.return %$parts, %$parts.r1, %$parts.r2 : tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x16xf32>
  } : (tensor<1x64xf32>) -> (tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x64xf32>)
  return %$results, %$results.r1, %$results.r2 : tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x64xf32>
}
func.func private @main.per_device(%x: tensor<1x16xf32>) -> (tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x16xf32>) {
  %values.1, %values.2 = chlo.top_k(%x, k = 2) : tensor<1x16xf32> -> (tensor<1x2xf32>, tensor<1x2xi32>)
  %values.3 = stablehlo.partition_id : tensor<ui32>
  %values.4 = stablehlo.convert %values.3 : (tensor<ui32>) -> tensor<i32>
  %values.5 = stablehlo.constant dense<16> : tensor<i32>
  %values.6 = stablehlo.multiply %values.4, %values.5 : tensor<i32>
  %values.7 = stablehlo.broadcast_in_dim %values.6, dims = [] : (tensor<i32>) -> tensor<1x2xi32>
  %values.8 = stablehlo.add %values.2, %values.7 : tensor<1x2xi32>
  %values.9 = "stablehlo.all_gather"(%values.1) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<1x2xf32>) -> tensor<1x8xf32>
  %values.10 = "stablehlo.all_gather"(%values.8) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<1x2xi32>) -> tensor<1x8xi32>
  %values, %values.12 = chlo.top_k(%values.9, k = 2) : tensor<1x8xf32> -> (tensor<1x2xf32>, tensor<1x2xi32>)
  %indices = "stablehlo.gather"(%values.10, %values.12) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1>}> : (tensor<1x8xi32>, tensor<1x2xi32>) -> tensor<1x2xi32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sums.4 = "stablehlo.reduce_window"(%x, %zero) <{base_dilations = array<i64: 1, 1>, padding = dense<[[0, 0], [0, 15]]> : tensor<2x2xi64>, window_dilations = array<i64: 1, 1>, window_dimensions = array<i64: 1, 16>, window_strides = array<i64: 1, 1>}> ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %0 = stablehlo.add %p, %q : tensor<f32>
    stablehlo.return %0 : tensor<f32>
  }) : (tensor<1x16xf32>, tensor<f32>) -> tensor<1x16xf32>
  %sums.5 = stablehlo.slice %sums.4 [0:1, 0:1] : (tensor<1x16xf32>) -> tensor<1x1xf32>
  %sums.6 = "stablehlo.all_gather"(%sums.5) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<1x1xf32>) -> tensor<1x4xf32>
  %sums.7 = stablehlo.iota dim = 0 : tensor<4xi32>
  %sums.8 = stablehlo.partition_id : tensor<ui32>
  %sums.9 = stablehlo.convert %sums.8 : (tensor<ui32>) -> tensor<i32>
  %sums.10 = stablehlo.broadcast_in_dim %sums.9, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %sums.11 = stablehlo.compare GT, %sums.7, %sums.10 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %sums.12 = stablehlo.broadcast_in_dim %sums.11, dims = [1] : (tensor<4xi1>) -> tensor<1x4xi1>
  %sums.13 = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<f32>) -> tensor<1x4xf32>
  %sums.14 = stablehlo.select %sums.12, %sums.6, %sums.13 : tensor<1x4xi1>, tensor<1x4xf32>
  %sums.18 = stablehlo.reduce(%sums.14 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<1x4xf32>, tensor<f32>) -> tensor<1xf32>
  %sums.19 = stablehlo.broadcast_in_dim %sums.18, dims = [0] : (tensor<1xf32>) -> tensor<1x16xf32>
  %sums = stablehlo.add %sums.19, %sums.4 : tensor<1x16xf32>
  return %values, %indices, %sums : tensor<1x2xf32>, tensor<1x2xi32>, tensor<1x16xf32>
}
}
