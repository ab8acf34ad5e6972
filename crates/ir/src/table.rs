//! The types, attributes and names of one body.

use std::ops::{Index, Range};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::interner::Interner;
use crate::{
    Attr, AttrId, Key, Name, NameText, OwnedName, Pooled, Scalar, Shaped, Type, TypeId, Vacancy,
    WordHasher,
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
    pub fn type_count(&self) -> usize {
        self.types.end()
    }

    /// Every type, each after those that it is made of.
    pub fn type_ids(&self) -> impl ExactSizeIterator<Item = TypeId> + use<> {
        (0..self.type_count() as u32).map(TypeId)
    }

    /// The number of attributes.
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

    /// The id of `ty`.
    pub fn intern_type(&mut self, ty: Type) -> TypeId {
        match ty {
            Type::Scalar(scalar) if let Some(id) = TypeId::of_common(scalar) => id,
            Type::Sharding => TypeId::SHARDING,
            Type::Tensor(Shaped { shape, element, encoding }) => {
                self.intern_tensor(&shape, element, encoding)
            }
            _ => {
                let hash = WordHasher::hash(&ty);
                let known = self.find(|table| &table.types, hash, |other| *other == ty);
                TypeId(known.unwrap_or_else(|at| self.types.push(at, ty)))
            }
        }
    }

    /// Most types are tensors, and are known, so they are looked up without being made.
    fn intern_tensor(
        &mut self,
        shape: &[i64],
        element: TypeId,
        encoding: Option<AttrId>,
    ) -> TypeId {
        let head = u64::from(encoding.map_or(u32::MAX, |it| it.0)) << 32 | u64::from(element.0);
        // A few sizes are hashed and compared quicker one by one than as the bytes of a slice.
        let hash = WordHasher::hash_words(head, shape.iter().map(|&size| size as u64));
        let is_wanted = |other: &Type| {
            matches!(other, Type::Tensor(it)
                if (it.element, it.encoding) == (element, encoding) && it.shape.iter().eq(shape))
        };
        TypeId(self.find(|table| &table.types, hash, is_wanted).unwrap_or_else(|at| {
            let shape = SmallVec::from_slice(shape);
            self.types.push(at, Type::Tensor(Shaped { shape, element, encoding }))
        }))
    }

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
        let known = self.find(|table| &table.attrs, hash, |other| *other == attr);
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
    pub(crate) fn reserve(&mut self, types: usize, attrs: usize) {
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

    /// A scalar type.
    #[inline]
    pub fn scalar_type(&mut self, scalar: Scalar) -> TypeId {
        TypeId::of_common(scalar).unwrap_or_else(|| self.intern_type(Type::Scalar(scalar)))
    }

    /// A ranked tensor type.
    pub fn tensor_type(&mut self, shape: &[i64], element: TypeId) -> TypeId {
        self.intern_tensor(shape, element, None)
    }

    /// The tensor type `ty` with another shape. Any other type stays as it is.
    pub fn with_shape(&mut self, ty: TypeId, shape: &[i64]) -> TypeId {
        match self.tensor(ty) {
            Some(tensor) if !tensor.shape.iter().eq(shape) => {
                self.intern_tensor(shape, tensor.element, tensor.encoding)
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
    #[inline]
    pub fn shaped(&self, ty: TypeId) -> Option<&Shaped> {
        match &self[ty] {
            Type::Tensor(shaped) | Type::Vector(shaped) => Some(shaped),
            _ => None,
        }
    }

    /// The rank of a ranked tensor, or of a memref, which is otherwise opaque to us.
    #[inline]
    pub fn rank(&self, ty: TypeId) -> Option<usize> {
        fn of_memref(text: &str) -> Option<usize> {
            let is_size = |word: &&str| word.bytes().all(|c| c == b'?' || c.is_ascii_digit());
            Some(text.strip_prefix("memref<")?.split('x').take_while(is_size).count())
        }
        match &self[ty] {
            Type::Tensor(tensor) => Some(tensor.shape.len()),
            Type::Opaque(text) => of_memref(text),
            _ => None,
        }
    }

    /// The element type of a tensor or vector; any other type is its own element type.
    #[inline]
    pub fn element(&self, ty: TypeId) -> TypeId {
        match &self[ty] {
            Type::Tensor(shaped) | Type::Vector(shaped) => shaped.element,
            Type::UnrankedTensor(element) => *element,
            _ => ty,
        }
    }

    /// The [element type](Table::element) of `ty`, if we can compute with it.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        match self[self.element(ty)] {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// A dictionary. Of two entries with one key, the first is kept.
    pub fn dictionary(&mut self, entries: &[(Key, AttrId)]) -> AttrId {
        if entries.is_sorted_by(|a, b| a.0 < b.0) {
            return self.sorted_dictionary(entries);
        }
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
            |other| matches!(other, Attr::Dictionary(its) if its.iter().eq(entries)),
            || Attr::Dictionary(SmallVec::from_slice(entries)),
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
            |other| matches!(other, Attr::List(its) if its.iter().eq(items)),
            || Attr::List(SmallVec::from_slice(items)),
        )
    }

    /// The attribute `array<ty: values>`.
    pub fn array(&mut self, ty: Scalar, values: &[i64]) -> AttrId {
        self.hashed_attr(
            WordHasher::hash_words(!u64::from(ty.width()), values.iter().map(|&it| it as u64)),
            |other| matches!(other, Attr::Array(t, its) if *t == ty && its.iter().eq(values)),
            || Attr::Array(ty, SmallVec::from_slice(values)),
        )
    }

    /// The value of an integer attribute.
    pub fn int(&self, attr: AttrId) -> Option<i64> {
        match self[attr] {
            Attr::Number { bits, ty } if !ty.is_float() => Some(ty.int_value(bits)),
            _ => None,
        }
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
