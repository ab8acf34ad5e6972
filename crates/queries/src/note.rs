//! Diagnostics as queries return them.

use std::ops::Range;

use shardwright_ir::{OpId, Problem};
use shardwright_syntax::SyntaxError;

use super::{Function, Piece};

/// A diagnostic without a position in the file, so that moving text leaves it equal.
pub type Note = shardwright_diagnostics::Note<Anchor>;

/// What a [`Note`] points at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    /// The whole file.
    File,
    /// Bytes from the start of a piece, which may reach past its end.
    Bytes(Piece, Range<usize>),
    /// An op of the parsed piece.
    Op(Piece, OpId),
    /// The start of a function.
    Function(Function),
    /// Bytes of the plan, or all of it.
    Plan(Option<Range<usize>>),
}

impl Piece {
    /// A problem with one of its ops.
    pub(crate) fn problem(self, problem: &Problem) -> Note {
        Note::of_problem(problem, Anchor::Op(self, problem.op))
    }

    /// An error in a text that starts with it.
    pub(crate) fn syntax_error(self, error: &SyntaxError) -> Note {
        let note = Note::error(Anchor::Bytes(self, error.span.clone()), &error.message);
        Note { help: error.help.clone(), ..note }
    }
}
