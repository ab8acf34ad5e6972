//! Making and reading the attributes of a table.

use smallvec::SmallVec;

use super::Table;
use crate::few::{copy_few, same_few, same_lists};
use crate::{Attr, AttrId, Key, Scalar, WordHasher};

impl Table {
    /// The id of `attr`.
    #[inline(always)]
    pub fn intern_attr(&mut self, attr: Attr) -> AttrId {
        // Most callers know the variant, so all but one arm of this folds away.
        match attr {
            Attr::Unit => AttrId::UNIT,
            Attr::Dictionary(entries) => self.sorted_dictionary(&entries),
            Attr::List(items) => self.list(&items),
            Attr::Array(ty, values) => self.array(ty, &values),
            Attr::Number { bits, ty } => self.number_of_bits(bits, ty),
            _ => self.other_attr(attr),
        }
    }

    fn other_attr(&mut self, attr: Attr) -> AttrId {
        let hash = WordHasher::hash(&attr);
        let is_wanted = |other: &Attr| match (other, &attr) {
            (Attr::AxisLists(other), Attr::AxisLists(lists)) => same_lists(other, lists),
            _ => *other == attr,
        };
        let known = self.find(|table| &table.attrs, hash, is_wanted);
        AttrId(known.unwrap_or_else(|at| self.attrs.push(at, attr)))
    }

    /// The attribute with this hash that `is_wanted`, and that is made if it is new.
    #[inline(always)]
    fn hashed_attr(
        &mut self,
        hash: u32,
        is_wanted: impl Fn(&Attr) -> bool + Copy,
        make: impl FnOnce() -> Attr,
    ) -> AttrId {
        let known = self.find(|table| &table.attrs, hash, is_wanted);
        AttrId(known.unwrap_or_else(|at| self.attrs.push(at, make())))
    }

    /// A dictionary. Of two entries with one key, the first is kept.
    #[inline]
    pub fn dictionary(&mut self, entries: &[(Key, AttrId)]) -> AttrId {
        if entries.is_sorted_by(|a, b| a.0 < b.0) {
            self.sorted_dictionary(entries)
        } else {
            self.unsorted_dictionary(entries)
        }
    }

    fn unsorted_dictionary(&mut self, entries: &[(Key, AttrId)]) -> AttrId {
        let mut entries = SmallVec::<[_; 8]>::from_slice(entries);
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by_key(|entry| entry.0);
        self.sorted_dictionary(&entries)
    }

    fn sorted_dictionary(&mut self, entries: &[(Key, AttrId)]) -> AttrId {
        if entries.is_empty() {
            return AttrId::EMPTY;
        }
        let word = |&(key, attr): &(Key, AttrId)| u64::from(key.0) << 32 | u64::from(attr.0);
        self.hashed_attr(
            WordHasher::hash_words(0, entries.iter().map(word)),
            |other| matches!(other, Attr::Dictionary(its) if same_few(its, entries)),
            || Attr::Dictionary(copy_few(entries)),
        )
    }

    /// `dictionary` with `entries` added or replaced.
    pub fn updated(&mut self, dictionary: AttrId, entries: &[(Key, AttrId)]) -> AttrId {
        let mut merged = SmallVec::<[_; 8]>::from_slice(entries);
        merged.extend_from_slice(self.entries(dictionary));
        self.dictionary(&merged)
    }

    /// The entries of a dictionary; none for any other attribute.
    #[inline]
    pub fn entries(&self, dictionary: AttrId) -> &[(Key, AttrId)] {
        match &self[dictionary] {
            Attr::Dictionary(entries) => entries,
            _ => &[],
        }
    }

    /// The entry called `name` of a dictionary, for a name that has no [`Key`] constant.
    pub fn named_entry(&self, dictionary: AttrId, name: &str) -> Option<(Key, AttrId)> {
        self.entries(dictionary).iter().copied().find(|entry| self.key_name(entry.0) == name)
    }

    /// The entry of a dictionary under `key`.
    #[inline]
    pub fn lookup(&self, dictionary: AttrId, key: Key) -> Option<AttrId> {
        self.entries(dictionary).iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// The attribute `value : ty`.
    pub fn number(&mut self, value: i64, ty: Scalar) -> AttrId {
        self.number_of_bits(ty.bits_of(value), ty)
    }

    fn number_of_bits(&mut self, bits: u64, ty: Scalar) -> AttrId {
        self.hashed_attr(
            WordHasher::hash_words(ty.width().into(), [bits]),
            |other| matches!(*other, Attr::Number { bits: b, ty: t } if (b, t) == (bits, ty)),
            || Attr::Number { bits, ty },
        )
    }

    /// The attribute `[items]`.
    pub fn list(&mut self, items: &[AttrId]) -> AttrId {
        self.hashed_attr(
            WordHasher::hash_words(0, items.iter().map(|item| item.0.into())),
            |other| matches!(other, Attr::List(its) if same_few(its, items)),
            || Attr::List(copy_few(items)),
        )
    }

    /// The attribute `array<ty: values>`.
    pub fn array(&mut self, ty: Scalar, values: &[i64]) -> AttrId {
        self.hashed_attr(
            WordHasher::hash_words(!u64::from(ty.width()), values.iter().map(|&it| it as u64)),
            |other| matches!(other, Attr::Array(t, its) if *t == ty && same_few(its, values)),
            || Attr::Array(ty, copy_few(values)),
        )
    }

    /// The value of an integer attribute.
    pub fn int(&self, attr: AttrId) -> Option<i64> {
        match self[attr] {
            Attr::Number { bits, ty } if !ty.is_float() => Some(ty.int_value(bits)),
            _ => None,
        }
    }
}
