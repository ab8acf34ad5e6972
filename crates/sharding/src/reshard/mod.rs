//! The cheapest chain of collectives from one layout to another.

use crate::{Layout, TensorSize};

/// What a reshard takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReshardCost {
    /// The bytes that the busiest device sends.
    pub bytes: f64,
    /// The number of steps that communicate.
    pub collectives: u32,
}

/// The cost of the plan that takes a tensor from one layout to another. `from` has no windows.
pub fn cost(size: &TensorSize, from: &Layout, to: &Layout) -> ReshardCost {
    let bytes = if from == to || from.is_whole() { 0.0 } else { size.shard_bytes(to) };
    ReshardCost { bytes, collectives: u32::from(bytes > 0.0) }
}
