shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<?x3xf32> {shardwright.layout = {global_shape = array<i64: -1, 3>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<?x3xf32> {shardwright.layout = {global_shape = array<i64: -1, 3>, grid = @grid, split_axes = [[0], []]}}) {
  %c0 = arith.constant 0 : index
  %rows.1 = arith.constant 0 : index
  %rows.2 = tensor.dim %x_in, %rows.1 : tensor<?x3xf32>
  %rows.3 = arith.constant 2 : index
  %rows = arith.muli %rows.2, %rows.3 : index
  %count = arith.index_cast %rows : index to i32
  %divisor = arith.sitofp %count : i32 to f32
  %divisors.1 = arith.constant 2 : index
  %divisors.2 = arith.remui %rows, %divisors.1 : index
  %divisors.3 = arith.constant 0 : index
  %divisors.4 = arith.cmpi eq, %divisors.2, %divisors.3 : index
  cf.assert %divisors.4, "a dynamic size does not divide evenly over the devices that split it"
  %divisors.5 = arith.constant 2 : index
  %divisors.6 = arith.divui %rows, %divisors.5 : index
  %divisors = tensor.splat %divisor[%divisors.6] : tensor<?x3xf32>
  %y = arith.divf %x_in, %divisors : tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
