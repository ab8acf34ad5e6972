shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<?x6xf32> {shardwright.layout = {global_shape = array<i64: -1, 6>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<?x2x3xf32> {shardwright.layout = {global_shape = array<i64: -1, 2, 3>, grid = @grid, split_axes = [[0], [], []]}}) {
  %c0 = arith.constant 0 : index
  %rows.1 = arith.constant 0 : index
  %rows.2 = tensor.dim %x_in, %rows.1 : tensor<?x6xf32>
  %rows.3 = arith.constant 2 : index
  %rows = arith.muli %rows.2, %rows.3 : index
  %count = arith.index_cast %rows : index to i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %shape = tensor.from_elements %count, %two, %three : tensor<3xi64>
  %y.1 = arith.constant 0 : index
  %y.2 = tensor.extract %shape[%y.1] : tensor<3xi64>
  %y.3 = arith.index_cast %y.2 : i64 to index
  %y.4 = arith.constant 2 : index
  %y.5 = arith.remui %y.3, %y.4 : index
  %y.6 = arith.constant 0 : index
  %y.7 = arith.cmpi eq, %y.5, %y.6 : index
  cf.assert %y.7, "a dynamic size does not divide evenly over the devices that split it"
  %y.8 = arith.constant 2 : index
  %y.9 = arith.divui %y.3, %y.8 : index
  %y.10 = arith.index_cast %y.9 : index to i64
  %y.11 = arith.constant 2 : i64
  %y.12 = arith.constant 3 : i64
  %y.13 = tensor.from_elements %y.10, %y.11, %y.12 : tensor<3xi64>
  %y = tensor.reshape %x_in(%y.13) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x2x3xf32>
  return %y : tensor<?x2x3xf32>
}
