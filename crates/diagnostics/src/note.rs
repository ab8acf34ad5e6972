//! Diagnostics that have no line yet.

use shardwright_ir::{Problem, Severity};

use crate::{Diagnostic, Place};

/// A message about whatever an anchor of type `A` points at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note<A> {
    /// How serious it is.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// The way out.
    pub help: Option<String>,
    /// What it is about.
    pub anchor: A,
}

impl<A> Note<A> {
    /// An error without help.
    pub fn error(anchor: A, message: impl Into<String>) -> Self {
        Note { severity: Severity::Error, message: message.into(), help: None, anchor }
    }

    /// What `problem` says, about `anchor`.
    pub fn of_problem(problem: &Problem, anchor: A) -> Self {
        let Problem { severity, message, help, .. } = problem.clone();
        Note { severity, message, help, anchor }
    }

    /// The same note with a way out.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Note { help: Some(help.into()), ..self }
    }

    /// The same message with another anchor.
    pub fn map<B>(self, anchor: impl FnOnce(A) -> B) -> Note<B> {
        let Note { severity, message, help, .. } = self;
        Note { severity, message, help, anchor: anchor(self.anchor) }
    }

    /// Whether it leaves no result.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The diagnostic, once the anchor is known to be at `place` of `file`.
    pub fn at(self, file: &str, place: Option<Place>) -> Diagnostic {
        Diagnostic::new(self.severity, self.message, self.help, file, place)
    }
}
