//! A job that cannot finish says why, and leaves no file behind.

use std::fs;

use safetensors::Dtype;

use crate::support::{Sandbox, Stored, layout, printed};

/// Adds two matrices. Then rank 1 alone asserts that the third argument is not negative.
fn model() -> String {
    let split = layout("-1, 3", "[[0], []]", "");
    format!(
        r#"shard.grid @g(shape = 2)
           func.func @main(%a: tensor<?x3xi32> {split}, %b: tensor<?x3xi32> {split}, %n: i32) -> (tensor<?x3xi32> {split}) {{
             %sum = arith.addi %a, %b : tensor<?x3xi32>
             %me = shard.process_linear_index on @g : index
             %second = arith.index_cast %me : index to i1
             %zero = arith.constant 0 : i32
             %checked = arith.select %second, %n, %zero : i32
             %valid = arith.cmpi sge, %checked, %zero : i32
             cf.assert %valid, "the number is negative"
             return %sum : tensor<?x3xi32>
           }}"#
    )
}

#[test]
fn a_failed_job_names_the_cause_and_keeps_the_previous_output() {
    let sandbox = Sandbox::new(&model());
    sandbox.succeed("build --partitioned model.mlir -o model");
    let inputs =
        |a: &[usize], b: &[usize], n| [Stored::iota(a), Stored::iota(b), Stored::i32(&[], [n])];
    let good = inputs(&[4, 3], &[4, 3], 1);
    sandbox.write_inputs(&good);
    printed(sandbox.launch(2), true);
    let results = sandbox.results();
    assert_eq!(results[0], Stored::i32(&[4, 3], (0..12).map(|n| 2 * n)));

    let fails = |ranks, message: &str| {
        let before = sandbox.listing();
        let text = printed(sandbox.launch(ranks), false);
        assert!(text.contains("error: "), "{text}");
        assert!(text.contains(message), "no `{message}` in:\n{text}");
        assert_eq!(sandbox.listing(), before);
        assert_eq!(sandbox.results(), results);
    };
    fails(3, "this program needs 2 ranks, but was started on 3");
    let floats = Stored { dtype: Dtype::F32, ..good[0].clone() };
    for (inputs, message) in [
        (
            &inputs(&[4, 3], &[4, 2], 1)[..],
            "`arg1` in in.safetensors is I32 [4, 2], but the program takes I32 [?, 3]",
        ),
        (&[floats], "is F32 [4, 3], but the program takes I32 [?, 3]"),
        (&good[..2], "has no tensor `n` or `arg2` for argument 2; the nearest key is `arg0`"),
        (&inputs(&[5, 3], &[5, 3], 1), "has size 5, but must be a multiple of 2"),
        (&inputs(&[4, 3], &[6, 3], 1), "the dynamic sizes of the inputs do not fit together"),
        (&inputs(&[4, 3], &[4, 3], -1), "the number is negative"),
        (&inputs(&[4, 3], &[4, 3], -1), "rank 1 died"),
    ] {
        sandbox.write_inputs(inputs);
        fails(2, message);
    }

    sandbox.write_inputs(&good);
    let (path, file) =
        (sandbox.path("in.safetensors"), fs::read(sandbox.path("in.safetensors")).unwrap());
    let broken_header = [&file[..8], b"[", &file[9..]].concat();
    for (bytes, message) in [
        (&file[..file.len() - 1], "ends before the data of"),
        (&file[..20], "is not a safetensors file"),
        (&[], "is not a safetensors file"),
        (&broken_header, "its header is malformed"),
    ] {
        fs::write(&path, bytes).unwrap();
        fails(2, message);
    }
    fs::remove_file(&path).unwrap();
    fails(2, "cannot read in.safetensors");
}

#[test]
fn a_killed_rank_leaves_no_output() {
    // Rank 1 kills itself while rank 0 is writing the result.
    let sandbox = Sandbox::new(
        "shard.grid @g(shape = 2)
         func.func private @raise(i32) -> i32
         func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
           %me = shard.process_linear_index on @g : index
           %second = arith.index_cast %me : index to i1
           scf.if %second {
             %sigkill = arith.constant 9 : i32
             %status = func.call @raise(%sigkill) : (i32) -> i32
           }
           return %x : tensor<4xi32>
         }",
    );
    sandbox.write_inputs(&[Stored::iota(&[4])]);
    let before = sandbox.listing();
    let mut command =
        sandbox.command("run --partitioned model.mlir --inputs in.safetensors -o out.safetensors");
    assert!(printed(command.output().unwrap(), false).contains("the job failed"));
    assert_eq!(sandbox.listing(), before);
}

#[test]
fn a_failing_tool_is_quoted() {
    let sandbox = Sandbox::new(&model());
    let mut command =
        sandbox.command("build --partitioned model.mlir -o model --mpicc-arg=-lno_such_library");
    let text = printed(command.output().unwrap(), false);
    assert!(text.contains("mpicc failed") && text.contains("no_such_library"), "{text}");
    assert!(!sandbox.path("model").exists());
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let sandbox = Sandbox::new(&model());
    let build = "build --partitioned model.mlir -o model";
    let text =
        printed(sandbox.command(build).env("PATH", sandbox.path("")).output().unwrap(), false);
    assert!(text.contains("cannot find mlir-opt on PATH: install mlir-22-tools"), "{text}");
    for (flag, package) in
        [("mlir-translate", "mlir-22-tools"), ("llc", "llvm-22"), ("mpicc", "libmpich-dev")]
    {
        let text =
            printed(sandbox.command(&format!("{build} --{flag} ./none")).output().unwrap(), false);
        assert!(
            text.contains(&format!("which --{flag} names")) && text.contains(package),
            "{text}"
        );
    }
}

#[test]
fn the_launcher_gets_its_arguments() {
    let sandbox = Sandbox::new(&model());
    sandbox.write_inputs(&[]);
    let words = "run --partitioned model.mlir --inputs in.safetensors -o out.safetensors -- -n 1";
    let text = printed(sandbox.command(words).output().unwrap(), false);
    assert!(text.contains("this program needs 2 ranks, but was started on 1"), "{text}");
}
