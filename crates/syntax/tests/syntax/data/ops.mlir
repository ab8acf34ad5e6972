#kn = affine_map<(d0, d1, d2) -> (d2, d1)>
#km = affine_map<(d0, d1, d2) -> (d2, d0)>
#mn = affine_map<(d0, d1, d2) -> (d0, d1)>
!m = tensor<4x4xf32>
!v = tensor<4xf32>
module @ops attributes {ext.note = "a \22quoted\22 caf\C3\A9", ext.other = #ext.thing<[1, "}>"], (i1) -> i1>} {
  func.func private @declared(i32 {ext.flag}) -> (i32 {ext.count = 1 : i64})
  func.func @scalars(%x: f32, %n: i32, %i: index, %c: i1, %v: !v, %mask: tensor<4xi1>) -> f32 attributes {ext.entry} {
    %third = arith.constant 0.333333343 : f32
    %small = arith.constant -1.23456784E-5 : f32
    %low = arith.constant 0xFF800000 : f32
    %tiny = arith.constant 1.500000e+00 : f8E4M3FN
    %list = arith.constant dense<[1, 2]> : tensor<2xi8>
    %sum = arith.addf %x, %third fastmath<nnan,ninf> : f32
    %half = arith.truncf %x toward_zero : f32 to f16
    %twice = arith.addi %n, %n overflow<nsw, nuw> : i32
    %one = arith.divsi %n, %n exact : i32
    %word, %carry = arith.addui_extended %n, %n : i32, i1
    %less = arith.cmpf olt, %v, %v : !v
    %either = arith.select %c, %v, %v : !v
    %each = arith.select %mask, %v, %v : tensor<4xi1>, !v
    %kept = math.clampf %x to [%low, %third] : f32
    %power = math.fpowi %x, %n : f32, i32
    %nan = math.isnan %v : !v
    %seven = index.constant 7
    %yes = index.bool.constant true
    %below = index.cmp slt(%i, %seven)
    %next = index.add %i, %seven
    %place = affine.apply affine_map<(d0)[s0] -> (d0 + (d0 floordiv 2) * 3 - s0 * 2 - d0 mod 4 - 3)>(%i)[%next]
    %flat = affine.linearize_index disjoint [%i, %next] by (2, %seven) : index
    %unbounded = affine.linearize_index [%i, %next] by (3) : index
    %f = constant @declared : (i32) -> i32
    %called = call_indirect %f(%n) : (i32) -> i32
    %cast = builtin.unrealized_conversion_cast %n : i32 to f32
    %any = "ext.op"(%x) <{size = 3 : i8}> ({
    ^bb0(%inner: f32):
      "ext.end"(%inner) : (f32) -> ()
    }) {extra = [1, 2.500000e+00, unit, @a::@b]} : (f32) -> !ext.handle<1>
    return %sum : f32
  }
  func.func @tensors(%m: !m, %v: !v, %x: f32, %i: index) {
    %empty = tensor.empty(%i) : tensor<?x4xf32>
    %size = tensor.dim %empty, %i : tensor<?x4xf32>
    %item = tensor.extract %m[%i, %i] : !m
    %row = tensor.extract_slice %m[%i, 0] [1, 4] [1, 1] : !m to !v
    %back = tensor.insert_slice %row into %m[0, %i] [4, 1] [1, 1] : !v into !m
    %square = tensor.expand_shape %v [[0, 1]] output_shape [2, 2] : !v into tensor<2x2xf32>
    %long = tensor.concat dim(0) %v, %v : (!v, !v) -> tensor<8xf32>
    %same = tensor.splat %x[%i] : tensor<?xf32>
    %padded = tensor.pad %v nofold low[1] high[%i] {
    ^bb0(%j: index):
      tensor.yield %x : f32
    } : !v to tensor<?xf32>
    %product = linalg.matmul ins(%m, %m : !m, !m) outs(%m : !m) -> !m
    %turned = linalg.matmul indexing_maps = [#km, #kn, #mn] ins(%m, %m : !m, !m) outs(%m : !m) -> !m
    %added = linalg.elementwise kind=#linalg.elementwise_kind<add> ins(%m, %m : !m, !m) outs(%m : !m) -> !m
    %mapped = linalg.map { math.exp } ins(%m : !m) outs(%m : !m)
    %rest = linalg.reduce { arith.subf } ins(%m : !m) outs(%v : !v) dimensions = [1]
    %sums = linalg.reduce ins(%m : !m) outs(%v : !v) dimensions = [1]
      (%in: f32, %init: f32) {
        %s = arith.addf %in, %init : f32
        linalg.yield %s : f32
      }
    %flipped = linalg.transpose ins(%m : !m) outs(%m : !m) permutation = [1, 0]
    %soft = linalg.softmax dimension(1) ins(%m : !m) outs(%m : !m) -> !m
    %tiles = tensor.empty() : tensor<2x3xf32>
    %packed = linalg.pack %v padding_value(%x : f32) inner_dims_pos = [0] inner_tiles = [3] into %tiles : !v -> tensor<2x3xf32>
    %loop = linalg.generic {doc = "copy", indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%v : !v) attrs = {ext.flag} {
    ^bb0(%out: f32):
      %k = linalg.index 0 : index
      linalg.yield %out : f32
    } -> !v
    %shape = tosa.const_shape {values = dense<16> : tensor<1xindex>} : () -> !tosa.shape<1>
    %weights = "tosa.const"() <{values = dense_resource<weights> : tensor<2xi8>}> : () -> tensor<2xi8>
    %most = tosa.maximum %m, %m {nan_mode = IGNORE} : (!m, !m) -> !m
    return
  }
  func.func @control(%n: i32, %i: index, %c: i1, %x: f32, %v: !v) {
    %last = scf.for unsigned %j = %n to %n step %n iter_args(%kept = %x) -> (f32) : i32 {
      scf.yield %kept : f32
    }
    scf.if %c {
      %r = func.call @declared(%n) : (i32) -> i32
    } else {
    }
    %end = scf.while (%count = %n) : (i32) -> i32 {
      scf.condition(%c) %count : i32
    } do {
    ^bb0(%count: i32):
      scf.yield %count : i32
    }
    %all = scf.forall (%j) in (4) shared_outs(%out = %v) -> (!v) {
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %v into %out[0] [4] [1] : !v into !v
      }
    }
    scf.forall (%j) = (1) to (%i) step (2) {
    }
    %total = scf.parallel (%j) = (%i) to (%i) step (%i) init (%x) -> f32 {
      scf.reduce(%x : f32) {
      ^bb0(%left: f32, %right: f32):
        scf.reduce.return %left : f32
      }
    }
    %chosen = scf.index_switch %i -> i32
    case 3 {
      scf.yield %end : i32
    }
    default {
      scf.yield %n : i32
    }
    cf.assert %c, "never"
    cf.switch %n : i32, [
      default: ^bb2,
      4: ^bb2
    ]
  ^bb1(%again: i32):
    cf.cond_br %later, ^bb1(%again : i32), ^bb3
  ^bb2:
    %later = arith.cmpi eq, %n, %n : i32
    cf.br ^bb1(%n : i32)
  ^bb3:
    return
  }
  shard.grid @grid(shape = 2x?)
  func.func @collectives(%m: !m, %i: index, %halo: i64, %offset: i64) {
    %halos = shard.sharding @grid split_axes = [[0], []] halo_sizes = [1, %halo] : !shard.sharding
    %uneven = shard.sharding @grid split_axes = [[0]] sharded_dims_offsets = [0, %offset, 4] : !shard.sharding
    %noted = shard.shard %m to %halos annotate_for_users : !m
    %asked = shard.get_sharding %m : !m -> !shard.sharding
    %rows, %columns = shard.grid_shape @grid : index, index
    %row = shard.process_multi_index on @grid axes = [0] : index
    %me = shard.process_linear_index on @grid : index
    %down, %up = shard.neighbors_linear_indices on @grid[%i, %i] split_axes = [0] : index, index
    %height, %width = shard.shard_shape dims = [4, %i] sharding = %halos device = [%i] : index, index
    %whole = shard.all_gather %m on @grid grid_axes = [0] gather_axis = 0 : !m -> tensor<8x4xf32>
    %most = shard.all_reduce %m on @grid reduction = max : !m -> !m
    %part = shard.all_slice %m on @grid grid_axes = [0] slice_axis = 1 : !m -> tensor<4x2xf32>
    %moved = shard.all_to_all %m on @grid grid_axes = [0] split_axis = 0 concat_axis = 1 : !m -> tensor<2x8xf32>
    %copy = shard.broadcast %m on @grid grid_axes = [0] root = [%i] : (!m, index) -> !m
    %root = shard.gather %m on @grid grid_axes = [0] gather_axis = 0 root = [0] : (!m) -> tensor<8x4xf32>
    %sent = shard.send %m on @grid grid_axes = [0] destination = [1] : (!m) -> !m
    %got = shard.recv %m on @grid grid_axes = [0] : (!m) -> !m
    %sum = shard.reduce %m on @grid grid_axes = [0] root = [0] : (!m) -> !m
    %share = shard.reduce_scatter %m on @grid grid_axes = [0] scatter_axis = 0 : !m -> tensor<2x4xf32>
    %dealt = shard.scatter %m on @grid grid_axes = [0] scatter_axis = 0 root = [0] : (!m) -> tensor<2x4xf32>
    %next = shard.shift %m on @grid grid_axes = [0] shift_axis = 0 offset = -1 rotate : !m -> !m
    %fresh = shard.update_halo %m on @grid split_axes = [[0]] halo_sizes = [1, 1] : !m
    return
  }
  ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
  func.func @beside_linalg(%m: !m, %v: !v, %at: tensor<4x1xi32>) {
    %seed = ml_program.global_load @seed : tensor<i64>
    ml_program.global_store @seed = %seed : tensor<i64>
    %mixed = tm_tensor.attention ins(%m, %m, %m : !m, !m, !m) outs(%m : !m) -> !m
    %sums, %total = tm_tensor.scan dimension(1) inclusive(true) ins(%m : !m) outs(%m, %v : !m, !v) {
    ^bb0(%a: f32, %b: f32):
      tm_tensor.yield %a : f32
    } -> !m, !v
    %set = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true) ins(%m, %at : !m, tensor<4x1xi32>) outs(%m : !m) {
    ^bb0(%a: f32, %b: f32):
      tm_tensor.yield %a : f32
    } -> !m
    %put = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%m, %at : !m, tensor<4x1xi32>) outs(%m : !m) {
    ^bb0(%a: f32, %b: f32):
      iree_linalg_ext.yield %a : f32
    } -> !m
    return
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x0100000007F9"
    }
  }
#-}
