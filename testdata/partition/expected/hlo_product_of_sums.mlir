module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<32x128xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>}) -> (tensor<32x128xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{}, {"x"}]>] out_shardings=[<@mesh, [{}, {"x"}]>] manual_axes={"x"} (%$shard0: tensor<32x32xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<32x32xf32>) -> tensor<32x32xf32>
    sdy.return %$parts : tensor<32x32xf32>
  } : (tensor<32x128xf32>) -> tensor<32x128xf32>
  return %$results : tensor<32x128xf32>
}
func.func private @main.per_device(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %gram = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  %gram.v1 = "stablehlo.reduce_scatter"(%gram) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, scatter_dimension = 1 : i64, use_global_device_ids}> ({
  ^bb0(%gram.v1.1: tensor<f32>, %gram.v1.2: tensor<f32>):
    %gram.v1.3 = stablehlo.add %gram.v1.1, %gram.v1.2 : tensor<f32>
    stablehlo.return %gram.v1.3 : tensor<f32>
  }) : (tensor<32x32xf32>) -> tensor<32x8xf32>
  %bent = stablehlo.tanh %gram.v1 : tensor<32x8xf32>
  %bent.v1 = "stablehlo.all_gather"(%bent) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<32x8xf32>) -> tensor<32x32xf32>
  %square = stablehlo.dot_general %bent.v1, %gram.v1, contracting_dims = [1] x [0] : (tensor<32x32xf32>, tensor<32x8xf32>) -> tensor<32x8xf32>
  %square.v1 = "stablehlo.all_gather"(%square) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<32x8xf32>) -> tensor<32x32xf32>
  %y = stablehlo.dot_general %square.v1, %x, contracting_dims = [1] x [0] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  return %y : tensor<32x32xf32>
}
}
