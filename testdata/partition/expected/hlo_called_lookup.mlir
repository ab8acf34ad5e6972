module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["data"=4]>
func.func @main(%table: tensor<256x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"data"}]>}, %tokens: tensor<64xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}]>}, %w: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}) -> (tensor<64x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}) {
  %$results = sdy.manual_computation(%table, %tokens, %w) in_shardings=[<@mesh, [{}, {"data"}]>, <@mesh, [{"data"}]>, <@mesh, [{"data"}, {}]>] out_shardings=[<@mesh, [{"data"}, {}]>] manual_axes={"data"} (%$shard0: tensor<256x2xf32>, %$shard1: tensor<16xi32>, %$shard2: tensor<2x8xf32>) {
    %$parts = func.call @main.per_device(%$shard0, %$shard1, %$shard2) : (tensor<256x2xf32>, tensor<16xi32>, tensor<2x8xf32>) -> tensor<16x8xf32>
    sdy.return %$parts : tensor<16x8xf32>
  } : (tensor<256x8xf32>, tensor<64xi32>, tensor<8x8xf32>) -> tensor<64x8xf32>
  return %$results : tensor<64x8xf32>
}
func.func private @main.per_device(%table: tensor<256x2xf32>, %tokens: tensor<16xi32>, %w: tensor<2x8xf32>) -> tensor<16x8xf32> {
  %tokens.v1 = "stablehlo.all_gather"(%tokens) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<16xi32>) -> tensor<64xi32>
  %0 = "stablehlo.gather"(%table, %tokens.v1) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 2>}> : (tensor<256x2xf32>, tensor<64xi32>) -> tensor<64x2xf32>
  %_0.v1 = "stablehlo.all_to_all"(%0) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 1 : i64, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, split_count = 4 : i64, split_dimension = 0 : i64}> : (tensor<64x2xf32>) -> tensor<16x8xf32>
  %w.v1 = "stablehlo.all_gather"(%w) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<2x8xf32>) -> tensor<8x8xf32>
  %1 = stablehlo.dot_general %_0.v1, %w.v1, contracting_dims = [1] x [0] : (tensor<16x8xf32>, tensor<8x8xf32>) -> tensor<16x8xf32>
  %2 = stablehlo.tanh %1 : tensor<16x8xf32>
  %3 = stablehlo.dot_general %2, %w.v1, contracting_dims = [1] x [0] : (tensor<16x8xf32>, tensor<8x8xf32>) -> tensor<16x8xf32>
  return %3 : tensor<16x8xf32>
}
}
