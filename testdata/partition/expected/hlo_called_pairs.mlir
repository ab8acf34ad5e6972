module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<256xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> (tensor<256xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%$shard0: tensor<64xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<64xf32>) -> tensor<64xf32>
    sdy.return %$parts : tensor<64xf32>
  } : (tensor<256xf32>) -> tensor<256xf32>
  return %$results : tensor<256xf32>
}
func.func private @main.per_device(%x: tensor<64xf32>) -> tensor<64xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last, %last.r1 = stablehlo.while(%i = %zero, %now = %x) : tensor<i32>, tensor<64xf32>
  cond {
    %count = stablehlo.constant dense<4> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %now.v1 = "stablehlo.all_gather"(%now) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<64xf32>) -> tensor<256xf32>
    %next = func.call @farthest(%now.v1) : (tensor<256xf32>) -> tensor<64xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next : tensor<i32>, tensor<64xf32>
  }
  return %last.r1 : tensor<64xf32>
}
func.func private @farthest(%x: tensor<256xf32>) -> tensor<64xf32> {
  %x.v1.1 = stablehlo.partition_id : tensor<ui32>
  %x.v1.2 = stablehlo.convert %x.v1.1 : (tensor<ui32>) -> tensor<i32>
  %x.v1.3 = stablehlo.constant dense<64> : tensor<i32>
  %x.v1.4 = stablehlo.multiply %x.v1.2, %x.v1.3 : tensor<i32>
  %x.v1 = stablehlo.dynamic_slice %x, %x.v1.4, sizes = [64] : (tensor<256xf32>, tensor<i32>) -> tensor<64xf32>
  %down = stablehlo.broadcast_in_dim %x.v1, dims = [0] : (tensor<64xf32>) -> tensor<64x256xf32>
  %across = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<256xf32>) -> tensor<64x256xf32>
  %gap = stablehlo.subtract %down, %across : tensor<64x256xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %most = stablehlo.reduce(%gap init: %zero) applies stablehlo.maximum across dimensions = [1] : (tensor<64x256xf32>, tensor<f32>) -> tensor<64xf32>
  return %most : tensor<64xf32>
}
}
