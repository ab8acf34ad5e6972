!m = tensor<4x4xf32>
!v = tensor<4xf32>
!s = tensor<f32>
!i = tensor<i32>
!c = tensor<4xcomplex<f32>>
!image = tensor<1x8x2xf32>
module @jit_step attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["x"=2, "y"=4]>
  sdy.mesh @turned = <["z"=2], device_ids=[1, 0]>
  func.func public @main(%m: !m {sdy.sharding = #sdy.sharding<@mesh, [{"x", ?}p1, {"y":(2)2}], replicated={"y":(1)2}>}, %v: !v, %i: !i) -> (!m {sdy.sharding = #sdy.sharding<mesh<["a"=8]>, [{?}, {}], unreduced={"a"}>}) {
    %zero = stablehlo.constant dense<0.000000e+00> : !s
    %tiny = stablehlo.constant dense<[0.5, 448.0]> : tensor<2xf8E4M3FN>
    %nibbles = stablehlo.iota dim = 0 : tensor<4xui4>
    %wide = stablehlo.convert %tiny : (tensor<2xf8E4M3FN>) -> tensor<2xbf16>
    %sum = stablehlo.add %m, %m {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"x", "y"}, {}]>]>} : !m
    %less = stablehlo.compare LT, %m, %sum, TOTALORDER : (!m, !m) -> tensor<4x4xi1>
    %either = stablehlo.select %less, %m, %sum : tensor<4x4xi1>, !m
    %kept = stablehlo.clamp %zero, %m, %zero : (!s, !m, !s) -> !m
    %rounded = stablehlo.reduce_precision %m, format = e5m10 : !m
    %both = stablehlo.complex %v, %v : (!v, !v) -> !c
    %waves = stablehlo.fft %both, type = IFFT, length = [4] : (!c) -> !c
    %square = chlo.square %m : !m -> !m
    %shifted = chlo.broadcast_add %m, %v {broadcast_dimensions = array<i64: 0>} : (!m, !v) -> !m
    %best, %where = chlo.top_k(%v, k = 2) : !v -> (tensor<2xf32>, tensor<2xi32>)
    %rows = stablehlo.broadcast_in_dim %v, dims = [1] : (!v) -> !m
    %flipped = stablehlo.transpose %m, dims = [1, 0] : (!m) -> !m
    %backwards = stablehlo.reverse %m, dims = [0] : !m
    %some = stablehlo.slice %m [0:4:2, 1:2] : (!m) -> tensor<2x1xf32>
    %row = stablehlo.dynamic_slice %m, %i, %i, sizes = [1, 4] : (!m, !i, !i) -> tensor<1x4xf32>
    %back = stablehlo.dynamic_update_slice %m, %row, %i, %i : (!m, tensor<1x4xf32>, !i, !i) -> !m
    %long = stablehlo.concatenate %v, %v, dim = 0 : (!v, !v) -> tensor<8xf32>
    %spaced = stablehlo.pad %v, %zero, low = [-1], high = [2], interior = [1] : (!v, !s) -> tensor<8xf32>
    %dots = stablehlo.dot_general %m, %m, batching_dims = [0] x [1], contracting_dims = [1] x [0], precision = [HIGH, DEFAULT] : (!m, !m) -> !v
    %fast = stablehlo.dot_general %m, %v, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (!m, !v) -> !v
    %named = stablehlo.einsum %m, %v, config = "ab,b->a" : (!m, !v) -> !v
    %image = stablehlo.reshape %m : (!m) -> !image
    %kernel = stablehlo.reshape %m : (!m) -> tensor<4x2x2xf32>
    %blurred = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, f]x[o, i, 0]->[b, f, 0], window = {stride = [2], pad = [[1, 0]], rhs_dilate = [3], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!image, tensor<4x2x2xf32>) -> tensor<1x4x3xf32>
    %picked = "stablehlo.gather"(%m, %where) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 4>}> : (!m, tensor<2xi32>) -> tensor<2x4xf32>
    %put = "stablehlo.scatter"(%m, %where, %picked) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%old: !s, %new: !s):
      stablehlo.return %new : !s
    }) : (!m, tensor<2xi32>, tensor<2x4xf32>) -> !m
    %totals = stablehlo.reduce(%m init: %zero) applies stablehlo.add across dimensions = [1] : (!m, !s) -> !v
    %first, %place = stablehlo.reduce(%best init: %zero), (%where init: %i) across dimensions = [0] : (tensor<2xf32>, tensor<2xi32>, !s, !i) -> (!s, !i)
     reducer(%a: !s, %b: !s) (%j: !i, %k: !i) {
      stablehlo.return %a, %k : !s, !i
    }
    %count, %last = stablehlo.while(%n = %i, %state = %v) : !i, !v
    cond {
      %more = stablehlo.compare LT, %n, %i : (!i, !i) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      stablehlo.return %n, %state : !i, !v
    }
    %token = stablehlo.after_all : !stablehlo.token
    %pair = stablehlo.tuple %v, %token : tuple<!v, !stablehlo.token>
    %again = stablehlo.get_tuple_element %pair[0] : (tuple<!v, !stablehlo.token>) -> !v
    %held, %too = stablehlo.optimization_barrier %m, %v : !m, !v
    %solved = stablehlo.custom_call @solve(%m) {sdy.sharding_rule = #sdy.op_sharding_rule<([ij, k])->([ij]) {i=2, j=2, k=4} reduction={k} need_replication={j}, custom>} : (!m) -> !v
    %packed = stablehlo.composite "my.identity" %v {decomposition = @identity} : (!v) -> !v
    %bound = sdy.sharding_constraint %m <@turned, [{}, {"z"}]> : !m
    sdy.sharding_group %m group_id=3 : !m
    %guarded = sdy.propagation_barrier %m allowed_direction=BACKWARD : !m
    %whole = sdy.all_gather [{}, {"z"}] %bound out_sharding=<@turned, [{}, {}]> : !m
    %local = sdy.manual_computation(%m) in_shardings=[<@mesh, [{"x"}, {?}]>] out_shardings=[<@mesh, [{}, {"y"}]>] manual_axes={"x"} (%half: tensor<2x4xf32>) {
      %me = stablehlo.partition_id : tensor<ui32>
      %all = "stablehlo.all_gather"(%half) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "x">]>, use_global_device_ids}> : (tensor<2x4xf32>) -> !m
      sdy.return %all : !m
    } : (!m) -> !m
    return %local : !m
  }
  func.func private @identity(%v: !v) -> !v {
    return %v : !v
  }
}
