//! What is known about forms, from one body to the next.

use std::hash::{Hash, Hasher};

use super::OpForm;
use crate::{Attr, AttrId, HashIndex, Pooled, Table, WordHasher, same_few};

/// The most entries of a cache. A full one starts again.
const MOST_ENTRIES: usize = 256;
/// The most words of a key.
const LONGEST_KEY: usize = 128;

/// A bounded map whose keys are the forms of ops of any body.
///
/// A form is spelled out without the ids of its table. It has no place here if that takes long, or if
/// it has a type or the name of an attribute that not every table has.
#[derive(Debug)]
pub struct OpFormCache<V> {
    /// Room for the key that is looked for.
    key: Spelling,
    /// All keys, one after the other.
    words: Vec<u64>,
    entries: Vec<(Pooled, Option<V>)>,
    index: HashIndex,
}

impl<V> Default for OpFormCache<V> {
    fn default() -> Self {
        OpFormCache {
            key: Spelling { words: [0; _], len: 0 },
            words: Vec::new(),
            entries: Vec::new(),
            index: HashIndex::default(),
        }
    }
}

impl<V> OpFormCache<V> {
    /// The place for the value of `form`, which is that of an op in `table`. `context` stands for all
    /// else that the value depends on.
    pub fn entry(&mut self, context: u64, form: &OpForm, table: &Table) -> Option<&mut Option<V>> {
        form.has_common_types().then_some(())?;
        if self.entries.len() == MOST_ENTRIES {
            *self = OpFormCache::default();
        }
        let key = &mut self.key;
        key.len = 0;
        key.write_u64(context);
        OpForm { head: form.head as u32 as u64, ..*form }.hash(key);
        key.attr(table, form.attrs())?;
        let key = key.words.get(..key.len)?;

        let hash = WordHasher::hash_words(0, key.iter().copied());
        let found = self.index.find(hash, |at| same_few(self.entries[at].0.of(&self.words), key));
        let position = found.unwrap_or_else(|vacancy| {
            self.index.insert(vacancy, self.entries.len());
            self.entries.push((Pooled::append(&mut self.words, key.iter().copied()), None));
            self.entries.len() - 1
        });
        Some(&mut self.entries[position].1)
    }
}

/// What would be hashed. A derived `Hash` writes variants and lengths, so only equal values spell alike.
#[derive(Debug)]
struct Spelling {
    words: [u64; LONGEST_KEY],
    /// It goes on counting when there is no more room.
    len: usize,
}

impl Spelling {
    fn attr(&mut self, table: &Table, id: AttrId) -> Option<()> {
        (self.len < LONGEST_KEY).then_some(())?;
        match &table[id] {
            attr if attr.may_hold_type() => None,
            attr @ Attr::List(items) => {
                (std::mem::discriminant(attr), items.len()).hash(self);
                items.iter().try_for_each(|&item| self.attr(table, item))
            }
            attr @ Attr::Dictionary(entries) => {
                (std::mem::discriminant(attr), entries.len()).hash(self);
                entries.iter().try_for_each(|&(key, value)| {
                    key.is_constant().then(|| key.hash(self))?;
                    self.attr(table, value)
                })
            }
            attr => {
                attr.hash(self);
                Some(())
            }
        }
    }
}

impl Hasher for Spelling {
    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        if let Some(place) = self.words.get_mut(self.len) {
            *place = word;
        }
        self.len += 1;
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

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().take(LONGEST_KEY).for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
        self.write_usize(bytes.len());
        self.write_u64(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }

    fn finish(&self) -> u64 {
        unreachable!("the words are compared, not hashed here")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Key, OpKind, Scalar, TypeId};

    /// The entry for an op with the attribute that `make` makes, after `others` numbers.
    fn entry(
        cache: &mut OpFormCache<usize>,
        others: i64,
        make: impl Fn(&mut Table) -> AttrId,
    ) -> Option<&mut Option<usize>> {
        let mut out = Builder::default();
        (0..others).for_each(|number| _ = out.table_mut().number(number, Scalar::F64));
        let value = make(out.table_mut());
        let attrs = out.table_mut().dictionary(&[(Key::VALUE, value)]);
        let op = out.op(OpKind::Unknown, &[], &[TypeId::BOOL], attrs, &[]);
        let (form, _) = OpForm::of(&out, op, out.results(op), |_| None)?;
        cache.entry(0, &form, out.table())
    }

    #[test]
    fn forms_share_an_entry_if_they_say_the_same_in_their_tables() {
        let makers: [fn(&mut Table) -> AttrId; 9] = [
            |table| table.array(Scalar::Int(64), &[1, 2]),
            |table| table.array(Scalar::Int(32), &[1, 2]),
            |table| table.array(Scalar::Int(64), &[1, 2, 0]),
            |table| table.intern_attr(Attr::String("a".into())),
            |table| table.intern_attr(Attr::String("\0a".into())),
            |table| table.intern_attr(Attr::Symbol("a".into())),
            |table| table.list(&[AttrId::UNIT, AttrId::EMPTY]),
            |table| table.list(&[AttrId::EMPTY, AttrId::UNIT]),
            |table| table.dictionary(&[(Key::AXIS, AttrId::UNIT)]),
        ];
        let mut cache = OpFormCache::default();
        for (number, make) in makers.into_iter().enumerate() {
            assert_eq!(entry(&mut cache, 0, make).unwrap().replace(number), None);
            assert_eq!(entry(&mut cache, 3, make), Some(&mut Some(number)));
        }
    }

    #[test]
    fn a_form_that_is_long_or_tied_to_its_table_has_no_entry() {
        let makers: [fn(&mut Table) -> AttrId; 3] = [
            |table| table.array(Scalar::Int(64), &[0; 1000]),
            |table| table.intern_attr(Attr::Type(TypeId::BOOL)),
            |table| {
                let key = table.key("mine");
                table.dictionary(&[(key, AttrId::UNIT)])
            },
        ];
        assert!(
            makers.into_iter().all(|make| entry(&mut OpFormCache::default(), 0, make).is_none())
        );
    }

    #[test]
    fn a_cache_stays_small() {
        let mut cache = OpFormCache::default();
        for number in 0..1000 {
            entry(&mut cache, 0, |table| table.number(number, Scalar::Index));
            assert!(cache.entries.len() <= MOST_ENTRIES);
        }
    }
}
