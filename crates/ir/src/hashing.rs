//! Hash tables for small keys that are looked up once or more for each op, and never removed.
//!
//! They take half the instructions of the standard ones, and fit in the loops that use them.

use std::hash::{Hash, Hasher};

/// Hashes a word with one multiplication. Unlike in `FxHasher`, all its bits reach the lowest ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct WordHasher(u64);

impl WordHasher {
    /// The hash of `value`, as a [`HashIndex`] takes it.
    #[inline(always)]
    pub fn hash(value: impl Hash) -> u32 {
        let mut hasher = WordHasher::default();
        value.hash(&mut hasher);
        hasher.0 as u32
    }

    /// The hash of `words`, as a [`HashIndex`] takes it.
    #[inline(always)]
    pub fn hash_words(first: u64, words: impl IntoIterator<Item = u64>) -> u32 {
        let mut hasher = WordHasher::default();
        hasher.write_u64(first);
        words.into_iter().for_each(|word| hasher.write_u64(word));
        hasher.0 as u32
    }
}

impl Hasher for WordHasher {
    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        const SEEDS: [u64; 2] = [0x243F_6A88, 0x9E37_79B9_7F4A_7C15];
        let product = u128::from(self.0 ^ word ^ SEEDS[0]) * u128::from(SEEDS[1]);
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline(always)]
    fn write_u8(&mut self, word: u8) {
        self.write_u64(word.into());
    }

    #[inline(always)]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline(always)]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
        self.write_u64(rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)));
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// Finds the positions of items that are stored elsewhere, one after the other, by their hashes.
#[derive(Clone, Debug, Default)]
pub struct HashIndex {
    /// An item is in the first free slot from that of its hash on, which may be past the last such.
    slots: Vec<Slot>,
    /// The bits of a hash that give its slot.
    mask: u32,
    /// How many more items fit before half of the slots are taken.
    room: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    hash: u32,
    /// The position plus one, or 0 if the slot is free.
    successor: u32,
}

/// Where an item belongs that a [`HashIndex`] lacks. It holds until the index changes.
#[derive(Clone, Copy, Debug)]
pub struct Vacancy {
    hash: u32,
    slot: u32,
}

impl HashIndex {
    /// The position of the item with this hash that `is_wanted`.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_wanted: impl Fn(usize) -> bool) -> Result<usize, Vacancy> {
        let mut at = (hash & self.mask) as usize;
        while let Some(slot) = self.slots.get(at).filter(|slot| slot.successor != 0) {
            if slot.hash == hash && is_wanted(slot.successor as usize - 1) {
                return Ok(slot.successor as usize - 1);
            }
            at += 1;
        }
        Err(Vacancy { hash, slot: at as u32 })
    }

    /// Adds the item at `position`.
    #[inline(always)]
    pub fn insert(&mut self, Vacancy { hash, slot }: Vacancy, position: usize) {
        let new = Slot { hash, successor: position as u32 + 1 };
        match self.slots.get_mut(slot as usize) {
            Some(slot) if self.room > 0 => (*slot, self.room) = (new, self.room - 1),
            _ => self.insert_with_growth(new),
        }
    }

    #[cold]
    fn insert_with_growth(&mut self, new: Slot) {
        self.reserve(1);
        self.place(new);
    }

    /// Makes room for `count` more items.
    pub fn reserve(&mut self, count: usize) {
        const FEWEST: usize = 32;
        /// For the items that belong in the last slots.
        const SPARE: usize = 8;
        if count <= self.room as usize {
            return;
        }
        let taken = self.mask.div_ceil(2) - self.room;
        let size = (2 * (taken as usize + count)).next_power_of_two().max(FEWEST);
        let old = std::mem::replace(&mut self.slots, vec![Slot::default(); size + SPARE]);
        (self.mask, self.room) = ((size - 1) as u32, (size / 2) as u32);
        old.into_iter().filter(|slot| slot.successor != 0).for_each(|slot| self.place(slot));
    }

    fn place(&mut self, new: Slot) {
        let after = &mut self.slots[(new.hash & self.mask) as usize..];
        match after.iter_mut().find(|slot| slot.successor == 0) {
            Some(slot) => *slot = new,
            None => self.slots.push(new),
        }
        self.room -= 1;
    }
}

/// A map whose entries stay in the order in which they came.
#[derive(Clone, Debug)]
pub struct DenseMap<K, V> {
    entries: Vec<(K, V)>,
    index: HashIndex,
}

impl<K, V> Default for DenseMap<K, V> {
    fn default() -> Self {
        DenseMap { entries: Vec::new(), index: HashIndex::default() }
    }
}

impl<K: Hash + Eq, V> DenseMap<K, V> {
    /// Makes room for `count` more entries.
    pub fn reserve(&mut self, count: usize) {
        self.entries.reserve(count);
        self.index.reserve(count);
    }

    #[inline(always)]
    fn find(&self, key: &K) -> Result<usize, Vacancy> {
        self.index.find(WordHasher::hash(key), |position| self.entries[position].0 == *key)
    }

    /// The value of `key`.
    #[inline(always)]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.find(key).ok().map(|position| &self.entries[position].1)
    }

    /// Gives `key` a value, and returns the one that it had.
    #[inline(always)]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            Ok(position) => Some(std::mem::replace(&mut self.entries[position].1, value)),
            Err(vacancy) => {
                self.index.insert(vacancy, self.entries.len());
                self.entries.push((key, value));
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_map_agrees_with_the_standard_one() {
        let (mut dense, mut standard) = (DenseMap::default(), HashMap::new());
        for step in 0..5000u64 {
            let key = (step * step % 1777) << (step % 3 * 24);
            assert_eq!(dense.get(&key), standard.get(&key));
            assert_eq!(dense.insert(key, step), standard.insert(key, step));
            dense.reserve(step as usize % 7);
        }
    }

    #[test]
    fn items_that_all_belong_in_the_last_slot_are_found() {
        let mut index = HashIndex::default();
        for item in 0..100 {
            index.insert(index.find(u32::MAX, |it| it == item).unwrap_err(), item);
        }
        assert!((0..100).all(|item| index.find(u32::MAX, |it| it == item).is_ok()));
    }
}
