//! Input that is too large, of the wrong kind or saved in another way, and output that cannot be written.

mod kinds;
mod limits;
#[cfg(target_os = "linux")]
mod output;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_shardwright");

/// A module on a grid of `shape` that splits an argument `%a` of type `ty`, and then runs `ops`.
fn module(shape: &str, ty: &str, ops: &str) -> String {
    format!(
        "shard.grid @grid(shape = {shape})
func.func @main(%x: {ty}) -> {ty} {{
  %split = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %a = shard.shard %x to %split : {ty}
  {ops}
  return %a : {ty}
}}
"
    )
}

fn with_ops(ops: &str) -> String {
    module("2", "tensor<8xf32>", ops)
}

/// A folder with `model.mlir`.
fn folder(model: impl AsRef<[u8]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("model.mlir"), model).unwrap();
    folder
}

fn command(folder: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg("partition").args(words).current_dir(folder);
    command
}

fn partition(model: impl AsRef<[u8]>) -> Output {
    command(folder(model).path(), &["model.mlir"]).output().unwrap()
}

/// The first message of a run, and its help.
fn message(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let mut lines = text.lines();
    let title = lines.next();
    let mut rest = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let help = rest.find_map(|line| line.trim_start().strip_prefix("= "));
    Vec::from_iter(title.into_iter().chain(help)).join("\n")
}

/// The first message of a run that must fail and write nothing.
#[track_caller]
fn refusal(output: &Output) -> String {
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{}", message(output));
    message(output)
}

/// The output of a run that must succeed.
#[track_caller]
fn accepted(model: impl AsRef<[u8]>) -> String {
    let output = partition(model);
    assert!(output.status.success(), "{}", message(&output));
    String::from_utf8(output.stdout).unwrap()
}
