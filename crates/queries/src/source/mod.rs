//! The text of one file, as inputs of its database.
//!
//! Each file has a database of its own, so that closing it frees everything, and an edit cancels
//! nothing about other files.

mod index;
mod inputs;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use salsa::{Database as _, Setter};
use shardwright_dialects::CustomRules;
use shardwright_ir::SharedText;
use shardwright_sharding::Thrift;
use shardwright_syntax::scan;

use crate::retained::garbage::Garbage;
use crate::retained::texts::Cache;
use crate::{Database, Function, Module, Piece, Policy};
pub(crate) use index::Entry;
use index::Index;

/// Each segment of a long text that sees no edit uses the memory that the one before has freed.
pub(crate) const LONG_TEXT_CUTS: scan::Cuts = scan::Cuts::Even(256 << 10);

/// The cuts in a text of `len` bytes that sees no edit. If it can, each thread gets just one segment, since
/// the first layer in each takes longer than the rest.
pub(crate) fn one_run_cuts(len: usize, threads: usize) -> scan::Cuts {
    const SHORTEST: usize = 64 << 10;
    const LONGEST: usize = 1280 << 10;
    match len.div_ceil(threads) {
        share @ ..=LONGEST => scan::Cuts::Even(share.max(SHORTEST)),
        _ => LONG_TEXT_CUTS,
    }
}

/// One state of a file. While it is held, the file cannot change.
#[derive(Clone)]
pub struct Revision {
    // These are dropped before the database, whose handle is what a change waits for.
    pub index: Arc<Index>,
    pub(crate) cache: Arc<Cache>,
    pub db: Database,
}

impl Revision {
    /// The text of the file.
    pub fn text(&self) -> String {
        self.index.parts(0..self.index.len()).collect()
    }
}

pub(crate) struct Source {
    pub(crate) db: Database,
    pub(crate) module: Module,
    pub(crate) index: Arc<Index>,
    pub(crate) cache: Arc<Cache>,
    cuts: scan::Cuts,
    /// Inputs are never freed, so those that are no longer needed are used again. A piece keeps its
    /// kind, so that the same queries run on it again and replace their old answers.
    spare_pieces: FxHashMap<scan::Kind, Vec<Piece>>,
    spare_functions: Vec<Function>,
    garbage: Garbage,
}

impl Source {
    pub(crate) fn new(
        name: &str,
        cuts: scan::Cuts,
        rules: Arc<CustomRules>,
        policy: Policy,
    ) -> Source {
        let db = Database::new(rules, policy);
        Source {
            module: db.module(),
            db,
            index: Arc::new(Index { name: name.to_owned(), entries: Vec::new() }),
            cache: Arc::default(),
            cuts,
            spare_pieces: FxHashMap::default(),
            spare_functions: Vec::new(),
            garbage: Garbage::default(),
        }
    }

    /// Stops the running queries, and waits for them.
    pub(crate) fn cancel(&mut self) {
        self.db.trigger_cancellation();
        self.db.forget_executed();
    }

    /// Changes an input that any function may depend on.
    pub(crate) fn set_module(&mut self, set: impl FnOnce(Module, &mut Database)) {
        set(self.module, &mut self.db);
        self.cache.clear();
    }

    /// Gives an empty file its text.
    pub(crate) fn fill(&mut self, text: SharedText) {
        let pieces = scan::pieces(&text, scan::State::default(), self.cuts).collect();
        self.splice(0..0, 0, &text, pieces);
    }

    pub(crate) fn replace(&mut self, text: String) {
        let (text, entries, old_len) =
            (SharedText::from(text), &self.index.entries, self.index.len());
        let is_at = |entry: &Entry, start: usize| {
            text.as_bytes().get(start..start + entry.text.len()) == Some(entry.text.as_bytes())
        };
        let first = entries.iter().take_while(|entry| is_at(entry, entry.start)).count();
        if first == entries.len() && text.len() == old_len {
            return;
        }
        let kept = entries.get(first).map_or(old_len, |entry| entry.start);
        let moved =
            |start: usize| (start + text.len()).checked_sub(old_len).filter(|&start| start >= kept);
        let same_end = entries[first..]
            .iter()
            .rev()
            .take_while(|entry| moved(entry.start).is_some_and(|start| is_at(entry, start)))
            .count();
        self.rescan(first..entries.len() - same_end, |_, old| {
            text.part(old.start..old.end + text.len() - old_len)
        });
    }

    pub(crate) fn edit(&mut self, range: Range<usize>, text: &str) {
        let touched = self.index.entry_at(range.start)..self.index.entry_at(range.end) + 1;
        self.rescan(touched, |index, old| {
            index
                .parts(old.start..range.start)
                .chain([text])
                .chain(index.parts(range.end..old.end))
                .collect::<String>()
                .into()
        });
    }

    /// Scans around the entries `touched` until the pieces meet the old ones again. `new_text` gives what
    /// has become of a range of the old text that holds the whole change.
    fn rescan(
        &mut self,
        touched: Range<usize>,
        new_text: impl Fn(&Index, Range<usize>) -> SharedText,
    ) {
        let entries = &self.index.entries;
        // Where a piece ends depends on the first tokens after it, which may be those of two pieces.
        // A cut between segments depends only on the line that follows it.
        let is_segment =
            |number: usize| entries.get(number).is_some_and(|it| it.kind == scan::Kind::Segment);
        let follows_cut =
            |number: usize| number > 0 && is_segment(number - 1) && is_segment(number);
        let before = touched.start.saturating_sub(1);
        let first = if follows_cut(before) { before } else { before.saturating_sub(1) };
        let (start, state) = entries
            .get(first)
            .map_or((0, scan::State::default()), |entry| (entry.start, entry.state));
        let mut margin = 0;
        let (replaced, text, pieces) = loop {
            let meeting = touched.end + margin;
            let beyond = entries.get(meeting + if follows_cut(meeting) { 1 } else { 3 });
            let end = beyond.map_or(self.index.len(), |entry| entry.start);
            let text = new_text(&self.index, start..end);
            let mut pieces: Vec<scan::Piece> = scan::pieces(&text, state, self.cuts).collect();
            if beyond.is_none() {
                break (first..entries.len(), text, pieces);
            }
            let meets = |piece: &scan::Piece| {
                text.len() - piece.range.start == end - entries[meeting].start
                    && piece.state == entries[meeting].state
            };
            if let Some(count) = pieces.iter().position(meets) {
                pieces.truncate(count);
                break (first..meeting, text, pieces);
            }
            margin = 2 * margin + 1;
        };
        self.splice(replaced, start, &text, pieces);
        if self.garbage.prevails(self.db.interned_slots()) {
            let policy = self.module.policy(&self.db);
            *self = Source::afresh(&self.db, &self.index, self.cuts, policy);
        }
    }

    /// Gives it `thrift`, unless it has that.
    pub(crate) fn set_thrift(&mut self, thrift: Thrift) {
        if self.module.thrift(&self.db) != thrift {
            self.set_module(|module, db| _ = module.set_thrift(db).to(thrift));
        }
    }

    pub(crate) fn revision(&self) -> Revision {
        Revision { db: self.db.clone(), index: self.index.clone(), cache: self.cache.clone() }
    }

    /// The file with this text and these settings, but for thrift, in an empty database.
    pub(crate) fn afresh(db: &Database, index: &Index, cuts: scan::Cuts, policy: Policy) -> Source {
        let module = db.module();
        let mut fresh = Source::new(&index.name, cuts, module.rules(db).clone(), policy);
        fresh.module.set_target(&mut fresh.db).to(module.target(db));
        fresh.module.set_wanted_form(&mut fresh.db).to(module.wanted_form(db));
        fresh.module.set_plan(&mut fresh.db).to(module.plan(db).clone());
        fresh.module.set_given_machine(&mut fresh.db).to(module.given_machine(db).clone());
        fresh.module.set_given_memory(&mut fresh.db).to(module.given_memory(db));
        fresh.replace(index.parts(0..index.len()).collect());
        fresh
    }
}
