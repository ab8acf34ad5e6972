// Two split products are added to a whole tensor one after the other, and are finished together.
// most bytes: 32
shard.grid @grid(shape = 3)
func.func @main(%a_in: tensor<2x6xf32>, %b_in: tensor<2x6xf32>, %w_in: tensor<6x3xf32>, %skip_in: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %a = shard.shard %a_in to %columns : tensor<2x6xf32>
  %b = shard.shard %b_in to %columns : tensor<2x6xf32>
  %rows = shard.sharding @grid split_axes = [[0], []] : !shard.sharding
  %w = shard.shard %w_in to %rows : tensor<6x3xf32>
  %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %skip = shard.shard %skip_in to %whole : tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x3xf32>
  %first = linalg.matmul ins(%a, %w : tensor<2x6xf32>, tensor<6x3xf32>) outs(%zeros : tensor<2x3xf32>) -> tensor<2x3xf32>
  %some = arith.addf %skip, %first : tensor<2x3xf32>
  %second = linalg.matmul ins(%b, %w : tensor<2x6xf32>, tensor<6x3xf32>) outs(%zeros : tensor<2x3xf32>) -> tensor<2x3xf32>
  %all = arith.addf %some, %second : tensor<2x3xf32>
  %all_out = shard.shard %all to %whole annotate_for_users : tensor<2x3xf32>
  return %all_out : tensor<2x3xf32>
}
