// A lookup in a split table is masked and summed.
// most bytes: 36
// input 1: int 0 64
shard.grid @grid(shape = 4)

func.func @main(%table_in: tensor<1x64x2xf32>, %ids_in: tensor<1x3xi32>) -> tensor<1x3x2xf32> {
  %table_layout = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %table = shard.shard %table_in to %table_layout : tensor<1x64x2xf32>
  %ids_layout = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %ids = shard.shard %ids_in to %ids_layout : tensor<1x3xi32>
  %y = tosa.gather %table, %ids : (tensor<1x64x2xf32>, tensor<1x3xi32>) -> tensor<1x3x2xf32>
  %layout0 = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %result0 = shard.shard %y to %layout0 annotate_for_users : tensor<1x3x2xf32>
  return %result0 : tensor<1x3x2xf32>
}
