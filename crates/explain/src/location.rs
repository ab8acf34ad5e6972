//! What the parts of a report point at.

use serde::Serialize;

/// A place in the module or in the plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The name of the file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column, in characters from 1.
    pub column: usize,
}

/// An annotation of the module, or an entry of the plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// The name of what it annotates.
    pub name: String,
    /// The layout that it gives, in words.
    pub layout: String,
    /// Where it is.
    pub location: Location,
}
