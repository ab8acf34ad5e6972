//! The command line of Shardwright, an incremental SPMD partitioner for MLIR.
//!
//! To embed the partitioner, use the `shardwright-engine` crate.

mod checkpoint;
mod commands;
mod context;
mod files;
mod native;
mod render;
mod report;
#[doc(hidden)]
pub mod show;
mod worker;
mod workspace;

use std::ffi::OsString;
use std::io;

#[doc(hidden)]
pub use checkpoint::read_checkpoint;
use context::Context;
#[doc(hidden)]
pub use native::LOCAL_MPI_ENVIRONMENT;
use workspace::Workspace;

/// Runs a command line, whose first word is the program's name, and returns its exit status.
///
/// It is meant to be the last thing that a process does: what it has worked out is not freed.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // The engine reports a panic as a diagnostic.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let mut arguments: Vec<OsString> = arguments.into_iter().skip(1).collect();
    let workspace = Box::leak(Box::new(Workspace::default()));
    if let Some(position) = arguments.iter().position(|argument| argument == worker::FLAG) {
        arguments.remove(position);
        return worker::serve(workspace, &arguments, io::stdin(), io::stdout());
    }
    commands::run(
        &mut Context::of_process(workspace, &mut io::stdout(), &mut io::stderr()),
        arguments,
    )
}

/// What a worker writes when it is sent `requests`, for the fuzzer.
#[cfg(fuzzing)]
#[doc(hidden)]
pub fn serve_requests(requests: &[u8]) -> Vec<u8> {
    static WORKSPACE: std::sync::LazyLock<Workspace> = std::sync::LazyLock::new(Workspace::default);
    let mut responses = Vec::new();
    worker::serve(&WORKSPACE, &[], requests, &mut responses);
    responses
}
