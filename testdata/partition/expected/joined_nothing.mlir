shard.grid @grid(shape = 2)
func.func @main(%a: tensor<0x6xf32> {shardwright.layout = {global_shape = array<i64: 0, 6>, grid = @grid, split_axes = [[], []]}}, %b: tensor<0x6xf32> {shardwright.layout = {global_shape = array<i64: 0, 6>, grid = @grid, split_axes = [[], []]}}) -> (tensor<?x6xf32> {shardwright.layout = {global_shape = array<i64: -1, 6>, grid = @grid, split_axes = [[0], []]}}) {
  %joined = tensor.concat dim(0) %a, %b : (tensor<0x6xf32>, tensor<0x6xf32>) -> tensor<?x6xf32>
  %joined.v1.1 = arith.constant 0 : index
  %joined.v1.2 = tensor.dim %joined, %joined.v1.1 : tensor<?x6xf32>
  %joined.v1.3 = arith.constant 2 : index
  %joined.v1.4 = arith.remui %joined.v1.2, %joined.v1.3 : index
  %joined.v1.5 = arith.constant 0 : index
  %joined.v1.6 = arith.cmpi eq, %joined.v1.4, %joined.v1.5 : index
  cf.assert %joined.v1.6, "a dynamic size does not divide evenly over the devices that split it"
  %joined.v1 = shard.all_slice %joined on @grid grid_axes = [0] slice_axis = 0 : tensor<?x6xf32> -> tensor<?x6xf32>
  return %joined.v1 : tensor<?x6xf32>
}
