//! mlir-opt's sharding passes.
