//! A loop over stacked layers gets one layer at a time.

use shardwright_engine::Engine;

/// A module whose `@scan` multiplies by each of 8 layers of `width` rows. Its `@main` holds the stack in `f32`,
/// split as `stack` says, and has the statements `body`, which give `%y`.
fn partitioned(width: u32, stack: &str, body: &str) -> String {
    let text = format!(
        r#"sdy.mesh @mesh = <["x"=4]>
        !rows = tensor<4096x{width}xbf16>
        !wide = tensor<8x{width}x{width}xf32>
        !stack = tensor<8x{width}x{width}xbf16>
        !layer = tensor<1x{width}x{width}xbf16>
        !matrix = tensor<{width}x{width}xbf16>
        !int = tensor<i32>
        func.func @main(%x: !rows {{sdy.sharding = #sdy.sharding<@mesh, [{{"x"}}, {{}}]>}},
                        %wide: !wide {{sdy.sharding = #sdy.sharding<@mesh, {stack}>}}) -> !rows {{
          {body}
          return %y : !rows
        }}
        func.func private @scan(%x: !rows, %wide: !wide) -> !rows {{
          {SCAN}
          return %y : !rows
        }}"#
    );
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text.replace("WIDTH", &width.to_string()));
    engine.snapshot(file).unwrap().output().unwrap().to_string()
}

const SCAN: &str = "%stack = stablehlo.convert %wide : (!wide) -> !stack
    %zero = stablehlo.constant dense<0> : !int
    %done, %y, %kept = stablehlo.while(%i = %zero, %h = %x, %layers = %stack) : !int, !rows, !stack
    cond {
      %count = stablehlo.constant dense<8> : !int
      %goes_on = stablehlo.compare LT, %i, %count : (!int, !int) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %layer = stablehlo.dynamic_slice %layers, %i, %zero, %zero, sizes = [1, WIDTH, WIDTH] : (!stack, !int, !int, !int) -> !layer
      %w = stablehlo.reshape %layer : (!layer) -> !matrix
      %next = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (!rows, !matrix) -> !rows
      %one = stablehlo.constant dense<1> : !int
      %j = stablehlo.add %i, %one : !int
      stablehlo.return %j, %next, %layers : !int, !rows, !stack
    }";

#[test]
fn a_huge_stack_that_every_device_has_is_not_sent_around() {
    let call = "%y = call @scan(%x, %wide) : (!rows, !wide) -> !rows";
    let output = partitioned(8192, "[{}, {}, {}]", call);
    assert!(!output.contains("stablehlo.all_"), "{output}");
}

#[test]
fn a_stack_is_not_gathered_for_a_scan_that_an_outer_loop_calls() {
    let body = "%zero = stablehlo.constant dense<0> : !int
        %done, %y = stablehlo.while(%i = %zero, %h = %x) : !int, !rows
        cond {
          %count = stablehlo.constant dense<5> : !int
          %goes_on = stablehlo.compare LT, %i, %count : (!int, !int) -> tensor<i1>
          stablehlo.return %goes_on : tensor<i1>
        } do {
          %next = func.call @scan(%h, %wide) : (!rows, !wide) -> !rows
          %one = stablehlo.constant dense<1> : !int
          %j = stablehlo.add %i, %one : !int
          stablehlo.return %j, %next : !int, !rows
        }";
    let output = partitioned(64, r#"[{}, {"x"}, {}]"#, body);
    let gathers = Vec::from_iter(output.lines().filter(|line| line.contains("all_gather")));
    assert!(matches!(gathers[..], [only] if !only.contains("8x64x64")), "{output}");
}
