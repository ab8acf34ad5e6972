//! Writes the steps of a per-device program as ops. Internal to Shardwright: no stable interface.
//!
//! It names no op of any target: a dialect's local form writes each source op, and a target each reshard.

mod blocks;
mod header;
mod wrapper;
mod writer;

pub use blocks::single_block;
pub use header::header;
pub use shardwright_emit::Style;
pub use wrapper::{outer_mesh, wrapper};
pub use writer::{Partitioned, Segment, write};
