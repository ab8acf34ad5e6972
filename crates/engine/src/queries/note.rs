//! Diagnostics as queries return them.

use std::ops::Range;

use shardwright_ir::{OpId, Problem, Severity};
use shardwright_syntax::SyntaxError;

use super::{Db, Function, Piece, parsing};

/// A diagnostic without a position in the file, so that moving text leaves it equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Note {
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) anchor: Anchor,
}

/// What a [`Note`] points at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Anchor {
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

impl Note {
    pub(crate) fn error(anchor: Anchor, message: impl Into<String>) -> Note {
        Note { severity: Severity::Error, message: message.into(), help: None, anchor }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Note {
        Note { help: Some(help.into()), ..self }
    }

    pub(crate) fn of_problem(problem: &Problem, anchor: Anchor) -> Note {
        Note {
            severity: problem.severity,
            message: problem.message.clone(),
            help: problem.help.clone(),
            anchor,
        }
    }

    /// A problem with an op of `piece`.
    pub(crate) fn in_piece(piece: Piece, problem: &Problem) -> Note {
        Note::of_problem(problem, Anchor::Op(piece, problem.op))
    }

    /// An error in a text that starts with `piece`.
    pub(crate) fn of_syntax(piece: Piece, error: &SyntaxError) -> Note {
        Note {
            help: error.help.clone(),
            ..Note::error(Anchor::Bytes(piece, error.span.clone()), &error.message)
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Anchor {
    /// An op of the [verified](parsing::verified) body of `segment`, which may be a rewritten one.
    pub(crate) fn of_verified(db: Db, segment: Piece, op: OpId) -> Anchor {
        Anchor::Op(segment, parsing::verified(db, segment).as_ref().map_or(op, |it| it.origin(op)))
    }

    /// The piece, and the bytes from its start.
    pub(crate) fn bytes(&self, db: Db) -> Option<(Piece, Range<usize>)> {
        match *self {
            Anchor::File | Anchor::Plan(_) => None,
            Anchor::Bytes(piece, ref range) => Some((piece, range.clone())),
            Anchor::Op(piece, op) => {
                Some((piece, parsing::parse(db, piece).as_ref().ok()?.map.op(op)))
            }
            Anchor::Function(function) => Some((function.head(db), 0.."func.func".len())),
        }
    }
}
