shard.grid @grid(shape = 2x2)
func.func @main(%x_in: tensor<2x6xf32> {shardwright.layout = {global_shape = array<i64: 7, 6>, grid = @grid, split_axes = [[0, 1], []]}}) -> (tensor<2x6xf32> {shardwright.layout = {global_shape = array<i64: 7, 6>, grid = @grid, split_axes = [[0, 1], []]}}, tensor<2x2xf32> {shardwright.layout = {global_shape = array<i64: 7, 2>, grid = @grid, split_axes = [[0, 1], []]}}, tensor<2x2xi32> {shardwright.layout = {global_shape = array<i64: 7, 2>, grid = @grid, split_axes = [[0, 1], []]}}) {
  %sorted = tm_tensor.sort dimension(1) outs(%x_in : tensor<2x6xf32>) {
  ^bb0(%a: f32, %b: f32):
    %is_in_order = arith.cmpf ole, %a, %b : f32
    tm_tensor.yield %is_in_order : i1
  } -> tensor<2x6xf32>
  %least = arith.constant dense<0xFF800000> : tensor<2x2xf32>
  %none = arith.constant dense<0> : tensor<2x2xi32>
  %best, %places = iree_linalg_ext.topk dimension(1) ins(%x_in : tensor<2x6xf32>) outs(%least, %none : tensor<2x2xf32>, tensor<2x2xi32>) {
  ^bb0(%a: f32, %b: f32):
    %is_better = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %is_better : i1
  } -> tensor<2x2xf32>, tensor<2x2xi32>
  return %sorted, %best, %places : tensor<2x6xf32>, tensor<2x2xf32>, tensor<2x2xi32>
}
