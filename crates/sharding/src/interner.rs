//! Numbers for distinct values.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

/// A position in a list. It counts from 1, so that an `Option` of it takes no more room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Number(NonZeroU32);

impl Number {
    pub(crate) const FIRST: Number = Number(NonZeroU32::MIN);

    #[inline]
    pub(crate) fn at(index: usize) -> Number {
        Number(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Distinct values in the order of their first mention, after the default one.
///
/// They are shared, because boundaries and the decisions of each segment keep some of them.
#[derive(Clone, Debug)]
pub(crate) struct Interner<T> {
    values: Vec<Arc<T>>,
    /// All but the default, which callers know without hashing it.
    numbers: HashTable<Number>,
}

impl<T: Clone + Default + Eq + Hash> Interner<T> {
    pub(crate) fn with_capacity(count: usize) -> Self {
        let mut values = Vec::with_capacity(count + 1);
        values.push(Arc::default());
        Interner { values, numbers: HashTable::with_capacity(count) }
    }

    /// The number of `value`, which is not the default.
    #[inline]
    pub(crate) fn intern(&mut self, value: &T) -> Number {
        let hash = hash_of(value);
        match self.numbers.find(hash, |number| *self.values[number.index()] == *value) {
            Some(&number) => number,
            None => self.add(hash, value),
        }
    }

    #[inline(never)]
    fn add(&mut self, hash: u64, value: &T) -> Number {
        let number = Number::at(self.values.len());
        self.values.push(Arc::new(value.clone()));
        self.numbers.insert_unique(hash, number, |number| hash_of(&*self.values[number.index()]));
        number
    }

    #[inline]
    pub(crate) fn values(&self) -> &[Arc<T>] {
        &self.values
    }
}

#[inline(always)]
fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<T: Eq> PartialEq for Interner<T> {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl<T: Eq> Eq for Interner<T> {}
