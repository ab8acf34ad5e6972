//! Where in a framework's program an op comes from.

use std::fmt;

/// What the `loc(..)` of an op says about the program that it was traced from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The op's name there, such as `jit(step)/mlp/dot_general`.
    pub name: Option<String>,
    /// The file of the innermost call, such as `model.py`.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
}

impl Provenance {
    /// `None` if it would say nothing.
    #[doc(hidden)]
    pub fn new(name: Option<String>, place: Option<(String, u32)>) -> Option<Provenance> {
        let (file, line) = place.unzip();
        (name.is_some() || file.is_some()).then_some(Provenance { name, file, line })
    }
}

/// Such as `jit(step)/mlp/dot_general at model.py:12`.
impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.file.as_ref().zip(self.line).map(|(file, line)| format!("{file}:{line}"));
        f.write_str(&Vec::from_iter(self.name.clone().into_iter().chain(place)).join(" at "))
    }
}
