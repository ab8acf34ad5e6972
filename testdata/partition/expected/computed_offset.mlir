shard.grid @grid(shape = 2)
func.func @main(%x_in: tensor<8x2xf32> {shardwright.layout = {global_shape = array<i64: 16, 2>, grid = @grid, split_axes = [[0], []]}}) -> (tensor<8x2xf32> {shardwright.layout = {global_shape = array<i64: 15, 2>, grid = @grid, split_axes = [[0], []]}}) {
  %given = arith.constant dense<5> : tensor<i32>
  %most = arith.constant 1 : index
  %number = tensor.extract %given[] : tensor<i32>
  %wanted = arith.index_cast %number : i32 to index
  %offset = arith.minsi %wanted, %most : index
  %x.v1.1 = tensor.empty() : tensor<9x2xf32>
  %x.v1.2 = tensor.insert_slice %x_in into %x.v1.1[0, 0] [8, 2] [1, 1] : tensor<8x2xf32> into tensor<9x2xf32>
  %x.v1.3 = shard.update_halo %x.v1.2 on @grid split_axes = [[0]] halo_sizes = [0, 1] : tensor<9x2xf32>
  %x.v1 = tensor.extract_slice %x.v1.3[1, 0] [8, 2] [1, 1] : tensor<9x2xf32> to tensor<8x2xf32>
  %y = tensor.extract_slice %x.v1[0, 0] [8, 2] [1, 1] : tensor<8x2xf32> to tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}
