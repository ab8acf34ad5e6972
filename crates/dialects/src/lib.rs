//! What is particular to each op: its facts, its rule, its regions and its local form. Internal to Shardwright:
//! no stable interface.
//!
//! Each dialect has a module, whose `entry` lists its ops. [`outline()`] turns a body into nodes and wires, and
//! [`lower`] writes one device's part of an op.

mod arith;
mod builder;
mod captures;
mod custom;
mod entry;
mod extents;
mod facts;
mod flow;
mod helpers;
mod linalg;
mod linalg_ext;
mod local;
mod movement;
mod outline;
mod registry;
mod reshape;
mod rounding;
mod routed;
mod scales;
mod scf;
pub mod sdy;
mod setting;
pub mod shard;
mod stablehlo;
mod tensor;
mod tosa;
mod totals;
mod traits;

pub use captures::{Capture, captures};
pub use custom::{CustomRules, Einsum, EinsumError};
pub use extents::facts;
pub use facts::{Excerpt, Extent, Fact, Facts, Formula, Margins};
pub use helpers::{Helper, with_helpers};
pub use local::{Local, Results};
pub use outline::outline;
pub use registry::{changes_only_types, lower, rule_of, summary};
pub use scales::Scales;
pub use setting::{Language, Setting};
