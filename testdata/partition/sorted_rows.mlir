// Rows are sorted, and their best picked, where they are.
// most bytes: 0
shard.grid @grid(shape = 2x2)

func.func @main(%x_in: tensor<7x6xf32>) -> (tensor<7x6xf32>, tensor<7x2xf32>, tensor<7x2xi32>) {
  %x_layout = shard.sharding @grid split_axes = [[0, 1]] : !shard.sharding
  %x = shard.shard %x_in to %x_layout : tensor<7x6xf32>
  %sorted = tm_tensor.sort dimension(1) outs(%x : tensor<7x6xf32>) {
  ^bb0(%a: f32, %b: f32):
    %is_in_order = arith.cmpf ole, %a, %b : f32
    tm_tensor.yield %is_in_order : i1
  } -> tensor<7x6xf32>
  %least = arith.constant dense<0xFF800000> : tensor<7x2xf32>
  %none = arith.constant dense<0> : tensor<7x2xi32>
  %best, %places = iree_linalg_ext.topk dimension(1) ins(%x : tensor<7x6xf32>) outs(%least, %none : tensor<7x2xf32>, tensor<7x2xi32>) {
  ^bb0(%a: f32, %b: f32):
    %is_better = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %is_better : i1
  } -> tensor<7x2xf32>, tensor<7x2xi32>
  return %sorted, %best, %places : tensor<7x6xf32>, tensor<7x2xf32>, tensor<7x2xi32>
}
