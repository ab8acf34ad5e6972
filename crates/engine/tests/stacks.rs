//! A loop over stacked layers gets one layer at a time.

use shardwright_engine::planning::Goal;
use shardwright_engine::{Engine, Snapshot, read_machine};

/// Asks about a module with `main`, and with a `@scan` that multiplies by each of 8 layers of `width` rows.
fn with_scan<R>(width: u32, main: &str, ask: impl FnOnce(Snapshot) -> R) -> R {
    let text = format!(
        "!rows = tensor<4096x{width}xbf16>
        !wide = tensor<8x{width}x{width}xf32>
        !stack = tensor<8x{width}x{width}xbf16>
        !layer = tensor<1x{width}x{width}xbf16>
        !matrix = tensor<{width}x{width}xbf16>
        !int = tensor<i32>
        {main}
        func.func private @scan(%x: !rows, %wide: !wide) -> !rows {{
          %stack = stablehlo.convert %wide : (!wide) -> !stack
          %zero = stablehlo.constant dense<0> : !int
          %done, %y, %kept = stablehlo.while(%i = %zero, %h = %x, %layers = %stack) : !int, !rows, !stack
          cond {{
            %count = stablehlo.constant dense<8> : !int
            %goes_on = stablehlo.compare LT, %i, %count : (!int, !int) -> tensor<i1>
            stablehlo.return %goes_on : tensor<i1>
          }} do {{
            %layer = stablehlo.dynamic_slice %layers, %i, %zero, %zero, sizes = [1, {width}, {width}]
              : (!stack, !int, !int, !int) -> !layer
            %w = stablehlo.reshape %layer : (!layer) -> !matrix
            %next = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (!rows, !matrix) -> !rows
            %one = stablehlo.constant dense<1> : !int
            %j = stablehlo.add %i, %one : !int
            stablehlo.return %j, %next, %layers : !int, !rows, !stack
          }}
          return %y : !rows
        }}"
    );
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    ask(engine.snapshot(file).unwrap())
}

/// The output for a `@main` whose stack is split as `stack` says, and whose `body` gives `%y`.
fn partitioned(width: u32, stack: &str, body: &str) -> String {
    let main = format!(
        r#"sdy.mesh @mesh = <["x"=4]>
        func.func @main(%x: !rows {{sdy.sharding = #sdy.sharding<@mesh, [{{"x"}}, {{}}]>}},
                        %wide: !wide {{sdy.sharding = #sdy.sharding<@mesh, {stack}>}}) -> !rows {{
          {body}
          return %y : !rows
        }}"#
    );
    with_scan(width, &main, |model| model.output().unwrap().to_string())
}

const FIVE_SCANS: &str = "%zero = stablehlo.constant dense<0> : !int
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

#[test]
fn a_huge_stack_that_every_device_has_is_not_sent_around() {
    let call = "%y = call @scan(%x, %wide) : (!rows, !wide) -> !rows";
    let output = partitioned(8192, "[{}, {}, {}]", call);
    assert!(!output.contains("stablehlo.all_"), "{output}");
}

#[test]
fn a_stack_is_not_gathered_for_a_scan_that_an_outer_loop_calls() {
    let output = partitioned(64, r#"[{}, {"x"}, {}]"#, FIVE_SCANS);
    let gathers = Vec::from_iter(output.lines().filter(|line| line.contains("all_gather")));
    assert!(matches!(gathers[..], [only] if !only.contains("8x64x64")), "{output}");
}

#[test]
fn a_found_plan_may_keep_a_stack_whole_and_split_the_state_that_updates_it() {
    let main = format!(
        "func.func @main(%x: !rows, %wide: !wide {{tf.aliasing_output = 1 : i32}}, %a: !wide, %b: !wide, %c: !wide)
            -> (!rows, !wide) {{
          {FIVE_SCANS}
          %ab = stablehlo.multiply %a, %b : !wide
          %step = stablehlo.multiply %ab, %c : !wide
          %new = stablehlo.subtract %wide, %step : !wide
          return %y, %new : !rows, !wide
        }}"
    );
    let machine = "tflops = 1\nmemory_gib = 1\nmemory_gb_per_s = 1000\noverlaps = false
        link = [{ gb_per_s = 1, hop_us = 0 }]";
    let mut goal = Goal::new(read_machine("slow", machine).unwrap());
    let stack_bytes = 8 * 1024 * 1024 * 4;
    (goal.devices, goal.memory) = (Some(4), Some(7 * stack_bytes / 2));
    let found = with_scan(1024, &main, |model| model.find_plan(&goal, &|_| {})).unwrap();
    assert_eq!(found.choices[0].bytes_per_device, stack_bytes * 3 / 4, "{}", found.text);
}
