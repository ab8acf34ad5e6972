//! The files that turn a lowered module into a program.

macro_rules! runtime_files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../runtime/", $name)))),*]
    };
}

/// The name and the text of each file that a build needs in its directory.
pub const SUPPORT_FILES: &[(&str, &str)] = runtime_files![
    "checkpoint.c",
    "collectives.c",
    "contract.c",
    "elements.c",
    "grid.c",
    "input.c",
    "internal.h",
    "job.c",
    "json.c",
    "kernel.c",
    "main.c",
    "messages.c",
    "output.c",
    "ports.c",
    "safetensors.c",
    "schedule.mlir",
    "shardwright_mpi.c",
    "shardwright_mpi.h",
    "support.c",
];

/// The one C file to compile. It includes the others.
pub const C_MAIN: &str = "main.c";

/// The file in which [`C_MAIN`] expects [`Program::signature`](crate::Program::signature).
pub const SIGNATURE_FILE: &str = "signature.c";

/// How the [`SIGNATURE_FILE`] starts.
pub const SIGNATURE_MARK: &str = "/* Written by Shardwright. */\n";

/// The passes of `mlir-opt` 22 that take a lowered module to the LLVM dialect. They must run in the
/// directory of the [`SUPPORT_FILES`]. `arith-expand` comes late, because its maximum takes -0 for 0.
pub const PASS_PIPELINE: &str = "builtin.module(\
    symbol-dce,\
    func.func(tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,\
        tosa-to-arith{include-apply-rescale},tosa-to-tensor,convert-elementwise-to-linalg),\
    transform-preload-library{transform-library-paths=schedule.mlir},\
    transform-interpreter{entry-point=decompose},\
    canonicalize,linalg-fuse-elementwise-ops,canonicalize,\
    empty-tensor-to-alloc-tensor,\
    one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
        function-boundary-type-conversion=identity-layout-map},\
    canonicalize,buffer-deallocation-pipeline,convert-bufferization-to-memref,\
    func.func(optimize-allocation-liveness),\
    transform-interpreter{entry-point=tile},\
    convert-linalg-to-loops,expand-strided-metadata,affine-expand-index-ops,lower-affine,convert-scf-to-cf,\
    convert-math-to-funcs,convert-math-to-llvm,convert-math-to-libm,\
    convert-arith-to-llvm,arith-expand,convert-to-llvm,reconcile-unrealized-casts)";
