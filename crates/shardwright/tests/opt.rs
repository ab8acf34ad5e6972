//! The command line of `shardwright opt`.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

const MODULE: &str = "
    shard.grid @g(shape = 2)
    func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %s = shard.sharding @g split_axes = [[0]] : !shard.sharding
      %0 = shard.shard %x to %s : tensor<4xf32>
      %1 = math.exp %0 : tensor<4xf32>
      return %1 : tensor<4xf32>
    }";

/// The exit status, standard output and standard error.
fn opt(arguments: &[&str], input: &str) -> (i32, String, String) {
    let mut child = Command::new(env!("CARGO_BIN_EXE_shardwright"))
        .arg("opt")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that refuses its flags reads nothing.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn every_spelling_of_a_pipeline_gives_the_same() {
    let expected = opt(&["--sharding-propagation", "--shard-partition"], MODULE);
    assert!(expected.1.contains("math.exp %arg0 : tensor<2xf32>"), "{expected:?}");
    for arguments in [
        &["-sharding-propagation=traversal=forward", "-", "-mesh-spmdization", "-o", "-"][..],
        &["-pass-pipeline", "builtin.module(func.func(sharding-propagation,shard-partition))"],
        &["-verify-each=0", "-allow-unregistered-dialect", "--shard-partition", "--verify-each"],
    ] {
        assert_eq!(opt(arguments, MODULE), expected, "{arguments:?}");
    }
}

#[test]
fn an_unknown_pass_gets_the_list() {
    let (status, _, errors) = opt(&["-inline"], MODULE);
    assert_eq!(status, 1);
    assert!(errors.contains("no pass `inline`") && errors.contains("shard-partition"), "{errors}");
}

#[test]
fn timing_names_each_pass() {
    let (status, _, report) = opt(&["-cse", "-mlir-timing"], MODULE);
    assert_eq!(status, 0);
    assert!(report.contains("%)  cse\n") && report.contains("(100.0%)  Total"), "{report}");
}

#[test]
fn a_failed_run_leaves_the_output_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.mlir");
    fs::write(&path, "old").unwrap();
    let arguments = ["-split-input-file", "-o", path.to_str().unwrap()];
    let (status, _, errors) = opt(&arguments, &format!("{MODULE}\n// -----\nnonsense"));
    assert_eq!((status, &*fs::read_to_string(&path).unwrap()), (1, "old"));
    assert!(errors.contains("<stdin>:10:1"), "{errors}");
    assert_eq!(opt(&arguments, MODULE).0, 0);
    assert!(fs::read_to_string(&path).unwrap().starts_with("module {"));
}
