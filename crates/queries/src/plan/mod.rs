//! The plan of a file, matched against its module.

mod boundary;
mod clashes;
mod inner;
mod names;
mod resolve;

pub use boundary::PlannedBoundary;
pub(crate) use clashes::{errors_of, notes};
pub(crate) use inner::{inline, inner_layouts};
pub(crate) use names::of as names;
pub(crate) use resolve::{axis_names, offer, planned, public_functions};
pub use resolve::{name, origin, target};
pub use shardwright_plan::Side;
