// A loop reads one row of a tensor that is split by rows in each trip, in a function with two results. The tensor is
// split by columns once, and no trip sends anything.
// most bytes: 120
sdy.mesh @mesh = <["x"=4]>
func.func @main(%rows: tensor<16x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %none = stablehlo.constant dense<0.0> : tensor<8xf32>
  %last:3 = stablehlo.while(%i = %zero, %sum = %none, %all = %rows) : tensor<i32>, tensor<8xf32>, tensor<16x8xf32>
  cond {
    %count = stablehlo.constant dense<16> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %next:2 = func.call @trip(%i, %sum, %all) : (tensor<i32>, tensor<8xf32>, tensor<16x8xf32>) -> (tensor<i32>, tensor<8xf32>)
    stablehlo.return %next#0, %next#1, %all : tensor<i32>, tensor<8xf32>, tensor<16x8xf32>
  }
  return %last#1 : tensor<8xf32>
}
func.func private @trip(%i: tensor<i32>, %sum: tensor<8xf32>, %all: tensor<16x8xf32>) -> (tensor<i32>, tensor<8xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %j = stablehlo.add %i, %one : tensor<i32>
  %slice = stablehlo.dynamic_slice %all, %i, %zero, sizes = [1, 8] : (tensor<16x8xf32>, tensor<i32>, tensor<i32>) -> tensor<1x8xf32>
  %row = stablehlo.reshape %slice : (tensor<1x8xf32>) -> tensor<8xf32>
  %more = stablehlo.subtract %row, %sum : tensor<8xf32>
  return %j, %more : tensor<i32>, tensor<8xf32>
}
