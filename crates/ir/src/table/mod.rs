//! The types, attributes and names of one body.

mod attrs;
mod layer;
mod types;

use std::hash::Hash;
use std::ops::{Index, Range};
use std::sync::Arc;

use smallvec::SmallVec;

use layer::Layer;

use crate::{Attr, AttrId, Key, Name, NameText, OwnedName, Pooled, Scalar, Type, TypeId};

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
    types: Layer<Type>,
    attrs: Layer<Attr>,
    keys: Layer<Box<str>>,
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
}

impl Default for Table {
    fn default() -> Table {
        Table::with_capacity(0, 0)
    }
}

impl Table {
    /// A table with room for so many types and attributes, beside those that every table has.
    pub fn with_capacity(types: usize, attrs: usize) -> Table {
        let mut table = Table {
            text: String::new(),
            first_text: 0,
            types: Layer::starting_at(0),
            attrs: Layer::starting_at(0),
            keys: Layer::starting_at(Key::NAMES.len()),
            inherited: None,
        };
        table.reserve(COMMON_SCALARS.len() + 1 + types, 2 + attrs);
        for ty in COMMON_SCALARS.map(Type::Scalar).into_iter().chain([Type::Sharding]) {
            table.intern_type(ty);
        }
        table.intern_attr(Attr::Dictionary(SmallVec::new()));
        table.intern_attr(Attr::Unit);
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
            types: Layer::starting_at(other.types.end()),
            attrs: Layer::starting_at(other.attrs.end()),
            keys: Layer::starting_at(other.keys.end()),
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

    /// The key called `name`.
    pub fn key(&mut self, name: &str) -> Key {
        Key::known(name).unwrap_or_else(|| {
            let inherited = self.inherited.as_ref().map(|table| &table.keys);
            Key(self.keys.intern::<str>(inherited, name))
        })
    }

    /// The name of `key`.
    #[inline]
    pub fn key_name(&self, key: Key) -> &str {
        let constant = Key::NAMES.get(key.index()).copied();
        constant.unwrap_or_else(|| self.entry(|table| &table.keys, key.index()))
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
        let start = self.text_len();
        self.text.push_str(text);
        NameText(Pooled::between(start, start + text.len()))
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
    fn entry<T: Hash + Eq>(&self, part: impl Fn(&Table) -> &Layer<T>, number: usize) -> &T {
        let inherited = || part(self.inherited.as_ref()?).get(number);
        part(self).get(number).or_else(inherited).expect("an id is used only with its own table")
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
        let range = text.0.range();
        match &self.inherited {
            Some(inherited) if range.start < self.first_text => &inherited.text[range],
            _ => &self.text[range.start - self.first_text..range.end - self.first_text],
        }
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
