//! Internal to Shardwright, with no stable interface: MLIR text to IR and back.
