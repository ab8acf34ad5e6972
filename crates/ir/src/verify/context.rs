//! What the checks are told about the surroundings of a body.

use crate::shard::Grid;
use crate::{Table, TypeId};

/// The symbols that a body may name.
pub trait Symbols {
    /// The grid or the mesh `@name`.
    fn grid(&self, name: &str) -> Option<Grid>;
    /// The type of the function `@name`, and the table that holds it.
    fn function(&self, name: &str) -> Option<(&Table, TypeId)>;
}

/// What to make of a sharding that names an axis that its grid lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strictness {
    /// It is an error.
    Strict,
    /// It is a warning, because `mlir-opt` accepts it.
    Lenient,
}

/// What the ops at the top of a body stand in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Around {
    /// A module, or the file.
    Module,
    /// A function that they were cut from.
    Function,
}
