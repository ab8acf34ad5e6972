//! Special values, narrow types, dynamic sizes and effects come out as in the whole program.

use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::{Engine, Error, Output};

/// A function on three devices whose arguments `%a`, `%b` have these types and split axes, and which
/// returns all of `%y`. The `lines` may start with comments that describe the inputs.
fn model(arguments: &[(&str, &str)], lines: &str, result: &str) -> String {
    let named = || ["a", "b"].into_iter().zip(arguments);
    let header = Vec::from_iter(named().map(|(name, (ty, _))| format!("%{name}0: tensor<{ty}>")));
    let annotations = String::from_iter(named().map(|(name, (ty, axes))| {
        format!(
            "%{name}s = shard.sharding @grid split_axes = {axes} : !shard.sharding
            %{name} = shard.shard %{name}0 to %{name}s : tensor<{ty}>\n"
        )
    }));
    let (comments, ops): (Vec<_>, Vec<_>) =
        lines.lines().map(str::trim).partition(|it| it.starts_with("//"));
    format!(
        "{}\nshard.grid @grid(shape = 3)
        func.func @main({}) -> tensor<{result}> {{
          {annotations}{}
          %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
          %out = shard.shard %y to %whole annotate_for_users : tensor<{result}>
          return %out : tensor<{result}>
        }}",
        comments.join("\n"),
        header.join(", "),
        ops.join("\n"),
    )
}

fn output(text: &str) -> Result<Output, Error> {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    engine.snapshot(file)?.output()
}

/// Asserts that the partition gives the whole program's values, and returns the bytes that it sends.
#[track_caller]
fn is_right(arguments: &[(&str, &str)], lines: &str, result: &str) -> u64 {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", model(arguments, lines, result));
    match engine.snapshot(file).unwrap().check(Options::default()).unwrap() {
        Verdict::Right(report) => report.bytes(),
        wrong => panic!("{wrong:?}"),
    }
}

const COLUMNS: &str = "[[], [0]]";
const ROW_MAPS: &str =
    r#"indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>"#;

#[test]
fn a_product_of_floats_meets_its_zero_before_it_overflows() {
    let reductions = [
        "%y = tosa.reduce_product %terms {axis = 1 : i32} : (tensor<1x6xf32>) -> tensor<1x1xf32>",
        "%ones = arith.constant dense<1.0> : tensor<1xf32>
        %p = linalg.reduce { arith.mulf } ins(%terms : tensor<1x6xf32>) outs(%ones : tensor<1xf32>) dimensions = [1]
        %y = tensor.expand_shape %p [[0, 1]] output_shape [1, 1] : tensor<1xf32> into tensor<1x1xf32>",
    ];
    for reduction in reductions {
        let lines = format!(
            "%k = arith.constant dense<[[0.0, 1.0, 1.0e30, 1.0e30, 1.0, 1.0]]> : tensor<1x6xf32>
            %terms = arith.mulf %a, %k : tensor<1x6xf32>
            {reduction}"
        );
        is_right(&[("1x6xf32", COLUMNS)], &lines, "1x1xf32");
    }
}

#[test]
fn a_product_of_floats_in_stablehlo_meets_its_zero_too() {
    let text = r#"sdy.mesh @mesh = <["x"=3]>
    func.func @main(%a: tensor<6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>}) -> tensor<f32> {
      %k = stablehlo.constant dense<[0.0, 1.0, 1.0e30, 1.0e30, 1.0, 1.0]> : tensor<6xf32>
      %terms = stablehlo.multiply %a, %k : tensor<6xf32>
      %one = stablehlo.constant dense<1.0> : tensor<f32>
      %y = stablehlo.reduce(%terms init: %one) applies stablehlo.multiply across dimensions = [0] : (tensor<6xf32>, tensor<f32>) -> tensor<f32>
      return %y : tensor<f32>
    }"#;
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    let verdict = engine.snapshot(file).unwrap().check(Options::default()).unwrap();
    assert!(matches!(verdict, Verdict::Right(_)), "{verdict:?}");
}

#[test]
fn a_sum_is_finished_before_it_is_scaled_or_negated() {
    for op in ["arith.mulf %first, %k", "arith.divf %first, %k", "arith.subf %k, %first"] {
        let lines = format!(
            "%k = arith.constant dense<[[0x7F800000], [0.0], [-0.0], [2.0]]> : tensor<4x1xf32>
            %first = tosa.reduce_sum %a {{axis = 1 : i32}} : (tensor<4x9xf32>) -> tensor<4x1xf32>
            %second = tosa.reduce_sum %b {{axis = 1 : i32}} : (tensor<4x9xf32>) -> tensor<4x1xf32>
            %changed = {op} : tensor<4x1xf32>
            %y = arith.addf %changed, %second : tensor<4x1xf32>"
        );
        is_right(&[("4x9xf32", COLUMNS); 2], &lines, "4x1xf32");
    }
}

#[test]
fn an_element_that_is_only_moved_keeps_the_sign_of_its_zero() {
    let lines = "// input 0: int -1 2
        %x = arith.negf %a : tensor<6x32xf32>
        %row = tensor.extract_slice %x[4, 0] [1, 32] [1, 1] : tensor<6x32xf32> to tensor<32xf32>
        %y = tosa.reciprocal %row : (tensor<32xf32>) -> tensor<32xf32>";
    is_right(&[("6x32xf32", "[[0]]")], lines, "32xf32");
}

#[test]
fn padded_taps_meet_no_infinity() {
    let lines = "%last = arith.constant 42 : index
        %infinity = arith.constant 0xFF800000 : f32
        %x = tensor.insert %infinity into %a[%last] : tensor<43xf32>
        %zeros = arith.constant dense<0.0> : tensor<4xf32>
        %y = linalg.conv_1d ins(%x, %b : tensor<43xf32>, tensor<40xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>";
    is_right(&[("43xf32", "[[]]"), ("40xf32", "[[0]]")], lines, "4xf32");
}

/// `%x` is `%a` with NaNs at several places of its rows.
const WITH_NANS: &str = "%marks = arith.constant dense<[[0.0, 0.0, 0.0, 0.0, 0.0, 0x7FC00000, 0.0, 0.0, 0.0],
      [0.0, 0x7FC00000, 0.0, 0.0, 0.0, 0.0, 0.0, 0x7FC00000, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0x7FC00000],
      [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]]> : tensor<4x9xf32>
    %x = arith.addf %a, %marks : tensor<4x9xf32>
    %lowest = arith.constant dense<0xFF800000> : tensor<4xf32>";

#[test]
fn an_argmax_that_stops_at_a_nan_is_still_split() {
    let lines = format!(
        r#"// input 0: int 0 1000
        {WITH_NANS}
        %zeros = arith.constant dense<0> : tensor<4xi32>
        %best, %y = linalg.generic {{{ROW_MAPS}, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}}
            ins(%x : tensor<4x9xf32>) outs(%lowest, %zeros : tensor<4xf32>, tensor<4xi32>) {{
        ^bb0(%next: f32, %most: f32, %at: i32):
          %j = linalg.index 1 : index
          %here = arith.index_cast %j : index to i32
          %larger = arith.maximumf %next, %most : f32
          %wins = arith.cmpf ogt, %next, %most : f32
          %position = arith.select %wins, %here, %at : i32
          linalg.yield %larger, %position : f32, i32
        }} -> (tensor<4xf32>, tensor<4xi32>)"#
    );
    // Two values and a position of each row go to two other devices.
    assert_eq!(is_right(&[("4x9xf32", COLUMNS)], &lines, "4xi32"), 3 * 4 * 4 * 2);
}

#[test]
fn a_maximum_that_forgets_at_a_nan_is_not_reduced_in_parts() {
    let lines = format!(
        r#"{WITH_NANS}
        %y = linalg.generic {{{ROW_MAPS}], iterator_types = ["parallel", "reduction"]}}
            ins(%x : tensor<4x9xf32>) outs(%lowest : tensor<4xf32>) {{
        ^bb0(%next: f32, %most: f32):
          %stays = arith.cmpf oge, %most, %next : f32
          %larger = arith.select %stays, %most, %next : f32
          linalg.yield %larger : f32
        }} -> tensor<4xf32>"#
    );
    is_right(&[("4x9xf32", COLUMNS)], &lines, "4xf32");
}

#[test]
fn a_pooled_sum_of_bits_is_their_disjunction() {
    let lines = "%window = tensor.empty() : tensor<24xi1>
        %none = arith.constant dense<false> : tensor<1x1x16xi1>
        %y = linalg.pooling_nwc_sum ins(%a, %window : tensor<1x24x16xi1>, tensor<24xi1>) outs(%none : tensor<1x1x16xi1>) -> tensor<1x1x16xi1>";
    is_right(&[("1x24x16xi1", COLUMNS)], lines, "1x1x16xi1");
}

#[test]
fn parts_are_added_in_the_type_of_the_accumulator() {
    let lines =
        "%y = tosa.reduce_sum %a {axis = 1 : i32} : (tensor<2x96xbf16>) -> tensor<2x1xbf16>";
    let text = output(&model(&[("2x96xbf16", COLUMNS)], lines, "2x1xbf16")).unwrap().to_string();
    assert!(text.contains("tensor<2x1xf32> -> tensor<2x1xf32>"), "{text}");

    // Each device's part is beyond f16, and the three cancel.
    let lines = "// input 0: int 300 301
        %w = arith.constant dense<[[[[300.0, 300.0, -600.0]]]]> : tensor<1x1x1x3xf16>
        %bias = arith.constant dense<5.0> : tensor<1xf16>
        %zero = arith.constant dense<0.0> : tensor<1xf16>
        %y = tosa.conv2d %a, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
            : (tensor<1x1x1x3xf16>, tensor<1x1x1x3xf16>, tensor<1xf16>, tensor<1xf16>, tensor<1xf16>) -> tensor<1x1x1x1xf16>";
    is_right(&[("1x1x1x3xf16", "[[], [], [], [0]]")], lines, "1x1x1x1xf16");
}

#[test]
fn a_dimension_with_scales_in_its_type_is_never_split() {
    let quantised = "tensor<6x3x!quant.uniform<i8:f32:1, {0.1, 0.2, 0.4}>>";
    let cast = format!(
        r#"%q = "quant.scast"(%a) {{shardwright.rule = "ab->ab"}} : (tensor<6x3xi8>) -> {quantised}"#
    );
    let back = |name| {
        format!(
            r#"%y = "quant.scast"(%{name}) {{shardwright.rule = "ab->ab"}} : ({quantised}) -> tensor<6x3xi8>"#
        )
    };
    let text = model(&[("6x3xi8", COLUMNS)], &format!("{cast}\n{}", back("q")), "6x3xi8");
    assert!(!output(&text).unwrap().to_string().contains("x1x!quant"));

    let lines = format!("{cast}\n%r = shard.shard %q to %as : {quantised}\n{}", back("r"));
    let error = output(&model(&[("6x3xi8", COLUMNS)], &lines, "6x3xi8")).unwrap_err();
    assert!(error.to_string().contains("whose scales are in its type"), "{error}");
}

#[test]
fn a_dynamic_dimension_may_be_a_broadcast() {
    for rows in [1, 6] {
        let lines = format!(
            "// input 0: shape 6x2
            // input 1: shape {rows}x2
            %e = tosa.exp %b : (tensor<?x2xf32>) -> tensor<?x2xf32>
            %y = tosa.sub %e, %a : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>"
        );
        assert_eq!(
            is_right(&[("?x2xf32", "[[0]]"), ("?x2xf32", "[[]]")], &lines, "?x2xf32"),
            2 * 2 * 4 * 2
        );
    }
}

#[test]
fn dynamic_sizes_that_are_known_to_agree_stay_split() {
    let lines = "// input 0: shape 6x2
        // input 1: shape 6x2
        %e = tosa.exp %a : (tensor<?x2xf32>) -> tensor<?x2xf32>
        %s = tosa.add %e, %a : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
        %y = tosa.sub %s, %b : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>";
    assert_eq!(is_right(&[("?x2xf32", "[[0]]"); 2], lines, "?x2xf32"), 2 * 2 * 4 * 2);
}

#[test]
fn a_slice_to_the_end_may_have_a_dynamic_type() {
    let lines = "%start = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
        %size = tosa.const_shape {values = dense<[6, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
        %y = tosa.slice %a, %start, %size : (tensor<6x5xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<6x?xf32>";
    is_right(&[("6x5xf32", "[[0]]")], lines, "6x?xf32");
}

#[test]
fn a_division_never_sees_a_stand_in_for_an_element() {
    let lines = r#"// input 0: int 1 9
        // input 1: int 0 60
        %hundred = arith.constant 100 : i32
        %empty = tensor.empty() : tensor<2xi32>
        %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
            ins(%b : tensor<2xi32>) outs(%empty : tensor<2xi32>) {
        ^bb0(%id: i32, %old: i32):
          %row = arith.index_cast %id : i32 to index
          %found = tensor.extract %a[%row] : tensor<60xi32>
          %unused = arith.divsi %hundred, %found : i32
          linalg.yield %found : i32
        } -> tensor<2xi32>"#;
    let arguments = [("60xi32", "[[0]]"), ("2xi32", "[[]]")];
    is_right(&arguments, lines, "2xi32");
    assert!(
        output(&model(&arguments, lines, "2xi32")).unwrap().to_string().contains("arith.divsi")
    );
}

#[test]
fn an_assertion_outlives_its_result() {
    let lines = r#"%unused = linalg.map ins(%a : tensor<6xi1>) outs(%a : tensor<6xi1>) (%holds: i1, %old: i1) {
          cf.assert %holds, "all must hold"
          linalg.yield %holds : i1
        }
        %y = arith.xori %a, %a : tensor<6xi1>"#;
    let text = output(&model(&[("6xi1", "[[0]]")], lines, "6xi1")).unwrap().to_string();
    assert!(text.contains("all must hold"), "{text}");
}

#[test]
fn an_effect_stays_in_the_region_of_a_pad() {
    let lines = r#"%y = tensor.pad %a low[1] high[2] {
        ^bb0(%i: index):
          %next = "acme.count"() : () -> i32
          tensor.yield %next : i32
        } : tensor<6xi32> to tensor<9xi32>"#;
    let text = output(&model(&[("6xi32", "[[0]]")], lines, "9xi32")).unwrap().to_string();
    assert!(
        text.find("tensor.pad").is_some_and(|pad| text.find("acme.count") > Some(pad)),
        "{text}"
    );
}
