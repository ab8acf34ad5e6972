//! The source with its layouts. It is data, of which the script shows only the lines in view.

use maud::{Markup, PreEscaped, html};
use serde::Serialize;

use super::Page;

/// A longer literal, such as one with weights, is cut off.
const MOST_LITERAL_BYTES: usize = 200;

/// What `page.js` calls `Source`.
#[derive(Serialize)]
struct Source<'a> {
    lines: Vec<String>,
    layouts: Vec<&'a str>,
    /// The line, the name and the layout of each.
    tensors: Vec<(usize, &'a str, usize)>,
    /// The line, the kind, and for a reshard the tensor and its layouts before and after.
    collectives: Vec<(usize, &'a str, &'a str, Vec<usize>)>,
}

impl Page<'_> {
    pub(super) fn source(&self) -> Markup {
        let Some(listing) = &self.report.listing else { return html! {} };
        let numbers: Vec<usize> =
            listing.layouts.iter().map(|it| self.pictures.number(it)).collect();
        let groups = self.report.collectives.iter();
        let mut sites =
            Vec::from_iter(groups.flat_map(|it| it.sites.iter().map(move |site| (it, site))));
        sites.sort_by_key(|(_, site)| site.order);
        let collectives = sites.into_iter().map(|(group, site)| {
            let ends = group.before.iter().chain(&group.after).map(|end| self.pictures.number(end));
            (site.location.line, &*group.kind, &*site.value, ends.collect())
        });
        let source = Source {
            lines: listing
                .text
                .trim_start_matches('\u{feff}')
                .lines()
                .map(without_weights)
                .collect(),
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
                #source tabindex="0" role="listbox" aria-label="Lines of the source" { #lines {} }
                #pictures aria-live="polite" {}
                noscript { "The source and the pictures need JavaScript." }
            }
            script #data type="application/json" { (PreEscaped(data)) }
        }
    }
}

/// `line`, with only the start of each long literal of elements.
fn without_weights(mut line: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = line
        .match_indices(['<', '"'])
        .map(|it| it.0 + 1)
        .find(|&start| line[..start].ends_with("dense<") || line[start - 1..].starts_with("\"0x"))
    {
        let closer = if line[..start].ends_with('<') { '>' } else { '"' };
        let end = line[start..].find(closer).map_or(line.len(), |length| start + length);
        let cut = line.floor_char_boundary(end.min(start + MOST_LITERAL_BYTES));
        kept.extend([&line[..cut], if cut < end { " …" } else { "" }]);
        line = &line[end..];
    }
    kept + line
}
