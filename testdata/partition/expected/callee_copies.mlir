shard.grid @grid(shape = 2)
func.func @main(%a_in: tensor<2x6xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[0], []]}}, %b_in: tensor<4x3xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[], [0]]}}) -> (tensor<2x6xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[0], []]}}, tensor<4x3xf32> {shardwright.layout = {global_shape = array<i64: 4, 6>, grid = @grid, split_axes = [[], [0]]}}) {
  %p = call @activate(%a_in) : (tensor<2x6xf32>) -> tensor<2x6xf32>
  %q = call @activate_1(%b_in) : (tensor<4x3xf32>) -> tensor<4x3xf32>
  %r = call @activate(%p) : (tensor<2x6xf32>) -> tensor<2x6xf32>
  return %r, %q : tensor<2x6xf32>, tensor<4x3xf32>
}
func.func private @activate(%x: tensor<2x6xf32>) -> tensor<2x6xf32> {
  %y = math.tanh %x : tensor<2x6xf32>
  return %y : tensor<2x6xf32>
}
func.func private @activate_1(%x: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %y = math.tanh %x : tensor<4x3xf32>
  return %y : tensor<4x3xf32>
}
