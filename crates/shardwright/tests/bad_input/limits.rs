//! Each limit of `docs/limits.md`, from both sides.

use std::fmt::Write;
use std::process::Command;

use expect_test::expect;
use shardwright_ir::limits;

use crate::{PROGRAM, accepted, module, partition, refusal, with_ops};

const TENSOR: &str = "tensor<8xf32>";

fn with_attribute(attr: &str) -> String {
    with_ops(&format!("%b = math.exp %a {{note = {attr}}} : {TENSOR}"))
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

#[test]
fn nesting() {
    let texts = |depth| {
        let constant = "%yes = arith.constant true\n";
        [
            with_ops(&(constant.to_owned() + &nest("scf.if %yes {\n", "", "}\n", depth))),
            with_attribute(&nest("[", "1", "]", depth)),
            with_attribute(&nest("{a = ", "1", "}", depth)),
            with_attribute(&nest("(", "f32", ") -> f32", depth)),
            with_attribute(&format!("affine_map<(d) -> ({})>", nest("(", "d", ")", depth))),
            with_attribute(&format!("affine_map<(d, e) -> ({}d)>", "d + e + ".repeat(depth / 2))),
        ]
    };
    texts(limits::NESTING - 8).into_iter().for_each(|text| _ = accepted(text));
    for text in texts(20_000) {
        assert_eq!(refusal(&partition(text)), "error: this is nested more than 128 levels deep");
    }
    let modules = |depth| nest("module {\n", &with_ops(""), "}\n", depth);
    accepted(modules(limits::NESTING - 8));
    assert_eq!(
        refusal(&partition(modules(200))),
        "error: this is nested more than 128 levels deep"
    );
}

#[test]
fn rank_and_size() {
    let of_sizes = |sizes: String| module("3", &format!("tensor<{sizes}f64>"), "");
    accepted(of_sizes("2x".repeat(limits::RANK)));
    accepted(of_sizes(format!("{}x", limits::ELEMENTS)));
    let sizes = [
        "2x".repeat(limits::RANK + 1),
        format!("{}x", limits::ELEMENTS + 1),
        "4294967296x".repeat(2),
        format!("{}x", u128::MAX),
    ];
    expect![[r#"
        error: `func.func` has a type of rank 33, but at most 32 is supported
        error: `func.func` has the type tensor<72057594037927937xf64>, but at most 2^56 elements are supported
        error: `func.func` has the type tensor<4294967296x4294967296xf64>, but at most 2^56 elements are supported
        error: this size does not fit in 64 bits
    "#]].assert_eq(&sizes.map(|it| refusal(&partition(of_sizes(it))) + "\n").concat());
}

#[test]
fn padding_counts_towards_the_elements() {
    let gathered = |rows: u64| {
        let ty = format!("tensor<{rows}x{}xi8>", limits::ELEMENTS / 4);
        let ops = format!(
            "%whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
             %b = shard.shard %a to %whole annotate_for_users : {ty}
             \"my.use\"(%b) : ({ty}) -> ()"
        );
        module("3", &ty, &ops)
    };
    accepted(gathered(3));
    let expected = "error: with its padding, a tensor here has more than 2^56 elements
help: split a dimension that divides by its devices";
    assert_eq!(refusal(&partition(gathered(4))), expected);
    let mut opt = Command::new(PROGRAM);
    let opt = opt.args(["opt", "--sharding-propagation", "--shard-partition", "model.mlir"]);
    let earlier =
        format!("func.func @earlier() {{\n{}return\n}}\n", "\"my.op\"() : () -> ()\n".repeat(20));
    let folder = crate::folder(earlier + &gathered(4));
    assert_eq!(refusal(&opt.current_dir(folder.path()).output().unwrap()), expected);
}

#[test]
fn halos_count_towards_the_elements() {
    let with_halos = |size: u64| {
        let halos = format!("[[0]] halo_sizes = [{size}, {size}]");
        module("2", "tensor<8x4xi8>", "").replace("[[0]]", &halos)
    };
    accepted(with_halos(limits::ELEMENTS / 16));
    let output = partition(with_halos(limits::ELEMENTS / 4));
    assert_eq!(refusal(&output), "error: the halo sizes of dimension 0 are out of range");
}

#[test]
fn a_tosa_op_whose_lists_disagree_with_its_types_is_not_split() {
    let is_split = |name: &str, lists: &[&[i64]], result: &str| {
        let (mut ops, mut operands, mut types) = (String::new(), String::new(), String::new());
        for (at, list) in lists.iter().enumerate() {
            let len = list.len();
            ops += &format!(
                "%l{at} = tosa.const_shape {{values = dense<{list:?}> : tensor<{len}xindex>}} : () -> !tosa.shape<{len}>\n"
            );
            operands += &format!(", %l{at}");
            types += &format!(", !tosa.shape<{len}>");
        }
        if name == "pad" {
            ops += "%z = arith.constant dense<0.0> : tensor<1xf32>\n";
            operands += ", %z";
            types += ", tensor<1xf32>";
        }
        ops += &format!(
            "%b = tosa.{name} %a{operands} : (tensor<8x4xf32>{types}) -> tensor<{result}xf32>
             %c = shard.shard %b to %split : tensor<{result}xf32>
             \"my.use\"(%c) : (tensor<{result}xf32>) -> ()"
        );
        let output = partition(module("2", "tensor<8x4xf32>", &ops));
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{text}");
        !text.contains(&format!("`tosa.{name}` has no sharding rule"))
    };
    for amount in [1, 2, i64::MAX] {
        assert_eq!(is_split("pad", &[&[1, 1, amount, amount]], "10x6"), amount == 1);
        assert_eq!(is_split("tile", &[&[1, amount]], "8x4"), amount == 1);
        assert_eq!(is_split("slice", &[&[0, amount], &[8, 3]], "8x3"), amount == 1);
        assert_eq!(is_split("slice", &[&[0, 0], &[8, amount]], "8x1"), amount == 1);
    }
    assert!(is_split("slice", &[&[0, 1], &[-1, -1]], "8x3"));
    assert!(!is_split("slice", &[&[0, -1], &[8, 3]], "8x3"));
}

#[test]
fn grids() {
    accepted(module(&["8"; limits::GRID_RANK].join("x"), TENSOR, ""));
    let shapes = [&["1"; limits::GRID_RANK + 1].join("x"), "4096x4097", "4294967296x4294967296"];
    let refused = |shape| refusal(&partition(module(shape, TENSOR, ""))) + "\n";
    expect![[r#"
        error: `shard.grid` needs 1 to 8 axes, but has 9
        error: `shard.grid` has more than the 16777216 devices that are supported
        error: `shard.grid` has more than the 16777216 devices that are supported
    "#]]
    .assert_eq(&shapes.map(refused).concat());
}

#[test]
fn simulated_devices() {
    let folder = crate::folder(module("4097", TENSOR, ""));
    let mut check = Command::new(PROGRAM);
    let output = check.args(["check", "model.mlir"]).current_dir(folder.path()).output().unwrap();
    assert_eq!(refusal(&output), "error: cannot run 4097 devices: at most 4096 are simulated");
}

#[test]
fn variables_of_a_map() {
    let map = |count| {
        let variables = Vec::from_iter((0..count).map(|dim| format!("d{dim}"))).join(", ");
        with_attribute(&format!("affine_map<({variables}) -> (d0)>"))
    };
    accepted(map(limits::MAP_VARIABLES));
    let output = partition(map(limits::MAP_VARIABLES + 1));
    assert_eq!(refusal(&output), "error: a map has at most 1024 variables");
}

#[test]
fn aliases_that_double() {
    let doubled = |levels: usize| {
        let aliases = (0..levels).map(|n| format!("#a{} = #my.pair<#a{n}, #a{n}>\n", n + 1));
        format!("#a0 = 1\n{}{}", String::from_iter(aliases), with_attribute(&format!("#a{levels}")))
    };
    accepted(doubled(12));
    expect!["error: aliases inside other attributes expand to more than 16777216 bytes"]
        .assert_eq(&refusal(&partition(doubled(60))));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without optimisation")]
fn calls_deeper_than_layouts_flow() {
    let call = |n: usize| format!("%b = call @f{n}(%a) : ({TENSOR}) -> {TENSOR}");
    let (mut text, depth) =
        (with_ops(&call(0)).replace("return %a", "return %b"), limits::CALL_DEPTH + 2);
    for n in 0..=depth {
        let op = if n < depth { call(n + 1) } else { format!("%b = math.exp %a : {TENSOR}") };
        let head = format!("func.func private @f{n}(%a: {TENSOR}) -> {TENSOR}");
        writeln!(text, "{head} {{\n{op}\nreturn %b : {TENSOR}\n}}").unwrap();
    }
    let output = accepted(text);
    assert_eq!(output.matches("shard.all_gather").count(), 1);
    assert!(output.contains("math.exp %a : tensor<8xf32>"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without optimisation")]
fn copies_of_a_callee() {
    let callers = |count: usize| {
        let ty = "tensor<16x16x16x16x16x16x16xf32>";
        let mut text = format!(
            "shard.grid @grid(shape = 2x2x2x2)\nfunc.func private @f(%x: {ty}) -> {ty} {{\nreturn %x : {ty}\n}}\n"
        );
        for n in 0..count {
            // The digits of `n` say which dimension each axis splits.
            let axes = |dim| Vec::from_iter((0..4).filter(|&axis| n / 7usize.pow(axis) % 7 == dim));
            let split = Vec::from_iter((0..7).map(axes));
            writeln!(
                text,
                "func.func @caller{n}(%x: {ty}) -> {ty} {{
                   %split = shard.sharding @grid split_axes = {split:?} : !shard.sharding
                   %a = shard.shard %x to %split : {ty}
                   %b = call @f(%a) : ({ty}) -> {ty}
                   return %b : {ty}
                 }}"
            )
            .unwrap();
        }
        text
    };
    let output = accepted(callers(limits::SPECIALISATIONS));
    assert_eq!(output.matches("call @f").count(), limits::SPECIALISATIONS);
    expect![[r#"
        error: this function is called with more than 1024 different layouts
        help: annotate its arguments, so that its callers agree"#]]
    .assert_eq(&refusal(&partition(callers(limits::SPECIALISATIONS + 1))));
}

#[cfg(unix)]
#[test]
fn the_size_of_a_file() {
    let folder = crate::folder("");
    // The file is sparse, and is refused unread.
    std::fs::File::create(folder.path().join("model.mlir")).unwrap().set_len(1 << 32).unwrap();
    let output = crate::command(folder.path(), &["model.mlir"]).output().unwrap();
    expect![
        "error: cannot read model.mlir: it is larger than 4 GiB; export the weights as arguments"
    ]
    .assert_eq(&refusal(&output));
}
