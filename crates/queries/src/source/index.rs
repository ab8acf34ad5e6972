//! Where each piece of a file is. Queries never see this, so moving a piece invalidates nothing.

use std::ops::Range;

use shardwright_ir::SharedText;
use shardwright_syntax::scan::{Kind, State};

use crate::{Function, Piece, Place};

/// The pieces of a file, in order. Together they are its text.
#[derive(Clone, Default)]
pub struct Index {
    pub name: String,
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) piece: Piece,
    /// The function that a head starts.
    pub(crate) function: Option<Function>,
    /// The piece that stands for all segments of a head's function, if that is read in one piece.
    pub(super) joined: Option<Piece>,
    pub(crate) text: SharedText,
    pub(crate) start: usize,
    pub(super) state: State,
    pub(super) needs_whole: bool,
}

impl Entry {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

impl Index {
    pub(crate) fn len(&self) -> usize {
        self.entries.last().map_or(0, Entry::end)
    }

    /// The number of the entry with the byte at `offset`, or that of entries at the end.
    pub(crate) fn entry_at(&self, offset: usize) -> usize {
        self.entries.partition_point(|entry| entry.end() <= offset)
    }

    pub(crate) fn is_range(&self, range: &Range<usize>) -> bool {
        let is_boundary = |at: usize| {
            self.entries
                .get(self.entry_at(at))
                .is_none_or(|entry| entry.text.is_char_boundary(at - entry.start))
        };
        range.start <= range.end
            && range.end <= self.len()
            && is_boundary(range.start)
            && is_boundary(range.end)
    }

    /// The parts of the text at `range`.
    pub(crate) fn parts(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        let entries = self.entries[self.entry_at(range.start)..]
            .iter()
            .take_while(move |entry| entry.start < range.end);
        entries.map(move |entry| {
            &entry.text
                [range.start.saturating_sub(entry.start)..range.end.min(entry.end()) - entry.start]
        })
    }

    /// The offset of each piece.
    pub fn starts(&self) -> impl Iterator<Item = (Piece, usize)> {
        self.entries
            .iter()
            .flat_map(|entry| {
                [Some((entry.piece, entry.start)), entry.joined.map(|joined| (joined, entry.end()))]
            })
            .flatten()
    }

    /// The places of `spans`, which are sorted. It takes one pass over the text before the last.
    pub fn places(&self, spans: impl Iterator<Item = Range<usize>>) -> impl Iterator<Item = Place> {
        let (mut counted, mut line) = (0, 1);
        spans.map(move |span| {
            let number = self.entry_at(span.start).min(self.entries.len().saturating_sub(1));
            let has_line_end = |entry: &&Entry| entry.text.contains('\n');
            let before = self.entries[..number].iter().rev().find(has_line_end);
            let start = before
                .map_or(0, |entry| entry.start + entry.text.rfind('\n').map_or(0, |at| at + 1));
            let after = self
                .entries
                .iter()
                .skip(number + 1)
                .take(Self::MOST_PIECES_OF_LINE)
                .find(has_line_end);
            let end = after.map_or_else(
                || {
                    self.entries
                        .iter()
                        .skip(number)
                        .take(Self::MOST_PIECES_OF_LINE)
                        .next_back()
                        .map_or(0, Entry::end)
                },
                Entry::end,
            );
            line += self
                .parts(counted..start)
                .map(|part| memchr::memchr_iter(b'\n', part.as_bytes()).count())
                .sum::<usize>();
            counted = start;
            let text: String = self.parts(start..end).collect();
            let mut place =
                Place::new(&text, line, span.start - start..span.end.saturating_sub(start));
            place.span = span;
            place
        })
    }

    /// An excerpt needs no more pieces than it has bytes.
    const MOST_PIECES_OF_LINE: usize = 256;
}
