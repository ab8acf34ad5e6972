//! Printed code in which the names of functions are still open.

use std::sync::Arc;

use shardwright_ir::SharedText;
use shardwright_ir::shard::Grid;

use crate::note::Note;

/// How the printer writes the start of a [placeholder].
const PRINTED_PLACEHOLDER: &str = "@\"\\00";

/// Text with holes for the names of functions. Which instance gets which name is known only for the
/// whole module, and must not make a segment be written again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Template(pub(crate) Vec<Stretch>);

/// A part of a [`Template`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stretch {
    Text(SharedText),
    /// The hole with this number.
    Hole(usize),
}

/// The name of a function that is yet to get one.
pub(crate) fn placeholder(number: usize) -> Arc<str> {
    format!("\0{number}").into()
}

/// The number of the call site whose callee a [per-device body](crate::spmd::spmd_body) calls `symbol`.
pub fn call_site(symbol: &str) -> Option<usize> {
    symbol.strip_prefix('\0')?.parse().ok()
}

impl Template {
    /// `parts` are printed text, with placeholders numbered below `holes`.
    pub(crate) fn new(parts: Vec<SharedText>, holes: usize) -> Template {
        if holes == 0 {
            return Template(parts.into_iter().map(Stretch::Text).collect());
        }
        let mut stretches = Vec::new();
        for text in parts {
            let mut start = 0;
            for found in memchr::memmem::find_iter(text.as_bytes(), PRINTED_PLACEHOLDER) {
                let Some((digits, rest)) =
                    text[found + PRINTED_PLACEHOLDER.len()..].split_once('"')
                else {
                    continue;
                };
                if let Some(number) = digits.parse().ok().filter(|&number| number < holes) {
                    stretches
                        .extend([Stretch::Text(text.view(start..found)), Stretch::Hole(number)]);
                    start = text.len() - rest.len();
                }
            }
            stretches.push(Stretch::Text(text.view(start..text.len())));
        }
        Template(stretches)
    }
}

/// What one segment of one instance becomes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Printed {
    /// Its holes are its call sites.
    pub(crate) text: Template,
    pub(crate) call_sites: usize,
    /// The grids that the module must declare for it.
    pub(crate) views: Vec<Grid>,
    pub(crate) notes: Vec<Note>,
}
