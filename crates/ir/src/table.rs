//! The types, attributes and names of one body.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::raw_entry_v1::{RawEntryApiV1, RawEntryMut};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::{Attr, AttrId, Key, Name, NameText, OwnedName, Pooled, Scalar, Shaped, Type, TypeId};

type Set<T> = IndexMap<T, (), FxBuildHasher>;

/// Interned types, attributes and keys, and the text of names.
///
/// There is no global interner: a table is freed with its body. A pass's output extends the table
/// of its input, so the input's ids stay valid in it and nothing is copied.
#[derive(Clone, Debug)]
pub struct Table {
    inherited: Option<Arc<Table>>,
    /// How much the inherited table holds. Own entries are numbered from there.
    first: Counts,
    types: Set<Type>,
    attrs: Set<Attr>,
    keys: Set<Box<str>>,
    text: String,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    types: usize,
    attrs: usize,
    keys: usize,
    text: usize,
}

impl TypeId {
    /// `index`, in every table.
    pub const INDEX: TypeId = TypeId(0);
    /// `i1`, in every table.
    pub const BOOL: TypeId = TypeId(1);
    /// `!shard.sharding`, in every table.
    pub const SHARDING: TypeId = TypeId(2);
}

impl Default for Table {
    fn default() -> Table {
        let mut table = Table::layer(None, Counts::default());
        for ty in [Type::Scalar(Scalar::Index), Type::Scalar(Scalar::Int(1)), Type::Sharding] {
            table.intern_type(ty);
        }
        table.intern_attr(Attr::Dictionary(Box::default()));
        table.intern_attr(Attr::Unit);
        table
    }
}

impl Table {
    /// A table in which every id of `other` means the same.
    pub(crate) fn extending(other: &Arc<Table>) -> Table {
        if other.inherited.is_some() {
            return Table::clone(other);
        }
        let first = Counts {
            types: other.types.len(),
            attrs: other.attrs.len(),
            keys: other.keys.len(),
            text: other.text.len(),
        };
        Table::layer(Some(other.clone()), first)
    }

    fn layer(inherited: Option<Arc<Table>>, first: Counts) -> Table {
        let (types, attrs, keys) = Default::default();
        Table { inherited, first, types, attrs, keys, text: String::new() }
    }

    /// The number of types.
    pub fn type_count(&self) -> usize {
        self.first.types + self.types.len()
    }

    /// The number of attributes.
    pub fn attr_count(&self) -> usize {
        self.first.attrs + self.attrs.len()
    }

    /// The number of keys.
    pub fn key_count(&self) -> usize {
        Key::NAMES.len() + self.first.keys + self.keys.len()
    }

    /// The id of `ty`.
    pub fn intern_type(&mut self, ty: Type) -> TypeId {
        TypeId(intern(self.inherited.as_ref().map(|table| &table.types), &mut self.types, ty))
    }

    /// The id of `attr`.
    pub fn intern_attr(&mut self, attr: Attr) -> AttrId {
        AttrId(intern(self.inherited.as_ref().map(|table| &table.attrs), &mut self.attrs, attr))
    }

    /// The key called `name`.
    pub fn key(&mut self, name: &str) -> Key {
        Key::known(name).unwrap_or_else(|| {
            let inherited = self.inherited.as_ref().map(|table| &table.keys);
            Key(Key::NAMES.len() as u32 + intern(inherited, &mut self.keys, name.into()))
        })
    }

    /// The name of `key`.
    #[inline]
    pub fn key_name(&self, key: Key) -> &str {
        match (key.0 as usize).checked_sub(Key::NAMES.len()) {
            None => Key::NAMES[key.0 as usize],
            Some(index) => self.entry(index, self.first.keys, |table| &table.keys),
        }
    }

    /// The bytes that the text of all names takes.
    pub(crate) fn text_len(&self) -> usize {
        self.first.text + self.text.len()
    }

    /// Stores again a part of the text that was added to this table.
    pub(crate) fn repeat_text(&mut self, range: std::ops::Range<usize>) {
        self.text.extend_from_within(range.start - self.first.text..range.end - self.first.text);
    }

    /// Makes room for what about `ops` ops need.
    pub(crate) fn reserve(&mut self, ops: usize) {
        const MOST_INTERNED: usize = 56;
        self.types.reserve((ops / 3).min(MOST_INTERNED));
        self.attrs.reserve((ops / 3).min(MOST_INTERNED));
        self.text.reserve(4 * ops);
    }

    /// Makes room for `count` more types.
    pub fn reserve_types(&mut self, count: usize) {
        self.types.reserve(count);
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

    /// A scalar type.
    pub fn scalar_type(&mut self, scalar: Scalar) -> TypeId {
        self.intern_type(Type::Scalar(scalar))
    }

    /// A ranked tensor type.
    pub fn tensor_type(&mut self, shape: &[i64], element: TypeId) -> TypeId {
        self.intern_type(Type::Tensor(Shaped {
            shape: SmallVec::from_slice(shape),
            element,
            encoding: None,
        }))
    }

    /// The tensor type `ty` with another shape. Any other type stays as it is.
    pub fn with_shape(&mut self, ty: TypeId, shape: &[i64]) -> TypeId {
        match self.tensor(ty) {
            Some(tensor) if tensor.shape[..] != *shape => {
                let shape = SmallVec::from_slice(shape);
                self.intern_type(Type::Tensor(Shaped { shape, ..*tensor }))
            }
            _ => ty,
        }
    }

    /// `ty`, if it is a ranked tensor.
    #[inline]
    pub fn tensor(&self, ty: TypeId) -> Option<&Shaped> {
        match &self[ty] {
            Type::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// `ty`, if it is a ranked tensor or a vector.
    pub fn shaped(&self, ty: TypeId) -> Option<&Shaped> {
        match &self[ty] {
            Type::Tensor(shaped) | Type::Vector(shaped) => Some(shaped),
            _ => None,
        }
    }

    /// The rank of a ranked tensor, or of a memref, which is otherwise opaque to us.
    pub fn rank(&self, ty: TypeId) -> Option<usize> {
        match &self[ty] {
            Type::Tensor(tensor) => Some(tensor.shape.len()),
            Type::Opaque(text) => {
                let is_size = |word: &&str| word.bytes().all(|c| c == b'?' || c.is_ascii_digit());
                Some(text.strip_prefix("memref<")?.split('x').take_while(is_size).count())
            }
            _ => None,
        }
    }

    /// The element type of a tensor or vector; any other type is its own element type.
    pub fn element(&self, ty: TypeId) -> TypeId {
        match &self[ty] {
            Type::Tensor(shaped) | Type::Vector(shaped) => shaped.element,
            Type::UnrankedTensor(element) => *element,
            _ => ty,
        }
    }

    /// The [element type](Table::element) of `ty`, if we can compute with it.
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        match self[self.element(ty)] {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// A dictionary. Of two entries with one key, the first is kept.
    pub fn dictionary(&mut self, entries: &[(Key, AttrId)]) -> AttrId {
        if entries.is_empty() {
            return AttrId::EMPTY;
        }
        if let &[entry] = entries {
            return self.intern_attr(Attr::Dictionary(Box::new([entry])));
        }
        let mut entries = entries.to_vec();
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by_key(|entry| entry.0);
        self.intern_attr(Attr::Dictionary(entries.into()))
    }

    /// `dictionary` with `entries` added or replaced.
    pub fn updated(&mut self, dictionary: AttrId, entries: &[(Key, AttrId)]) -> AttrId {
        let merged = [entries, self.entries(dictionary)].concat();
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

    /// The entry of a dictionary under `key`.
    #[inline]
    pub fn lookup(&self, dictionary: AttrId, key: Key) -> Option<AttrId> {
        self.entries(dictionary).iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// The attribute `value : ty`.
    pub fn number(&mut self, value: i64, ty: Scalar) -> AttrId {
        self.intern_attr(Attr::Number { bits: ty.bits_of(value), ty })
    }

    /// The attribute `array<ty: values>`.
    pub fn array(&mut self, ty: Scalar, values: &[i64]) -> AttrId {
        self.intern_attr(Attr::Array(ty, values.into()))
    }

    /// The value of an integer attribute.
    pub fn int(&self, attr: AttrId) -> Option<i64> {
        match self[attr] {
            Attr::Number { bits, ty } if !ty.is_float() => Some(ty.int_value(bits)),
            _ => None,
        }
    }

    #[inline]
    fn entry<T>(&self, index: usize, first: usize, set: impl Fn(&Table) -> &Set<T>) -> &T {
        let (table, index) = match &self.inherited {
            Some(inherited) if index < first => (&**inherited, index),
            _ => (self, index - first),
        };
        set(table).get_index(index).expect("an id is used only with its own table").0
    }
}

fn intern<T: Hash + Eq>(inherited: Option<&Set<T>>, own: &mut Set<T>, item: T) -> u32 {
    let hash = FxBuildHasher.hash_one(&item);
    let is_item = |other: &T| *other == item;
    if let Some(index) = inherited.and_then(|set| set.raw_entry_v1().index_from_hash(hash, is_item))
    {
        return index as u32;
    }
    let entry = own.raw_entry_mut_v1().from_hash(hash, is_item);
    let index = entry.index();
    if let RawEntryMut::Vacant(entry) = entry {
        entry.insert_hashed_nocheck(hash, item, ());
    }
    (inherited.map_or(0, Set::len) + index) as u32
}

/// Tables are equal when every id means the same in both, so the order of entries counts.
impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        self.text == other.text
            && self.types.keys().eq(other.types.keys())
            && self.attrs.keys().eq(other.attrs.keys())
            && self.keys.keys().eq(other.keys.keys())
            && self.inherited == other.inherited
    }
}

impl Eq for Table {}

impl Index<TypeId> for Table {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        self.entry(id.index(), self.first.types, |table| &table.types)
    }
}

impl Index<AttrId> for Table {
    type Output = Attr;

    #[inline]
    fn index(&self, id: AttrId) -> &Attr {
        self.entry(id.index(), self.first.attrs, |table| &table.attrs)
    }
}

impl Index<NameText> for Table {
    type Output = str;

    #[inline(always)]
    fn index(&self, text: NameText) -> &str {
        let range = text.0.range();
        match &self.inherited {
            Some(inherited) if range.start < self.first.text => &inherited.text[range],
            _ => &self.text[range.start - self.first.text..range.end - self.first.text],
        }
    }
}
