//! Writes collectives, positions and masks in each target language. Internal to Shardwright: no stable interface.

mod bucket;
mod pieces;
mod reshard;
pub mod shard;
pub mod stablehlo;
mod target;

pub use bucket::Packed;
pub use target::{Collective, Emitter, Held, Sizes, Style, Target, axes_of};
