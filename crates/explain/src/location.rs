//! What the parts of a report point at.

use serde::Serialize;
use shardwright_diagnostics::Provenance;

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
    /// What the op there was traced from, if its location says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traced_from: Option<Provenance>,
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
