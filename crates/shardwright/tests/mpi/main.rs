//! Tests that compile and start real programs. They need MLIR 22 and an MPI on `PATH`:
//!
//! ```text
//! cargo test -p shardwright --test mpi
//! ```

mod checkpoints;
mod collectives;
mod failures;
mod files;
mod models;
mod ops;
mod speed;
mod support;
