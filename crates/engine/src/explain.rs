//! What a partition costs and why, without running it.
//!
//! ```
//! use shardwright_engine::{Engine, explain::Settings};
//!
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", "
//!     shard.grid @grid(shape = 4)
//!     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!       %split = shard.sharding @grid split_axes = [[0]] : !shard.sharding
//!       %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
//!       %a = shard.shard %x to %split : tensor<8xf32>
//!       %b = shard.shard %a to %whole annotate_for_users : tensor<8xf32>
//!       return %b : tensor<8xf32>
//!     }");
//! let report = engine.snapshot(file)?.explain("main", &Settings::default())?;
//! assert_eq!(report.bytes_per_device, 24);
//! assert_eq!(report.collectives[0].kind, "all_gather");
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

pub use shardwright_explain::{
    Assumption, Bands, Cause, Chain, Collective, Definition, Fallback, GridAxis, Layout, Listing,
    Live, Location, Memory, Origin, Padded, Padding, Parameter, Picture, Repeated, Report,
    RuleFactor, RulePort, Sample, Settings, Site, Span, Step, Time, Value, Work,
};
