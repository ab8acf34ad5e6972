//! Dictionaries. Many have the same keys, which are sorted and spelled once.

use shardwright_ir::{AttrId, DenseMap, Key, Pooled};
use smallvec::SmallVec;

use super::number::write_identifier;
use super::writer::Writer;

/// A longer list of keys is not remembered.
const MOST_KEYS: usize = 4;

/// For a list of keys, how its entries are printed: the position of each, and what comes before its value.
pub(super) type Orders = DenseMap<(u64, u64), [(u8, Pooled); MOST_KEYS]>;

impl Writer<'_> {
    /// `{key = value}` in the order of the names. `value` writes what follows a name.
    #[inline]
    pub(super) fn dictionary(
        &mut self,
        entries: &[(Key, AttrId)],
        value: impl Fn(&mut Self, Key, AttrId),
    ) {
        let keys = packed_keys(entries);
        let Some(&order) = keys.and_then(|keys| self.orders.get(&keys)) else {
            return self.novel_dictionary(entries, &value);
        };
        for &(position, opening) in &order[..entries.len()] {
            let (key, attr) = entries[position as usize];
            self.recall(opening);
            value(self, key, attr);
        }
        self.out.push('}');
    }

    #[inline(never)]
    fn novel_dictionary(
        &mut self,
        entries: &[(Key, AttrId)],
        value: &dyn Fn(&mut Self, Key, AttrId),
    ) {
        let (table, mut order) = (self.table, [Default::default(); MOST_KEYS]);
        let mut positions = SmallVec::<[_; 8]>::from_iter(0..entries.len());
        positions.sort_unstable_by_key(|&position| table.key_name(entries[position].0));
        for (rank, &position) in positions.iter().enumerate() {
            let ((key, attr), start) = (entries[position], self.out.len());
            self.text(if rank == 0 { "{" } else { ", " });
            write_identifier(self.out, table.key_name(key));
            if entries.len() <= MOST_KEYS {
                order[rank] = (position as u8, self.keep(start));
            }
            value(self, key, attr);
        }
        self.text(if entries.is_empty() { "{}" } else { "}" });
        if let Some(keys) = packed_keys(entries)
            && order[..entries.len()].iter().all(|entry| !entry.1.is_empty())
        {
            self.orders.insert(keys, order);
        }
    }

    /// A dictionary whose values are [rare](Writer::rare_attr).
    pub(super) fn rare_dictionary(&mut self, entries: &[(Key, AttrId)]) {
        self.dictionary(entries, Self::rare_entry_value);
    }

    #[inline(always)]
    fn rare_entry_value(&mut self, _: Key, attr: AttrId) {
        self.assigned(attr, Self::rare_attr);
    }

    /// ` = value`, or nothing for `unit`.
    #[inline(always)]
    pub(super) fn entry_value(&mut self, _: Key, attr: AttrId) {
        self.assigned(attr, Self::attr);
    }

    #[inline(always)]
    fn assigned(&mut self, attr: AttrId, write: impl FnOnce(&mut Self, AttrId)) {
        if attr != AttrId::UNIT {
            self.text(" = ");
            write(self, attr);
        }
    }
}

/// The index of each key plus one, if there are some but few.
#[inline(always)]
fn packed_keys(entries: &[(Key, AttrId)]) -> Option<(u64, u64)> {
    let key = |position: usize| entries.get(position).map_or(0, |entry| entry.0.index() as u64 + 1);
    (1..=MOST_KEYS).contains(&entries.len()).then(|| (key(0) | key(1) << 32, key(2) | key(3) << 32))
}
