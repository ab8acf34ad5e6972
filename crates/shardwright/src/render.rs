//! Diagnostics as text.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use shardwright_engine::{Diagnostic, Severity};

pub(crate) fn diagnostic(diagnostic: &Diagnostic, has_colour: bool) -> String {
    let level =
        if diagnostic.severity == Severity::Warning { Level::WARNING } else { Level::ERROR };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    group = match &diagnostic.place {
        None => group.element(Origin::path(&diagnostic.file)),
        // The excerpt of a very long line does not start it, so a snippet would count the column wrongly.
        Some(place) => {
            let snippet = Snippet::source(&place.excerpt)
                .line_start(place.line)
                .annotation(AnnotationKind::Primary.span(place.highlight.clone()));
            if place.excerpt[..place.highlight.start].chars().count() + 1 == place.column {
                group.element(snippet.path(&diagnostic.file))
            } else {
                group
                    .element(
                        Origin::path(&diagnostic.file).line(place.line).char_column(place.column),
                    )
                    .element(snippet)
            }
        }
    };
    let traced = diagnostic.traced_from.as_ref().map(|it| format!("traced from {it}"));
    let group = group.elements(traced.iter().map(|traced| Level::NOTE.message(traced)));
    let group = group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)));
    renderer(has_colour).render(&[group])
}

/// An error that has no place in a file.
pub(crate) fn error(message: &str, has_colour: bool) -> String {
    renderer(has_colour).render(&[Group::with_title(Level::ERROR.primary_title(message))])
}

fn renderer(has_colour: bool) -> Renderer {
    if has_colour { Renderer::styled() } else { Renderer::plain() }
}
