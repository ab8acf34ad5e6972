//! Whether a partitioned module computes what the whole one does.
//!
//! A [`Check`] interprets the whole program once and the partitioned one on every simulated device.
//! It reads the partitioned module from its text, so it covers printing too.
//!
//! ```
//! use shardwright_engine::Engine;
//! use shardwright_engine::check::{Options, Verdict};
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
//! let Verdict::Right(report) = engine.snapshot(file)?.check(Options::default())? else { panic!() };
//! assert_eq!(report.bytes(), 16);
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

pub use shardwright_check::*;
