//! `shardwright check`, and the tests that use it as a safety net.

mod inputs;
mod reshards;
mod verdicts;

use std::fs;
use std::process::Command;

use expect_test::Expect;

/// The sum of five numbers, split over two devices. The second shard ends in padding.
const SUM: &str = r#"shard.grid @grid(shape = 2)
func.func @main(%x: tensor<5xf32> loc("model.x")) -> tensor<f32> {
  %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %a = shard.shard %x to %halves : tensor<5xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%a : tensor<5xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}"#;

/// The exit status and all that `shardwright check model.mlir` prints, in a folder with these files.
fn run(model: &str, files: &[(&str, &[u8])], arguments: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("model.mlir", model.as_bytes())].iter().chain(files) {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_shardwright"));
    let output = command
        .current_dir(&folder)
        .args(["check", "model.mlir"])
        .args(arguments)
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    // A busy machine reports progress.
    let lines = printed.split_inclusive('\n').filter(|line| !line.starts_with("checking:"));
    format!("exit {}\n{}", output.status.code().unwrap(), String::from_iter(lines))
}

fn check(model: &str, arguments: &[&str], expected: Expect) {
    expected.assert_eq(&run(model, &[], arguments));
}

/// The exit status and the first line that is printed.
fn headline(printed: &str) -> String {
    Vec::from_iter(printed.lines().take(2)).join(": ") + "\n"
}
