//! The sharding passes of `mlir-opt`, one at a time: see [`Snapshot::opt`](crate::Snapshot::opt).
//!
//! ```
//! use shardwright_engine::{Engine, opt};
//!
//! let text = "
//!     shard.grid @grid(shape = 2)
//!     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!       %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
//!       %a = shard.shard %x to %halves : tensor<8xf32>
//!       %y = tosa.abs %a : (tensor<8xf32>) -> tensor<8xf32>
//!       return %y : tensor<8xf32>
//!     }";
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", text);
//! let mut options = opt::Options::default();
//! options.passes = opt::Pass::pipeline("func.func(sharding-propagation,shard-partition)")?;
//! let outcome = engine.snapshot(file)?.opt(&options)?;
//! assert!(outcome.text.contains("tosa.abs %arg0 : (tensor<4xf32>) -> tensor<4xf32>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use shardwright_opt::{Expectations, Options, Outcome, Pass, PassInfo, PipelineError};
