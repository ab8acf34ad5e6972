//! Writes the per-device program. Internal to Shardwright: no stable interface.
//!
//! [`decide`] settles everything that needs the whole function: which copies of each value exist and
//! where they are made. [`segment`] then only carries its part of those decisions out.

mod blocks;
mod copies;
mod cut;
mod decider;
mod decisions;
mod emit;
mod header;
mod inventory;
mod lower;
mod reshard;
mod reshards;
mod upstream;
mod writer;

pub use blocks::single_block;
pub use decider::{Decider, decide};
pub use decisions::Decisions;
pub use header::header;
pub use reshards::Reshard;
pub use upstream::reshard_pairs;
pub use writer::{Partitioned, Segment, segment};

/// Whose conventions the output follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    /// Dead code goes, and functions record their layouts.
    #[default]
    Native,
    /// The op sequences that mlir-opt writes, where they are right.
    Upstream,
}
