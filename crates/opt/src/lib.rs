//! The sharding passes of `mlir-opt`, one at a time.

mod annotate;
mod chunk;
mod expectations;
mod functions;
mod locations;
mod pairs;
mod passes;
mod pipeline;

use std::ops::Range;
use std::time::Duration;

use shardwright_diagnostics::{Diagnostic, Note, Severity};
use shardwright_ir::SharedText;
use shardwright_queries::{Llvm, Revision};

use chunk::Chunk;
pub use pipeline::{Pass, PassInfo, PipelineError};

/// What `Snapshot::opt` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The passes, in order.
    pub passes: Vec<Pass>,
    /// The release whose spelling is printed, if not that of the input.
    pub llvm: Option<Llvm>,
    /// The marker, usually `// -----`, at which the text is cut into modules of their own.
    pub split_marker: Option<String>,
    /// What is made of comments such as `// expected-error @+1 {{text}}`.
    pub expectations: Expectations,
    /// Whether the result of each pass is verified, as it is by default.
    pub verify_each: bool,
    /// Whether every op is printed in generic form.
    pub generic: bool,
    /// Whether locations are printed.
    pub locations: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            passes: Vec::new(),
            llvm: None,
            split_marker: None,
            expectations: Expectations::Ignored,
            verify_each: true,
            generic: false,
            locations: false,
        }
    }
}

/// What is made of the comments that announce diagnostics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expectations {
    /// They are comments like any other.
    Ignored,
    /// Each must be met, and each error must be announced.
    Exact,
    /// Each must be met, and other diagnostics are dropped.
    AtLeast,
}

/// What `Snapshot::opt` gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The modules that had no error.
    pub text: String,
    /// The errors and warnings that were not announced, and the announcements that were not met.
    pub diagnostics: Vec<Diagnostic>,
    /// How long each step took, over all modules.
    pub timings: Vec<(&'static str, Duration)>,
}

impl Outcome {
    /// Whether no diagnostic is an error.
    pub fn is_success(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }
}

/// A diagnostic at some bytes of the file.
type Finding = Note<Range<usize>>;

/// Runs passes on the file, and prints it as `mlir-opt` would. Nothing of this is remembered.
pub fn run(revision: &Revision, options: &Options) -> Outcome {
    let (text, name) = (SharedText::from(revision.text()), &*revision.index.name);
    let rules = revision.db.module().rules(&revision.db);
    let poll = || revision.db.poll();
    let marker = options.split_marker.as_deref().filter(|marker| !marker.is_empty());
    let (mut outcome, mut findings, mut first_line) = (Outcome::default(), Vec::new(), 1);
    for (number, range) in cut(&text, marker).into_iter().enumerate() {
        let (start, text) = (range.start, text.part(range));
        if let Some(marker) = marker.filter(|_| number > 0) {
            outcome.text.extend([marker, "\n"]);
        }
        let chunk = Chunk { name, text: &text, first_line, options, rules, poll: &poll };
        let found = expectations::check(&text, chunk.run(&mut outcome), options.expectations);
        findings.extend(
            found.into_iter().map(|it| it.map(|span| start + span.start..start + span.end)),
        );
        first_line += memchr::memchr_iter(b'\n', text.as_bytes()).count();
    }
    findings.sort_by_key(|finding| finding.anchor.start);
    let places = revision.index.places(findings.iter().map(|finding| finding.anchor.clone()));
    outcome.diagnostics =
        findings.iter().zip(places).map(|(it, place)| it.clone().at(name, Some(place))).collect();
    outcome
}

/// The bytes between markers. A longer row of the marker's last character is only a comment.
fn cut(text: &str, marker: Option<&str>) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    for (at, marker) in marker.into_iter().flat_map(|marker| text.match_indices(marker)) {
        if text[at + marker.len()..].chars().next() != marker.chars().next_back() {
            ranges.push(start..at);
            start = at + marker.len();
        }
    }
    ranges.push(start..text.len());
    ranges
}
