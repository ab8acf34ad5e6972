use crate::{check, check_op};

#[test]
fn integer_ops_wrap_and_round_as_defined() {
    for (name, expected) in [
        ("addi", "9 -5 5 -9 -56"),
        ("muli", "14 -14 -14 14 16"),
        ("divsi", "3 -3 -3 3 1"),
        ("floordivsi", "3 -4 -4 3 1"),
        ("ceildivsi", "4 -3 -3 4 1"),
        ("remsi", "1 -1 1 -1 0"),
        ("divui", "3 124 0 0 1"),
        ("maxui", "7 -7 -2 -2 100"),
        ("shrsi", "1 -2 ? ? ?"),
        ("shrui", "1 62 ? ? ?"),
    ] {
        let operands = ["[7, -7, 7, -7, 100] : 5xi8", "[2, 2, -2, -2, 100] : 5xi8"];
        check_op(&format!("arith.{name} %a, %b : A"), &operands, "5xi8", &format!("5: {expected}"));
    }
}

#[test]
fn floats_round_to_their_own_precision() {
    for (element, big, expected) in [
        ("bf16", "256.0", "2: 256.0 260.0"),
        ("f16", "2048.0", "2: 2048.0 2052.0"),
        ("f32", "16777216.0", "2: 16777216.0 16777220.0"),
        ("f64", "16777216.0", "2: 16777217.0 16777219.0"),
    ] {
        let (a, b) = (format!("{big} : 2x{element}"), format!("[1.0, 3.0] : 2x{element}"));
        check_op("arith.addf %a, %b : A", &[&a, &b], &format!("2x{element}"), expected);
    }
}

#[test]
fn nan_wins_or_loses_by_the_op() {
    let operands = ["[0x7FC00000, -0.0] : 2xf32", "[1.0, 0.0] : 2xf32"];
    check_op("arith.maximumf %a, %b : A", &operands, "2xf32", "2: NaN 0.0");
    check_op("arith.minimumf %a, %b : A", &operands, "2xf32", "2: NaN -0.0");
    check_op("arith.maxnumf %a, %b : A", &["0x7FC00000 : f32", "1.0 : f32"], "f32", "1.0");
    check_op("arith.cmpf ole, %a, %b : A", &operands, "2xi1", "2: 0 1");
    check_op("arith.cmpf ult, %a, %b : A", &operands, "2xi1", "2: 1 0");
}

#[test]
fn casts_respect_signs_and_ranges() {
    check_op("arith.extsi %a : A to R", &["[true, false] : 2xi1"], "2xi8", "2: -1 0");
    check_op("arith.uitofp %a : A to R", &["-1 : i8"], "f32", "255.0");
    check_op("arith.trunci %a : A to R", &["385 : i32"], "i8", "-127");
    check_op("arith.fptosi %a : A to R", &["[-2.9, 128.0] : 2xf32"], "2xi8", "2: -2 ?");
    check_op("arith.bitcast %a : A to R", &["1.0 : f32"], "i32", "1065353216");
    check_op("math.roundeven %a : A", &["[2.5, -3.5] : 2xf32"], "2xf32", "2: 2.0 -4.0");
}

#[test]
fn index_ops_and_affine_maps() {
    check(
        "%a = index.constant -7
         %b = index.constant 2
         %q = index.floordivs %a, %b
         %less = index.cmp slt(%a, %b)
         %m = affine.min affine_map<(d0)[s0] -> (d0 mod 4, s0 * 3)>(%a)[%b]
         return %q, %less, %m : index, i1, index",
        "-4 | 1 | 1",
    );
}

#[test]
fn poison_spreads_but_not_from_the_unselected_side() {
    check(
        "%e = tensor.empty() : tensor<2xf32>
         %zero = arith.constant dense<0.0> : tensor<2xf32>
         %mask = arith.constant dense<[true, false]> : tensor<2xi1>
         %p = arith.mulf %e, %zero : tensor<2xf32>
         %r = arith.select %mask, %zero, %p : tensor<2xi1>, tensor<2xf32>
         return %r : tensor<2xf32>",
        "2: 0.0 ?",
    );
}

#[test]
fn a_division_that_could_trap_is_a_fault() {
    check_op(
        "arith.divsi %a, %b : A",
        &["1 : i32", "0 : i32"],
        "i32",
        "arith.divsi: integer division by zero",
    );
    check(
        "%e = tensor.empty() : tensor<2xi32>
         %r = arith.remui %e, %e : tensor<2xi32>
         return %r : tensor<2xi32>",
        "arith.remui: the divisor is undefined: it comes from padding, `tensor.empty` or an undefined result",
    );
}

#[test]
fn an_index_is_split_into_digits() {
    crate::check(
        "%i = arith.constant 59 : index
         %four = arith.constant 4 : index
         %a:3 = affine.delinearize_index %i into (5, 3, %four) : index, index, index
         %b:2 = affine.delinearize_index %i into (7) : index, index
         return %a#0, %a#1, %a#2, %b#0, %b#1 : index, index, index, index, index",
        "4 | 2 | 3 | 8 | 3",
    );
}

#[test]
fn digits_are_joined_into_an_index() {
    crate::check(
        "%two = arith.constant 2 : index
         %three = arith.constant 3 : index
         %four = arith.constant 4 : index
         %a = affine.linearize_index disjoint [%four, %two, %three] by (5, 3, %four) : index
         %b = affine.linearize_index [%four, %three] by (7) : index
         %c = affine.linearize_index [%two] by () : index
         return %a, %b, %c : index, index, index",
        "59 | 31 | 2",
    );
}

#[test]
fn a_power_costs_what_squaring_and_multiplying_does() {
    let module = crate::module(
        "",
        "%x = arith.constant dense<2.0> : tensor<4xf32>
         %n = arith.constant dense<[0, 1, 2, -4]> : tensor<4xi32>
         %y = math.fpowi %x, %n : tensor<4xf32>, tensor<4xi32>
         return %y : tensor<4xf32>",
    );
    let program = crate::Program::new(&module, crate::Settings::default()).unwrap();
    let outcome = program.run(Vec::new(), &|_| {}).unwrap();
    assert_eq!(crate::show_results(&outcome), "4: 1.0 2.0 4.0 0.0625");
    assert_eq!(outcome.work, 1 + 2 + 4);
}
