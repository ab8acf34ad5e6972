// A callee gets one copy for each boundary, and equal copies merge.
// most bytes: 0
shard.grid @grid(shape = 2)

func.func @main(%a_in: tensor<4x6xf32>, %b_in: tensor<4x6xf32>) -> (tensor<4x6xf32>, tensor<4x6xf32>) {
  %a_layout = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %a = shard.shard %a_in to %a_layout : tensor<4x6xf32>
  %b_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %b = shard.shard %b_in to %b_layout : tensor<4x6xf32>
  %p = call @activate(%a) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %q = call @activate(%b) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %r = call @activate(%p) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %layout0 = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %result0 = shard.shard %r to %layout0 annotate_for_users : tensor<4x6xf32>
  %layout1 = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %result1 = shard.shard %q to %layout1 annotate_for_users : tensor<4x6xf32>
  return %result0, %result1 : tensor<4x6xf32>, tensor<4x6xf32>
}

func.func private @activate(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %y = math.tanh %x : tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}
