// The training step of examples/jax/train.py, as JAX 0.10 prints it: three layers in a scan, on 2x4 devices.
// input 0-2: normal 0.2
// input 3: int 0 64
module @jit_step attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["data"=2, "model"=4]> {stablehlo.mesh = {axes = [{name = "data", size = 2 : i64}, {name = "model", size = 4 : i64}]}}
  func.func public @main(%arg0: tensor<3x32x16xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"model"}, {"data"}]>}, %arg1: tensor<64x16xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"model"}, {}]>}, %arg2: tensor<3x16x32xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"data"}, {"model"}]>}, %arg3: tensor<8x5xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}) -> (tensor<3x32x16xf32> {jax.result_info = "result[0]['down']", sdy.sharding = #sdy.sharding<@mesh, [{}, {"model"}, {"data"}]>}, tensor<64x16xf32> {jax.result_info = "result[0]['table']", sdy.sharding = #sdy.sharding<@mesh, [{"model"}, {}]>}, tensor<3x16x32xf32> {jax.result_info = "result[0]['up']", sdy.sharding = #sdy.sharding<@mesh, [{}, {"data"}, {"model"}]>}, tensor<f32> {jax.result_info = "result[1]", sdy.sharding = #sdy.sharding<@mesh, []>}) {
    %0 = stablehlo.slice %arg3 [0:8, 0:4] : (tensor<8x5xi32>) -> tensor<8x4xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<8x4xi32>
    %2 = stablehlo.compare LT, %0, %1, SIGNED : (tensor<8x4xi32>, tensor<8x4xi32>) -> tensor<8x4xi1>
    %c_0 = stablehlo.constant dense<64> : tensor<i32>
    %3 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<8x4xi32>
    %4 = stablehlo.add %0, %3 : tensor<8x4xi32>
    %5 = stablehlo.select %2, %4, %0 : tensor<8x4xi1>, tensor<8x4xi32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1] : (tensor<8x4xi32>) -> tensor<8x4x1xi32>
    %7 = "stablehlo.gather"(%arg1, %6) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 16>}> : (tensor<64x16xf32>, tensor<8x4x1xi32>) -> tensor<8x4x16xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %8 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<3x8x4x16xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<3x8x4x1xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<3x8x4x1xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<3x8x4x16xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<3x8x4x32xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<3x8x4x32xf32>
    %c_7 = stablehlo.constant dense<0> : tensor<i32>
    %14:11 = stablehlo.while(%iterArg = %arg2, %iterArg_20 = %arg0, %iterArg_21 = %cst, %iterArg_22 = %c_7, %iterArg_23 = %7, %iterArg_24 = %8, %iterArg_25 = %9, %iterArg_26 = %10, %iterArg_27 = %11, %iterArg_28 = %12, %iterArg_29 = %13) : tensor<3x16x32xf32>, tensor<3x32x16xf32>, tensor<f32>, tensor<i32>, tensor<8x4x16xf32>, tensor<3x8x4x16xf32>, tensor<3x8x4x1xf32>, tensor<3x8x4x1xf32>, tensor<3x8x4x16xf32>, tensor<3x8x4x32xf32>, tensor<3x8x4x32xf32>
    cond {
      %c_30 = stablehlo.constant dense<3> : tensor<i32>
      %50 = stablehlo.compare LT, %iterArg_22, %c_30, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %50 : tensor<i1>
    } do {
      %50 = func.call @dynamic_index_in_dim(%iterArg, %iterArg_22) : (tensor<3x16x32xf32>, tensor<i32>) -> tensor<16x32xf32>
      %51 = func.call @dynamic_index_in_dim_0(%iterArg_20, %iterArg_22) : (tensor<3x32x16xf32>, tensor<i32>) -> tensor<32x16xf32>
      %52:7 = func.call @closed_call(%iterArg_21, %iterArg_23, %50, %51) : (tensor<f32>, tensor<8x4x16xf32>, tensor<16x32xf32>, tensor<32x16xf32>) -> (tensor<8x4x16xf32>, tensor<8x4x16xf32>, tensor<8x4x1xf32>, tensor<8x4x1xf32>, tensor<8x4x16xf32>, tensor<8x4x32xf32>, tensor<8x4x32xf32>)
      %53 = func.call @dynamic_update_index_in_dim(%iterArg_24, %52#1, %iterArg_22) : (tensor<3x8x4x16xf32>, tensor<8x4x16xf32>, tensor<i32>) -> tensor<3x8x4x16xf32>
      %54 = func.call @dynamic_update_index_in_dim_1(%iterArg_25, %52#2, %iterArg_22) : (tensor<3x8x4x1xf32>, tensor<8x4x1xf32>, tensor<i32>) -> tensor<3x8x4x1xf32>
      %55 = func.call @dynamic_update_index_in_dim_1(%iterArg_26, %52#3, %iterArg_22) : (tensor<3x8x4x1xf32>, tensor<8x4x1xf32>, tensor<i32>) -> tensor<3x8x4x1xf32>
      %56 = func.call @dynamic_update_index_in_dim(%iterArg_27, %52#4, %iterArg_22) : (tensor<3x8x4x16xf32>, tensor<8x4x16xf32>, tensor<i32>) -> tensor<3x8x4x16xf32>
      %57 = func.call @dynamic_update_index_in_dim_2(%iterArg_28, %52#5, %iterArg_22) : (tensor<3x8x4x32xf32>, tensor<8x4x32xf32>, tensor<i32>) -> tensor<3x8x4x32xf32>
      %58 = func.call @dynamic_update_index_in_dim_2(%iterArg_29, %52#6, %iterArg_22) : (tensor<3x8x4x32xf32>, tensor<8x4x32xf32>, tensor<i32>) -> tensor<3x8x4x32xf32>
      %c_30 = stablehlo.constant dense<1> : tensor<i32>
      %59 = stablehlo.add %iterArg_22, %c_30 : tensor<i32>
      stablehlo.return %iterArg, %iterArg_20, %iterArg_21, %59, %52#0, %53, %54, %55, %56, %57, %58 : tensor<3x16x32xf32>, tensor<3x32x16xf32>, tensor<f32>, tensor<i32>, tensor<8x4x16xf32>, tensor<3x8x4x16xf32>, tensor<3x8x4x1xf32>, tensor<3x8x4x1xf32>, tensor<3x8x4x16xf32>, tensor<3x8x4x32xf32>, tensor<3x8x4x32xf32>
    }
    %15 = stablehlo.transpose %arg1, dims = [1, 0] : (tensor<64x16xf32>) -> tensor<16x64xf32>
    %16 = stablehlo.dot_general %14#4, %15, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x4x16xf32>, tensor<16x64xf32>) -> tensor<8x4x64xf32>
    %17:3 = call @log_softmax(%16) : (tensor<8x4x64xf32>) -> (tensor<8x4x64xf32>, tensor<8x4x64xf32>, tensor<8x4x1xf32>)
    %18 = stablehlo.slice %arg3 [0:8, 1:5] : (tensor<8x5xi32>) -> tensor<8x4xi32>
    %19 = call @_one_hot(%18) : (tensor<8x4xi32>) -> tensor<8x4x64xf32>
    %20 = stablehlo.multiply %17#0, %19 : tensor<8x4x64xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_8) applies stablehlo.add across dimensions = [2] : (tensor<8x4x64xf32>, tensor<f32>) -> tensor<8x4xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %22 = stablehlo.reduce(%21 init: %cst_9) applies stablehlo.add across dimensions = [0, 1] : (tensor<8x4xf32>, tensor<f32>) -> tensor<f32>
    %cst_10 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %23 = stablehlo.divide %22, %cst_10 : tensor<f32>
    %24 = stablehlo.negate %23 : tensor<f32>
    %cst_11 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %25 = stablehlo.negate %cst_11 : tensor<f32>
    %cst_12 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %26 = stablehlo.divide %25, %cst_12 : tensor<f32>
    %27 = stablehlo.broadcast_in_dim %26, dims = [] : (tensor<f32>) -> tensor<8x4xf32>
    %28 = stablehlo.broadcast_in_dim %27, dims = [0, 1] : (tensor<8x4xf32>) -> tensor<8x4x64xf32>
    %29 = stablehlo.multiply %28, %19 : tensor<8x4x64xf32>
    %30 = call @log_softmax_3(%17#1, %17#2, %29) : (tensor<8x4x64xf32>, tensor<8x4x1xf32>, tensor<8x4x64xf32>) -> tensor<8x4x64xf32>
    %31 = stablehlo.dot_general %30, %14#4, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<8x4x64xf32>, tensor<8x4x16xf32>) -> tensor<64x16xf32>
    %32 = stablehlo.transpose %31, dims = [1, 0] : (tensor<64x16xf32>) -> tensor<16x64xf32>
    %33 = stablehlo.dot_general %30, %15, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<8x4x64xf32>, tensor<16x64xf32>) -> tensor<8x4x16xf32>
    %34 = stablehlo.transpose %32, dims = [1, 0] : (tensor<16x64xf32>) -> tensor<64x16xf32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %cst_13, dims = [] : (tensor<f32>) -> tensor<3x16x32xf32>
    %cst_14 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %36 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<f32>) -> tensor<3x32x16xf32>
    %c_15 = stablehlo.constant dense<0> : tensor<i32>
    %37:12 = stablehlo.while(%iterArg = %14#5, %iterArg_20 = %14#6, %iterArg_21 = %14#7, %iterArg_22 = %arg2, %iterArg_23 = %14#8, %iterArg_24 = %14#9, %iterArg_25 = %14#10, %iterArg_26 = %arg0, %iterArg_27 = %c_15, %iterArg_28 = %33, %iterArg_29 = %35, %iterArg_30 = %36) : tensor<3x8x4x16xf32>, tensor<3x8x4x1xf32>, tensor<3x8x4x1xf32>, tensor<3x16x32xf32>, tensor<3x8x4x16xf32>, tensor<3x8x4x32xf32>, tensor<3x8x4x32xf32>, tensor<3x32x16xf32>, tensor<i32>, tensor<8x4x16xf32>, tensor<3x16x32xf32>, tensor<3x32x16xf32>
    cond {
      %c_31 = stablehlo.constant dense<3> : tensor<i32>
      %50 = stablehlo.compare LT, %iterArg_27, %c_31, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %50 : tensor<i1>
    } do {
      %c_31 = stablehlo.constant dense<3> : tensor<i32>
      %50 = stablehlo.subtract %c_31, %iterArg_27 : tensor<i32>
      %c_32 = stablehlo.constant dense<1> : tensor<i32>
      %51 = stablehlo.subtract %50, %c_32 : tensor<i32>
      %52 = func.call @dynamic_index_in_dim_4(%iterArg, %51) : (tensor<3x8x4x16xf32>, tensor<i32>) -> tensor<8x4x16xf32>
      %53 = func.call @dynamic_index_in_dim_5(%iterArg_20, %51) : (tensor<3x8x4x1xf32>, tensor<i32>) -> tensor<8x4x1xf32>
      %54 = func.call @dynamic_index_in_dim_5(%iterArg_21, %51) : (tensor<3x8x4x1xf32>, tensor<i32>) -> tensor<8x4x1xf32>
      %55 = func.call @dynamic_index_in_dim(%iterArg_22, %51) : (tensor<3x16x32xf32>, tensor<i32>) -> tensor<16x32xf32>
      %56 = func.call @dynamic_index_in_dim_4(%iterArg_23, %51) : (tensor<3x8x4x16xf32>, tensor<i32>) -> tensor<8x4x16xf32>
      %57 = func.call @dynamic_index_in_dim_6(%iterArg_24, %51) : (tensor<3x8x4x32xf32>, tensor<i32>) -> tensor<8x4x32xf32>
      %58 = func.call @dynamic_index_in_dim_6(%iterArg_25, %51) : (tensor<3x8x4x32xf32>, tensor<i32>) -> tensor<8x4x32xf32>
      %59 = func.call @dynamic_index_in_dim_0(%iterArg_26, %51) : (tensor<3x32x16xf32>, tensor<i32>) -> tensor<32x16xf32>
      %60:3 = func.call @closed_call_7(%iterArg_28, %52, %53, %54, %55, %56, %57, %58, %59) : (tensor<8x4x16xf32>, tensor<8x4x16xf32>, tensor<8x4x1xf32>, tensor<8x4x1xf32>, tensor<16x32xf32>, tensor<8x4x16xf32>, tensor<8x4x32xf32>, tensor<8x4x32xf32>, tensor<32x16xf32>) -> (tensor<8x4x16xf32>, tensor<16x32xf32>, tensor<32x16xf32>)
      %61 = func.call @dynamic_update_index_in_dim_8(%iterArg_29, %60#1, %51) : (tensor<3x16x32xf32>, tensor<16x32xf32>, tensor<i32>) -> tensor<3x16x32xf32>
      %62 = func.call @dynamic_update_index_in_dim_9(%iterArg_30, %60#2, %51) : (tensor<3x32x16xf32>, tensor<32x16xf32>, tensor<i32>) -> tensor<3x32x16xf32>
      %c_33 = stablehlo.constant dense<1> : tensor<i32>
      %63 = stablehlo.add %iterArg_27, %c_33 : tensor<i32>
      stablehlo.return %iterArg, %iterArg_20, %iterArg_21, %iterArg_22, %iterArg_23, %iterArg_24, %iterArg_25, %iterArg_26, %63, %60#0, %61, %62 : tensor<3x8x4x16xf32>, tensor<3x8x4x1xf32>, tensor<3x8x4x1xf32>, tensor<3x16x32xf32>, tensor<3x8x4x16xf32>, tensor<3x8x4x32xf32>, tensor<3x8x4x32xf32>, tensor<3x32x16xf32>, tensor<i32>, tensor<8x4x16xf32>, tensor<3x16x32xf32>, tensor<3x32x16xf32>
    }
    %cst_16 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %38 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f32>) -> tensor<64x16xf32>
    %39 = "stablehlo.scatter"(%38, %6, %37#9) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg4: tensor<f32>, %arg5: tensor<f32>):
      %50 = stablehlo.add %arg4, %arg5 : tensor<f32>
      stablehlo.return %50 : tensor<f32>
    }) : (tensor<64x16xf32>, tensor<8x4x1xi32>, tensor<8x4x16xf32>) -> tensor<64x16xf32>
    %40 = stablehlo.add %34, %39 : tensor<64x16xf32>
    %cst_17 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %41 = stablehlo.broadcast_in_dim %cst_17, dims = [] : (tensor<f32>) -> tensor<3x32x16xf32>
    %42 = stablehlo.multiply %41, %37#11 : tensor<3x32x16xf32>
    %43 = stablehlo.subtract %arg0, %42 : tensor<3x32x16xf32>
    %cst_18 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %44 = stablehlo.broadcast_in_dim %cst_18, dims = [] : (tensor<f32>) -> tensor<64x16xf32>
    %45 = stablehlo.multiply %44, %40 : tensor<64x16xf32>
    %46 = stablehlo.subtract %arg1, %45 : tensor<64x16xf32>
    %cst_19 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %47 = stablehlo.broadcast_in_dim %cst_19, dims = [] : (tensor<f32>) -> tensor<3x16x32xf32>
    %48 = stablehlo.multiply %47, %37#10 : tensor<3x16x32xf32>
    %49 = stablehlo.subtract %arg2, %48 : tensor<3x16x32xf32>
    return %43, %46, %49, %24 : tensor<3x32x16xf32>, tensor<64x16xf32>, tensor<3x16x32xf32>, tensor<f32>
  }
  func.func private @dynamic_index_in_dim(%arg0: tensor<3x16x32xf32>, %arg1: tensor<i32>) -> tensor<16x32xf32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, sizes = [1, 16, 32] : (tensor<3x16x32xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x16x32xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x16x32xf32>) -> tensor<16x32xf32>
    return %1 : tensor<16x32xf32>
  }
  func.func private @dynamic_index_in_dim_0(%arg0: tensor<3x32x16xf32>, %arg1: tensor<i32>) -> tensor<32x16xf32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, sizes = [1, 32, 16] : (tensor<3x32x16xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x16xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x32x16xf32>) -> tensor<32x16xf32>
    return %1 : tensor<32x16xf32>
  }
  func.func private @closed_call(%arg0: tensor<f32>, %arg1: tensor<8x4x16xf32>, %arg2: tensor<16x32xf32>, %arg3: tensor<32x16xf32>) -> (tensor<8x4x16xf32>, tensor<8x4x16xf32>, tensor<8x4x1xf32>, tensor<8x4x1xf32>, tensor<8x4x16xf32>, tensor<8x4x32xf32>, tensor<8x4x32xf32>) {
    %0 = stablehlo.multiply %arg1, %arg1 : tensor<8x4x16xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<8x4x16xf32>, tensor<f32>) -> tensor<8x4xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<8x4xf32>) -> tensor<8x4x1xf32>
    %cst_0 = stablehlo.constant dense<1.600000e+01> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8x4x1xf32>
    %4 = stablehlo.divide %2, %3 : tensor<8x4x1xf32>
    %cst_1 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<8x4x1xf32>
    %6 = stablehlo.add %4, %5 : tensor<8x4x1xf32>
    %7 = stablehlo.rsqrt %6 : tensor<8x4x1xf32>
    %8 = stablehlo.divide %7, %6 : tensor<8x4x1xf32>
    %cst_2 = stablehlo.constant dense<-5.000000e-01> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<8x4x1xf32>
    %10 = stablehlo.multiply %9, %8 : tensor<8x4x1xf32>
    %11 = stablehlo.broadcast_in_dim %7, dims = [0, 1, 2] : (tensor<8x4x1xf32>) -> tensor<8x4x16xf32>
    %12 = stablehlo.multiply %arg1, %11 : tensor<8x4x16xf32>
    %13 = stablehlo.dot_general %12, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x4x16xf32>, tensor<16x32xf32>) -> tensor<8x4x32xf32>
    %14 = stablehlo.tanh %13 : tensor<8x4x32xf32>
    %15 = stablehlo.broadcast_in_dim %arg0, dims = [] : (tensor<f32>) -> tensor<8x4x32xf32>
    %16 = stablehlo.subtract %15, %14 : tensor<8x4x32xf32>
    %17 = stablehlo.dot_general %14, %arg3, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x4x32xf32>, tensor<32x16xf32>) -> tensor<8x4x16xf32>
    %18 = stablehlo.add %arg1, %17 : tensor<8x4x16xf32>
    return %18, %arg1, %10, %7, %12, %14, %16 : tensor<8x4x16xf32>, tensor<8x4x16xf32>, tensor<8x4x1xf32>, tensor<8x4x1xf32>, tensor<8x4x16xf32>, tensor<8x4x32xf32>, tensor<8x4x32xf32>
  }
  func.func private @dynamic_update_index_in_dim(%arg0: tensor<3x8x4x16xf32>, %arg1: tensor<8x4x16xf32>, %arg2: tensor<i32>) -> tensor<3x8x4x16xf32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2, 3] : (tensor<8x4x16xf32>) -> tensor<1x8x4x16xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c, %c_0, %c_1 : (tensor<3x8x4x16xf32>, tensor<1x8x4x16xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x8x4x16xf32>
    return %1 : tensor<3x8x4x16xf32>
  }
  func.func private @dynamic_update_index_in_dim_1(%arg0: tensor<3x8x4x1xf32>, %arg1: tensor<8x4x1xf32>, %arg2: tensor<i32>) -> tensor<3x8x4x1xf32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2, 3] : (tensor<8x4x1xf32>) -> tensor<1x8x4x1xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c, %c_0, %c_1 : (tensor<3x8x4x1xf32>, tensor<1x8x4x1xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x8x4x1xf32>
    return %1 : tensor<3x8x4x1xf32>
  }
  func.func private @dynamic_update_index_in_dim_2(%arg0: tensor<3x8x4x32xf32>, %arg1: tensor<8x4x32xf32>, %arg2: tensor<i32>) -> tensor<3x8x4x32xf32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2, 3] : (tensor<8x4x32xf32>) -> tensor<1x8x4x32xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c, %c_0, %c_1 : (tensor<3x8x4x32xf32>, tensor<1x8x4x32xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x8x4x32xf32>
    return %1 : tensor<3x8x4x32xf32>
  }
  func.func private @log_softmax(%arg0: tensor<8x4x64xf32>) -> (tensor<8x4x64xf32>, tensor<8x4x64xf32>, tensor<8x4x1xf32>) {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [2] : (tensor<8x4x64xf32>, tensor<f32>) -> tensor<8x4xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8x4xf32>
    %2 = stablehlo.maximum %1, %0 : tensor<8x4xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<8x4xf32>) -> tensor<8x4x1xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1, 2] : (tensor<8x4x1xf32>) -> tensor<8x4x64xf32>
    %5 = stablehlo.subtract %arg0, %4 : tensor<8x4x64xf32>
    %6 = stablehlo.exponential %5 : tensor<8x4x64xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<8x4x64xf32>, tensor<f32>) -> tensor<8x4xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<8x4xf32>) -> tensor<8x4x1xf32>
    %9 = stablehlo.log %8 : tensor<8x4x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<8x4x1xf32>) -> tensor<8x4x64xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<8x4x64xf32>
    return %11, %6, %8 : tensor<8x4x64xf32>, tensor<8x4x64xf32>, tensor<8x4x1xf32>
  }
  func.func private @_one_hot(%arg0: tensor<8x4xi32>) -> tensor<8x4x64xf32> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [0, 1] : (tensor<8x4xi32>) -> tensor<8x4x1xi32>
    %1 = stablehlo.iota dim = 2 : tensor<1x1x64xi32>
    %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1, 2] : (tensor<8x4x1xi32>) -> tensor<8x4x64xi32>
    %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2] : (tensor<1x1x64xi32>) -> tensor<8x4x64xi32>
    %4 = stablehlo.compare EQ, %2, %3, SIGNED : (tensor<8x4x64xi32>, tensor<8x4x64xi32>) -> tensor<8x4x64xi1>
    %5 = stablehlo.convert %4 : (tensor<8x4x64xi1>) -> tensor<8x4x64xf32>
    return %5 : tensor<8x4x64xf32>
  }
  func.func private @log_softmax_3(%arg0: tensor<8x4x64xf32>, %arg1: tensor<8x4x1xf32>, %arg2: tensor<8x4x64xf32>) -> tensor<8x4x64xf32> {
    %0 = stablehlo.negate %arg2 : tensor<8x4x64xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<8x4x64xf32>, tensor<f32>) -> tensor<8x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<8x4xf32>) -> tensor<8x4x1xf32>
    %3 = stablehlo.divide %2, %arg1 : tensor<8x4x1xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst_0) applies stablehlo.add across dimensions = [2] : (tensor<8x4x1xf32>, tensor<f32>) -> tensor<8x4xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1] : (tensor<8x4xf32>) -> tensor<8x4x64xf32>
    %6 = stablehlo.multiply %5, %arg0 : tensor<8x4x64xf32>
    %7 = stablehlo.add %arg2, %6 : tensor<8x4x64xf32>
    return %7 : tensor<8x4x64xf32>
  }
  func.func private @dynamic_index_in_dim_4(%arg0: tensor<3x8x4x16xf32>, %arg1: tensor<i32>) -> tensor<8x4x16xf32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, %c_1, sizes = [1, 8, 4, 16] : (tensor<3x8x4x16xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x8x4x16xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x8x4x16xf32>) -> tensor<8x4x16xf32>
    return %1 : tensor<8x4x16xf32>
  }
  func.func private @dynamic_index_in_dim_5(%arg0: tensor<3x8x4x1xf32>, %arg1: tensor<i32>) -> tensor<8x4x1xf32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, %c_1, sizes = [1, 8, 4, 1] : (tensor<3x8x4x1xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x8x4x1xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x8x4x1xf32>) -> tensor<8x4x1xf32>
    return %1 : tensor<8x4x1xf32>
  }
  func.func private @dynamic_index_in_dim_6(%arg0: tensor<3x8x4x32xf32>, %arg1: tensor<i32>) -> tensor<8x4x32xf32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, %c_1, sizes = [1, 8, 4, 32] : (tensor<3x8x4x32xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x8x4x32xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x8x4x32xf32>) -> tensor<8x4x32xf32>
    return %1 : tensor<8x4x32xf32>
  }
  func.func private @closed_call_7(%arg0: tensor<8x4x16xf32>, %arg1: tensor<8x4x16xf32>, %arg2: tensor<8x4x1xf32>, %arg3: tensor<8x4x1xf32>, %arg4: tensor<16x32xf32>, %arg5: tensor<8x4x16xf32>, %arg6: tensor<8x4x32xf32>, %arg7: tensor<8x4x32xf32>, %arg8: tensor<32x16xf32>) -> (tensor<8x4x16xf32>, tensor<16x32xf32>, tensor<32x16xf32>) {
    %0 = stablehlo.dot_general %arg0, %arg6, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<8x4x16xf32>, tensor<8x4x32xf32>) -> tensor<16x32xf32>
    %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<16x32xf32>) -> tensor<32x16xf32>
    %2 = stablehlo.dot_general %arg0, %arg8, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<8x4x16xf32>, tensor<32x16xf32>) -> tensor<8x4x32xf32>
    %3 = stablehlo.multiply %2, %arg7 : tensor<8x4x32xf32>
    %4 = stablehlo.multiply %3, %arg6 : tensor<8x4x32xf32>
    %5 = stablehlo.add %3, %4 : tensor<8x4x32xf32>
    %6 = stablehlo.dot_general %5, %arg5, contracting_dims = [0, 1] x [0, 1], precision = [DEFAULT, DEFAULT] : (tensor<8x4x32xf32>, tensor<8x4x16xf32>) -> tensor<32x16xf32>
    %7 = stablehlo.transpose %6, dims = [1, 0] : (tensor<32x16xf32>) -> tensor<16x32xf32>
    %8 = stablehlo.dot_general %5, %arg4, contracting_dims = [2] x [1], precision = [DEFAULT, DEFAULT] : (tensor<8x4x32xf32>, tensor<16x32xf32>) -> tensor<8x4x16xf32>
    %9 = stablehlo.multiply %arg1, %8 : tensor<8x4x16xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %10 = stablehlo.reduce(%9 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<8x4x16xf32>, tensor<f32>) -> tensor<8x4xf32>
    %11 = stablehlo.reshape %10 : (tensor<8x4xf32>) -> tensor<8x4x1xf32>
    %12 = stablehlo.broadcast_in_dim %arg3, dims = [0, 1, 2] : (tensor<8x4x1xf32>) -> tensor<8x4x16xf32>
    %13 = stablehlo.multiply %8, %12 : tensor<8x4x16xf32>
    %14 = stablehlo.add %arg0, %13 : tensor<8x4x16xf32>
    %15 = stablehlo.multiply %11, %arg2 : tensor<8x4x1xf32>
    %cst_0 = stablehlo.constant dense<1.600000e+01> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8x4x1xf32>
    %17 = stablehlo.divide %15, %16 : tensor<8x4x1xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %18 = stablehlo.reduce(%17 init: %cst_1) applies stablehlo.add across dimensions = [2] : (tensor<8x4x1xf32>, tensor<f32>) -> tensor<8x4xf32>
    %19 = stablehlo.broadcast_in_dim %18, dims = [0, 1] : (tensor<8x4xf32>) -> tensor<8x4x16xf32>
    %20 = stablehlo.multiply %arg1, %19 : tensor<8x4x16xf32>
    %21 = stablehlo.add %14, %20 : tensor<8x4x16xf32>
    %22 = stablehlo.multiply %19, %arg1 : tensor<8x4x16xf32>
    %23 = stablehlo.add %21, %22 : tensor<8x4x16xf32>
    return %23, %7, %1 : tensor<8x4x16xf32>, tensor<16x32xf32>, tensor<32x16xf32>
  }
  func.func private @dynamic_update_index_in_dim_8(%arg0: tensor<3x16x32xf32>, %arg1: tensor<16x32xf32>, %arg2: tensor<i32>) -> tensor<3x16x32xf32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2] : (tensor<16x32xf32>) -> tensor<1x16x32xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c, %c_0 : (tensor<3x16x32xf32>, tensor<1x16x32xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x16x32xf32>
    return %1 : tensor<3x16x32xf32>
  }
  func.func private @dynamic_update_index_in_dim_9(%arg0: tensor<3x32x16xf32>, %arg1: tensor<32x16xf32>, %arg2: tensor<i32>) -> tensor<3x32x16xf32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2] : (tensor<32x16xf32>) -> tensor<1x32x16xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c, %c_0 : (tensor<3x32x16xf32>, tensor<1x32x16xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x32x16xf32>
    return %1 : tensor<3x32x16xf32>
  }
}
