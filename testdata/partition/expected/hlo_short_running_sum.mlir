module attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=4, "y"=2]>
  func.func @main(%x: tensor<7x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) -> (tensor<7x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"y"}]>}) {
    %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{}, {}]>] out_shardings=[<@mesh, [{}, {"y"}]>] manual_axes={"x", "y"} (%$shard0: tensor<7x2xi32>) {
      %$parts = func.call @main.per_device(%$shard0) : (tensor<7x2xi32>) -> tensor<7x1xi32>
      sdy.return %$parts : tensor<7x1xi32>
    } : (tensor<7x2xi32>) -> tensor<7x2xi32>
    return %$results : tensor<7x2xi32>
  }
  func.func private @main.per_device(%x: tensor<7x2xi32>) -> tensor<7x1xi32> {
    %x.v1.1 = stablehlo.constant dense<0> : tensor<i32>
    %x.v1.2 = stablehlo.pad %x, %x.v1.1, low = [0, 0], high = [1, 0], interior = [0, 0] : (tensor<7x2xi32>, tensor<i32>) -> tensor<8x2xi32>
    %x.v1.3 = stablehlo.partition_id : tensor<ui32>
    %x.v1.4 = stablehlo.convert %x.v1.3 : (tensor<ui32>) -> tensor<i32>
    %x.v1.5 = stablehlo.constant dense<2> : tensor<i32>
    %x.v1.6 = stablehlo.divide %x.v1.4, %x.v1.5 : tensor<i32>
    %x.v1.7 = stablehlo.constant dense<2> : tensor<i32>
    %x.v1.8 = stablehlo.multiply %x.v1.6, %x.v1.7 : tensor<i32>
    %x.v1.9 = stablehlo.constant dense<0> : tensor<i32>
    %x.v1 = stablehlo.dynamic_slice %x.v1.2, %x.v1.8, %x.v1.9, sizes = [2, 2] : (tensor<8x2xi32>, tensor<i32>, tensor<i32>) -> tensor<2x2xi32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %rows.v1.1 = stablehlo.constant dense<0> : tensor<i32>
    %rows.v1.2 = stablehlo.pad %x.v1, %rows.v1.1, low = [0, 0], high = [0, 6], interior = [0, 0] : (tensor<2x2xi32>, tensor<i32>) -> tensor<2x8xi32>
    %rows.v1.3 = stablehlo.partition_id : tensor<ui32>
    %rows.v1.4 = stablehlo.convert %rows.v1.3 : (tensor<ui32>) -> tensor<i32>
    %rows.v1.5 = stablehlo.constant dense<2> : tensor<i32>
    %rows.v1.6 = stablehlo.remainder %rows.v1.4, %rows.v1.5 : tensor<i32>
    %rows.v1.7 = stablehlo.constant dense<4> : tensor<i32>
    %rows.v1.8 = stablehlo.multiply %rows.v1.6, %rows.v1.7 : tensor<i32>
    %rows.v1.9 = stablehlo.constant dense<0> : tensor<i32>
    %rows.v1 = stablehlo.dynamic_slice %rows.v1.2, %rows.v1.9, %rows.v1.8, sizes = [2, 4] : (tensor<2x8xi32>, tensor<i32>, tensor<i32>) -> tensor<2x4xi32>
    %sums.1 = stablehlo.iota dim = 0 : tensor<4xi32>
    %sums.2 = stablehlo.partition_id : tensor<ui32>
    %sums.3 = stablehlo.convert %sums.2 : (tensor<ui32>) -> tensor<i32>
    %sums.4 = stablehlo.constant dense<2> : tensor<i32>
    %sums.5 = stablehlo.remainder %sums.3, %sums.4 : tensor<i32>
    %sums.6 = stablehlo.constant dense<4> : tensor<i32>
    %sums.7 = stablehlo.multiply %sums.5, %sums.6 : tensor<i32>
    %sums.8 = stablehlo.broadcast_in_dim %sums.7, dims = [] : (tensor<i32>) -> tensor<4xi32>
    %sums.9 = stablehlo.add %sums.1, %sums.8 : tensor<4xi32>
    %sums.10 = stablehlo.constant dense<0> : tensor<4xi32>
    %sums.11 = stablehlo.constant dense<2> : tensor<4xi32>
    %sums.12 = stablehlo.compare GE, %sums.9, %sums.10 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
    %sums.13 = stablehlo.compare LT, %sums.9, %sums.11 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
    %sums.14 = stablehlo.and %sums.12, %sums.13 : tensor<4xi1>
    %sums.15 = stablehlo.broadcast_in_dim %sums.14, dims = [1] : (tensor<4xi1>) -> tensor<2x4xi1>
    %sums.16 = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<i32>) -> tensor<2x4xi32>
    %sums.17 = stablehlo.select %sums.15, %rows.v1, %sums.16 : tensor<2x4xi1>, tensor<2x4xi32>
    %sums.21 = "stablehlo.reduce_window"(%sums.17, %zero) <{base_dilations = array<i64: 1, 1>, padding = dense<[[0, 0], [0, 3]]> : tensor<2x2xi64>, window_dilations = array<i64: 1, 1>, window_dimensions = array<i64: 1, 4>, window_strides = array<i64: 1, 1>}> ({
    ^bb0(%p: tensor<i32>, %q: tensor<i32>):
      %next = stablehlo.add %p, %q : tensor<i32>
      stablehlo.return %next : tensor<i32>
    }) : (tensor<2x4xi32>, tensor<i32>) -> tensor<2x4xi32>
    %sums.22 = stablehlo.slice %sums.21 [0:2, 0:1] : (tensor<2x4xi32>) -> tensor<2x1xi32>
    %sums.23 = "stablehlo.all_gather"(%sums.22) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1], [2, 3], [4, 5], [6, 7]]> : tensor<4x2xi64>, use_global_device_ids}> : (tensor<2x1xi32>) -> tensor<2x2xi32>
    %sums.24 = stablehlo.iota dim = 0 : tensor<2xi32>
    %sums.25 = stablehlo.partition_id : tensor<ui32>
    %sums.26 = stablehlo.convert %sums.25 : (tensor<ui32>) -> tensor<i32>
    %sums.27 = stablehlo.constant dense<2> : tensor<i32>
    %sums.28 = stablehlo.remainder %sums.26, %sums.27 : tensor<i32>
    %sums.29 = stablehlo.broadcast_in_dim %sums.28, dims = [] : (tensor<i32>) -> tensor<2xi32>
    %sums.30 = stablehlo.compare GT, %sums.24, %sums.29 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi1>
    %sums.31 = stablehlo.broadcast_in_dim %sums.30, dims = [1] : (tensor<2xi1>) -> tensor<2x2xi1>
    %sums.32 = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<i32>) -> tensor<2x2xi32>
    %sums.33 = stablehlo.select %sums.31, %sums.23, %sums.32 : tensor<2x2xi1>, tensor<2x2xi32>
    %sums.37 = stablehlo.reduce(%sums.33 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<2x2xi32>, tensor<i32>) -> tensor<2xi32>
    %sums.38 = stablehlo.broadcast_in_dim %sums.37, dims = [0] : (tensor<2xi32>) -> tensor<2x4xi32>
    %sums = stablehlo.add %sums.38, %sums.21 : tensor<2x4xi32>
    %sums.v1.1 = "stablehlo.all_to_all"(%sums) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 0 : i64, replica_groups = dense<[[0, 2, 4, 6], [1, 3, 5, 7]]> : tensor<2x4xi64>, split_count = 4 : i64, split_dimension = 1 : i64}> : (tensor<2x4xi32>) -> tensor<8x1xi32>
    %sums.v1 = stablehlo.slice %sums.v1.1 [0:7, 0:1] : (tensor<8x1xi32>) -> tensor<7x1xi32>
    %columns.v1.1 = "stablehlo.collective_permute"(%sums.v1) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 0], [2, 1], [4, 2], [6, 3], [1, 4], [3, 5], [5, 6], [7, 7]]> : tensor<8x2xi64>}> : (tensor<7x1xi32>) -> tensor<7x1xi32>
    %columns.v1.2 = "stablehlo.all_gather"(%columns.v1.1) <{all_gather_dim = 1 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2, 4, 6], [1, 3, 5, 7]]> : tensor<2x4xi64>, use_global_device_ids}> : (tensor<7x1xi32>) -> tensor<7x4xi32>
    %columns.v1 = stablehlo.slice %columns.v1.2 [0:7, 0:1] : (tensor<7x4xi32>) -> tensor<7x1xi32>
    return %columns.v1 : tensor<7x1xi32>
  }
}
