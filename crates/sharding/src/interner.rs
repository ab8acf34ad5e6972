//! Numbers for distinct values.

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexSet;
use indexmap::set::Slice;
use rustc_hash::FxBuildHasher;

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
pub(crate) struct Interner<T>(IndexSet<Arc<T>, FxBuildHasher>);

impl<T: Clone + Default + Eq + Hash> Interner<T> {
    pub(crate) fn with_capacity(count: usize) -> Self {
        let mut values = IndexSet::with_capacity_and_hasher(count + 1, FxBuildHasher);
        values.insert(Arc::default());
        Interner(values)
    }

    #[inline]
    pub(crate) fn intern(&mut self, value: &T) -> Number {
        let known = self.0.get_index_of(value);
        Number::at(known.unwrap_or_else(|| self.0.insert_full(Arc::new(value.clone())).0))
    }

    #[inline]
    pub(crate) fn values(&self) -> &Slice<Arc<T>> {
        self.0.as_slice()
    }

    /// Whether every number of `other` means the same here.
    pub(crate) fn extends(&self, other: &Self) -> bool {
        self.0.get_range(..other.0.len()) == Some(other.values())
    }
}

/// Unlike between sets, the order counts.
impl<T: Eq> PartialEq for Interner<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_slice() == other.0.as_slice()
    }
}

impl<T: Eq> Eq for Interner<T> {}
