module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=3]>
func.func @main(%small: tensor<7x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, %rows: tensor<96x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %many: tensor<96x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %large: tensor<64x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, %places: tensor<6x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %few: tensor<6x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<7x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, tensor<64x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) {
  %$results, %$results.r1 = sdy.manual_computation(%small, %rows, %many, %large, %places, %few) in_shardings=[<@mesh, [{}, {}]>, <@mesh, [{"x"}, {}]>, <@mesh, [{"x"}, {}]>, <@mesh, [{}, {}]>, <@mesh, [{"x"}, {}]>, <@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{}, {}]>, <@mesh, [{}, {}]>] manual_axes={"x"} (%$shard0: tensor<7x5xf32>, %$shard1: tensor<32x1xi32>, %$shard2: tensor<32x5xf32>, %$shard3: tensor<64x5xf32>, %$shard4: tensor<2x1xi32>, %$shard5: tensor<2x5xf32>) {
    %$parts, %$parts.r1 = func.call @main.per_device(%$shard0, %$shard1, %$shard2, %$shard3, %$shard4, %$shard5) : (tensor<7x5xf32>, tensor<32x1xi32>, tensor<32x5xf32>, tensor<64x5xf32>, tensor<2x1xi32>, tensor<2x5xf32>) -> (tensor<7x5xf32>, tensor<64x5xf32>)
    sdy.return %$parts, %$parts.r1 : tensor<7x5xf32>, tensor<64x5xf32>
  } : (tensor<7x5xf32>, tensor<96x1xi32>, tensor<96x5xf32>, tensor<64x5xf32>, tensor<6x1xi32>, tensor<6x5xf32>) -> (tensor<7x5xf32>, tensor<64x5xf32>)
  return %$results, %$results.r1 : tensor<7x5xf32>, tensor<64x5xf32>
}
func.func private @main.per_device(%small: tensor<7x5xf32>, %rows: tensor<32x1xi32>, %many: tensor<32x5xf32>, %large: tensor<64x5xf32>, %places: tensor<2x1xi32>, %few: tensor<2x5xf32>) -> (tensor<7x5xf32>, tensor<64x5xf32>) {
  %summed.1 = stablehlo.constant dense<0x80000000> : tensor<f32>
  %summed.2 = stablehlo.broadcast_in_dim %summed.1, dims = [] : (tensor<f32>) -> tensor<7x5xf32>
  %summed.6 = "stablehlo.scatter"(%summed.2, %rows, %many) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<7x5xf32>, tensor<32x1xi32>, tensor<32x5xf32>) -> tensor<7x5xf32>
  %summed.7 = stablehlo.reshape %summed.6 : (tensor<7x5xf32>) -> tensor<1x35xf32>
  %summed.8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %summed.9 = stablehlo.pad %summed.7, %summed.8, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<1x35xf32>, tensor<f32>) -> tensor<1x36xf32>
  %summed.10 = "stablehlo.all_to_all"(%summed.9) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 0 : i64, replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>, split_count = 3 : i64, split_dimension = 1 : i64}> : (tensor<1x36xf32>) -> tensor<3x12xf32>
  %summed.11 = stablehlo.constant dense<0x80000000> : tensor<f32>
  %summed.12 = stablehlo.bitcast_convert %summed.10 : (tensor<3x12xf32>) -> tensor<3x12xui32>
  %summed.13 = stablehlo.constant dense<2147483648> : tensor<3x12xui32>
  %summed.14 = stablehlo.compare NE, %summed.12, %summed.13 : (tensor<3x12xui32>, tensor<3x12xui32>) -> tensor<3x12xi1>
  %summed.15 = stablehlo.constant dense<false> : tensor<i1>
  %summed.19 = stablehlo.reduce(%summed.14 init: %summed.15) applies stablehlo.or across dimensions = [0] : (tensor<3x12xi1>, tensor<i1>) -> tensor<12xi1>
  %summed.20 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %summed.24 = stablehlo.reduce(%summed.10 init: %summed.20) applies stablehlo.add across dimensions = [0] : (tensor<3x12xf32>, tensor<f32>) -> tensor<12xf32>
  %summed.25 = stablehlo.broadcast_in_dim %summed.11, dims = [] : (tensor<f32>) -> tensor<12xf32>
  %summed.26 = stablehlo.select %summed.19, %summed.24, %summed.25 : tensor<12xi1>, tensor<12xf32>
  %summed.27 = "stablehlo.all_gather"(%summed.26) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>, use_global_device_ids}> : (tensor<12xf32>) -> tensor<36xf32>
  %summed.28 = stablehlo.slice %summed.27 [0:35] : (tensor<36xf32>) -> tensor<35xf32>
  %summed.29 = stablehlo.reshape %summed.28 : (tensor<35xf32>) -> tensor<7x5xf32>
  %summed.30 = stablehlo.bitcast_convert %summed.29 : (tensor<7x5xf32>) -> tensor<7x5xui32>
  %summed.31 = stablehlo.constant dense<2147483648> : tensor<7x5xui32>
  %summed.32 = stablehlo.compare NE, %summed.30, %summed.31 : (tensor<7x5xui32>, tensor<7x5xui32>) -> tensor<7x5xi1>
  %summed.33 = stablehlo.add %small, %summed.29 : tensor<7x5xf32>
  %summed = stablehlo.select %summed.32, %summed.33, %small : tensor<7x5xi1>, tensor<7x5xf32>
  %places.v1 = "stablehlo.all_gather"(%places) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>, use_global_device_ids}> : (tensor<2x1xi32>) -> tensor<6x1xi32>
  %few.v1 = "stablehlo.all_gather"(%few) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>, use_global_device_ids}> : (tensor<2x5xf32>) -> tensor<6x5xf32>
  %updated = "stablehlo.scatter"(%large, %places.v1, %few.v1) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<64x5xf32>, tensor<6x1xi32>, tensor<6x5xf32>) -> tensor<64x5xf32>
  return %summed, %updated : tensor<7x5xf32>, tensor<64x5xf32>
}
}
