module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4]>
func.func @main(%rows: tensor<16x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
  %$results = sdy.manual_computation(%rows) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{}]>] manual_axes={"x"} (%$shard0: tensor<4x8xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<4x8xf32>) -> tensor<8xf32>
    sdy.return %$parts : tensor<8xf32>
  } : (tensor<16x8xf32>) -> tensor<8xf32>
  return %$results : tensor<8xf32>
}
func.func private @main.per_device(%rows: tensor<4x8xf32>) -> tensor<8xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %none = stablehlo.constant dense<0.0> : tensor<2xf32>
  %rows.v1 = "stablehlo.all_to_all"(%rows) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 0 : i64, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, split_count = 4 : i64, split_dimension = 1 : i64}> : (tensor<4x8xf32>) -> tensor<16x2xf32>
  %last, %last.r1, %last.r2 = stablehlo.while(%i = %zero, %sum = %none, %all = %rows.v1) : tensor<i32>, tensor<2xf32>, tensor<16x2xf32>
  cond {
    %count = stablehlo.constant dense<16> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %$next$0 = stablehlo.constant dense<0> : tensor<i32>
    %$next$1 = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %$next$1 : tensor<i32>
    %$next$3.1 = stablehlo.constant dense<0> : tensor<i32>
    %$next$3.2 = stablehlo.maximum %i, %$next$3.1 : tensor<i32>
    %$next$3.3 = stablehlo.constant dense<15> : tensor<i32>
    %$next$3.4 = stablehlo.minimum %$next$3.2, %$next$3.3 : tensor<i32>
    %$next$3.5 = stablehlo.constant dense<0> : tensor<i32>
    %$next$3 = stablehlo.dynamic_slice %all, %$next$3.4, %$next$3.5, sizes = [1, 2] : (tensor<16x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %$next$4 = stablehlo.reshape %$next$3 : (tensor<1x2xf32>) -> tensor<2xf32>
    %next.r1 = stablehlo.subtract %$next$4, %sum : tensor<2xf32>
    stablehlo.return %next, %next.r1, %all : tensor<i32>, tensor<2xf32>, tensor<16x2xf32>
  }
  %last.r1.v1 = "stablehlo.all_gather"(%last.r1) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>, use_global_device_ids}> : (tensor<2xf32>) -> tensor<8xf32>
  return %last.r1.v1 : tensor<8xf32>
}
}
