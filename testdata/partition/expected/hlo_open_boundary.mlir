module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, %open: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, %copies: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, %alike: tensor<4x4xf32> {jax.buffer_donor = true, sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, %far: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) -> (tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}, tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>}) {
  %$results, %$results.r1 = sdy.manual_computation(%a, %open, %copies, %alike, %far) in_shardings=[<@mesh, [{"x"}, {"y"}]>, <@mesh, [{"x"}, {"y"}]>, <@mesh, [{"x"}, {}]>, <@mesh, [{"x"}, {"y"}]>, <@mesh, [{"x"}, {"y"}]>] out_shardings=[<@mesh, [{"x"}, {"y"}]>, <@mesh, [{"x"}, {"y"}]>] manual_axes={"x", "y"} (%$shard0: tensor<2x2xf32>, %$shard1: tensor<2x2xf32>, %$shard2: tensor<2x4xf32>, %$shard3: tensor<2x2xf32>, %$shard4: tensor<2x2xf32>) {
    %$parts, %$parts.r1 = func.call @main.per_device(%$shard0, %$shard1, %$shard2, %$shard3, %$shard4) : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>)
    sdy.return %$parts, %$parts.r1 : tensor<2x2xf32>, tensor<2x2xf32>
  } : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>)
  return %$results, %$results.r1 : tensor<4x4xf32>, tensor<4x4xf32>
}
func.func private @main.per_device(%a: tensor<2x2xf32>, %open: tensor<2x2xf32>, %copies: tensor<2x4xf32>, %alike: tensor<2x2xf32> {jax.buffer_donor = true}, %far: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %copies.v1.1 = stablehlo.partition_id : tensor<ui32>
  %copies.v1.2 = stablehlo.convert %copies.v1.1 : (tensor<ui32>) -> tensor<i32>
  %copies.v1.3 = stablehlo.constant dense<2> : tensor<i32>
  %copies.v1.4 = stablehlo.remainder %copies.v1.2, %copies.v1.3 : tensor<i32>
  %copies.v1.5 = stablehlo.constant dense<2> : tensor<i32>
  %copies.v1.6 = stablehlo.multiply %copies.v1.4, %copies.v1.5 : tensor<i32>
  %copies.v1.7 = stablehlo.constant dense<0> : tensor<i32>
  %copies.v1 = stablehlo.dynamic_slice %copies, %copies.v1.7, %copies.v1.6, sizes = [2, 2] : (tensor<2x4xf32>, tensor<i32>, tensor<i32>) -> tensor<2x2xf32>
  %sum = call @sum(%a, %open, %copies.v1) : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %negated = stablehlo.negate %far : tensor<2x2xf32>
  return %negated, %sum : tensor<2x2xf32>, tensor<2x2xf32>
}
func.func private @sum(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>, %c: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = stablehlo.add %a, %b : tensor<2x2xf32>
  %1 = stablehlo.add %0, %c : tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}
}
