//! Layouts, constraints, the language of rules, the reshard planner and costs. Internal to Shardwright: no stable interface.
//!
//! A [`Layout`] says which device holds which elements of a tensor. A [`Rule`] describes an op as an
//! einsum over factors, and a [`ShardingOption`] assigns grid axes to those factors, which gives every
//! operand and result a layout. A function's rules and the values between them are its [`Graph`].

pub mod amounts;
mod boundary;
mod constraint;
pub mod cost;
pub mod describe;
mod graph;
mod interner;
mod layout;
mod machine;
pub mod reshard;
mod rule;
mod solution;
mod spread;
mod thrift;
mod traffic;

pub use boundary::Boundary;
pub use constraint::Constraint;
pub use graph::{
    Annotation, CallSite, Difference, Graph, GraphProblem, Node, NodeId, NodeKind, Outline,
    OutlineMap, Reach, Signature, Slot, Source, Version, Wire, WireId,
};
pub use layout::{
    AnnotationError, Axes, Axis, Combiner, Dim, EVEN, Intervals, Layout, LayoutId, Layouts,
    Partial, Pieces, Split, Splits, TensorSize, Tiling,
};
pub use machine::{Link, Machine, Torus};
pub use rule::{
    Access, Effort, Factor, FactorInfo, FactorKind, Linear, Manual, Passing, Port, Role, Rule,
    ShardingOption, Spans, Tilings,
};
pub use solution::{ChoiceId, ChoiceTable, OptionId, Solution};
pub use spread::Spread;
pub use thrift::Thrift;
