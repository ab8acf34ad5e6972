//! The source with its layouts. It is data, of which the script shows only the lines in view.

use maud::{Markup, PreEscaped, html};
use serde::Serialize;

use super::Page;

/// A longer line, such as one with weights, is cut off.
const MOST_LINE_BYTES: usize = 400;

/// What `page.js` calls `Source`.
#[derive(Serialize)]
struct Source<'a> {
    lines: Vec<String>,
    layouts: Vec<&'a str>,
    /// The line, the name and the layout of each.
    tensors: Vec<(usize, &'a str, usize)>,
    /// The line, the kind, and for a reshard the tensor and its two layouts.
    collectives: Vec<(usize, &'a str, &'a str, Vec<usize>)>,
}

impl Page<'_> {
    pub(super) fn source(&self) -> Markup {
        let Some(listing) = &self.report.listing else { return html! {} };
        let line = |line: &str| match line.floor_char_boundary(MOST_LINE_BYTES) {
            end if end < line.len() => format!("{} …", &line[..end]),
            _ => line.to_owned(),
        };
        let numbers: Vec<usize> =
            listing.layouts.iter().map(|it| self.pictures.number(it)).collect();
        let collectives = self.report.collectives.iter().flat_map(|group| {
            let ends = group.from.iter().chain(&group.to).map(|end| self.pictures.number(end));
            let sites = group.sites.iter();
            sites.map(move |site| {
                (site.location.line, &*group.kind, &*site.value, ends.clone().collect())
            })
        });
        let source = Source {
            lines: listing.text.trim_start_matches('\u{feff}').lines().map(line).collect(),
            layouts: self.pictures.descriptions(),
            tensors: listing
                .tensors
                .iter()
                .map(|it| (it.line, &*it.name, numbers[it.layout]))
                .collect(),
            collectives: collectives.collect(),
        };
        // Only a `<` can end a script element or start a comment in it.
        let data = serde_json::to_string(&source).unwrap_or_default().replace('<', "\\u003c");
        html! {
            aside {
                form #find {
                    h2 { "Source" }
                    input type="search" aria-label="Find in the source" placeholder="Line, %value or text";
                }
                #source tabindex="0" { #lines {} }
                #pictures aria-live="polite" {}
                noscript { "The source and the pictures need JavaScript." }
            }
            script #data type="application/json" { (PreEscaped(data)) }
        }
    }
}
