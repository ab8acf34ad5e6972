//! The modules that the benchmarks run on. Upstream can partition those made of layers too.

/// The ops of one layer of [`function`], those inside regions included.
pub(super) const LAYER_OPS: usize = 17;

const SQUARE: &str = "tensor<64x64xf32>";

/// The aliases and the grid that the functions need.
pub(super) fn prelude(grid: &str) -> String {
    format!("#each = affine_map<(i, j) -> (i, j)>\nshard.grid @grid(shape = {grid})\n")
}

/// `count` functions of `layers` layers.
pub(super) fn layered(count: usize, layers: usize, grid: &str) -> String {
    prelude(grid) + &each(count, |number| function(number, layers))
}

/// Gated layers, with the batch on one axis and the hidden dimension on another. Sizes differ from layer
/// to layer and from function to function.
pub(super) fn function(number: usize, layers: usize) -> String {
    let (batch, width) = (16 * (1 + number % 53), 32 * (1 + number % 19));
    let hidden = |layer: usize| 64 * (1 + (number + 5 * layer) % 29);
    let narrow = format!("tensor<{batch}x{width}xf32>");
    let weights = |n: usize| {
        (format!("tensor<{width}x{}xf32>", hidden(n)), format!("tensor<{}x{width}xf32>", hidden(n)))
    };
    let parameters =
        each(layers, |n| format!(", %in{n}: {}, %out{n}: {}", weights(n).0, weights(n).1));
    let body = each(layers, |n| {
        let ((first, second), wide) = (weights(n), format!("tensor<{batch}x{}xf32>", hidden(n)));
        format!(
            "  %first{n} = shard.shard %in{n} to %minor : {first}
  %second{n} = shard.shard %out{n} to %major : {second}
  %wide{n} = tensor.empty() : {wide}
  %zeros{n} = linalg.fill ins(%zero : f32) outs(%wide{n} : {wide}) -> {wide}
  %up{n} = linalg.matmul ins(%x{n}, %first{n} : {narrow}, {first}) outs(%zeros{n} : {wide}) -> {wide}
  %gate{n} = tosa.sigmoid %up{n} : ({wide}) -> {wide}
  %room{n} = tensor.empty() : {wide}
  %act{n} = linalg.generic {{indexing_maps = [#each, #each, #each], iterator_types = [\"parallel\", \"parallel\"]}} ins(%up{n}, %gate{n} : {wide}, {wide}) outs(%room{n} : {wide}) {{
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %gain = arith.constant {n}.5 : f32
    %gated = arith.mulf %a, %b : f32
    %value = arith.mulf %gated, %gain : f32
    linalg.yield %value : f32
  }} -> {wide}
  %narrow{n} = tensor.empty() : {narrow}
  %start{n} = linalg.fill ins(%zero : f32) outs(%narrow{n} : {narrow}) -> {narrow}
  %down{n} = linalg.matmul ins(%act{n}, %second{n} : {wide}, {second}) outs(%start{n} : {narrow}) -> {narrow}
  %sum{n} = tosa.add %down{n}, %x{n} : ({narrow}, {narrow}) -> {narrow}
  %x{next} = tosa.tanh %sum{n} : ({narrow}) -> {narrow}\n",
            next = n + 1
        )
    });
    format!(
        "func.func @f{number}(%input: {narrow}{parameters}) -> {narrow} {{
  %batch = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %major = shard.sharding @grid split_axes = [[1]] : !shard.sharding
  %minor = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %zero = arith.constant 0.0 : f32
  %x0 = shard.shard %input to %batch : {narrow}
{body}  %y = shard.shard %x{layers} to %batch annotate_for_users : {narrow}
  return %y : {narrow}
}}\n"
    )
}

/// The sum of `count` arguments.
pub(super) fn arguments(count: usize) -> String {
    let parameters = each(count, |n| format!(", %a{n}: {SQUARE}"));
    entry(&parameters, count, |n| format!("arith.addf %x{n}, %a{n} : {SQUARE}"))
}

/// `count` ops that use one value.
pub(super) fn users(count: usize) -> String {
    entry("", count, |n| format!("arith.addf %x{n}, %x0 : {SQUARE}"))
}

/// A chain of `depth` calls.
pub(super) fn calls(depth: usize) -> String {
    let call =
        |n: usize, operand: &str| format!("call @level{n}({operand}) : ({SQUARE}) -> {SQUARE}");
    let level = |n: usize| {
        let last =
            if n + 1 < depth { call(n + 1, "%b") } else { format!("math.cos %b : {SQUARE}") };
        format!(
            "func.func private @level{n}(%a: {SQUARE}) -> {SQUARE} {{
  %b = math.exp %a : {SQUARE}\n  %c = {last}\n  return %c : {SQUARE}\n}}\n"
        )
    };
    entry("", 1, |_| call(0, "%x0")) + &each(depth, level)
}

/// A module with a resource that takes about `bytes` bytes of text.
pub(super) fn weights(bytes: usize) -> String {
    let rows = bytes / (64 * 8);
    let ty = format!("tensor<{rows}x64xf32>");
    format!(
        "{}func.func @table() -> {ty} {{
  %t = arith.constant dense_resource<table> : {ty}\n  return %t : {ty}\n}}
{{-#\n  dialect_resources: {{\n    builtin: {{\n      table: \"0x04000000{}\"\n    }}\n  }}\n#-}}\n",
        users(1),
        "0000803F".repeat(64 * rows)
    )
}

/// A module whose `@main` makes `%x{n + 1}` by `op(n)`, from a split `%x0` on.
fn entry(parameters: &str, count: usize, op: impl Fn(usize) -> String) -> String {
    format!(
        "{}func.func @main(%input: {SQUARE}{parameters}) -> {SQUARE} {{
  %batch = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %x0 = shard.shard %input to %batch : {SQUARE}\n{}  return %x{count} : {SQUARE}\n}}\n",
        prelude("2x4"),
        each(count, |n| format!("  %x{} = {}\n", n + 1, op(n)))
    )
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}
