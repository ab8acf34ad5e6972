!t = tensor<8x8xf32>
#place = loc("model.py":1:2)
module @outer attributes {acme.note = "{ func.func // é"} {
  shard.grid @grid(shape = 2x2)
  func.func private @external(!t) -> !t
  func.func @looped(%x: !t, %flag: i1) -> (!t, !t) {
    %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
    %columns = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
    %xs = shard.shard %x to %rows : !t
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %weights = arith.constant dense_resource<blob> : tensor<2xf32>
    %pair:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %xs, %b = %xs) -> (!t, !t) {
      %next = math.exp %a : !t
      scf.yield %next, %a : !t, !t
    }
    %chosen = scf.if %flag -> (!t) {
      %next = math.tanh %pair#0 : !t
      scf.yield %next : !t
    } else {
      scf.yield %pair#1 : !t
    }
    %odd = "acme.shuffle"(%chosen) : (!t) -> !t loc(#place)
    %again = "acme.shuffle"(%chosen) : (!t) -> !t
    %far = func.call @external(%odd) : (!t) -> !t
    %turned = shard.shard %chosen to %columns annotate_for_users : !t
    %sum = arith.addf %turned, %again : !t
    return %far, %sum : !t, !t
  } loc(#place)
  func.func @branches(%x: f32, %flag: i1) -> f32 {
    %minus = arith.negf %x : f32
    %twice = arith.addf %x, %x : f32
    cf.cond_br %flag, ^left, ^right
  ^left:
    return %minus : f32
  ^right:
    %half = arith.subf %twice, %x : f32
    return %half : f32
  }
  func.func @pointer() -> ((f32) -> f32) {
    %target = func.constant @target : (f32) -> f32
    return %target : (f32) -> f32
  }
  func.func private @target(%x: f32) -> f32 {
    return %x : f32
  }
  func.func @explicit(%x: tensor<4xf32>) -> tensor<4xf32> {
    %a = shard.all_reduce %x on @grid grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>
    %b = shard.all_reduce %x on @grid grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>
    %c = arith.addf %a, %b : tensor<4xf32>
    return %c : tensor<4xf32>
  }
  module @inner {
    shard.grid @grid(shape = 4)
    "func.func"() <{function_type = (!t) -> !t, sym_name = "looped"}> ({
    ^bb0(%x: !t):
      %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
      %xs = shard.shard %x to %rows : !t
      %y = "math.exp"(%xs) : (!t) -> !t
      "func.return"(%y) : (!t) -> ()
    }) : () -> ()
  }
}
{-#
  dialect_resources: {
    builtin: {
      blob: "0x040000000000803F00000040"
    }
  }
#-}
