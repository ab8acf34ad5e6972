// A language model without attention: 512 tokens, width 256, two layers, 1001 words.
#each = affine_map<(token, feature) -> (token, feature)>
#token = affine_map<(token, feature) -> (token)>

func.func @main(%ids: tensor<512xi32> loc("tokens"),
                %table: tensor<1001x256xf32> loc("embedding.weight"),
                %up0: tensor<256x1024xf32> loc("layers.0.up.weight"),
                %down0: tensor<1024x256xf32> loc("layers.0.down.weight"),
                %up1: tensor<256x1024xf32> loc("layers.1.up.weight"),
                %down1: tensor<1024x256xf32> loc("layers.1.down.weight"),
                %head: tensor<256x1001xf32> loc("head.weight")) -> tensor<512x1001xf32> {
  %narrow = arith.constant dense<0.0> : tensor<512x256xf32>
  %wide = arith.constant dense<0.0> : tensor<512x1024xf32>
  %words = arith.constant dense<0.0> : tensor<512x1001xf32>

  %embedded = linalg.generic {indexing_maps = [#token, #each], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<512xi32>) outs(%narrow : tensor<512x256xf32>) {
  ^bb0(%id: i32, %unused: f32):
    %row = arith.index_cast %id : i32 to index
    %feature = linalg.index 1 : index
    %entry = tensor.extract %table[%row, %feature] : tensor<1001x256xf32>
    linalg.yield %entry : f32
  } -> tensor<512x256xf32>

  %normal0 = math.tanh %embedded : tensor<512x256xf32>
  %hidden0 = linalg.matmul ins(%normal0, %up0 : tensor<512x256xf32>, tensor<256x1024xf32>) outs(%wide : tensor<512x1024xf32>) -> tensor<512x1024xf32>
  %active0 = arith.maximumf %hidden0, %wide : tensor<512x1024xf32>
  %layer0 = linalg.matmul ins(%active0, %down0 : tensor<512x1024xf32>, tensor<1024x256xf32>) outs(%narrow : tensor<512x256xf32>) -> tensor<512x256xf32>

  %normal1 = math.tanh %layer0 : tensor<512x256xf32>
  %hidden1 = linalg.matmul ins(%normal1, %up1 : tensor<512x256xf32>, tensor<256x1024xf32>) outs(%wide : tensor<512x1024xf32>) -> tensor<512x1024xf32>
  %active1 = arith.maximumf %hidden1, %wide : tensor<512x1024xf32>
  %layer1 = linalg.matmul ins(%active1, %down1 : tensor<512x1024xf32>, tensor<1024x256xf32>) outs(%narrow : tensor<512x256xf32>) -> tensor<512x256xf32>

  %normal2 = math.tanh %layer1 : tensor<512x256xf32>
  %logits = linalg.matmul ins(%normal2, %head : tensor<512x256xf32>, tensor<256x1001xf32>) outs(%words : tensor<512x1001xf32>) -> tensor<512x1001xf32>
  %chances = linalg.softmax dimension(1) ins(%logits : tensor<512x1001xf32>) outs(%words : tensor<512x1001xf32>) -> tensor<512x1001xf32>
  return %chances : tensor<512x1001xf32>
}
