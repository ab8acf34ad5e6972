//! Ops, values, types and attributes as ids into arenas. Internal to Shardwright: no stable interface.
//!
//! An op is stored as LLVM 22 prints it in generic form: the same operand order and the same
//! attribute names, with properties and discardable attributes in one dictionary. The exceptions
//! are listed on [`Op`].
//!
//! A [`Body`] never changes. A pass reads one and writes another with a [`Builder`].

mod affine;
mod attr;
mod body;
mod builder;
mod column;
mod copier;
mod elements;
mod float;
mod ids;
mod key;
mod keywords;
pub mod limits;
pub mod linalg_ext;
mod name;
mod number;
mod op;
mod problem;
pub mod sdy;
pub mod shard;
pub mod stablehlo;
pub mod structured;
mod table;
mod text;
mod types;
pub mod verify;
pub mod views;

pub use affine::{AffineExpr, AffineMap, AffineOperator, LinearExpr};
pub use attr::{Attr, IteratorKind};
pub use body::{
    Block, BlockId, Body, Definition, Hint, Mixed, Op, OpId, Region, RegionId, Value, ValueId,
    Values,
};
pub use builder::{Builder, Mark, Stretch};
pub use column::{Column, Pooled, id_at, index_of};
pub use copier::Copier;
pub use elements::{Elements, ElementsError};
pub use float::SmallFloat;
pub use ids::{AttrId, TypeId};
pub use key::Key;
pub use name::{Name, NameText, OwnedName};
pub use number::Number;
pub use op::{Declaration, Family, FloatPredicate, IntPredicate, OpKind};
pub use problem::{Problem, Severity, conversion_help};
pub use table::Table;
pub use text::SharedText;
pub use types::{DYNAMIC, Scalar, Shape, Shaped, Type};
