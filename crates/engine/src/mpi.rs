//! The partitioned module as an MPI program.
//!
//! Each shard op becomes a call to a small C runtime, which the user's `mpicc` compiles. Nothing here
//! links an MPI or runs a tool.
//!
//! ```
//! use shardwright_engine::{Engine, mpi};
//!
//! let text = "
//!     shard.grid @grid(shape = 2)
//!     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!       %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
//!       %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
//!       %a = shard.shard %x to %halves : tensor<8xf32>
//!       %b = shard.shard %a to %whole annotate_for_users : tensor<8xf32>
//!       return %b : tensor<8xf32>
//!     }";
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", text);
//! let (snapshot, options) = (engine.snapshot(file)?, mpi::Options::default());
//! assert!(snapshot.mpi_module(&options)?.contains("@shardwright_mpi_allgather"));
//! assert_eq!(snapshot.mpi_program(&options)?.ranks(), Some(2));
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

pub use shardwright_runnable::mpi::{Options, Program};
