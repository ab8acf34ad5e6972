module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
  %$results = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x", "y"} (%$shard0: tensor<4x8xf32>) {
    %$parts = func.call @main.per_device(%$shard0) : (tensor<4x8xf32>) -> tensor<4x8xf32>
    sdy.return %$parts : tensor<4x8xf32>
  } : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return %$results : tensor<8x8xf32>
}
func.func private @main.per_device(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %waves.1 = stablehlo.fft %x, type = RFFT, length = [8] : (tensor<4x8xf32>) -> tensor<4x5xcomplex<f32>>
  %waves.2 = stablehlo.constant dense<(0.000000e+00, 0.000000e+00)> : tensor<complex<f32>>
  %waves.3 = stablehlo.pad %waves.1, %waves.2, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<4x5xcomplex<f32>>, tensor<complex<f32>>) -> tensor<4x6xcomplex<f32>>
  %waves.4 = "stablehlo.all_to_all"(%waves.3) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 0 : i64, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 1 : i64}> : (tensor<4x6xcomplex<f32>>) -> tensor<8x3xcomplex<f32>>
  %waves.5 = stablehlo.transpose %waves.4, dims = [1, 0] : (tensor<8x3xcomplex<f32>>) -> tensor<3x8xcomplex<f32>>
  %waves.6 = stablehlo.fft %waves.5, type = FFT, length = [8] : (tensor<3x8xcomplex<f32>>) -> tensor<3x8xcomplex<f32>>
  %waves.7 = stablehlo.transpose %waves.6, dims = [1, 0] : (tensor<3x8xcomplex<f32>>) -> tensor<8x3xcomplex<f32>>
  %waves.8 = "stablehlo.all_to_all"(%waves.7) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 1 : i64, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<8x3xcomplex<f32>>) -> tensor<4x6xcomplex<f32>>
  %waves = stablehlo.slice %waves.8 [0:4, 0:5] : (tensor<4x6xcomplex<f32>>) -> tensor<4x5xcomplex<f32>>
  %squares = stablehlo.multiply %waves, %waves : tensor<4x5xcomplex<f32>>
  %y.1 = stablehlo.constant dense<(0.000000e+00, 0.000000e+00)> : tensor<complex<f32>>
  %y.2 = stablehlo.pad %squares, %y.1, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<4x5xcomplex<f32>>, tensor<complex<f32>>) -> tensor<4x6xcomplex<f32>>
  %y.3 = "stablehlo.all_to_all"(%y.2) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 0 : i64, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 1 : i64}> : (tensor<4x6xcomplex<f32>>) -> tensor<8x3xcomplex<f32>>
  %y.4 = stablehlo.transpose %y.3, dims = [1, 0] : (tensor<8x3xcomplex<f32>>) -> tensor<3x8xcomplex<f32>>
  %y.5 = stablehlo.fft %y.4, type = IFFT, length = [8] : (tensor<3x8xcomplex<f32>>) -> tensor<3x8xcomplex<f32>>
  %y.6 = stablehlo.transpose %y.5, dims = [1, 0] : (tensor<3x8xcomplex<f32>>) -> tensor<8x3xcomplex<f32>>
  %y.7 = "stablehlo.all_to_all"(%y.6) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, concat_dimension = 1 : i64, replica_groups = dense<[[0, 2], [1, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<8x3xcomplex<f32>>) -> tensor<4x6xcomplex<f32>>
  %y.8 = stablehlo.slice %y.7 [0:4, 0:5] : (tensor<4x6xcomplex<f32>>) -> tensor<4x5xcomplex<f32>>
  %y = stablehlo.fft %y.8, type = IRFFT, length = [8] : (tensor<4x5xcomplex<f32>>) -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}
}
