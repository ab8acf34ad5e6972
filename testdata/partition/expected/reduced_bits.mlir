shard.grid @grid(shape = 3)
func.func @main(%x: tensor<6x1xi1> {shardwright.layout = {global_shape = array<i64: 6, 2>, grid = @grid, split_axes = [[], [0]]}}, %init: tensor<6xi1> {shardwright.layout = {global_shape = array<i64: 6>, grid = @grid, split_axes = [[]]}}) -> (tensor<6xi1> {shardwright.layout = {global_shape = array<i64: 6>, grid = @grid, split_axes = [[]]}}) {
  %init.v1 = tensor.cast %init : tensor<6xi1> to tensor<6xi1>
  %any.1 = shard.process_multi_index on @grid axes = [0] : index
  %any = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<6x1xi1>) outs(%init.v1 : tensor<6xi1>) {
  ^bb0(%any.3: i1, %any.5: i1):
    %any.6 = linalg.index 1 : index
    %any.7 = arith.addi %any.6, %any.1 : index
    %any.8 = arith.constant 2 : index
    %any.9 = arith.cmpi ult, %any.7, %any.8 : index
    %any.11 = arith.maxui %any.5, %any.3 : i1
    %any.12 = arith.select %any.9, %any.11, %any.5 : i1
    linalg.yield %any.12 : i1
  } -> tensor<6xi1>
  %any.v1 = shard.all_reduce %any on @grid grid_axes = [0] reduction = bitwise_or : tensor<6xi1> -> tensor<6xi1>
  return %any.v1 : tensor<6xi1>
}
