//! One device's program as ordered, target-neutral steps. Internal to Shardwright: no stable interface.
//!
//! [`decide`] settles everything that needs the whole function: which copies of each value exist and
//! where they are made. [`steps()`] then puts one segment's part of those decisions in order. With a machine,
//! [`schedule()`] starts some reshards earlier, and joins small ones.

mod copies;
mod cut;
mod decider;
mod decisions;
mod inventory;
mod schedule;
mod steps;
mod thrift;

pub use decider::{Decider, decide};
pub use decisions::{Decisions, Making, Placement, Port, Shard, ShardId};
pub use schedule::{
    Agenda, Batch, Change, Member, Preparation, Schedule, Source, Transfer, schedule,
};
pub use steps::{Conversion, Step, Steps, steps};
