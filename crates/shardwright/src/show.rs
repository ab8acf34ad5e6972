//! What the command line shows, without colour, for the Python package.

use shardwright_engine::Diagnostic;
use shardwright_engine::explain::Report;

use crate::render;
use crate::report::{self, Terminal};

/// A diagnostic with its source line.
pub fn diagnostic(diagnostic: &Diagnostic) -> String {
    render::diagnostic(diagnostic, false)
}

/// A report in lines of at most `width` cells. Long lists are shortened unless it `is_full`.
pub fn text(report: &Report, width: usize, is_full: bool) -> String {
    report::text(report, Terminal { width, has_colour: false }, is_full)
}

/// A report with a listing, as a page.
pub fn page(report: &Report) -> String {
    report::page(report)
}
