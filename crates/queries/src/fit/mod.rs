//! How the plan of a file fits the finished graph of its function.

mod boundary;
mod clashes;

pub use boundary::PlannedBoundary;
pub(crate) use clashes::{errors_of, notes};
