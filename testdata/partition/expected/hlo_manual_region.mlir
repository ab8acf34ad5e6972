module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<4x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> (tensor<2x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"y"}]>}) {
  %$results = sdy.manual_computation(%a) in_shardings=[<@mesh, [{"x"}, {"y"}]>] out_shardings=[<@mesh, [{}, {"y"}]>] manual_axes={"x", "y"} (%$shard0: tensor<2x4xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<2x4xf32>) -> tensor<2x4xf32>
    sdy.return %$parts : tensor<2x4xf32>
  } : (tensor<4x8xf32>) -> tensor<2x8xf32>
  return %$results : tensor<2x8xf32>
}
func.func private @main.per_device(%a: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %$squares$0 = stablehlo.multiply %a, %a : tensor<2x4xf32>
  %squares = stablehlo.negate %$squares$0 : tensor<2x4xf32>
  %$sum$0 = stablehlo.abs %squares : tensor<2x4xf32>
  %sum = "stablehlo.all_reduce"(%$sum$0) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
  ^bb0(%$sum$p: tensor<f32>, %$sum$q: tensor<f32>):
    %$sum$2 = stablehlo.add %$sum$p, %$sum$q : tensor<f32>
    stablehlo.return %$sum$2 : tensor<f32>
  }) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %sum : tensor<2x4xf32>
}
}
