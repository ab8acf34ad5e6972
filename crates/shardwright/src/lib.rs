//! An incremental SPMD partitioner for MLIR.
