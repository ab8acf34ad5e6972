// The module that fuzzed plans and worker requests are about.
func.func @main(%x: tensor<8x6xf32>, %weight: tensor<6x12xf32> loc("up.weight"), %bias: tensor<?xf32>, %scale: f32)
    -> (tensor<8x3x4xf32>, tensor<?xf32>) {
  %empty = tensor.empty() : tensor<8x12xf32>
  %init = linalg.fill ins(%scale : f32) outs(%empty : tensor<8x12xf32>) -> tensor<8x12xf32>
  %up = linalg.matmul ins(%x, %weight : tensor<8x6xf32>, tensor<6x12xf32>) outs(%init : tensor<8x12xf32>) -> tensor<8x12xf32>
  %heads = tensor.expand_shape %up [[0], [1, 2]] output_shape [8, 3, 4] : tensor<8x12xf32> into tensor<8x3x4xf32>
  %gate = math.exp %bias : tensor<?xf32>
  return %heads, %gate : tensor<8x3x4xf32>, tensor<?xf32>
}
