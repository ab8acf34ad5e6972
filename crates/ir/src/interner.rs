//! Numbering distinct items in the order in which they come.

use crate::{HashIndex, Vacancy};

/// Items with consecutive numbers, and an index to find them by.
#[derive(Clone, Debug)]
pub(crate) struct Interner<T> {
    /// The number of the first item. The lower ones are those of another interner.
    first: usize,
    items: Vec<T>,
    index: HashIndex,
}

impl<T> Interner<T> {
    /// An interner that starts with items whose numbers are known. [`Interner::find`] misses those.
    pub(crate) fn with_fixed(items: Vec<T>) -> Self {
        Interner { first: 0, items, index: HashIndex::default() }
    }

    /// An empty interner whose numbers follow those of this one.
    pub(crate) fn sequel(&self) -> Self {
        Interner { first: self.end(), items: Vec::new(), index: HashIndex::default() }
    }

    /// The number that the next item gets.
    #[inline]
    pub(crate) fn end(&self) -> usize {
        self.first + self.items.len()
    }

    /// Makes room for `count` more items.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.items.reserve_exact(count);
        self.index.reserve(count);
    }

    /// The item with this number, if it is here.
    #[inline(always)]
    pub(crate) fn get(&self, number: usize) -> Option<&T> {
        self.items.get(number.wrapping_sub(self.first))
    }

    /// The number of the item with this hash that `is_wanted`.
    #[inline(always)]
    pub(crate) fn find(&self, hash: u32, is_wanted: impl Fn(&T) -> bool) -> Result<u32, Vacancy> {
        let position = self.index.find(hash, |position| is_wanted(&self.items[position]))?;
        Ok((self.first + position) as u32)
    }

    /// Adds an item that was not found, and returns its number.
    #[inline(always)]
    pub(crate) fn push(&mut self, vacancy: Vacancy, item: T) -> u32 {
        self.index.insert(vacancy, self.items.len());
        self.items.push(item);
        self.end() as u32 - 1
    }
}

/// Interners are equal when every number means the same in both.
impl<T: PartialEq> PartialEq for Interner<T> {
    fn eq(&self, other: &Self) -> bool {
        self.first == other.first && self.items == other.items
    }
}

impl<T: Eq> Eq for Interner<T> {}
