//! Native programs: building them with the user's LLVM and MPI, and starting them.

mod compile;
mod launch;
mod tools;

pub(crate) use compile::{CompileOptions, Compiler};
pub use launch::LOCAL_MPI_ENVIRONMENT;
pub(crate) use launch::{Job, LaunchOptions, Launcher};
