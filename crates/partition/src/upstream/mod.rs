//! What only `opt` needs: the op sequences that mlir-opt writes, and resharding alone.

mod pairs;
mod sequences;

pub use pairs::reshard_pairs;
