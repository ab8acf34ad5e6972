// The device that has a label's score negates it. The last one answers for the labels that are ignored.
// input 0: special
// input 1: int -2 10
// most bytes: 22
shard.grid @grid(shape = 3)
func.func @main(%scores_in: tensor<4x10xf32>, %labels: tensor<4xi32>) -> tensor<4xf32> {
  %classes = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
  %scores = shard.shard %scores_in to %classes : tensor<4x10xf32>
  %first = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  %room = tensor.empty() : tensor<4xf32>
  %losses = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%labels : tensor<4xi32>) outs(%room : tensor<4xf32>) {
  ^bb0(%label: i32, %unused: f32):
    %row = linalg.index 0 : index
    %counts = arith.cmpi sge, %label, %first : i32
    %safe = arith.select %counts, %label, %first : i32
    %class = arith.index_cast %safe : i32 to index
    %score = tensor.extract %scores[%row, %class] : tensor<4x10xf32>
    %negated = arith.negf %score : f32
    %loss = arith.select %counts, %negated, %zero : f32
    linalg.yield %loss : f32
  } -> tensor<4xf32>
  return %losses : tensor<4xf32>
}
