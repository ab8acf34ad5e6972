shard.grid @grid(shape = 2x2)
func.func private @leaf(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %b = math.exp %a : tensor<8x8xf32>
  return %b : tensor<8x8xf32>
}
func.func @middle(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %b = call @leaf(%a) : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %c = math.tanh %b : tensor<8x8xf32>
  return %c : tensor<8x8xf32>
}
func.func @main(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>, %v: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %0 = shard.shard %x to %columns : tensor<8x8xf32>
  %1 = shard.shard %w to %rows : tensor<8x8xf32>
  %2 = shard.shard %v to %rows : tensor<8x8xf32>
  %zero = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : tensor<8x8xf32>
  %3 = tensor.empty() : tensor<8x8xf32>
  %4 = linalg.fill ins(%zero : f32) outs(%3 : tensor<8x8xf32>) -> tensor<8x8xf32>
  %5 = linalg.matmul ins(%0, %1 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%4 : tensor<8x8xf32>) -> tensor<8x8xf32>
  %6 = linalg.matmul ins(%0, %2 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%4 : tensor<8x8xf32>) -> tensor<8x8xf32>
  %7 = arith.addf %5, %6 : tensor<8x8xf32>
  %dead = math.exp %5 : tensor<8x8xf32>
  %8 = tensor.collapse_shape %0 [[0, 1]] : tensor<8x8xf32> into tensor<64xf32>
  %9 = math.exp %8 : tensor<64xf32>
  %10 = tensor.expand_shape %9 [[0, 1]] output_shape [8, 8] : tensor<64xf32> into tensor<8x8xf32>
  %11 = call @middle(%10) : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %12 = call @middle(%1) : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %13 = arith.mulf %7, %ones : tensor<8x8xf32>
  %14 = arith.addf %13, %11 : tensor<8x8xf32>
  %15 = arith.addf %12, %ones : tensor<8x8xf32>
  %16 = linalg.transpose ins(%15 : tensor<8x8xf32>) outs(%3 : tensor<8x8xf32>) permutation = [1, 0]
  %17 = arith.addf %16, %11 : tensor<8x8xf32>
  %18 = shard.shard %17 to %rows annotate_for_users : tensor<8x8xf32>
  return %14, %18 : tensor<8x8xf32>, tensor<8x8xf32>
}
