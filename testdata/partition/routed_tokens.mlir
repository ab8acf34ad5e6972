// A token is multiplied where its matrix is. The other devices' zeros never meet its infinities, and the bias counts once.
// input 0: special
// input 1: int 0 6
// input 2: special
// most bytes: 134
shard.grid @grid(shape = 3)
func.func @main(%table_in: tensor<6x8x6xf32>, %choices: tensor<4xindex>, %tokens: tensor<4x1x8xf32>, %bias: tensor<4x1x6xf32>) -> tensor<4x1x6xf32> {
  %experts = shard.sharding @grid split_axes = [[0], [], []] : !shard.sharding
  %table = shard.shard %table_in to %experts : tensor<6x8x6xf32>
  %room = tensor.empty() : tensor<4x8x6xf32>
  %chosen = linalg.generic {indexing_maps = [affine_map<(t, i, j) -> (t)>, affine_map<(t, i, j) -> (t, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%choices : tensor<4xindex>) outs(%room : tensor<4x8x6xf32>) {
  ^bb0(%expert: index, %unused: f32):
    %i = linalg.index 1 : index
    %j = linalg.index 2 : index
    %weight = tensor.extract %table[%expert, %i, %j] : tensor<6x8x6xf32>
    linalg.yield %weight : f32
  } -> tensor<4x8x6xf32>
  %y = linalg.batch_matmul ins(%tokens, %chosen : tensor<4x1x8xf32>, tensor<4x8x6xf32>) outs(%bias : tensor<4x1x6xf32>) -> tensor<4x1x6xf32>
  return %y : tensor<4x1x6xf32>
}
