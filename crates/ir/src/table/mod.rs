//! The types, attributes and names of one body.

mod attrs;
mod types;

use std::ops::{Index, Range};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::interner::Interner;
use crate::{
    Attr, AttrId, Key, Name, NameText, OwnedName, Pooled, Scalar, Type, TypeId, Vacancy, WordHasher,
};

/// Interned types, attributes and keys, and the text of names.
///
/// There is no global interner: a table is freed with its body. A pass's output extends the table
/// of its input, so the input's ids stay valid in it and nothing is copied.
///
/// Tables are equal when every id means the same in both, so the order of entries counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    text: String,
    /// How much text the inherited table holds. Own text is numbered from there.
    first_text: usize,
    types: Interner<Type>,
    attrs: Interner<Attr>,
    keys: Interner<Box<str>>,
    inherited: Option<Arc<Table>>,
}

/// The scalar types that every table has, each with its id.
const COMMON_SCALARS: [Scalar; 10] = {
    use Scalar::*;
    [Index, Int(1), Int(8), Int(16), Int(32), Int(64), F16, Bf16, F32, F64]
};

impl TypeId {
    /// `index`, in every table.
    pub const INDEX: TypeId = TypeId(0);
    /// `i1`, in every table.
    pub const BOOL: TypeId = TypeId(1);
    /// `!shard.sharding`, in every table.
    pub const SHARDING: TypeId = TypeId(COMMON_SCALARS.len() as u32);

    /// The id that `scalar` has in every table, if it is one of the common ones.
    #[inline]
    pub const fn of_common(scalar: Scalar) -> Option<TypeId> {
        Some(TypeId(match scalar {
            Scalar::Index => 0,
            Scalar::Int(1) => 1,
            Scalar::Int(width @ (8 | 16 | 32 | 64)) => width.ilog2() - 1,
            Scalar::F16 => 6,
            Scalar::Bf16 => 7,
            Scalar::F32 => 8,
            Scalar::F64 => 9,
            _ => return None,
        }))
    }

    /// Whether this id means the same in every table.
    #[inline]
    pub fn is_common(self) -> bool {
        self <= TypeId::SHARDING
    }
}

impl Default for Table {
    fn default() -> Table {
        Table::with_capacity(0, 0)
    }
}

impl Table {
    /// A table with room for so many types and attributes, beside those that every table has.
    pub fn with_capacity(types: usize, attrs: usize) -> Table {
        let mut common_types = Vec::with_capacity(TypeId::SHARDING.index() + 1 + types);
        common_types.extend(COMMON_SCALARS.map(Type::Scalar));
        common_types.push(Type::Sharding);
        let mut common_attrs = Vec::with_capacity(AttrId::UNIT.index() + 1 + attrs);
        common_attrs.extend([Attr::Dictionary(SmallVec::new()), Attr::Unit]);
        let mut table = Table {
            text: String::new(),
            first_text: 0,
            types: Interner::with_fixed(common_types),
            attrs: Interner::with_fixed(common_attrs),
            keys: Interner::with_fixed(Vec::new()),
            inherited: None,
        };
        table.reserve(types, attrs);
        table
    }

    /// A table in which every id of `other` means the same.
    pub(crate) fn extending(other: &Arc<Table>) -> Table {
        if other.inherited.is_some() {
            return Table::clone(other);
        }
        Table {
            text: String::new(),
            first_text: other.text.len(),
            types: other.types.sequel(),
            attrs: other.attrs.sequel(),
            keys: other.keys.sequel(),
            inherited: Some(other.clone()),
        }
    }

    /// The number of types.
    #[inline]
    pub fn type_count(&self) -> usize {
        self.types.end()
    }

    /// Every type, each after those that it is made of.
    pub fn type_ids(&self) -> impl ExactSizeIterator<Item = TypeId> + use<> {
        (0..self.type_count() as u32).map(TypeId)
    }

    /// The number of attributes.
    #[inline]
    pub fn attr_count(&self) -> usize {
        self.attrs.end()
    }

    /// Every attribute, each after those that it is made of.
    pub fn attr_ids(&self) -> impl ExactSizeIterator<Item = AttrId> + use<> {
        (0..self.attr_count() as u32).map(AttrId)
    }

    /// Whether any key is not one of the constants.
    pub fn has_own_keys(&self) -> bool {
        self.keys.end() > 0
    }

    /// The key called `name`.
    pub fn key(&mut self, name: &str) -> Key {
        Key::known(name).unwrap_or_else(|| {
            let hash = WordHasher::hash(name);
            let known = self.find(|table| &table.keys, hash, |other| **other == *name);
            Key(Key::NAMES.len() as u32
                + known.unwrap_or_else(|at| self.keys.push(at, name.into())))
        })
    }

    /// The name of `key`.
    #[inline]
    pub fn key_name(&self, key: Key) -> &str {
        match (key.0 as usize).checked_sub(Key::NAMES.len()) {
            None => Key::NAMES[key.0 as usize],
            Some(index) => self.entry(|table| &table.keys, index),
        }
    }

    /// The bytes that the text of all names takes.
    pub(crate) fn text_len(&self) -> usize {
        self.first_text + self.text.len()
    }

    /// Stores again a part of the text that was added to this table.
    pub(crate) fn repeat_text(&mut self, range: Range<usize>) {
        self.text.extend_from_within(range.start - self.first_text..range.end - self.first_text);
    }

    /// Makes room for so many more types and attributes.
    pub fn reserve(&mut self, types: usize, attrs: usize) {
        self.types.reserve(types);
        self.attrs.reserve(attrs);
    }

    /// Makes room for so many more bytes of names.
    pub(crate) fn reserve_text(&mut self, bytes: usize) {
        self.text.reserve(bytes);
    }

    /// Stores the text of a name.
    #[inline]
    pub fn add_text(&mut self, text: &str) -> NameText {
        self.add_text_at(text, 0..text.len())
    }

    /// Stores the part of `source` at `range` as the text of a name.
    #[inline(always)]
    pub fn add_text_at(&mut self, source: &str, range: Range<usize>) -> NameText {
        /// A copy of a fixed length needs no call.
        const WINDOW: usize = 16;
        let (start, len) = (self.text.len(), range.end - range.start);
        match source.get(range.start..range.start + WINDOW) {
            Some(window) if len <= WINDOW => {
                self.text.push_str(window);
                self.text.truncate(start + len);
            }
            _ => self.text.push_str(&source[range]),
        }
        NameText(Pooled::between(start, start + len).moved(self.first_text as u32))
    }

    /// Some text that holds that of a name, and where. What is around it means nothing.
    #[inline(always)]
    pub fn text_around(&self, name: NameText) -> (&str, Range<usize>) {
        let range = name.0.range();
        match &self.inherited {
            Some(inherited) if range.start < self.first_text => (&inherited.text, range),
            _ => (&self.text, range.start - self.first_text..range.end - self.first_text),
        }
    }

    /// Stores a name.
    pub fn add_name(&mut self, name: &OwnedName) -> Name {
        name.with_base(self.add_text(&name.base))
    }

    /// A copy of `name` that needs no table.
    pub fn owned_name(&self, name: Name) -> OwnedName {
        name.with_base(self[name.base].into())
    }

    #[inline(always)]
    fn entry<T>(&self, part: impl Fn(&Table) -> &Interner<T>, number: usize) -> &T {
        let inherited = || part(self.inherited.as_ref()?).get(number);
        part(self).get(number).or_else(inherited).expect("an id is used only with its own table")
    }

    #[inline(always)]
    fn find<T>(
        &self,
        part: impl Fn(&Table) -> &Interner<T>,
        hash: u32,
        is_wanted: impl Fn(&T) -> bool + Copy,
    ) -> Result<u32, Vacancy> {
        let inherited = || part(self.inherited.as_ref()?).find(hash, is_wanted).ok();
        part(self).find(hash, is_wanted).or_else(|vacancy| inherited().ok_or(vacancy))
    }
}

impl Index<TypeId> for Table {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        self.entry(|table| &table.types, id.index())
    }
}

impl Index<AttrId> for Table {
    type Output = Attr;

    #[inline]
    fn index(&self, id: AttrId) -> &Attr {
        self.entry(|table| &table.attrs, id.index())
    }
}

impl Index<NameText> for Table {
    type Output = str;

    #[inline(always)]
    fn index(&self, text: NameText) -> &str {
        let (around, range) = self.text_around(text);
        &around[range]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_type_has_the_id_that_it_is_known_by() {
        let table = Table::default();
        for scalar in COMMON_SCALARS {
            assert_eq!(table[TypeId::of_common(scalar).unwrap()], Type::Scalar(scalar));
        }
        assert_eq!(table[TypeId::SHARDING], Type::Sharding);
    }

    #[test]
    fn an_entry_has_one_id_however_it_is_asked_for() {
        let mut first = Table::default();
        let tensor = first.tensor_type(&[2, 3], TypeId::BOOL);
        let array = first.array(Scalar::Int(64), &[1, 2]);
        let list = first.list(&[array]);
        let dictionary = first.dictionary(&[(Key::VALUE, list), (Key::AXIS, array)]);
        let number = first.number(-1, Scalar::Int(8));
        for mut table in [first.clone(), Table::extending(&Arc::new(first))] {
            assert_eq!(table.intern_type(table[tensor].clone()), tensor);
            for attr in [AttrId::EMPTY, AttrId::UNIT, array, list, dictionary, number] {
                assert_eq!(table.intern_attr(table[attr].clone()), attr);
            }
            assert_ne!(table.array(Scalar::Int(32), &[1, 2]), array);
        }
    }
}
