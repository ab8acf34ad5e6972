// An open dimension takes more axes unless they must stay replicated, a group shares one layout, and a donated
// argument comes back in its own.
// most bytes: 0
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%a: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>},
    %open: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x", ?}p1, {?}]>},
    %copies: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{?}, {?}], replicated={"y"}>},
    %alike: tensor<4x4xf32> {jax.buffer_donor = true}, %far: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %sum = stablehlo.composite "acme.sum" %a, %open, %copies {decomposition = @sum} : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  sdy.sharding_group %a group_id=0 : tensor<4x4xf32>
  sdy.sharding_group %alike group_id=0 : tensor<4x4xf32>
  %negated = stablehlo.negate %far : tensor<4x4xf32>
  return %negated, %sum : tensor<4x4xf32>, tensor<4x4xf32>
}
func.func private @sum(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = stablehlo.add %a, %b : tensor<4x4xf32>
  %1 = stablehlo.add %0, %c : tensor<4x4xf32>
  return %1 : tensor<4x4xf32>
}
