//! Types and attributes. Each is worked out once and then copied.

use rustc_hash::FxHashMap;
use shardwright_ir::{AffineMap, AttrId, Key, Pooled, Shaped, SharedText, Table, Type, TypeId};

use smallvec::SmallVec;

use super::number::{write_identifier, write_int, write_scalar, write_size};
use crate::{Aliases, LEAST_SHARED, Release};

/// Writes the types and attributes of one table.
pub(super) struct Writer<'a> {
    pub(super) out: &'a mut String,
    pub(super) table: &'a Table,
    pub(super) release: Release,
    /// The aliases to print in place of their values.
    pub(super) aliases: Option<&'a Aliases>,
    /// The number of each map so far, if maps get the names `#map`, `#map1` and so on.
    pub(super) maps: Option<FxHashMap<AffineMap, usize>>,
    /// Whether a constant with one value for all elements is written as MLIR would write it.
    pub(super) respells_splats: bool,
    /// Whether the type of a sharding was written for a release that has none.
    pub(super) lacks_sharding_type: bool,
    /// The long literals that are left out of `out`, each with its place there, if any may be.
    pub(super) left_out: Option<Vec<(usize, SharedText)>>,
    memory: String,
    types: Vec<Pooled>,
    attrs: Vec<Pooled>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut String, table: &'a Table, release: Release) -> Self {
        Writer {
            out,
            table,
            release,
            aliases: None,
            maps: None,
            respells_splats: false,
            lacks_sharding_type: false,
            left_out: None,
            memory: String::new(),
            types: Vec::new(),
            attrs: Vec::new(),
        }
    }

    /// Prepares to write much of the table. Without this, nothing is remembered.
    pub(super) fn remember(&mut self) {
        const BYTES_PER_ENTRY: usize = 64;
        let (types, attrs) = (self.table.type_count(), self.table.attr_count());
        self.memory = String::with_capacity(BYTES_PER_ENTRY * (types + attrs));
        self.types.resize(types, Pooled::default());
        self.attrs.resize(attrs, Pooled::default());
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// Writes the text of a literal, or notes where it belongs.
    pub(super) fn literal(&mut self, text: &SharedText) {
        let has_alias = || self.aliases.is_some_and(|aliases| aliases.may_name(text.len()));
        let is_shared = text.len() >= LEAST_SHARED && !has_alias();
        match &mut self.left_out {
            Some(left_out) if is_shared => left_out.push((self.out.len(), text.clone())),
            _ => self.text(text),
        }
    }

    /// Whether no literal has been left out after `start`.
    #[inline(always)]
    fn is_whole(&self, start: usize) -> bool {
        self.left_out.as_ref().and_then(|it| it.last()).is_none_or(|last| last.0 <= start)
    }

    /// Takes back what has been written after `start`.
    pub(super) fn take_back(&mut self, start: usize) {
        self.out.truncate(start);
        if let Some(left_out) = &mut self.left_out {
            left_out.truncate(left_out.partition_point(|entry| entry.0 <= start));
        }
    }

    /// Writes each item, with commas between them.
    #[inline]
    pub(super) fn commas<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            write(self, item);
        }
    }

    /// Writes something between two texts.
    pub(super) fn between(&mut self, [open, close]: [&str; 2], write: impl FnOnce(&mut Self)) {
        self.text(open);
        write(self);
        self.text(close);
    }

    /// Writes each item, with commas between them and `brackets` around them.
    pub(super) fn list<T>(
        &mut self,
        brackets: [&str; 2],
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T),
    ) {
        self.between(brackets, |writer| writer.commas(items, write));
    }

    /// Writes text that [`Writer::keep`] has stored.
    #[inline(always)]
    pub(super) fn recall(&mut self, kept: Pooled) {
        self.out.push_str(&self.memory[kept.range()]);
    }

    /// Stores the text from `start` on, unless it is so long that writing it anew is no slower.
    /// The result is then empty.
    #[inline(always)]
    pub(super) fn keep(&mut self, start: usize) -> Pooled {
        const LONGEST: usize = 4096;
        let (len, first) = (self.out.len() - start, self.memory.len());
        if len > LONGEST || first > u32::MAX as usize - LONGEST || !self.is_whole(start) {
            return Pooled::default();
        }
        self.memory.push_str(&self.out[start..]);
        Pooled::between(first, first + len)
    }

    /// Replaces the text from `start` on with its alias, if it has one that starts with `sigil`.
    #[inline(always)]
    fn abbreviate(&mut self, start: usize, sigil: char) {
        let name = self.aliases.and_then(|aliases| aliases.name_of(&self.out[start..], sigil));
        if let Some(name) = name.filter(|_| self.is_whole(start)) {
            self.out.truncate(start);
            self.text(name);
        }
    }

    #[inline(always)]
    pub(super) fn ty(&mut self, ty: TypeId) {
        match self.types.get(ty.index()) {
            Some(&kept) if !kept.is_empty() => self.recall(kept),
            _ => self.new_type(ty),
        }
    }

    #[inline(never)]
    fn new_type(&mut self, ty: TypeId) {
        let start = self.out.len();
        self.spell_type(ty);
        self.abbreviate(start, '!');
        if ty.index() < self.types.len() {
            self.types[ty.index()] = self.keep(start);
        }
    }

    pub(super) fn spell_type(&mut self, ty: TypeId) {
        match &self.table[ty] {
            &Type::Scalar(scalar) => write_scalar(self.out, scalar),
            Type::Tensor(shaped) => self.shaped("tensor<", shaped),
            Type::Vector(shaped) => self.shaped("vector<", shaped),
            &Type::UnrankedTensor(element) => {
                self.text("tensor<*x");
                self.ty(element);
                self.text(">");
            }
            Type::Function { inputs, results } => {
                self.signature(inputs.iter().copied(), results.iter().copied());
            }
            &Type::Complex(part) => {
                self.text("complex<");
                write_scalar(self.out, part);
                self.text(">");
            }
            Type::Tuple(items) => {
                self.text("tuple<");
                self.commas(items.iter().copied(), Self::ty);
                self.text(">");
            }
            Type::Token => self.text("!stablehlo.token"),
            Type::Sharding => {
                self.lacks_sharding_type |= self.release == Release::Llvm19;
                self.out.extend(["!", self.release.dialect(), ".sharding"]);
            }
            &Type::TosaShape(rank) => {
                self.text("!tosa.shape<");
                write_int(self.out, rank.into());
                self.text(">");
            }
            Type::Opaque(text) => self.text(text),
        }
    }

    #[inline(always)]
    fn shaped(&mut self, opening: &str, shaped: &Shaped) {
        self.text(opening);
        for &size in &shaped.shape {
            write_size(self.out, size);
            self.out.push('x');
        }
        self.ty(shaped.element);
        if let Some(encoding) = shaped.encoding {
            self.text(", ");
            self.attr(encoding);
        }
        self.out.push('>');
    }

    /// `(inputs) -> results`.
    pub(super) fn signature(
        &mut self,
        inputs: impl Iterator<Item = TypeId>,
        results: impl ExactSizeIterator<Item = TypeId> + Clone,
    ) {
        self.out.push('(');
        self.commas(inputs, Self::ty);
        self.text(") -> ");
        self.result_types(results);
    }

    /// One type bare, or any number in parentheses.
    pub(super) fn result_types(&mut self, types: impl ExactSizeIterator<Item = TypeId> + Clone) {
        match types.clone().next() {
            Some(ty) if types.len() == 1 && !matches!(self.table[ty], Type::Function { .. }) => {
                self.ty(ty);
            }
            _ => {
                self.out.push('(');
                self.commas(types, Self::ty);
                self.out.push(')');
            }
        }
    }

    #[inline(always)]
    pub(super) fn attr(&mut self, attr: AttrId) {
        match self.attrs.get(attr.index()) {
            Some(&kept) if !kept.is_empty() => self.recall(kept),
            _ => self.new_attr(attr),
        }
    }

    #[inline(never)]
    fn new_attr(&mut self, attr: AttrId) {
        let start = self.out.len();
        self.spell_attr(attr);
        self.abbreviate(start, '#');
        if attr.index() < self.attrs.len() {
            self.attrs[attr.index()] = self.keep(start);
        }
    }

    /// `{key = value}` in the order of the names. `value` writes what follows a name.
    pub(super) fn dictionary(
        &mut self,
        entries: &[(Key, AttrId)],
        value: impl Fn(&mut Self, Key, AttrId),
    ) {
        let mut named = SmallVec::<[_; 8]>::new();
        entries.iter().for_each(|&(key, attr)| named.push((self.table.key_name(key), key, attr)));
        named.sort_unstable_by(|one, other| one.0.bytes().cmp(other.0.bytes()));
        self.out.push('{');
        self.commas(named.iter().copied(), |writer, (name, key, attr)| {
            write_identifier(writer.out, name);
            value(writer, key, attr);
        });
        self.out.push('}');
    }

    /// ` = value`, or nothing for `unit`.
    pub(super) fn entry_value(&mut self, _: Key, attr: AttrId) {
        if attr != AttrId::UNIT {
            self.text(" = ");
            self.attr(attr);
        }
    }

    /// The dictionary of an argument or a result of a function, for which no alias can stand.
    pub(super) fn argument_attrs(&mut self, attrs: AttrId) {
        let start = self.out.len();
        self.attr(attrs);
        if self.out[start..].starts_with('#') {
            self.out.truncate(start);
            self.spell_attr(attrs);
        }
    }
}
