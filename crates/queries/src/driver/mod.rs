//! Asks the queries, in parallel, and puts their answers together. Rayon must not run inside a query.

mod assemble;
mod batches;
mod build;
mod copies;
mod meshes;
mod naming;
mod report;
mod tasks;
mod upstream;

pub use assemble::{function_output, module_output};
pub use build::errors;
pub(crate) use build::{function_errors, prepare};
pub use copies::fits_entry;
pub(crate) use report::diagnostics;
pub(crate) use tasks::guarded;
pub use tasks::par_map;
pub use upstream::{Given, Partition, partition_as_upstream};
