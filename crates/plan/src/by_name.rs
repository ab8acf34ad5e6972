//! What a plan says of arguments that are known only by name, as a framework's weights are.

use shardwright_diagnostics::{Diagnostic, Error};

use super::select::Selector;
use super::{Note, Plan, error};

/// For each dimension, the numbers of the axes that split it. Empty if the tensor is replicated.
type Split = Vec<Vec<i64>>;

#[doc(hidden)]
impl Plan {
    /// The split of each tensor with these names and this rank, and what is to be said of patterns that select
    /// nothing. A tensor that no entry matches is replicated.
    pub fn splits_by_name(
        &self,
        tensors: &[(Vec<String>, usize)],
    ) -> Result<(Vec<Split>, Vec<Diagnostic>), Error> {
        let refusal = |note: Note| Error::Invalid(self.diagnostics(vec![note]));
        if let Some(numbered) = self.document.arguments.first_numbered() {
            let note = error(&numbered.span, "without a module, arguments have no numbers");
            return Err(refusal(note.with_help("select them by name")));
        }
        let names = Vec::from_iter(
            tensors.iter().map(|it| Vec::from_iter(it.0.iter().map(String::as_str))),
        );
        let mut notes = Vec::new();
        let winners = self.document.arguments.select("argument", &names, &mut notes);
        let split = |(winner, (names, rank)): (Option<&Selector>, &(Vec<String>, usize))| {
            let Some(&Selector { entry, .. }) = winner else { return Ok(Split::new()) };
            let split = &self.document.splits[entry].value;
            if !split.is_empty() && split.len() != *rank {
                let found = format!("`{}` has {rank}", names[0]);
                return Err(refusal(self.wrong_rank(entry, &found, Some(*rank))));
            }
            Ok(split.iter().map(|axes| axes.to_vec()).collect())
        };
        let splits = winners.into_iter().zip(tensors).map(split).collect::<Result<_, _>>()?;
        notes.retain(Note::is_error);
        Ok((splits, self.diagnostics(notes)))
    }
}
