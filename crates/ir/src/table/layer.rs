//! Numbering distinct items in the order in which they come.

use std::hash::Hash;

use indexmap::{Equivalent, IndexSet};
use rustc_hash::FxBuildHasher;

/// The items that one table adds to those that it inherits.
#[derive(Clone, Debug)]
pub(super) struct Layer<T> {
    /// The number of the first item.
    first: usize,
    items: IndexSet<T, FxBuildHasher>,
}

impl<T: Hash + Eq> Layer<T> {
    pub(super) fn starting_at(first: usize) -> Self {
        Layer { first, items: IndexSet::default() }
    }

    /// The number that the next item gets.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.first + self.items.len()
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.items.reserve(count);
    }

    /// The item with this number, if it is here.
    #[inline(always)]
    pub(super) fn get(&self, number: usize) -> Option<&T> {
        self.items.get_index(number.wrapping_sub(self.first))
    }

    #[inline]
    pub(super) fn find(&self, item: &(impl Hash + Equivalent<T> + ?Sized)) -> Option<u32> {
        Some((self.first + self.items.get_index_of(item)?) as u32)
    }

    /// The number of `item`, which is added unless this layer or the one `below` has it.
    #[inline]
    pub(super) fn intern(&mut self, below: Option<&Self>, item: T) -> u32 {
        let inherited = below.and_then(|below| below.find(&item));
        inherited.unwrap_or_else(|| (self.first + self.items.insert_full(item).0) as u32)
    }
}

/// Layers are equal when every number means the same in both.
impl<T: PartialEq> PartialEq for Layer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.first == other.first && self.items.as_slice() == other.items.as_slice()
    }
}

impl<T: Eq> Eq for Layer<T> {}
