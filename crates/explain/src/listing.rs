//! The source, with the layout of each tensor that it defines.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Explainer, Layout};

/// The text of a module, and the layouts in the functions that a [`Report`](super::Report) covers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Listing {
    /// The text.
    pub text: String,
    /// The distinct layouts.
    pub layouts: Vec<Layout>,
    /// Each tensor that is computed in a layout of its own. One in a function that is called with
    /// several layouts comes once for each.
    pub tensors: Vec<Definition>,
}

/// A tensor of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Definition {
    /// The line that defines it.
    pub line: usize,
    /// Its name, without `%`.
    pub name: String,
    /// The position of its layout in [`Listing::layouts`].
    pub layout: usize,
}

impl Explainer<'_> {
    pub(super) fn listing(&self) -> Listing {
        let mut layouts = IndexMap::<_, Layout, FxBuildHasher>::default();
        let mut tensors = Vec::new();
        for (id, code) in self.program.codes() {
            let solved = &code.solved;
            for tensor in solved.tensors().filter(|tensor| solved.is_placed(tensor.wire)) {
                let shared = self.layout(id, tensor, solved.produced(tensor.wire));
                let entry = layouts.entry(std::sync::Arc::as_ptr(&shared));
                let (line, layout) = (self.places.tensor(solved, tensor).line, entry.index());
                entry.or_insert_with(|| (*shared).clone());
                tensors.push(Definition { line, name: tensor.name(), layout });
            }
        }
        let mut seen = FxHashSet::default();
        tensors.retain(|tensor| seen.insert(tensor.clone()));
        tensors.sort_by_key(|tensor| tensor.line);
        Listing {
            text: self.places.lines.text().to_owned(),
            layouts: layouts.into_values().collect(),
            tensors,
        }
    }
}
