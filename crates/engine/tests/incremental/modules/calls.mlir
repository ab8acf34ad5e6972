#identity = affine_map<(d0, d1) -> (d0, d1)>
shard.grid @grid(shape = 2x2)
shard.grid @line(shape = 4)

func.func private @activate(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %b = math.exp %a : tensor<8x8xf32>
  %c = arith.addf %a, %b : tensor<8x8xf32>
  return %c : tensor<8x8xf32>
}

func.func @main(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %columns = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %xs = shard.shard %x to %rows : tensor<8x8xf32>
  %ws = shard.shard %w to %columns : tensor<8x8xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x8xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
  %product = linalg.matmul ins(%xs, %ws : tensor<8x8xf32>, tensor<8x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  %y = call @activate(%product) : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// Doubles each element.
func.func @scale(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %rows = shard.sharding @line split_axes = [[0]] : !shard.sharding
  %xs = shard.shard %x to %rows : tensor<8x8xf32>
  %empty = tensor.empty() : tensor<8x8xf32>
  %y = linalg.generic {indexing_maps = [#identity, #identity], iterator_types = ["parallel", "parallel"]} ins(%xs : tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %factor = arith.constant 2.0 : f32
    %scaled = arith.mulf %in, %factor : f32
    linalg.yield %scaled : f32
  } -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

func.func @squash(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %rows = shard.sharding @grid split_axes = [[0, 1]] : !shard.sharding
  %xs = shard.shard %x to %rows : tensor<8x8xf32>
  %y = math.tanh %xs : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}
