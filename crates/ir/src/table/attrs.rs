//! Making and reading the attributes of a table.

use smallvec::SmallVec;

use super::Table;
use crate::{Attr, AttrId, Key, Scalar};

impl Table {
    /// The id of `attr`.
    pub fn intern_attr(&mut self, attr: Attr) -> AttrId {
        AttrId(self.attrs.intern::<Attr>(self.inherited.as_ref().map(|table| &table.attrs), attr))
    }

    /// A dictionary. Of two entries with one key, the first is kept.
    #[inline]
    pub fn dictionary(&mut self, entries: &[(Key, AttrId)]) -> AttrId {
        if entries.is_empty() {
            return AttrId::EMPTY;
        }
        let mut entries = SmallVec::<[_; 3]>::from_slice(entries);
        if !entries.is_sorted_by(|one, next| one.0 < next.0) {
            entries.sort_by_key(|entry| entry.0);
            entries.dedup_by_key(|entry| entry.0);
        }
        self.intern_attr(Attr::Dictionary(entries))
    }

    /// `dictionary` with `entries` added or replaced.
    pub fn updated(&mut self, dictionary: AttrId, entries: &[(Key, AttrId)]) -> AttrId {
        let mut merged = SmallVec::<[_; 8]>::from_slice(entries);
        merged.extend_from_slice(self.entries(dictionary));
        self.dictionary(&merged)
    }

    /// `dictionary` without the entries for `keys`.
    pub fn without(&mut self, dictionary: AttrId, keys: &[Key]) -> AttrId {
        let kept =
            self.entries(dictionary).iter().copied().filter(|entry| !keys.contains(&entry.0));
        self.dictionary(&Vec::from_iter(kept))
    }

    /// The entries of a dictionary; none for any other attribute.
    #[inline(always)]
    pub fn entries(&self, dictionary: AttrId) -> &[(Key, AttrId)] {
        if dictionary == AttrId::EMPTY {
            return &[];
        }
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
    #[inline(always)]
    pub fn lookup(&self, dictionary: AttrId, key: Key) -> Option<AttrId> {
        self.entries(dictionary).iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// The attribute `value : ty`.
    pub fn number(&mut self, value: i64, ty: Scalar) -> AttrId {
        self.intern_attr(Attr::Number { bits: ty.bits_of(value), ty })
    }

    /// The attribute `[items]`.
    pub fn list(&mut self, items: &[AttrId]) -> AttrId {
        self.intern_attr(Attr::List(SmallVec::from_slice(items)))
    }

    /// The attribute `array<ty: values>`.
    pub fn array(&mut self, ty: Scalar, values: &[i64]) -> AttrId {
        self.intern_attr(Attr::Array(ty, SmallVec::from_slice(values)))
    }

    /// The value of an integer attribute.
    pub fn int(&self, attr: AttrId) -> Option<i64> {
        match self[attr] {
            Attr::Number { bits, ty } if !ty.is_float() => Some(ty.int_value(bits)),
            _ => None,
        }
    }
}
