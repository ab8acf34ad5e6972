//! The plan of a file, matched against its module.

pub(crate) mod inner;
mod names;
mod resolve;

pub(crate) use inner::{inline, inner_layouts};
pub(crate) use names::of as names;
pub(crate) use resolve::{axis_names, offer, planned, public_functions, resolve_plan};
pub use resolve::{name, origin, target};
pub use shardwright_plan::Side;
