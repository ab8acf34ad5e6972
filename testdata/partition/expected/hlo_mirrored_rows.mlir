module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=4]>
func.func @main(%x: tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%$shard0: tensor<8x8xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<8x8xf32>) -> tensor<8x8xf32>
    sdy.return %$parts : tensor<8x8xf32>
  } : (tensor<32x8xf32>) -> tensor<32x8xf32>
  return %$results : tensor<32x8xf32>
}
func.func private @main.per_device(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %x.v1.1 = stablehlo.slice %x [6:8, 0:8] : (tensor<8x8xf32>) -> tensor<2x8xf32>
  %x.v1.2 = "stablehlo.collective_permute"(%x.v1.1) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1], [1, 2], [2, 3]]> : tensor<3x2xi64>}> : (tensor<2x8xf32>) -> tensor<2x8xf32>
  %x.v1.3 = stablehlo.slice %x [0:2, 0:8] : (tensor<8x8xf32>) -> tensor<2x8xf32>
  %x.v1.4 = "stablehlo.collective_permute"(%x.v1.3) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[1, 0], [2, 1], [3, 2]]> : tensor<3x2xi64>}> : (tensor<2x8xf32>) -> tensor<2x8xf32>
  %x.v1 = stablehlo.concatenate %x.v1.2, %x, %x.v1.4, dim = 0 : (tensor<2x8xf32>, tensor<8x8xf32>, tensor<2x8xf32>) -> tensor<12x8xf32>
  %x.v1.6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %half.1 = stablehlo.iota dim = 0 : tensor<12xi32>
  %half.2 = stablehlo.partition_id : tensor<ui32>
  %half.3 = stablehlo.convert %half.2 : (tensor<ui32>) -> tensor<i32>
  %half.4 = stablehlo.constant dense<8> : tensor<i32>
  %half.5 = stablehlo.multiply %half.3, %half.4 : tensor<i32>
  %half.6 = stablehlo.broadcast_in_dim %half.5, dims = [] : (tensor<i32>) -> tensor<12xi32>
  %half.7 = stablehlo.add %half.1, %half.6 : tensor<12xi32>
  %half.8 = stablehlo.constant dense<-1> : tensor<12xi32>
  %half.9 = stablehlo.multiply %half.7, %half.8 : tensor<12xi32>
  %half.10 = stablehlo.constant dense<2> : tensor<12xi32>
  %half.11 = stablehlo.add %half.9, %half.10 : tensor<12xi32>
  %half.12 = stablehlo.constant dense<-2> : tensor<12xi32>
  %half.13 = stablehlo.add %half.7, %half.12 : tensor<12xi32>
  %half.14 = stablehlo.constant dense<2> : tensor<12xi32>
  %half.15 = stablehlo.compare LT, %half.7, %half.14 : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi1>
  %half.16 = stablehlo.select %half.15, %half.11, %half.13 : tensor<12xi1>, tensor<12xi32>
  %half.17 = stablehlo.partition_id : tensor<ui32>
  %half.18 = stablehlo.convert %half.17 : (tensor<ui32>) -> tensor<i32>
  %half.19 = stablehlo.constant dense<8> : tensor<i32>
  %half.20 = stablehlo.multiply %half.18, %half.19 : tensor<i32>
  %half.21 = stablehlo.constant dense<-2> : tensor<i32>
  %half.22 = stablehlo.add %half.20, %half.21 : tensor<i32>
  %half.23 = stablehlo.broadcast_in_dim %half.22, dims = [] : (tensor<i32>) -> tensor<12xi32>
  %half.24 = stablehlo.subtract %half.16, %half.23 : tensor<12xi32>
  %half.25 = stablehlo.constant dense<0> : tensor<12xi32>
  %half.26 = stablehlo.constant dense<12> : tensor<12xi32>
  %half.27 = stablehlo.compare GE, %half.24, %half.25 : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi1>
  %half.28 = stablehlo.compare LT, %half.24, %half.26 : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi1>
  %half.29 = stablehlo.and %half.27, %half.28 : tensor<12xi1>
  %half = "stablehlo.gather"(%x.v1, %half.24) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<12x8xf32>, tensor<12xi32>) -> tensor<12x8xf32>
  %padded.1 = stablehlo.iota dim = 0 : tensor<12xi32>
  %padded.2 = stablehlo.partition_id : tensor<ui32>
  %padded.3 = stablehlo.convert %padded.2 : (tensor<ui32>) -> tensor<i32>
  %padded.4 = stablehlo.constant dense<8> : tensor<i32>
  %padded.5 = stablehlo.multiply %padded.3, %padded.4 : tensor<i32>
  %padded.6 = stablehlo.broadcast_in_dim %padded.5, dims = [] : (tensor<i32>) -> tensor<12xi32>
  %padded.7 = stablehlo.add %padded.1, %padded.6 : tensor<12xi32>
  %padded.8 = stablehlo.constant dense<-1> : tensor<12xi32>
  %padded.9 = stablehlo.multiply %padded.7, %padded.8 : tensor<12xi32>
  %padded.10 = stablehlo.constant dense<66> : tensor<12xi32>
  %padded.11 = stablehlo.add %padded.9, %padded.10 : tensor<12xi32>
  %padded.12 = stablehlo.constant dense<34> : tensor<12xi32>
  %padded.13 = stablehlo.compare LT, %padded.7, %padded.12 : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi1>
  %padded.14 = stablehlo.select %padded.13, %padded.7, %padded.11 : tensor<12xi1>, tensor<12xi32>
  %padded.15 = stablehlo.partition_id : tensor<ui32>
  %padded.16 = stablehlo.convert %padded.15 : (tensor<ui32>) -> tensor<i32>
  %padded.17 = stablehlo.constant dense<8> : tensor<i32>
  %padded.18 = stablehlo.multiply %padded.16, %padded.17 : tensor<i32>
  %padded.19 = stablehlo.broadcast_in_dim %padded.18, dims = [] : (tensor<i32>) -> tensor<12xi32>
  %padded.20 = stablehlo.subtract %padded.14, %padded.19 : tensor<12xi32>
  %padded.21 = stablehlo.constant dense<0> : tensor<12xi32>
  %padded.22 = stablehlo.constant dense<12> : tensor<12xi32>
  %padded.23 = stablehlo.compare GE, %padded.20, %padded.21 : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi1>
  %padded.24 = stablehlo.compare LT, %padded.20, %padded.22 : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi1>
  %padded.25 = stablehlo.and %padded.23, %padded.24 : tensor<12xi1>
  %padded = "stablehlo.gather"(%half, %padded.20) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<12x8xf32>, tensor<12xi32>) -> tensor<12x8xf32>
  %padded.v1.1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %padded.v1 = stablehlo.slice %padded [0:8, 0:8] : (tensor<12x8xf32>) -> tensor<8x8xf32>
  %earlier = stablehlo.reshape %padded.v1 : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %padded.v2.1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %padded.v2 = stablehlo.slice %padded [4:12, 0:8] : (tensor<12x8xf32>) -> tensor<8x8xf32>
  %later = stablehlo.reshape %padded.v2 : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %difference = stablehlo.subtract %later, %earlier : tensor<8x8xf32>
  return %difference : tensor<8x8xf32>
}
}
