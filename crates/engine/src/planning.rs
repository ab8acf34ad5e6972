//! Finding a plan: see [`Snapshot::find_plan`](crate::Snapshot::find_plan).
//!
//! ```
//! use shardwright_engine::{Engine, machine_named, planning::Goal};
//!
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", "
//!     func.func @main(%x: tensor<8192x512xf32>, %w: tensor<512x512xf32>) -> tensor<8192x512xf32> {
//!       %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
//!           : (tensor<8192x512xf32>, tensor<512x512xf32>) -> tensor<8192x512xf32>
//!       return %y : tensor<8192x512xf32>
//!     }");
//! let mut goal = Goal::new(machine_named("h100")?);
//! goal.devices = Some(4);
//! let found = engine.snapshot(file)?.find_plan(&goal, &|_| {})?;
//! assert_eq!(found.choices[0].bytes_per_device, 0);
//!
//! engine.set_plan(file, Some(found.plan))?;
//! assert_eq!(engine.snapshot(file)?.shard_type("main", "y")?, "tensor<2048x512xf32>");
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

pub use shardwright_planner::{Choice, Found, Goal, Outcome, Progress, Shortfall};
