// The steps of the pass pipeline that exist only in the transform dialect.
module attributes {transform.with_named_sequence} {
  // A softmax has no loops of its own.
  transform.named_sequence @decompose(%root: !transform.any_op {transform.readonly}) {
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %parts = transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op
    transform.yield
  }

  // For the products that `contract.c` does not take, such as those of integers.
  // A tile of the right-hand matrix stays in the cache, and the innermost loop runs along a row of
  // the result, so that LLVM vectorises it without reordering a sum.
  transform.named_sequence @tile(%root: !transform.any_op {transform.readonly}) {
    %plain = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %plain_tile, %plain_loops:2 = transform.structured.tile_using_for %plain tile_sizes [0, 512, 64]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %plain_generic = transform.structured.generalize %plain_tile : (!transform.any_op) -> !transform.any_op
    %plain_rows = transform.structured.interchange %plain_generic iterator_interchange = [0, 2, 1]
      : (!transform.any_op) -> !transform.any_op

    %batched = transform.structured.match ops{["linalg.batch_matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %batched_tile, %batched_loops:3 = transform.structured.tile_using_for %batched tile_sizes [1, 0, 512, 64]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    %batched_generic = transform.structured.generalize %batched_tile : (!transform.any_op) -> !transform.any_op
    %batched_rows = transform.structured.interchange %batched_generic iterator_interchange = [0, 1, 3, 2]
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
