//! Lowering to MPI. The tests that compile and start programs are those of the command line.

use expect_test::{Expect, expect};
use shardwright_engine::{Engine, Error, Plan, Snapshot, mpi};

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
    expect![[r#"
        // The functions @shardwright_mpi_* are in shardwright_mpi.c, which `shardwright build --keep DIR` writes.
        // Compile it with mpicc, and call shardwright_mpi_start before any function of this module.
        module {
          func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
            %0 = "bufferization.to_buffer"(%arg0) <{read_only}> : (tensor<4xf32>) -> memref<4xf32>
            %1 = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<4xf32>
            %c0 = arith.constant 0 : index
            %c0_0 = arith.constant 0 : index
            call @shardwright_mpi_allreduce.0(%0, %1, %c0, %c0_0) : (memref<4xf32>, memref<4xf32>, index, index) -> ()
            %2 = "bufferization.to_tensor"(%1) <{restrict, writable}> : (memref<4xf32>) -> tensor<4xf32>
            %3 = "bufferization.to_buffer"(%2) <{read_only}> : (tensor<4xf32>) -> memref<4xf32>
            %4 = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<4xf32>
            %c1 = arith.constant 1 : index
            %c1_1 = arith.constant 1 : index
            call @shardwright_mpi_allreduce.0(%3, %4, %c1, %c1_1) : (memref<4xf32>, memref<4xf32>, index, index) -> ()
            %5 = "bufferization.to_tensor"(%4) <{restrict, writable}> : (memref<4xf32>) -> tensor<4xf32>
            %6 = "bufferization.to_buffer"(%5) <{read_only}> : (tensor<4xf32>) -> memref<4xf32>
            %7 = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<4xf32>
            %c0_2 = arith.constant 0 : index
            %c1_3 = arith.constant 1 : index
            %c0_4 = arith.constant 0 : index
            call @shardwright_mpi_shift.1(%6, %7, %c0_2, %c1_3, %c0_4) : (memref<4xf32>, memref<4xf32>, index, index, index) -> ()
            %8 = "bufferization.to_tensor"(%7) <{restrict, writable}> : (memref<4xf32>) -> tensor<4xf32>
            return %8 : tensor<4xf32>
          }
          func.func @shardwright_mpi_declare() {
            call @shardwright_mpi_declare_grid() : () -> ()
            %c2 = arith.constant 2 : index
            call @shardwright_mpi_declare_grid_axis(%c2) : (index) -> ()
            %c3 = arith.constant 3 : index
            call @shardwright_mpi_declare_grid_axis(%c3) : (index) -> ()
            %c0 = arith.constant 0 : index
            call @shardwright_mpi_declare_group(%c0) : (index) -> ()
            %c1 = arith.constant 1 : index
            call @shardwright_mpi_declare_group_axis(%c1) : (index) -> ()
            %c0_0 = arith.constant 0 : index
            call @shardwright_mpi_declare_group(%c0_0) : (index) -> ()
            %c1_1 = arith.constant 1 : index
            call @shardwright_mpi_declare_group_axis(%c1_1) : (index) -> ()
            %c0_2 = arith.constant 0 : index
            call @shardwright_mpi_declare_group_axis(%c0_2) : (index) -> ()
            return
          }
          func.func private @shardwright_mpi_allreduce.0(%arg0: memref<4xf32>, %arg1: memref<4xf32>, %arg2: index, %arg3: index) attributes {llvm.linkage = #llvm.linkage<internal>} {
            %0 = "memref.cast"(%arg0) : (memref<4xf32>) -> memref<*xf32>
            %1 = builtin.unrealized_conversion_cast %0 : memref<*xf32> to memref<*xi8>
            %c2032 = arith.constant 2032 : index
            %2 = "memref.cast"(%arg1) : (memref<4xf32>) -> memref<*xf32>
            %3 = builtin.unrealized_conversion_cast %2 : memref<*xf32> to memref<*xi8>
            %c2032_0 = arith.constant 2032 : index
            call @shardwright_mpi_allreduce(%1, %c2032, %3, %c2032_0, %arg2, %arg3) : (memref<*xi8>, index, memref<*xi8>, index, index, index) -> ()
            return
          }
          func.func private @shardwright_mpi_shift.1(%arg0: memref<4xf32>, %arg1: memref<4xf32>, %arg2: index, %arg3: index, %arg4: index) attributes {llvm.linkage = #llvm.linkage<internal>} {
            %0 = "memref.cast"(%arg0) : (memref<4xf32>) -> memref<*xf32>
            %1 = builtin.unrealized_conversion_cast %0 : memref<*xf32> to memref<*xi8>
            %c2032 = arith.constant 2032 : index
            %2 = "memref.cast"(%arg1) : (memref<4xf32>) -> memref<*xf32>
            %3 = builtin.unrealized_conversion_cast %2 : memref<*xf32> to memref<*xi8>
            %c2032_0 = arith.constant 2032 : index
            call @shardwright_mpi_shift(%1, %c2032, %3, %c2032_0, %arg2, %arg3, %arg4) : (memref<*xi8>, index, memref<*xi8>, index, index, index, index) -> ()
            return
          }
          func.func private @shardwright_mpi_declare_grid()
          func.func private @shardwright_mpi_declare_grid_axis(index)
          func.func private @shardwright_mpi_declare_group(index)
          func.func private @shardwright_mpi_declare_group_axis(index)
          func.func private @shardwright_mpi_allreduce(memref<*xi8>, index, memref<*xi8>, index, index, index)
          func.func private @shardwright_mpi_shift(memref<*xi8>, index, memref<*xi8>, index, index, index, index)
        }
    "#]].assert_eq(&ask(&function("f32", ops), Snapshot::mpi_module).unwrap());
}

#[test]
fn what_mpi_cannot_do_is_refused_at_its_line() {
    check_refusal(
        &function(
            "f32",
            "%y = shard.all_reduce %x on @g grid_axes = [0] reduction = generic : T -> T",
        ),
        expect![
            "device.mlir:3:6: error: cannot lower `shard.all_reduce` to MPI: there is no `generic` reduction from f32 to f32"
        ],
    );
    check_refusal(
        &function("i7", "%y = arith.addi %x, %x : T"),
        expect![
            "device.mlir:2:1: error: cannot run @main: argument 0: safetensors has no type for i7"
        ],
    );
    check_refusal(
        &function("f32", "%y = shard.all_reduce %x on @g grid_axes = [2] : T -> T"),
        expect![
            "device.mlir:3:6: error: `shard.all_reduce` names grid axis 2, but @g has axes 0 to 1"
        ],
    );
    check_refusal(
        "func.func private @main()",
        expect!["device.mlir: error: the module has no @main, and 0 public functions"],
    );
}

#[test]
fn no_two_arguments_read_one_tensor_and_names_stay_text() {
    let text = r#"func.func @main(%arg1: i32 loc("w"), %b: i32 loc("w"), %c: i32 loc("x\22*/")) { return }"#;
    let program = ask(text, Snapshot::mpi_program).unwrap();
    let (_, signature) = program.files().find(|(name, _)| *name == "signature.c").unwrap();
    expect![[r#"
        /* Written by Shardwright. */
        const Port shardwright_arguments[] = {
          {(const char *const[]){"arg1", "arg0", NULL}, "I32", 32, 0, 0, NULL, {0, {0}}, 0u},
          {(const char *const[]){"b", NULL}, "I32", 32, 0, 0, NULL, {0, {0}}, 0u},
          {(const char *const[]){"x\042\052\057", "c", "arg2", NULL}, "I32", 32, 0, 0, NULL, {0, {0}}, 0u},
          {0}};
        const Port shardwright_results[] = {
          {0}};
    "#]].assert_eq(signature);
    assert_eq!(program.ranks(), Some(1));
}

#[test]
fn a_program_runs_the_function_of_its_plan() {
    let text = "func.func @main() {\n return\n}
        func.func @step(%weights: tensor<4xf32>) -> tensor<4xf32> {\n return %weights : tensor<4xf32>\n}";
    let plan = "version = 1\nfunction = 'step'\ngrid = { axes = ['x'], shape = [2] }
        shard = [{ arguments = '*', split = [['x']] }]";
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    engine.set_plan(file, Some(Plan::parse("plan.toml", plan).unwrap())).unwrap();
    let program = engine.snapshot(file).unwrap().mpi_program(&mpi::Options::default()).unwrap();
    let (_, signature) = program.files().find(|(name, _)| *name == "signature.c").unwrap();
    assert!(signature.contains("\"weights\""), "{signature}");
}
