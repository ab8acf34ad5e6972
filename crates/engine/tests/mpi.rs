//! Lowering to MPI. The tests that compile and start programs are those of the command line.

use expect_test::{Expect, expect};
use shardwright_engine::{Engine, Error, Snapshot, mpi};

/// Asks about a module that is partitioned already.
fn ask<R>(
    text: &str,
    question: fn(&Snapshot, &mpi::Options) -> Result<R, Error>,
) -> Result<R, Error> {
    let mut engine = Engine::new();
    let file = engine.open("device.mlir", text);
    let mut options = mpi::Options::default();
    options.is_partitioned = true;
    question(&engine.snapshot(file)?, &options)
}

/// A function of `%x` that returns `%y`.
fn function(element: &str, ops: &str) -> String {
    let ty = format!("tensor<4x{element}>");
    let ops = ops.replace('T', &ty);
    format!(
        "shard.grid @g(shape = 2x3)\nfunc.func @main(%x: {ty}) -> {ty} {{\n{ops}\nreturn %y : {ty}\n}}"
    )
}

fn check_refusal(text: &str, expected: Expect) {
    expected.assert_eq(&ask(text, Snapshot::mpi_program).unwrap_err().to_string());
}

#[test]
fn collectives_on_the_same_axes_share_a_communicator() {
    let ops = "%a = shard.all_reduce %x on @g grid_axes = [1] : T -> T
               %b = shard.all_reduce %a on @g grid_axes = [1, 0] reduction = max : T -> T
               %y = shard.shift %b on @g grid_axes = [1] shift_axis = 1 offset = 1 : T -> T";
    expect![""].assert_eq(&ask(&function("f32", ops), Snapshot::mpi_module).unwrap());
}

#[test]
fn what_mpi_cannot_do_is_refused_at_its_line() {
    check_refusal(
        &function(
            "f32",
            "%y = shard.all_reduce %x on @g grid_axes = [0] reduction = generic : T -> T",
        ),
        expect![""],
    );
    check_refusal(&function("i7", "%y = arith.addi %x, %x : T"), expect![""]);
    check_refusal(
        &function("f32", "%y = shard.all_reduce %x on @g grid_axes = [2] : T -> T"),
        expect![""],
    );
    check_refusal("func.func private @main()", expect![""]);
}

#[test]
fn no_two_arguments_read_one_tensor_and_names_stay_text() {
    let text = r#"func.func @main(%arg1: i32 loc("w"), %b: i32 loc("w"), %c: i32 loc("x\22*/")) { return }"#;
    let program = ask(text, Snapshot::mpi_program).unwrap();
    let (_, signature) = program.files().find(|(name, _)| *name == "signature.c").unwrap();
    expect![""].assert_eq(signature);
    assert_eq!(program.ranks(), Some(1));
}
