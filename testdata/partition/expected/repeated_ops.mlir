#each = affine_map<(i, j) -> (i, j)>
shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[], [0]]}}, %w_in: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[], []]}}, tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[], []]}}, tensor<4x2xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[], [0]]}}, tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], []]}}, tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 4, 4>, grid = @grid, split_axes = [[0], []]}}) {
  %zero = arith.constant 0.000000e+00 : f32
  %one = arith.constant 1.000000e+00 : f32
  %k = arith.constant 3.000000e+00 : f32
  %empty = tensor.empty() : tensor<4x2xf32>
  %empty.v1 = tensor.empty() : tensor<2x4xf32>
  %empty.v2 = tensor.empty() : tensor<4x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty.v2 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %ones.v1 = linalg.fill ins(%one : f32) outs(%empty.v2 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %p = linalg.matmul ins(%x_in, %w_in : tensor<4x2xf32>, tensor<2x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %ones.1 = shard.process_multi_index on @grid axes = [0] : index
  %ones.2 = arith.constant 0 : index
  %ones.3 = arith.cmpi eq, %ones.1, %ones.2 : index
  %ones = scf.if %ones.3 -> (tensor<4x4xf32>) {
    scf.yield %ones.v1 : tensor<4x4xf32>
  } else {
    %ones.4 = tensor.empty() : tensor<4x4xf32>
    %ones.5 = arith.constant -0.000000e+00 : f32
    %ones.6 = linalg.fill ins(%ones.5 : f32) outs(%ones.4 : tensor<4x4xf32>) -> tensor<4x4xf32>
    scf.yield %ones.6 : tensor<4x4xf32>
  }
  %q = linalg.matmul ins(%x_in, %w_in : tensor<4x2xf32>, tensor<2x4xf32>) outs(%ones : tensor<4x4xf32>) -> tensor<4x4xf32>
  %a = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]} ins(%x_in : tensor<4x2xf32>) outs(%empty : tensor<4x2xf32>) {
  ^bb0(%in: f32, %out: f32):
    %scaled = arith.mulf %in, %k : f32
    linalg.yield %scaled : f32
  } -> tensor<4x2xf32>
  %b = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<4x2xf32>) outs(%empty : tensor<4x2xf32>) {
  ^bb0(%in: f32, %out: f32):
    %scaled = arith.mulf %in, %k : f32
    linalg.yield %scaled : f32
  } -> tensor<4x2xf32>
  %c = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]} ins(%w_in : tensor<2x4xf32>) outs(%empty.v1 : tensor<2x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %scaled = arith.mulf %in, %k : f32
    linalg.yield %scaled : f32
  } -> tensor<2x4xf32>
  %d = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]} ins(%c : tensor<2x4xf32>) outs(%empty.v1 : tensor<2x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %scaled = arith.mulf %in, %one : f32
    linalg.yield %scaled : f32
  } -> tensor<2x4xf32>
  %p.v1 = shard.all_reduce %p on @grid grid_axes = [0] : tensor<4x4xf32> -> tensor<4x4xf32>
  %q.v1 = shard.all_reduce %q on @grid grid_axes = [0] : tensor<4x4xf32> -> tensor<4x4xf32>
  return %p.v1, %q.v1, %b, %c, %d : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x2xf32>, tensor<2x4xf32>, tensor<2x4xf32>
}
