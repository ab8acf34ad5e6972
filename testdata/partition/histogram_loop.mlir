// Each device adds its own weights into the bins, and the old counts are counted once.
// input 0: int 0 6
// most bytes: 32
shard.grid @grid(shape = 3)
func.func @main(%bins_in: tensor<31xindex>, %weights_in: tensor<31xf32>, %old: tensor<6xf32>) -> tensor<6xf32> {
  %samples = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %bins = shard.shard %bins_in to %samples : tensor<31xindex>
  %weights = shard.shard %weights_in to %samples : tensor<31xf32>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 31 : index
  %new = scf.for %sample = %zero to %end step %one iter_args(%counts = %old) -> (tensor<6xf32>) {
    %bin = tensor.extract %bins[%sample] : tensor<31xindex>
    %weight = tensor.extract %weights[%sample] : tensor<31xf32>
    %count = tensor.extract %counts[%bin] : tensor<6xf32>
    %sum = arith.addf %count, %weight : f32
    %next = tensor.insert %sum into %counts[%bin] : tensor<6xf32>
    scf.yield %next : tensor<6xf32>
  }
  return %new : tensor<6xf32>
}
