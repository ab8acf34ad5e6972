//! An incremental SPMD partitioner for MLIR, as a library.
