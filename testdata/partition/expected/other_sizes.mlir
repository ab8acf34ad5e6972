shard.grid @grid(shape = 2)
func.func @main(%a: tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 2, 8>, grid = @grid, split_axes = [[], [0]]}}, %v: tensor<4x4xf32> {shardwright.layout = {global_shape = array<i64: 8, 4>, grid = @grid, split_axes = [[0], []]}}, %b: tensor<2x3xf32> {shardwright.layout = {global_shape = array<i64: 2, 5>, grid = @grid, split_axes = [[], [0]]}}, %w: tensor<3x4xf32> {shardwright.layout = {global_shape = array<i64: 5, 4>, grid = @grid, split_axes = [[0], []]}}, %c: tensor<2x3xf32> {shardwright.layout = {global_shape = array<i64: 2, 6>, grid = @grid, split_axes = [[], [0]]}}, %u: tensor<3x4xf32> {shardwright.layout = {global_shape = array<i64: 6, 4>, grid = @grid, split_axes = [[0], []]}}, %halo: tensor<2x5xf32> {shardwright.layout = {global_shape = array<i64: 2, 6>, grid = @grid, halo_sizes = array<i64: 1, 1>, split_axes = [[], [0]]}}, %deep: tensor<2x3x3xf32> {shardwright.layout = {global_shape = array<i64: 2, 6, 3>, grid = @grid, split_axes = [[], [0], []]}}) -> (tensor<2x4xf32> {shardwright.layout = {global_shape = array<i64: 2, 4>, grid = @grid, split_axes = [[], []]}}, tensor<2x5xf32> {shardwright.layout = {global_shape = array<i64: 2, 6>, grid = @grid, halo_sizes = array<i64: 1, 1>, split_axes = [[], [0]]}}, tensor<2x3x3xf32> {shardwright.layout = {global_shape = array<i64: 2, 6, 3>, grid = @grid, split_axes = [[], [0], []]}}) {
  %a2 = math.cos %a : tensor<2x4xf32>
  %b2 = math.cos %b : tensor<2x3xf32>
  %c2 = math.cos %c : tensor<2x3xf32>
  %zero = arith.constant dense<0.0> : tensor<2x4xf32>
  %p = linalg.matmul ins(%a2, %v : tensor<2x4xf32>, tensor<4x4xf32>) outs(%zero : tensor<2x4xf32>) -> tensor<2x4xf32>
  %q.1 = shard.process_multi_index on @grid axes = [0] : index
  %q.2 = arith.constant 3 : index
  %q.3 = arith.muli %q.1, %q.2 : index
  %q.4 = arith.constant 0.000000e+00 : f32
  %q.5 = tensor.empty() : tensor<2x3xf32>
  %q.13 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%b2 : tensor<2x3xf32>) outs(%q.5 : tensor<2x3xf32>) {
  ^bb0(%q.6: f32, %q.7: f32):
    %q.8 = linalg.index 1 : index
    %q.9 = arith.addi %q.8, %q.3 : index
    %q.10 = arith.constant 5 : index
    %q.11 = arith.cmpi ult, %q.9, %q.10 : index
    %q.12 = arith.select %q.11, %q.6, %q.4 : f32
    linalg.yield %q.12 : f32
  } -> tensor<2x3xf32>
  %q.14 = shard.process_multi_index on @grid axes = [0] : index
  %q.15 = arith.constant 3 : index
  %q.16 = arith.muli %q.14, %q.15 : index
  %q.17 = arith.constant -0.000000e+00 : f32
  %q.18 = tensor.empty() : tensor<3x4xf32>
  %q.26 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%w : tensor<3x4xf32>) outs(%q.18 : tensor<3x4xf32>) {
  ^bb0(%q.19: f32, %q.20: f32):
    %q.21 = linalg.index 0 : index
    %q.22 = arith.addi %q.21, %q.16 : index
    %q.23 = arith.constant 5 : index
    %q.24 = arith.cmpi ult, %q.22, %q.23 : index
    %q.25 = arith.select %q.24, %q.19, %q.17 : f32
    linalg.yield %q.25 : f32
  } -> tensor<3x4xf32>
  %q = linalg.matmul ins(%q.13, %q.26 : tensor<2x3xf32>, tensor<3x4xf32>) outs(%p : tensor<2x4xf32>) -> tensor<2x4xf32>
  %r = linalg.matmul ins(%c2, %u : tensor<2x3xf32>, tensor<3x4xf32>) outs(%q : tensor<2x4xf32>) -> tensor<2x4xf32>
  %r.v1 = shard.all_reduce %r on @grid grid_axes = [0] : tensor<2x4xf32> -> tensor<2x4xf32>
  return %r.v1, %halo, %deep : tensor<2x4xf32>, tensor<2x5xf32>, tensor<2x3x3xf32>
}
