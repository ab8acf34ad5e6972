//! Peak memory, on programs that are small enough to work it out on paper.

use crate::explain;

/// The peak of a StableHLO function on one device, in tensors of the type `T`, which have 4 KiB.
fn peak(arguments: &str, statements: &str) -> u64 {
    let text = format!(
        "func.func @main({arguments}) -> T {{ {statements} \n return %y : T }}
        func.func private @twice(%v: T) -> T {{ %w = stablehlo.add %v, %v : T \n return %w : T }}"
    );
    let text = text.replace("DOT", "contracting_dims = [1] x [0] : (T, T) -> T");
    explain(&text.replace('T', "tensor<32x32xf32>")).memory.peak_bytes / 4096
}

#[test]
fn a_chain_of_elementwise_ops_writes_only_its_end() {
    let chain = "%a = stablehlo.exponential %x : T
        %b = func.call @twice(%a) : (T) -> T
        %c = stablehlo.multiply %a, %b : T
        %y = stablehlo.tanh %c : T";
    assert_eq!(peak("%x: T", chain), 2);
}

#[test]
fn the_factors_of_a_product_are_in_memory_until_their_last_use() {
    let products = "%a = stablehlo.exponential %x : T
        %t = stablehlo.transpose %a, dims = [1, 0] : (T) -> T
        %b = stablehlo.dot_general %a, %t, DOT
        %c = stablehlo.dot_general %b, %b, DOT
        %y = stablehlo.dot_general %c, %a, DOT";
    assert_eq!(peak("%x: T", products), 4);
}

#[test]
fn a_result_takes_the_memory_of_a_donated_argument_once_that_is_free() {
    let update = "%y = stablehlo.subtract %w, %g : T";
    assert_eq!(peak("%w: T, %g: T", update), 3);
    for donation in ["tf.aliasing_output = 0 : i32", "jax.buffer_donor = true"] {
        assert_eq!(peak(&format!("%w: T {{{donation}}}, %g: T"), update), 2);
    }
    let unread = "%y = stablehlo.dot_general %g, %g, DOT";
    assert_eq!(peak("%w: T {jax.buffer_donor = true}, %g: T", unread), 2);
    let still_read = "%a = stablehlo.dot_general %w, %g, DOT
        %y = stablehlo.dot_general %a, %w, DOT";
    assert_eq!(peak("%w: T {jax.buffer_donor = true}, %g: T", still_read), 3);
}

#[test]
fn a_loop_copies_only_what_it_changes() {
    let steps = "%zero = stablehlo.constant dense<0> : tensor<i32>
        %n, %same, %y = stablehlo.while(%i = %zero, %weight = %w, %state = %x) : tensor<i32>, T, T
        cond {
          %three = stablehlo.constant dense<3> : tensor<i32>
          %more = stablehlo.compare NE, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %more : tensor<i1>
        } do {
          %one = stablehlo.constant dense<1> : tensor<i32>
          %j = stablehlo.add %i, %one : tensor<i32>
          %new = stablehlo.multiply %state, %weight : T
          stablehlo.return %j, %weight, %new : tensor<i32>, T, T
        }";
    assert_eq!(peak("%w: T, %x: T", steps), 3);
    assert_eq!(peak("%w: T, %x: T {jax.buffer_donor = true}", steps), 2);
}

#[test]
fn the_tensors_at_the_peak_are_named() {
    let memory = explain(
        "func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
          %zero = arith.constant dense<0.0> : tensor<8x8xf32>
          %a = math.exp %x : tensor<8x8xf32>
          %b = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%zero : tensor<8x8xf32>) -> tensor<8x8xf32>
          %y = linalg.matmul ins(%a, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%b : tensor<8x8xf32>) -> tensor<8x8xf32>
          return %y : tensor<8x8xf32>
        }",
    )
    .memory;
    let held = Vec::from_iter(memory.profile.iter().map(|sample| sample.bytes / 256));
    assert_eq!((held, memory.peak_location.unwrap().line), (vec![2, 3, 3, 2], 4));
    let live = memory.live_at_peak.iter().map(|it| (&*it.value, it.location.line, it.bytes));
    assert_eq!(Vec::from_iter(live), [("a", 3, 256), ("b", 4, 256)]);
}

#[test]
fn calls_that_double_at_each_level_are_not_all_inlined() {
    let level = |n: usize| {
        format!(
            "func.func private @f{n}(%x: T) -> T {{
              %a = func.call @f{0}(%x) : (T) -> T
              %b = func.call @f{0}(%a) : (T) -> T
              return %b : T
            }}\n",
            n + 1
        )
    };
    let text = String::from_iter((0..40).map(level)).replace("private @f0", "@main")
        + "func.func private @f40(%x: T) -> T { %y = tosa.matmul %x, %x : (T, T) -> T \n return %y : T }";
    let peak = explain(&text.replace('T', "tensor<1x4x4xf32>")).memory.peak_bytes / 64;
    assert!((3..=42).contains(&peak), "{peak}");
}
