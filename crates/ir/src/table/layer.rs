//! Numbering distinct items in the order in which they come.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// The items that one table adds to those that it inherits.
#[derive(Clone, Debug)]
pub(super) struct Layer<T> {
    /// The number of the first item.
    first: usize,
    items: Vec<T>,
    /// The hash and the position of each item.
    positions: HashTable<(u32, u32)>,
}

/// A hash in the form in which the table wants it, with bits at both ends.
#[inline(always)]
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T: Hash + Eq> Layer<T> {
    pub(super) fn starting_at(first: usize) -> Self {
        Layer { first, items: Vec::new(), positions: HashTable::new() }
    }

    /// The number that the next item gets.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.first + self.items.len()
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.items.reserve(count);
        self.positions.reserve(count, |it| widened(it.0));
    }

    /// The item with this number, if it is here.
    #[inline(always)]
    pub(super) fn get(&self, number: usize) -> Option<&T> {
        self.items.get(number.wrapping_sub(self.first))
    }

    #[inline(always)]
    fn find<Q: Eq + ?Sized>(&self, hash: u32, item: &Q) -> Option<u32>
    where
        T: Borrow<Q>,
    {
        let is_it = |it: &(u32, u32)| it.0 == hash && self.items[it.1 as usize].borrow() == item;
        Some(self.first as u32 + self.positions.find(widened(hash), is_it)?.1)
    }

    /// The number of `item`, which is added unless this layer or the one `below` has it.
    #[inline(always)]
    pub(super) fn intern<Q: Hash + Eq + ?Sized>(
        &mut self,
        below: Option<&Self>,
        item: impl Borrow<Q> + Into<T>,
    ) -> u32
    where
        T: Borrow<Q>,
    {
        let hash = FxBuildHasher.hash_one(item.borrow()) as u32;
        let inherited = || below?.find(hash, item.borrow());
        self.find(hash, item.borrow()).or_else(inherited).unwrap_or_else(|| {
            let position = self.items.len() as u32;
            self.positions.insert_unique(widened(hash), (hash, position), |it| widened(it.0));
            self.items.push(item.into());
            self.first as u32 + position
        })
    }
}

/// Layers are equal when every number means the same in both.
impl<T: PartialEq> PartialEq for Layer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.first == other.first && self.items == other.items
    }
}

impl<T: Eq> Eq for Layer<T> {}
