// An earlier op computes (i + 1) / 2, clamped. Each device reads its own rows and one of its neighbour's.
// most bytes: 8
shard.grid @grid(shape = 3)
func.func @main(%x_in: tensor<12x2xf32>) -> tensor<24x2xf32> {
  %rows = shard.sharding @grid split_axes = [[0], []] : !shard.sharding
  %x = shard.shard %x_in to %rows : tensor<12x2xf32>
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %last = arith.constant 11 : index
  %list = tensor.empty() : tensor<24xindex>
  %positions = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%list : tensor<24xindex>) {
  ^bb0(%unused: index):
    %i = linalg.index 0 : index
    %next = arith.addi %i, %one : index
    %half = arith.divsi %next, %two : index
    %position = arith.minsi %half, %last : index
    linalg.yield %position : index
  } -> tensor<24xindex>
  %room = tensor.empty() : tensor<24x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%positions : tensor<24xindex>) outs(%room : tensor<24x2xf32>) {
  ^bb0(%row: index, %unused: f32):
    %column = linalg.index 1 : index
    %element = tensor.extract %x[%row, %column] : tensor<12x2xf32>
    linalg.yield %element : f32
  } -> tensor<24x2xf32>
  %y_out = shard.shard %y to %rows annotate_for_users : tensor<24x2xf32>
  return %y_out : tensor<24x2xf32>
}
