//! An incremental SPMD partitioner for MLIR.
//!
//! An [`Engine`] holds open files. A [`Snapshot`] answers questions about one of them, on any thread,
//! and computes only what the answer needs and no earlier answer has.
//!
//! ```
//! use shardwright_engine::Engine;
//!
//! let text = "
//!     shard.grid @grid(shape = 2)
//!     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!       %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
//!       %a = shard.shard %x to %halves : tensor<8xf32>
//!       %y = math.exp %a : tensor<8xf32>
//!       return %y : tensor<8xf32>
//!     }";
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", text);
//! assert_eq!(engine.snapshot(file)?.shard_type("main", "y")?, "tensor<4xf32>");
//!
//! let size = text.find("2)").unwrap();
//! engine.edit(file, size..size + 1, "4")?;
//! let output = engine.snapshot(file)?.output()?;
//! assert!(output.to_string().contains("math.exp %x : tensor<2xf32>"));
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

pub mod check;
pub mod explain;
pub mod mpi;
pub mod opt;
pub mod planning;

mod engine;
mod snapshot;

pub use engine::{Engine, FileId, Options};
pub use shardwright_diagnostics::{Diagnostic, Error, Place, Provenance, Severity};
pub use shardwright_plan::{
    Plan, SizeError, is_machine_path, machine_named, parse_size, read_machine,
};
pub use shardwright_queries::{FactorOption, Form, Llvm, OpOption, Output, ValueLayout};
#[doc(hidden)]
pub use shardwright_sharding::amounts;
pub use shardwright_sharding::{Link, Machine, Torus};
pub use snapshot::Snapshot;
