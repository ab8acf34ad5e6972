//! Layouts, sharding rules and the reshard planner. Internal to Shardwright: no stable interface.
//!
//! A [`Layout`] says which device holds which elements of a tensor. A [`Rule`] describes an op as an
//! einsum over factors, and a [`ShardingOption`] assigns grid axes to those factors, which gives every
//! operand and result a layout. A function's rules and the values between them are its [`Graph`].

mod boundary;
mod captures;
pub mod describe;
mod extents;
pub mod facts;
mod graph;
mod interner;
mod layout;
pub mod reshard;
mod rule;
pub mod rules;
mod scales;
mod solution;
mod spread;

pub use boundary::Boundary;
pub use captures::{Capture, captures};
pub use extents::facts;
pub use facts::{Fact, Facts};
pub use graph::{
    Annotation, CallSite, Difference, Graph, GraphProblem, Node, NodeId, NodeKind, Outline,
    OutlineMap, Signature, Slot, Source, Version, Wire, WireId, outline,
};
pub use layout::{
    AnnotationError, Axes, Axis, Combiner, Dim, EVEN, Intervals, Layout, LayoutId, Layouts,
    Partial, Split, Splits, TensorSize, Tiling,
};
use rule::RuleBuilder;
pub use rule::{
    Access, Effort, Factor, FactorInfo, FactorKind, Form, Linear, Passing, Port, Role, Rule,
    ShardingOption, Tilings,
};
pub use scales::Scales;
pub use solution::{ChoiceId, ChoiceTable, OptionId, Solution};
pub use spread::Spread;
