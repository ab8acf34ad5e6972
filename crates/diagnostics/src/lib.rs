//! Internal to Shardwright, with no stable interface: what it has to say about its input.

mod lines;
mod note;
mod provenance;

use std::fmt;
use std::ops::Range;

pub use lines::Lines;
pub use note::Note;
pub use provenance::Provenance;

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The result is right, but may not be what was meant.
    Warning,
    /// There is no result.
    Error,
}

/// A message about a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// The way out.
    pub help: Option<String>,
    /// The name under which the file was opened.
    pub file: String,
    /// Where it is, unless it is about the whole file.
    pub place: Option<Place>,
    /// What the op at that place was traced from, if its location says.
    pub traced_from: Option<Provenance>,
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Its bytes in the file.
    pub span: Range<usize>,
    /// Its line, from 1.
    pub line: usize,
    /// Its column, in characters from 1.
    pub column: usize,
    /// The text of that line. Of a very long one it has only the part around the place.
    pub excerpt: String,
    /// Its bytes in the excerpt.
    pub highlight: Range<usize>,
}

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file has changed or been closed since the snapshot was taken.
    #[error("the file has changed since the snapshot was taken")]
    Cancelled,
    /// The input has errors. Its warnings are listed too.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Diagnostic>),
    /// The file is not open in this engine.
    #[error("the file is not open")]
    Closed,
    /// The request names something that does not exist, or is malformed.
    #[error("{0}")]
    Request(String),
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn new(
        severity: shardwright_ir::Severity,
        message: String,
        help: Option<String>,
        file: &str,
        place: Option<Place>,
    ) -> Self {
        let severity = if severity == shardwright_ir::Severity::Error {
            Severity::Error
        } else {
            Severity::Warning
        };
        Diagnostic { severity, message, help, file: file.to_owned(), place, traced_from: None }
    }
}

impl Place {
    /// How many bytes of a line are kept on each side of a place.
    const CONTEXT: usize = 200;

    /// The place of `span` in `text`, which starts a line and whose first line has the number `first_line`.
    #[doc(hidden)]
    pub fn new(text: &str, first_line: usize, span: Range<usize>) -> Place {
        let mut start = text.floor_char_boundary(span.start);
        // The end of the file is shown after its last token.
        if text[start..].trim().is_empty() {
            start = text.trim_end().len().min(start);
        }
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_start = line_start
            + if text[line_start..start].starts_with('\u{feff}') {
                '\u{feff}'.len_utf8()
            } else {
                0
            };
        let from = text.floor_char_boundary(start.saturating_sub(Self::CONTEXT)).max(line_start);
        let window = &text[from..text.floor_char_boundary(start + Self::CONTEXT)];
        let excerpt = window.split('\n').next().unwrap_or_default().trim_end_matches('\r');
        let highlight =
            [start, span.end.max(start)].map(|at| excerpt.floor_char_boundary(at - from));
        Place {
            line: first_line + memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count(),
            column: text[line_start..start].chars().count() + 1,
            excerpt: excerpt.to_owned(),
            highlight: highlight[0]..highlight[1],
            span,
        }
    }
}

/// `file:line:column: error: message`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.file)?;
        if let Some(place) = &self.place {
            write!(f, "{}:{}:", place.line, place.column)?;
        }
        write!(
            f,
            " {}: {}",
            if self.severity == Severity::Error { "error" } else { "warning" },
            self.message
        )
    }
}
