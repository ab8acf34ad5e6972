//! Lines and columns, for as many ops as a module has.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use shardwright_ir::OpId;

use super::Location;
use crate::inspect::{Solved, Tensor};
use crate::queries::Piece;
use crate::queries::note::Anchor;
use crate::source::Revision;

/// How much of a source line a report quotes.
const MOST_QUOTED_BYTES: usize = 200;

pub(super) struct Places<'a> {
    revision: &'a Revision,
    pub(super) text: String,
    line_starts: Vec<usize>,
    /// The number of characters before each [stretch](Places::STRETCH) of the text.
    characters: Vec<usize>,
    piece_starts: FxHashMap<Piece, usize>,
    /// The [names](value_names) in each header that has been asked about.
    headers: RefCell<FxHashMap<Piece, FxHashMap<String, usize>>>,
}

impl<'a> Places<'a> {
    /// No column takes longer to count than this many bytes, however long its line is.
    const STRETCH: usize = 1024;

    pub(super) fn new(revision: &'a Revision) -> Places<'a> {
        let text = revision.text();
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        let mut characters = vec![0];
        for stretch in text.as_bytes().chunks(Self::STRETCH) {
            characters.push(characters[characters.len() - 1] + character_count(stretch));
        }
        Places {
            revision,
            line_starts: [first].into_iter().chain(later).collect(),
            characters,
            headers: RefCell::default(),
            piece_starts: revision.index.starts().collect(),
            text,
        }
    }

    /// Where an op is that a segment of `solved` was parsed with.
    pub(super) fn op(&self, solved: &Solved, segment: usize, op: OpId) -> Location {
        let db = &self.revision.db;
        let bytes = Anchor::Op(solved.function.segments(db)[segment], op).bytes(db);
        self.at(bytes.map_or(0, |(piece, span)| self.piece_starts[&piece] + span.start))
    }

    /// Where a tensor is defined: at its op, or in the header of its function.
    pub(super) fn tensor(&self, solved: &Solved, tensor: Tensor) -> Location {
        if let Some(site) = solved.site(solved.graph.producers[tensor.wire]) {
            return self.op(solved, site.segment, site.body.origin(site.op));
        }
        let head = solved.function.head(&self.revision.db);
        let mut headers = self.headers.borrow_mut();
        let names =
            headers.entry(head).or_insert_with(|| value_names(head.text(&self.revision.db)));
        self.at(self.piece_starts[&head] + names.get(&*tensor.name()).copied().unwrap_or(0))
    }

    /// The start of a line of the module.
    pub(super) fn quote(&self, line: usize) -> String {
        let rest = self.text[self.line_starts[line - 1]..].trim_start_matches([' ', '\t']);
        let start = &rest[..rest.floor_char_boundary(MOST_QUOTED_BYTES)];
        start.lines().next().unwrap_or_default().trim_end().to_owned()
    }

    fn at(&self, offset: usize) -> Location {
        let offset = offset.clamp(self.line_starts[0], self.text.len());
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let before = |offset: usize| {
            let (stretch, rest) = (offset / Self::STRETCH, offset % Self::STRETCH);
            self.characters[stretch] + character_count(&self.text.as_bytes()[offset - rest..offset])
        };
        let column = before(offset) - before(self.line_starts[line - 1]) + 1;
        Location { file: self.revision.index.name.clone(), line, column }
    }
}

/// Where each name of a value is first declared in the header of a function.
fn value_names(header: &str) -> FxHashMap<String, usize> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_$.-".contains(c);
    let declared = |(at, _): (usize, &str)| {
        let rest = &header[at + 1..];
        let (name, after) = rest.split_at(rest.find(|c| !is_in_name(c))?);
        after.trim_start().starts_with(':').then(|| (name.to_owned(), at))
    };
    header.rmatch_indices('%').filter_map(declared).collect()
}

/// How many characters of UTF-8 start in `bytes`.
fn character_count(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}
