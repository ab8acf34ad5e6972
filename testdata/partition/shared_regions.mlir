// Ops with one region text share that region, whatever their sizes, layouts and places.
// most bytes: 0
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
shard.grid @grid(shape = 2x2)
func.func @main(%x: tensor<4x6xf32>, %y: tensor<3x8xf32>, %scale: tensor<f32>)
    -> (tensor<4x6xf32>, tensor<3x8xf32>, tensor<4xf32>) {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %columns = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %xs = shard.shard %x to %rows : tensor<4x6xf32>
  %ys = shard.shard %y to %columns : tensor<3x8xf32>
  %k = tensor.extract %scale[] : tensor<f32>
  %dead = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%xs : tensor<4x6xf32>) outs(%xs : tensor<4x6xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<4x6xf32>
  %a = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%xs : tensor<4x6xf32>) outs(%xs : tensor<4x6xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<4x6xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %first = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %ys) -> (tensor<3x8xf32>) {
    %n = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%h : tensor<3x8xf32>) outs(%ys : tensor<3x8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<3x8xf32>
    scf.yield %n : tensor<3x8xf32>
  }
  %b = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%first : tensor<3x8xf32>) outs(%ys : tensor<3x8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<3x8xf32>
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]} ins(%a : tensor<4x6xf32>) outs(%ones : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<4xf32>
  return %a, %b, %sums : tensor<4x6xf32>, tensor<3x8xf32>, tensor<4xf32>
}
