// A loop adds each token's row into a table, and stores a running sum. Each device runs over its own tokens.
// most bytes: 336
// input 0: int 0 6
sdy.mesh @mesh = <["x"=4]>
func.func @main(%tokens: tensor<32xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>},
                %rows: tensor<32x7xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
    -> (tensor<6x7xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}, tensor<32x7xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %no_table = stablehlo.constant dense<0.0> : tensor<6x7xf32>
  %no_total = stablehlo.constant dense<1.0> : tensor<7xf32>
  %no_sums = stablehlo.constant dense<0.0> : tensor<32x7xf32>
  %r:4 = stablehlo.while(%i = %zero, %table = %no_table, %total = %no_total, %sums = %no_sums)
      : tensor<i32>, tensor<6x7xf32>, tensor<7xf32>, tensor<32x7xf32>
  cond {
    %end = stablehlo.constant dense<32> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %token = stablehlo.dynamic_slice %tokens, %i, sizes = [1] : (tensor<32xi32>, tensor<i32>) -> tensor<1xi32>
    %slice = stablehlo.dynamic_slice %rows, %i, %zero, sizes = [1, 7] : (tensor<32x7xf32>, tensor<i32>, tensor<i32>) -> tensor<1x7xf32>
    %row = stablehlo.reshape %slice : (tensor<1x7xf32>) -> tensor<7xf32>
    %added = "stablehlo.scatter"(%table, %token, %row) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      %sum = stablehlo.add %old, %new : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) : (tensor<6x7xf32>, tensor<1xi32>, tensor<7xf32>) -> tensor<6x7xf32>
    %grown = func.call @plus(%total, %row) : (tensor<7xf32>, tensor<7xf32>) -> tensor<7xf32>
    %lifted = stablehlo.broadcast_in_dim %grown, dims = [1] : (tensor<7xf32>) -> tensor<1x7xf32>
    %stored = stablehlo.dynamic_update_slice %sums, %lifted, %i, %zero : (tensor<32x7xf32>, tensor<1x7xf32>, tensor<i32>, tensor<i32>) -> tensor<32x7xf32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %added, %grown, %stored : tensor<i32>, tensor<6x7xf32>, tensor<7xf32>, tensor<32x7xf32>
  }
  return %r#1, %r#3 : tensor<6x7xf32>, tensor<32x7xf32>
}

func.func private @plus(%total: tensor<7xf32>, %row: tensor<7xf32>) -> tensor<7xf32> {
  %typed = stablehlo.convert %total : tensor<7xf32>
  %sum = stablehlo.add %typed, %row : tensor<7xf32>
  return %sum : tensor<7xf32>
}
