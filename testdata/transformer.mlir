// One transformer block: 4 sequences of 8 tokens, width 32, 4 heads.
// Grid axis 0 splits the batch. Axis 1 splits the heads and the hidden layer, as Megatron does.
// Only the arguments are annotated. The partition needs two all-reduces and nothing else.
#rows = affine_map<(row, column) -> (row, column)>
#per_row = affine_map<(row, column) -> (row)>

shard.grid @grid(shape = 2x4)

func.func @main(%input: tensor<32x32xf32>, %query: tensor<32x32xf32>, %key: tensor<32x32xf32>,
                %value: tensor<32x32xf32>, %output: tensor<32x32xf32>, %up: tensor<32x128xf32>,
                %down: tensor<128x32xf32>) -> tensor<32x32xf32> {
  %by_batch = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %by_column = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %by_row = shard.sharding @grid split_axes = [[1]] : !shard.sharding
  %x = shard.shard %input to %by_batch : tensor<32x32xf32>
  %wq = shard.shard %query to %by_column : tensor<32x32xf32>
  %wk = shard.shard %key to %by_column : tensor<32x32xf32>
  %wv = shard.shard %value to %by_column : tensor<32x32xf32>
  %wo = shard.shard %output to %by_row : tensor<32x32xf32>
  %wu = shard.shard %up to %by_column : tensor<32x128xf32>
  %wd = shard.shard %down to %by_row : tensor<128x32xf32>

  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero : tensor<32x32xf32>
  %normal = call @normalize(%x) : (tensor<32x32xf32>) -> tensor<32x32xf32>
  %q = call @heads(%normal, %wq) : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<16x8x8xf32>
  %k = call @heads(%normal, %wk) : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<16x8x8xf32>
  %v = call @heads(%normal, %wv) : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<16x8x8xf32>

  %square = tensor.splat %zero : tensor<16x8x8xf32>
  %kt = linalg.transpose ins(%k : tensor<16x8x8xf32>) outs(%square : tensor<16x8x8xf32>) permutation = [0, 2, 1]
  %scores = linalg.batch_matmul ins(%q, %kt : tensor<16x8x8xf32>, tensor<16x8x8xf32>) outs(%square : tensor<16x8x8xf32>) -> tensor<16x8x8xf32>
  %scale = arith.constant dense<0.353553> : tensor<16x8x8xf32>
  %scaled = arith.mulf %scores, %scale : tensor<16x8x8xf32>
  %weights = linalg.softmax dimension(2) ins(%scaled : tensor<16x8x8xf32>) outs(%square : tensor<16x8x8xf32>) -> tensor<16x8x8xf32>
  %mixed = linalg.batch_matmul ins(%weights, %v : tensor<16x8x8xf32>, tensor<16x8x8xf32>) outs(%square : tensor<16x8x8xf32>) -> tensor<16x8x8xf32>

  %by_head = tensor.expand_shape %mixed [[0, 1], [2], [3]] output_shape [4, 4, 8, 8] : tensor<16x8x8xf32> into tensor<4x4x8x8xf32>
  %room = tensor.empty() : tensor<4x8x4x8xf32>
  %by_token = linalg.transpose ins(%by_head : tensor<4x4x8x8xf32>) outs(%room : tensor<4x8x4x8xf32>) permutation = [0, 2, 1, 3]
  %joined = tensor.collapse_shape %by_token [[0, 1], [2, 3]] : tensor<4x8x4x8xf32> into tensor<32x32xf32>
  %attended = linalg.matmul ins(%joined, %wo : tensor<32x32xf32>, tensor<32x32xf32>) outs(%zeros : tensor<32x32xf32>) -> tensor<32x32xf32>
  %y = arith.addf %x, %attended : tensor<32x32xf32>

  %again = call @normalize(%y) : (tensor<32x32xf32>) -> tensor<32x32xf32>
  %wide = tensor.splat %zero : tensor<32x128xf32>
  %hidden = linalg.matmul ins(%again, %wu : tensor<32x32xf32>, tensor<32x128xf32>) outs(%wide : tensor<32x128xf32>) -> tensor<32x128xf32>
  %active = math.tanh %hidden : tensor<32x128xf32>
  %narrow = linalg.matmul ins(%active, %wd : tensor<32x128xf32>, tensor<128x32xf32>) outs(%zeros : tensor<32x32xf32>) -> tensor<32x32xf32>
  %result = arith.addf %y, %narrow : tensor<32x32xf32>
  return %result : tensor<32x32xf32>
}

// Projects the tokens, and gives each head of each sequence a matrix of its own.
func.func private @heads(%x: tensor<32x32xf32>, %w: tensor<32x32xf32>) -> tensor<16x8x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<32x32xf32>
  %projected = linalg.matmul ins(%x, %w : tensor<32x32xf32>, tensor<32x32xf32>) outs(%zeros : tensor<32x32xf32>) -> tensor<32x32xf32>
  %by_token = tensor.expand_shape %projected [[0, 1], [2, 3]] output_shape [4, 8, 4, 8] : tensor<32x32xf32> into tensor<4x8x4x8xf32>
  %room = tensor.empty() : tensor<4x4x8x8xf32>
  %by_head = linalg.transpose ins(%by_token : tensor<4x8x4x8xf32>) outs(%room : tensor<4x4x8x8xf32>) permutation = [0, 2, 1, 3]
  %merged = tensor.collapse_shape %by_head [[0, 1], [2], [3]] : tensor<4x4x8x8xf32> into tensor<16x8x8xf32>
  return %merged : tensor<16x8x8xf32>
}

// Divides each row by its length.
func.func private @normalize(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %epsilon = arith.constant dense<1.0e-5> : tensor<32xf32>
  %squares = linalg.generic {indexing_maps = [#rows, #per_row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<32x32xf32>) outs(%epsilon : tensor<32xf32>) {
  ^bb0(%element: f32, %sum: f32):
    %square = arith.mulf %element, %element : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  } -> tensor<32xf32>
  %scales = math.rsqrt %squares : tensor<32xf32>
  %room = tensor.empty() : tensor<32x32xf32>
  %spread = linalg.broadcast ins(%scales : tensor<32xf32>) outs(%room : tensor<32x32xf32>) dimensions = [1]
  %normal = arith.mulf %x, %spread : tensor<32x32xf32>
  return %normal : tensor<32x32xf32>
}
