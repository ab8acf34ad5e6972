//! Comparing the attributes of ops across bodies.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use shardwright_ir::{AffineExpr, AffineMap, Attr, AttrId, Table, limits};

/// A number for each dictionary of attributes, which is the same in every table.
#[derive(Default)]
pub(super) struct Dictionaries {
    numbers: FxHashMap<Box<[u64]>, u32>,
    words: usize,
}

impl Dictionaries {
    /// How many words they take.
    pub(super) fn words(&self) -> usize {
        self.words
    }

    #[inline(never)]
    pub(super) fn number(&mut self, table: &Table, attrs: AttrId) -> Option<u32> {
        let mut spelling = Spelling(Vec::with_capacity(96));
        spelling.attr(table, attrs)?;
        let (words, next) = (&spelling.0[..], self.numbers.len() as u32);
        Some(self.numbers.get(words).copied().unwrap_or_else(|| {
            self.words += words.len();
            self.numbers.insert(words.into(), next);
            next
        }))
    }
}

/// An attribute as words. As a hasher it keeps all that it is fed, and a derived `Hash` feeds it all.
struct Spelling(Vec<u64>);

impl Spelling {
    /// An attribute with more words is not worth keeping.
    const LONGEST: usize = 512;

    /// Adds `attr`, unless it is long or mentions a type.
    fn attr(&mut self, table: &Table, attr: AttrId) -> Option<()> {
        match &table[attr] {
            list @ Attr::List(items) => {
                (std::mem::discriminant(list), items.len()).hash(self);
                items.iter().try_for_each(|&item| self.attr(table, item))?;
            }
            dictionary @ Attr::Dictionary(entries) => {
                (std::mem::discriminant(dictionary), entries.len()).hash(self);
                for &(key, value) in entries.iter() {
                    table.key_name(key).hash(self);
                    self.attr(table, value)?;
                }
            }
            Attr::Map(map) if !is_simple(map) => return None,
            plain @ (Attr::Unit
            | Attr::Number { .. }
            | Attr::String(_)
            | Attr::Array(..)
            | Attr::Map(_)
            | Attr::Iterator(_)
            | Attr::Enum { .. }) => plain.hash(self),
            _ => return None,
        }
        (self.0.len() <= Self::LONGEST).then_some(())
    }
}

/// No other map takes a bounded time to spell, and no blind rule has one.
fn is_simple(map: &AffineMap) -> bool {
    map.results.len() <= limits::RANK
        && map.results.iter().all(|index| !matches!(index, AffineExpr::Binary(..)))
}

impl Hasher for Spelling {
    fn finish(&self) -> u64 {
        unreachable!("the words are read, not a hash of them")
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        // What is cut off belongs to an attribute that is too long anyway.
        let bytes = &bytes[..bytes.len().min(8 * Self::LONGEST)];
        let (words, rest) = bytes.as_chunks();
        self.0.extend(words.iter().copied().map(u64::from_le_bytes));
        self.0.push(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }

    #[inline]
    fn write_u8(&mut self, number: u8) {
        self.0.push(number.into());
    }

    #[inline]
    fn write_u32(&mut self, number: u32) {
        self.0.push(number.into());
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.0.push(number as u64);
    }
}
