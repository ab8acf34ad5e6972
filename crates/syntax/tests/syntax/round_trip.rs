//! Printed text means what was read.

use expect_test::expect;
use shardwright_ir::{Attr, Elements, Key, OpKind, Scalar};
use shardwright_syntax::{Names, parse_file};

use crate::{OPS, read, reprint};

#[test]
fn custom_forms_print_as_they_were_written() {
    assert_eq!(reprint(OPS, |_| {}), OPS.replace('\r', ""));
}

#[test]
fn the_generic_form_says_the_same() {
    let generic = reprint(OPS, |options| options.generic = true);
    assert!(generic.contains("\"linalg.matmul\"") && !generic.contains(" = arith."));
    assert_eq!(reprint(&generic, |_| {}), reprint(OPS, |_| {}));
}

#[test]
fn numbered_values_say_the_same() {
    let numbered = |text: &str| reprint(text, |options| options.names = Names::Upstream);
    let generic =
        reprint(OPS, |options| (options.names, options.generic) = (Names::Upstream, true));
    assert_eq!(numbered(&numbered(OPS)), numbered(OPS));
    assert_eq!(numbered(&generic), numbered(OPS));
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let text = OPS.replace('\r', "").replace("dense<[1, 2]>", "dense<[1,\n  2]>");
    let other =
        format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("\n    %", "\n\t%"));
    assert_eq!(reprint(&other, |_| {}), reprint(OPS, |_| {}));
}

#[test]
fn an_op_that_its_custom_form_cannot_say_prints_in_generic_form() {
    // No kind has a form for these types together with a region, whatever else it wants.
    for kind in
        OpKind::ALL.iter().filter(|&&kind| !shardwright_ir::structured::has_implicit_body(kind))
    {
        let op = format!("%b = \"{}\"(%a) ({{\n    }}, {{\n    }}) : (i1) -> f32", kind.name());
        let text = format!("func.func @f(%a: i1) {{\n{op}\n}}");
        let printed = reprint(&text, |_| {});
        let generic = |text: &str| reprint(text, |options| options.generic = true);
        assert_eq!(generic(&printed), generic(&text), "{printed}");
    }
}

#[test]
fn values_and_maps_are_named_as_mlir_opt_names_them() {
    let text = r#"
        #all = affine_map<(i) -> (i)>
        func.func @f(%v: tensor<2xf32>) -> tensor<2xf32> {
          %a = arith.constant 0 : index
          %b = arith.constant 0 : index
          %c = arith.constant -3 : i8
          %d = arith.constant dense<1.0> : tensor<2xf32>
          %e, %f = linalg.generic {indexing_maps = [#all, #all, #all], iterator_types = ["parallel"]}
              ins(%v : tensor<2xf32>) outs(%d, %d : tensor<2xf32>, tensor<2xf32>) {
          ^entry(%x: f32, %y: f32, %z: f32):
            %s = arith.addf %x, %z : f32
            linalg.yield %s, %y : f32, f32
          } -> (tensor<2xf32>, tensor<2xf32>)
          func.return %f : tensor<2xf32>
        }"#;
    expect![[r##"
        #map = affine_map<(d0) -> (d0)>
        module {
          func.func @f(%arg0: tensor<2xf32>) -> tensor<2xf32> {
            %c0 = arith.constant 0 : index
            %c0_0 = arith.constant 0 : index
            %c-3_i8 = arith.constant -3 : i8
            %cst = arith.constant dense<1.000000e+00> : tensor<2xf32>
            %0:2 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%arg0 : tensor<2xf32>) outs(%cst, %cst : tensor<2xf32>, tensor<2xf32>) {
            ^bb0(%in: f32, %out: f32, %out_1: f32):
              %1 = arith.addf %in, %out_1 : f32
              linalg.yield %1, %out : f32, f32
            } -> (tensor<2xf32>, tensor<2xf32>)
            return %0#1 : tensor<2xf32>
          }
        }
    "##]].assert_eq(&reprint(text, |options| options.names = Names::Upstream));
}

#[test]
fn every_float_reads_back_with_the_same_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    for (scalar, name) in
        [(Scalar::F16, "f16"), (Scalar::Bf16, "bf16"), (Scalar::F32, "f32"), (Scalar::F64, "f64")]
    {
        for round in 0..400 {
            let everyday = scalar.float_bits(random.f64() * 10f64.powi(random.i32(-6..20)));
            let bits = if round % 2 == 0 { random.u64(..) & scalar.mask() } else { everyday };
            let printed = reprint(&format!("%x = arith.constant 0x{bits:X} : {name}"), |_| {});
            let body = read(&printed).parsed.body;
            let constant = body.all_ops().next().unwrap();
            assert_eq!(
                body.attr(constant, Key::VALUE),
                Some(&Attr::Number { bits, ty: scalar }),
                "{printed}"
            );
        }
    }
}

#[test]
fn affine_expressions_keep_their_value() {
    fn expression(random: &mut fastrand::Rng, depth: u32) -> (String, i64) {
        let (constant, divisor) = (random.i64(-4..5), random.i64(1..5));
        if depth == 0 {
            return [("a".into(), 7), ("s".into(), -5), (constant.to_string(), constant)]
                [random.usize(..3)]
            .clone();
        }
        let ((left, x), (right, y)) =
            (expression(random, depth - 1), expression(random, depth - 1));
        match random.u8(..6) {
            0 => (format!("({left} + {right})"), x + y),
            1 => (format!("({left} - {right})"), x - y),
            2 => (format!("({constant} * {left})"), constant * x),
            3 => (format!("(-{left})"), -x),
            4 => (format!("({left} mod {divisor})"), x.rem_euclid(divisor)),
            _ => (format!("({left} floordiv {divisor})"), x.div_euclid(divisor)),
        }
    }
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let (text, value) = expression(&mut random, 4);
        let file = read(&reprint(
            &format!("module attributes {{map = affine_map<(a)[s] -> ({text})>}} {{}}"),
            |_| {},
        ));
        let Some(Attr::Map(map)) = file.parsed.body.attr(file.module(), Key::MAP) else { panic!() };
        assert_eq!(map.results[0].evaluate(&[7], &[-5]), Some(value), "{text}");
    }
}

#[test]
fn aliases_inside_unknown_attributes_are_written_out() {
    let text = "#shift = affine_map<(d0) -> (d0 + 1)>\n\
                func.func private @f(memref<4xf32, #shift>) attributes {a = #ext.of<#shift, \"#shift\">}";
    expect![[r##"
        module {
          func.func private @f(memref<4xf32, affine_map<(d0) -> (d0 + 1)>>) attributes {a = #ext.of<affine_map<(d0) -> (d0 + 1)>, "#shift">}
        }
    "##]].assert_eq(&reprint(text, |options| options.names = Names::Upstream));
}

#[test]
fn locations_are_kept_and_give_their_names() {
    let text = r#"
        #name = loc("weights"("model.py":1:2))
        func.func @f(%a: f32 loc(#again), %b: f32 loc("model.py":3:4)) {
          return loc("end")
        } loc(unknown)
        #again = loc(#name)"#;
    expect![[r##"
        #name = loc("weights"("model.py":1:2))
        #again = loc(#name)
        module {
          func.func @f(%a: f32 loc(#again), %b: f32 loc("model.py":3:4)) {
            return loc("end")
          } loc(unknown)
        }
    "##]]
    .assert_eq(&reprint(text, |options| options.locations = true));
    let file = read(text);
    let body = &file.parsed.body;
    let function = body.ops(body.region_entry(file.module(), 0).unwrap())[0];
    let arguments = body.arguments(body.region_entry(function, 0).unwrap());
    let name = |&argument| file.location_name(body.argument_location(argument)?);
    assert_eq!(arguments.iter().map(name).collect::<Vec<_>>(), [Some("weights".into()), None]);
}

#[test]
fn a_resource_has_its_bytes_without_the_alignment() {
    let file = read(OPS);
    assert_eq!((file.resource("weights"), file.resource("other")), (Some(vec![7, 0xF9]), None));
}

#[test]
fn repeated_attributes_of_arguments_print_alike_and_with_aliases_only_inside() {
    let definitions = "#sizes = array<i64: 1, -20>\n#inner = {sizes = #sizes}\n";
    let dictionaries = [
        "{sizes = #sizes}",
        "{a = #inner, b = {}, c}",
        "{a = {sizes = #sizes, z = array<i64>}, b = [#inner, array<i8: 3>]}",
        &format!("{{long = array<i64: {}>}}", ["1000"; 1000].join(", ")),
    ];
    let arguments = dictionaries.iter().cycle().take(9).map(|attrs| format!("f32 {attrs}"));
    let arguments = Vec::from_iter(arguments).join(", ");
    let function = format!("func.func private @f({arguments}) -> ({arguments})");
    let printed = reprint(&format!("{definitions}{function}"), |_| {});
    assert!(printed.contains(&function), "{printed}");
}

#[test]
fn a_narrow_literal_is_rounded_once() {
    // Each lies just above the middle of 1 and the next number, by less than an `f32` can hold.
    for (literal, ty, bits) in [
        ("1.00390625001", "bf16", 0x3F81),
        ("1.00048828126", "f16", 0x3C01),
        ("1.06250000001", "f8E4M3FN", 0x39),
    ] {
        for value in [
            format!("{literal} : {ty}"),
            format!("dense<{literal}> : tensor<2x{ty}>"),
            format!("dense<[{literal}]> : tensor<1x{ty}>"),
        ] {
            let printed = reprint(&format!("%x = arith.constant {value}"), |options| {
                options.names = Names::Upstream
            });
            let body = read(&printed).parsed.body;
            let value = body.attr_id(body.all_ops().next().unwrap(), Key::VALUE).unwrap();
            assert_eq!(Elements::of(body.table(), value).unwrap().bits, [bits], "{printed}");
        }
    }
}

#[test]
fn the_alias_of_a_location_may_be_an_attribute() {
    let text = "#here = loc(\"a.py\":1:2)\n#both = [#here, #here]\nmodule attributes {a = #here, b = #both} {}";
    expect![[r#"
        module attributes {a = loc("a.py":1:2), b = [loc("a.py":1:2), loc("a.py":1:2)]} {
        }
    "#]]
    .assert_eq(&reprint(text, |_| {}));
}

#[test]
fn a_named_op_converts_as_mlir_would() {
    let function = |op: &str| {
        format!("func.func @f(%a: tensor<2xi8>, %b: tensor<i32>) {{\n%c = {op}\nreturn\n}}")
    };
    let generic = |text: &str| reprint(text, |options| options.generic = true);
    let signed = generic(&function(
        "linalg.dot {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %a : tensor<2xi8>, tensor<2xi8>) \
         outs(%b : tensor<i32>) -> tensor<i32>",
    ));
    assert!(signed.contains("arith.extsi"), "the custom form of this op ignores `cast`");
    assert!(reprint(&signed, |_| {}).contains("= linalg.dot ins("));
    assert!(reprint(&signed.replace("extsi", "extui"), |_| {}).contains("arith.extui"));
    let other = parse_file(&signed.replace("muli", "subi").into());
    assert!(other.unwrap_err().message.contains("does not compute what `linalg.dot` stands for"));
}
