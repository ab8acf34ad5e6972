//! One device's program as ordered, target-neutral steps. Internal to Shardwright: no stable interface.
//!
//! [`decide`] settles everything that needs the whole function: which copies of each value exist and
//! where they are made. [`steps()`] then puts one segment's part of those decisions in order.

mod copies;
mod cut;
mod decider;
mod decisions;
mod inventory;
mod steps;
mod thrift;

pub use decider::{Decider, decide};
pub use decisions::{Decisions, Making, Placement, Port, Shard, ShardId};
pub use steps::{Conversion, Step, Steps, steps};
