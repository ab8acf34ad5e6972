//! Lines and columns, for as many ops as a module has.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use shardwright_diagnostics::Lines;
use shardwright_ir::OpId;
use shardwright_queries::inspect::{Solved, Tensor};
use shardwright_queries::note::Anchor;
use shardwright_queries::{Piece, Revision};

use super::Location;

/// How much of a source line a report quotes.
const MOST_QUOTED_BYTES: usize = 200;

pub(super) struct Places<'a> {
    revision: &'a Revision,
    pub(super) lines: Lines<String>,
    piece_starts: FxHashMap<Piece, usize>,
    /// The [names](value_names) in each header that has been asked about.
    headers: RefCell<FxHashMap<Piece, FxHashMap<String, usize>>>,
}

impl<'a> Places<'a> {
    pub(super) fn new(revision: &'a Revision) -> Places<'a> {
        Places {
            revision,
            headers: RefCell::default(),
            piece_starts: revision.index.starts().collect(),
            lines: Lines::new(revision.text()),
        }
    }

    /// Where an op is that a segment of `solved` was parsed with.
    pub(super) fn op(&self, solved: &Solved, segment: usize, op: OpId) -> Location {
        let db = &self.revision.db;
        let anchor = Anchor::Op(solved.function.segments(db)[segment], op);
        let offset =
            anchor.bytes(db).map_or(0, |(piece, span)| self.piece_starts[&piece] + span.start);
        Location { traced_from: anchor.provenance(db), ..self.at(offset) }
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
        let rest = self.lines.text()[self.lines.range(line - 1)].trim_start_matches([' ', '\t']);
        let start = &rest[..rest.floor_char_boundary(MOST_QUOTED_BYTES)];
        start.lines().next().unwrap_or_default().trim_end().to_owned()
    }

    fn at(&self, offset: usize) -> Location {
        let (line, column) = self.lines.position(offset);
        Location { file: self.revision.index.name.clone(), line, column, traced_from: None }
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
