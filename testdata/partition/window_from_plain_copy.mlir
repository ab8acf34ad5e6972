// The widening runs on shards with a halo. One slice lies outside them, and so is made from the plain copy.
// most bytes: 8
shard.grid @grid(shape = 6)
func.func @main(%x: tensor<2x2xi1>, %init: tensor<2xi1>) -> (tensor<2xi32>, tensor<2xi32>) {
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %bits = shard.shard %x to %rows : tensor<2x2xi1>
  %any = linalg.reduce { arith.ori } ins(%bits : tensor<2x2xi1>) outs(%init : tensor<2xi1>) dimensions = [1]
  %wide = arith.extui %any : tensor<2xi1> to tensor<2xi32>
  %last = tensor.extract_slice %wide[1] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %first = tensor.extract_slice %wide[0] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %rolled = tensor.concat dim(0) %last, %first : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %out = shard.shard %rolled to %rows annotate_for_users : tensor<2xi32>
  return %wide, %out : tensor<2xi32>, tensor<2xi32>
}
