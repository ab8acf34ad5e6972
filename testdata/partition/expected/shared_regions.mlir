#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
shard.grid @grid(shape = 2x2)
func.func @main(%x: tensor<2x6xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[0], []]}}, %y: tensor<3x4xf32> {shardwright.layout = {global_shape = array<i64: 3, 8>, grid = @grid, split_axes = [[], [1]]}}, %scale: tensor<f32> {shardwright.layout = {global_shape = array<i64>, grid = @grid, split_axes = []}}) -> (tensor<2x6xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[0], []]}}, tensor<3x4xf32> {shardwright.layout = {global_shape = array<i64: 3, 8>, grid = @grid, split_axes = [[], [1]]}}, tensor<2xf32> {shardwright.layout = {global_shape = array<i64: 4>, grid = @grid, split_axes = [[0]]}}) {
  %k = tensor.extract %scale[] : tensor<f32>
  %a = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%x : tensor<2x6xf32>) outs(%x : tensor<2x6xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<2x6xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %first = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %y) -> (tensor<3x4xf32>) {
    %n = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%h : tensor<3x4xf32>) outs(%y : tensor<3x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %p = arith.mulf %in, %k : f32
      %s = arith.addf %p, %out : f32
      linalg.yield %s : f32
    } -> tensor<3x4xf32>
    scf.yield %n : tensor<3x4xf32>
  }
  %b = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]} ins(%first : tensor<3x4xf32>) outs(%y : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<3x4xf32>
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]} ins(%a : tensor<2x6xf32>) outs(%ones : tensor<2xf32>) {
  ^bb0(%in: f32, %out: f32):
    %p = arith.mulf %in, %k : f32
    %s = arith.addf %p, %out : f32
    linalg.yield %s : f32
  } -> tensor<2xf32>
  return %a, %b, %sums : tensor<2x6xf32>, tensor<3x4xf32>, tensor<2xf32>
}
