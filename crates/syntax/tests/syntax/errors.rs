//! Bad text is refused at the right place, with its cause.

use expect_test::expect;
use shardwright_ir::verify::{self, Strictness};
use shardwright_syntax::{parse_file, print_file};

use crate::{HLO, OPS, options};

fn refusal(text: &str) -> String {
    let error = parse_file(&text.into()).expect_err(text);
    let help = error.help.map(|help| format!("    help: {help}\n")).unwrap_or_default();
    format!("`{}`: {}\n{help}", &text[error.span], error.message)
}

#[test]
fn errors_name_their_cause() {
    let bodies = [
        "%b = arith.negf %missing : f32",
        "%b = arith.negf %a : f64",
        "%a = arith.negf %a : f32",
        "%b = arith.negf %c : f32  %c = arith.negf %a : f32",
        "%b = arith.negf %a : f32  %c = arith.negf %b#1 : f32",
        "%b:2000000000 = arith.negf %a : f32",
        "scf.execute_region { %b = arith.negf %a : f32 }  return %b : f32",
        "func.func @g() { return %a : f32 }",
        "call @f(%a, %a) : (f32) -> ()",
        "cf.br ^nowhere",
        "%b = arith.constant 256 : i8",
        "%b = arith.constant 1.5 : i32",
        "%b = arith.constant \"text\"",
        "%b = arith.constant dense<[1, 2] : tensor<2xi8>",
        "%b = arith.cmpf less, %a, %a : f32",
        "%b = arith.negf %a {x = 1, x = 2} : f32",
        "%b = arith.negf %a {x = #missing} : f32",
        "%b = arith.negf %a {x = affine_map<(i, j) -> (i * j)>} : f32",
        "%b = arith.negf %a {x = \"open} : f32",
        "%b = tensor.empty() : tensor<99999999999999999999xf32>",
        "%s = shard.sharding @g split_axes = [0, 1] : !shard.sharding",
        "%s = shard.sharding @g split_axes = [[70000]] : !shard.sharding",
        "%s = shard.sharding @g split_axes = [[]] partial = sum[0] : !shard.sharding",
        "%b = shard.all_reduce %a on @g reduction = mean : f32 -> f32",
        "%b = vector.splat %a : vector<2xf32>",
        "%b = mhlo.abs %a : f32",
        "%b = torch.aten.abs %a : f32",
    ];
    let refusals = bodies.map(|body| refusal(&format!("func.func @f(%a: f32) {{\n{body}\n}}")));
    expect![[r#"
        `%missing`: `%missing` is not defined
        `%a`: `%a` has type `f32`, but is used as `f64`
        `%a`: `%a` is defined twice
        `%c`: `%c` is used before its definition
        `%b`: `%b` has no result number 1
        `arith.negf`: the op has 1 result for 2000000000 names
        `%b`: `%b` is not defined
        `%a`: `%a` is not defined
        `(f32) -> ()`: the op gives 1 type for 2 operands
        `^nowhere`: the region has no block `^nowhere` after its entry block
        `256`: this number is no value of type `i8`
        `1.5`: this number is no value of type `i32`
        `"text"`: a constant needs a type
        `:`: expected `>`, found `:`
        `less`: expected one of false, oeq, ogt, oge, olt, ole, one, ord, ueq, ugt, uge, ult, ule, une, uno, true, found `less`
        `x`: `x` is given twice
        `#missing`: the alias `#missing` is not defined
            help: an alias is defined at the top level, before its first use
        `i * j`: this is not affine: it multiplies or divides by a dimension
        `"`: this string has no closing quote
        `99999999999999999999`: this size does not fit in 64 bits
        `0`: expected a list of grid axes, found `0`
            help: `split_axes` has one list for each dimension of the tensor, as in `[[0], [1]]`
        `70000`: this number is no value of type `si16`
        `shard.sharding`: `shard.sharding` has no `partial`: LLVM 22 removed it
            help: finish the reduction with `shard.all_reduce`, or use the `mesh` dialect
        `mean`: expected a reduction kind, found `mean`
            help: the kinds are sum, max, min, product, average, bitwise_and, bitwise_or, bitwise_xor, generic
        `vector.splat`: the custom form of `vector.splat` is not known
            help: an unknown op is carried along in generic form: print the module with `mlir-opt --mlir-print-op-generic`
        `mhlo.abs`: the custom form of `mhlo.abs` is not known
            help: convert the module to StableHLO first, with `mlir-hlo-opt --hlo-legalize-to-stablehlo`
        `torch.aten.abs`: the custom form of `torch.aten.abs` is not known
            help: export the model as linalg, with torch-mlir's `output_type="linalg-on-tensors"`
    "#]].assert_eq(&refusals.concat());
}

#[test]
fn deep_nesting_is_refused() {
    for (before, repeated) in [
        ("", "module { "),
        ("", "scf.execute_region { "),
        ("", "\"a.b\"() ({ "),
        ("#a = ", "["),
        ("#a = ", "{a = "),
        ("!a = ", "("),
        ("!a = ", "tuple<"),
        ("!a = ", "tensor<1x"),
        ("#a = affine_map<(i) -> (", "("),
        ("#a = affine_map<(i) -> (", "-"),
        ("#a = affine_map<(i) -> (", "i + "),
    ] {
        let message = refusal(&format!("{before}{}", repeated.repeat(20_000)));
        assert!(message.contains("nested more than 128 levels"), "{repeated}: {message}");
    }
}

#[test]
fn aliases_that_multiply_are_refused() {
    let mut text = format!("#a0 = \"{}\"\n", "x".repeat(1000));
    for level in 1..60 {
        text += &format!("#a{level} = [#a{0}, #a{0}]\n", level - 1);
    }
    assert!(refusal(&text).contains("expand to more than"));
}

#[test]
fn damaged_text_is_refused_or_prints_as_text_that_can_be_read() {
    let pieces = [
        "", "%m", "{", "}", "(", "<", ">", "\"", "é", "\0", "-", "0x", "#km", "^bb1", "[]", ",",
        "\\",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1200 {
        let mut text = if random.bool() { OPS } else { HLO }.to_owned();
        let start = random.usize(..text.len());
        let end = if random.u8(..10) == 0 {
            text.len()
        } else {
            text.len().min(start + random.usize(..12))
        };
        text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        match parse_file(&text.as_str().into()) {
            Err(error) => assert!(text.get(error.span).is_some()),
            Ok(file) => {
                verify::module(&file.parsed.body, Strictness::Strict);
                _ = crate::read(
                    &print_file(&file, &file.parsed.body, &options(&file.aliases)).unwrap(),
                )
            }
        }
    }
}

#[test]
fn a_module_without_a_block_is_invalid() {
    let problems = |text: &str| {
        let file = parse_file(&text.into()).unwrap();
        verify::module(&file.parsed.body, Strictness::Strict).len()
    };
    assert_eq!(problems("\"builtin.module\"() ({}) : () -> ()"), 1);
    assert_eq!(problems("\"builtin.module\"() ({ ^bb0: }) : () -> ()"), 0);
    assert_eq!(problems("module {}"), 0);
}
