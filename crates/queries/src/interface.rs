//! The names that the head and the segments of a function take and give, in a form that needs no body.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use shardwright_ir::{Body, Family, OpId, Pooled, Scalar, Shape, Table, Type, TypeId, ValueId};
use shardwright_syntax::type_text;

use super::bodies::verified;
use super::parsing::{Header, parse_header};
use super::{Function, Piece};

/// A name, and the number of a value among those that share it.
type Name<'a> = (&'a [u8], u32);

/// Most edits leave it equal.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Interface {
    text: String,
    /// The types that other segments may have to agree with, by their ids.
    types: Vec<Option<SharedType>>,
    pub(super) imports: Names,
    pub(super) exports: Names,
    /// The distinct names inside regions, which must not hide an earlier one.
    pub(super) nested: Names,
    pub(super) is_terminated: bool,
}

/// Values of an [`Interface`].
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Names {
    pub(super) values: Vec<Named>,
    /// The hash of each name. Segments work them out in parallel, and linking reads little else.
    pub(super) hashes: Vec<u32>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Named {
    base: Pooled,
    member: u32,
    ty: TypeId,
    pub(super) value: ValueId,
}

/// A type that can be compared with those of other bodies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum SharedType {
    Tensor(Shape, Scalar),
    Other(String),
}

impl SharedType {
    #[inline]
    fn plain_tensor(table: &Table, ty: TypeId) -> Option<(&[i64], Scalar)> {
        let Type::Tensor(tensor) = &table[ty] else { return None };
        let Type::Scalar(scalar) = table[tensor.element] else { return None };
        tensor.encoding.is_none().then_some((&tensor.shape, scalar))
    }

    fn of(table: &Table, ty: TypeId) -> SharedType {
        match SharedType::plain_tensor(table, ty) {
            Some((shape, scalar)) => SharedType::Tensor(Shape::from_slice(shape), scalar),
            None => SharedType::Other(type_text(table, ty)),
        }
    }

    fn is(&self, table: &Table, ty: TypeId) -> bool {
        match (self, SharedType::plain_tensor(table, ty)) {
            (SharedType::Tensor(shape, scalar), Some(other)) => (&shape[..], *scalar) == other,
            _ => *self == SharedType::of(table, ty),
        }
    }
}

impl Interface {
    #[inline]
    pub(super) fn name(&self, named: &Named) -> Name<'_> {
        (&self.text.as_bytes()[named.base.range()], named.member)
    }

    pub(super) fn ty(&self, named: &Named) -> &Option<SharedType> {
        &self.types[named.ty.index()]
    }

    fn for_body(body: &Body) -> Interface {
        Interface { types: vec![None; body.table().type_count()], ..Interface::default() }
    }

    fn names(&mut self, body: &Body, values: &[ValueId]) -> Names {
        /// More than most names take, so that the text seldom grows.
        const BYTES_PER_NAME: usize = 8;
        self.text.reserve(BYTES_PER_NAME * values.len());
        let named = |&value: &ValueId| {
            let (name, ty, start) = (body.name(value), body.ty(value), self.text.len());
            self.text.push_str(&body.table()[name.base]);
            self.types[ty.index()].get_or_insert_with(|| SharedType::of(body.table(), ty));
            Named { base: Pooled::between(start, self.text.len()), member: name.member, ty, value }
        };
        Names {
            values: values.iter().map(named).collect(),
            hashes: values.iter().map(|&value| name_hash(name_of(body, value))).collect(),
        }
    }
}

#[inline]
fn name_of(body: &Body, value: ValueId) -> Name<'_> {
    let name = body.name(value);
    (body.table()[name.base].as_bytes(), name.member)
}

#[inline]
pub(super) fn name_hash(name: Name) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}

/// A poor hash that takes next to no time.
#[inline]
fn glance((name, _): Name) -> usize {
    (name.first().map_or(0, |&first| usize::from(first)) * 7 + name.len()) % 256
}

/// A hash with all the bits that a table looks at.
#[inline]
pub(super) fn spread(hash: u32) -> u64 {
    FxBuildHasher.hash_one(hash)
}

pub(crate) fn is_terminated(body: &Body) -> bool {
    body.ops(body.entry()).last().is_some_and(|&op| body.kind(op).family() == Family::Terminator)
}

/// Visits each value that the text of `ops` names, with its name and whether it is inside a region.
fn definitions<'a>(
    body: &'a Body,
    ops: &[OpId],
    is_nested: bool,
    visit: &mut impl FnMut(ValueId, Name<'a>, bool),
) {
    let written = |value: ValueId| {
        let (own, name) = (body.name(value), name_of(body, value));
        (own.step == 0 && own.version == 0 && !name.0.is_empty()).then_some((value, name))
    };
    for &op in ops {
        for (value, name) in body.results(op).filter_map(written) {
            visit(value, name, is_nested);
        }
        if !is_nested && body.twin(op) != op {
            continue;
        }
        for &block in body.regions(op).iter().flat_map(|&region| body.blocks(region)) {
            for (value, name) in body.arguments(block).iter().copied().filter_map(written) {
                visit(value, name, true);
            }
            definitions(body, body.ops(block), true, visit);
        }
    }
}

/// Only a function of several segments needs theirs.
#[salsa::tracked]
pub(super) fn interface(db: &dyn salsa::Database, segment: Piece) -> Option<Interface> {
    let body = verified(db, segment).as_deref()?;
    let ops = body.ops(body.entry());
    let (mut exports, mut nested, mut seen) =
        (Vec::with_capacity(ops.len()), Vec::new(), FxHashSet::default());
    definitions(body, ops, false, &mut |value, name, is_nested| match is_nested {
        false => exports.push(value),
        true => nested.extend(seen.insert(name.0).then_some(value)),
    });
    let mut interface = Interface::for_body(body);
    interface.imports = interface.names(body, body.arguments(body.entry()));
    interface.exports = interface.names(body, &exports);
    interface.nested = interface.names(body, &nested);
    interface.is_terminated = is_terminated(body);
    Some(interface)
}

/// The arguments of a function, by their names.
#[derive(Debug)]
pub(crate) struct Arguments {
    /// They are its exports.
    interface: Interface,
    numbers: HashTable<u32>,
    /// Whether a name has each [`glance`].
    glances: [bool; 256],
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Arguments) -> bool {
        self.interface == other.interface
    }
}

impl Arguments {
    fn of(header: &Header) -> Arguments {
        let entry = header.function().entry.map_or(&[][..], |entry| header.body.arguments(entry));
        let mut interface = Interface::for_body(&header.body);
        interface.exports = interface.names(&header.body, entry);
        let hash = |&number: &u32| spread(interface.exports.hashes[number as usize]);
        let (mut numbers, mut glances) = (HashTable::with_capacity(entry.len()), [false; 256]);
        for (number, named) in (0..).zip(&interface.exports.values) {
            numbers.insert_unique(hash(&number), number, hash);
            glances[glance(interface.name(named))] = true;
        }
        Arguments { interface, numbers, glances }
    }

    /// The number of the argument with the name and the type of `import`.
    pub(crate) fn find(&self, body: &Body, import: ValueId) -> Option<u32> {
        let (number, named) = self.called(name_of(body, import))?;
        self.interface.ty(named).as_ref()?.is(body.table(), body.ty(import)).then_some(number)
    }

    /// Whether `body` defines a value with the name of an argument.
    pub(crate) fn clash_with(&self, body: &Body) -> bool {
        let mut clash = false;
        definitions(body, body.ops(body.entry()), false, &mut |_, name, _| {
            if self.glances[glance(name)] {
                clash |= self.called(name).is_some();
            }
        });
        clash
    }

    #[inline]
    fn called(&self, name: Name) -> Option<(u32, &Named)> {
        let named = |number: u32| &self.interface.exports.values[number as usize];
        let is_same = |&number: &u32| self.interface.name(named(number)) == name;
        self.numbers.find(spread(name_hash(name)), is_same).map(|&number| (number, named(number)))
    }
}

#[salsa::tracked]
pub(super) fn arguments(db: &dyn salsa::Database, function: Function) -> Option<Arguments> {
    parse_header(db, function).as_ref().map(Arguments::of)
}

/// Works out the interface of a segment, or else of the head, so that pieces can do that in parallel.
pub(crate) fn prepare(db: &dyn salsa::Database, function: Function, segment: Option<Piece>) {
    match segment {
        Some(segment) => _ = interface(db, segment),
        None => _ = arguments(db, function),
    }
}
