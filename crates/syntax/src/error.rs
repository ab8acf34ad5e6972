//! Why a text cannot be read.

use std::ops::Range;

/// A place where the text is not MLIR that we read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The bytes at fault, relative to the text that was given.
    pub span: Range<usize>,
    /// The cause.
    pub message: String,
    /// The way out.
    pub help: Option<String>,
}

/// The error is boxed so that a success fits in registers.
pub(crate) type Parse<T = ()> = Result<T, Box<SyntaxError>>;

impl SyntaxError {
    #[cold]
    pub(crate) fn at(span: Range<usize>, message: impl Into<String>) -> Box<SyntaxError> {
        Box::new(SyntaxError { span, message: message.into(), help: None })
    }

    pub(crate) fn helped(mut self: Box<Self>, help: impl Into<String>) -> Box<SyntaxError> {
        self.help = Some(help.into());
        self
    }
}
