//! Input that is no annotated linalg, and input as editors save it.

use expect_test::expect;

use crate::{accepted, command, folder, message, module, partition, refusal, with_ops};

#[test]
fn what_is_no_module_says_what_to_do() {
    let utf16 = Vec::from_iter("\u{feff}module {}".encode_utf16().flat_map(u16::to_le_bytes));
    let inputs: [&[u8]; 6] = [
        b"ML\xefR\x0dMLIR22.1.0\0",
        &utf16,
        b"",
        b"// Nothing yet.\nmodule {\n}\n",
        b"func.func @main(%x: tensor<f32>) {\n%y = mhlo.abs %x : tensor<f32>\nreturn\n}",
        b"func.func @main() {\n%one = torch.constant.int 1\nreturn\n}",
    ];
    expect![[r#"
        error: cannot read model.mlir: it is MLIR bytecode; turn it into text with `mlir-opt FILE -o FILE.mlir`
        error: cannot read model.mlir: byte 0 is not UTF-8; save the file as UTF-8
        error: the input has no function
        help: pass a module with a `func.func`, as torch-mlir or mlir-opt print it
        error: the input has no function
        help: pass a module with a `func.func`, as torch-mlir or mlir-opt print it
        error: the custom form of `mhlo.abs` is not known
        help: convert the module to StableHLO first, with `mlir-hlo-opt --hlo-legalize-to-stablehlo`
        error: the custom form of `torch.constant.int` is not known
        help: export the model as linalg, with torch-mlir's `output_type="linalg-on-tensors"`
    "#]].assert_eq(&inputs.map(|input| refusal(&partition(input)) + "\n").concat());
}

#[test]
fn a_folder_is_no_module() {
    let output = command(folder("").path(), &["."]).output().unwrap();
    assert_eq!(refusal(&output), "error: cannot read .: it is a folder; name a file in it");
}

#[test]
fn what_cannot_be_split_says_what_to_do() {
    let inputs = [
        "func.func @main() {\n  return\n}".to_owned(),
        with_ops("%b = \"mhlo.abs\"(%a) : (tensor<8xf32>) -> tensor<8xf32>"),
    ];
    let outputs = inputs.map(partition);
    assert!(outputs.iter().all(|output| output.status.success()));
    expect![[r#"
        warning: nothing is annotated, so every device computes everything
        help: annotate the arguments with `shard.shard`, or pass a plan with `--plan`
        warning: `mhlo.abs` has no sharding rule, so it runs whole on gathered operands
        help: convert the module to StableHLO first, with `mlir-hlo-opt --hlo-legalize-to-stablehlo`
    "#]]
    .assert_eq(&outputs.map(|output| message(&output) + "\n").concat());
}

#[test]
fn editors_do_not_change_the_output() {
    let clean = with_ops(
        "%w = arith.constant dense_resource<w> : tensor<1xi8>\n  \"my.use\"(%w) {name = \"重み\"} : (tensor<1xi8>) -> ()",
    ) + "{-#\n  dialect_resources: {\n    builtin: {\n      w: \"0x0100000007\"\n    }\n  }\n#-}\n";
    let saved = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace("\n  %", "\n\t%").replace(" = ", "\t=\t"),
        clean.trim_end().to_owned(),
        format!("// Модель \"}}\n{}\n\n", clean.replace("  return", "  // 結果 {\n  return")),
    ];
    let expected = accepted(&clean);
    for text in saved {
        assert_eq!(accepted(&text), expected, "{text}");
    }
}

#[test]
fn a_path_may_have_spaces_and_any_script() {
    let (folder, name) = (folder(""), "my модель (1).mlir");
    std::fs::write(folder.path().join(name), with_ops("")).unwrap();
    assert!(command(folder.path(), &[name, "-o", "出力 1.mlir"]).status().unwrap().success());
    let written = std::fs::read_to_string(folder.path().join("出力 1.mlir")).unwrap();
    assert_eq!(written, accepted(with_ops("")));
}

#[test]
fn an_invalid_grid_is_not_also_called_missing() {
    let output = partition(module("0x2", "tensor<8xf32>", ""));
    assert!(refusal(&output).contains("axis of size 0"));
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("error:").count(), 1);
}

#[test]
fn what_is_wrong_only_in_its_surroundings_is_refused() {
    let inner = |name: &str| format!("module @{name} {{\n{}}}\n", with_ops(""));
    let inputs = [
        with_ops("shard.grid @other(shape = 2)"),
        format!("module {{\n{}{}}}", with_ops(""), inner("grid")),
        inner("twin") + &inner("twin"),
        "\"func.func\"() <{function_type = (i32) -> f32, sym_name = \"main\"}> ({
         ^bb0(%x: f32):
           \"func.return\"(%x) : (f32) -> ()
         }) : () -> ()"
            .to_owned(),
    ];
    expect![[r#"
        error: `shard.grid` must stand directly in a module
        error: @grid is defined a second time
        error: @twin is defined a second time
        error: `func.func` needs (i32) as its arguments, but has (f32)
    "#]]
    .assert_eq(&inputs.map(|input| refusal(&partition(input)) + "\n").concat());
    accepted(inner("main"));
    accepted(inner("main") + &inner("grid"));
}

#[test]
fn a_message_about_a_function_of_several_blocks_names_the_right_line() {
    let branch = "cf.br ^next\n^next:\n  %b = math.exp %a : tensor<8xf32>";
    let text = String::from_utf8(partition(with_ops(branch)).stderr).unwrap();
    assert!(
        text.contains("do not flow between blocks") && text.contains("model.mlir:5:"),
        "{text}"
    );
}
