module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<64x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %stack: tensor<3x4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}, {}]>}) -> (tensor<64x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results = sdy.manual_computation(%x, %stack) in_shardings=[<@mesh, [{"x"}, {}]>, <@mesh, [{}, {"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x", "y"} (%$shard0: tensor<32x4xf32>, %$shard1: tensor<3x2x4xf32>) {
    %$parts = func.call @main.per_device(%$shard0, %$shard1) : (tensor<32x4xf32>, tensor<3x2x4xf32>) -> tensor<32x4xf32>
    sdy.return %$parts : tensor<32x4xf32>
  } : (tensor<64x4xf32>, tensor<3x4x4xf32>) -> tensor<64x4xf32>
  return %$results : tensor<64x4xf32>
}
func.func private @main.per_device(%x: tensor<32x4xf32>, %stack: tensor<3x2x4xf32>) -> tensor<32x4xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last, %last.r1, %last.r2 = stablehlo.while(%i = %zero, %h = %x, %layers = %stack) : tensor<i32>, tensor<32x4xf32>, tensor<3x2x4xf32>
  cond {
    %count = stablehlo.constant dense<3> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %layer.1 = stablehlo.constant dense<0> : tensor<i32>
    %layer.2 = stablehlo.maximum %i, %layer.1 : tensor<i32>
    %layer.3 = stablehlo.constant dense<2> : tensor<i32>
    %layer.4 = stablehlo.minimum %layer.2, %layer.3 : tensor<i32>
    %layer.5 = stablehlo.constant dense<0> : tensor<i32>
    %layer = stablehlo.dynamic_slice %layers, %layer.4, %layer.5, %layer.5, sizes = [1, 2, 4] : (tensor<3x2x4xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x2x4xf32>
    %w = stablehlo.reshape %layer : (tensor<1x2x4xf32>) -> tensor<2x4xf32>
    %w.v1 = "stablehlo.all_gather"(%w) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids}> : (tensor<2x4xf32>) -> tensor<4x4xf32>
    %next = stablehlo.dot_general %h, %w.v1, contracting_dims = [1] x [0] : (tensor<32x4xf32>, tensor<4x4xf32>) -> tensor<32x4xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next, %layers : tensor<i32>, tensor<32x4xf32>, tensor<3x2x4xf32>
  }
  return %last.r1 : tensor<32x4xf32>
}
}
