//! The names that a segment takes and gives, in a form that needs no body.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use shardwright_ir::{Body, Family, OpId, Pooled, Scalar, Shape, Table, Type, TypeId, ValueId};
use shardwright_syntax::type_text;

use super::parsing::{parse_header, verified};
use super::{Function, Piece};

/// Most edits leave it equal.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Interface {
    text: String,
    /// The types that other segments may have to agree with, by their ids.
    types: Vec<Option<SharedType>>,
    pub(super) imports: Vec<Named>,
    pub(super) exports: Vec<Named>,
    /// The distinct names inside regions, which must not hide an earlier one.
    pub(super) nested: Vec<Named>,
    pub(super) is_terminated: bool,
}

/// A value of an [`Interface`].
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Named {
    /// Of its name. Segments work it out in parallel, which leaves little to do for the whole function.
    pub(super) hash: u64,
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
    fn of(table: &Table, ty: TypeId) -> SharedType {
        match &table[ty] {
            Type::Tensor(tensor)
                if let (None, &Type::Scalar(scalar)) =
                    (tensor.encoding, &table[tensor.element]) =>
            {
                SharedType::Tensor(Shape::from_slice(&tensor.shape), scalar)
            }
            _ => SharedType::Other(type_text(table, ty)),
        }
    }
}

impl Interface {
    pub(super) fn name(&self, named: &Named) -> (&[u8], u32) {
        (&self.text.as_bytes()[named.base.range()], named.member)
    }

    pub(super) fn ty(&self, named: &Named) -> &Option<SharedType> {
        &self.types[named.ty.index()]
    }

    fn for_body(body: &Body) -> Interface {
        Interface { types: vec![None; body.table().type_count()], ..Interface::default() }
    }

    #[inline]
    fn named(&mut self, body: &Body, value: ValueId) -> Named {
        let (name, start) = (body.name(value), self.text.len());
        let text = &body.table()[name.base];
        self.text.push_str(text);
        Named {
            hash: FxBuildHasher.hash_one((text, name.member)),
            base: Pooled::between(start, self.text.len()),
            member: name.member,
            ty: body.ty(value),
            value,
        }
    }

    #[inline]
    fn typed(&mut self, body: &Body, value: ValueId) -> Named {
        let ty = body.ty(value);
        self.types[ty.index()].get_or_insert_with(|| SharedType::of(body.table(), ty));
        self.named(body, value)
    }

    fn add_nested<'a>(&mut self, body: &'a Body, op: OpId, seen: &mut FxHashSet<&'a str>) {
        for &block in body.regions(op).iter().flat_map(|&region| body.blocks(region)) {
            let results = body.ops(block).iter().flat_map(|&inner| body.results(inner));
            for value in body.arguments(block).iter().copied().chain(results) {
                if is_written(body, value) && seen.insert(&body.table()[body.name(value).base]) {
                    let named = self.named(body, value);
                    self.nested.push(named);
                }
            }
            body.ops(block).iter().for_each(|&inner| self.add_nested(body, inner, seen));
        }
    }
}

/// Whether the text has given `value` its name.
#[inline]
fn is_written(body: &Body, value: ValueId) -> bool {
    let name = body.name(value);
    name.step == 0 && name.version == 0 && !body.table()[name.base].is_empty()
}

#[salsa::tracked]
pub(super) fn interface(db: &dyn salsa::Database, segment: Piece) -> Option<Interface> {
    /// More than most names take, so that the text seldom grows.
    const BYTES_PER_NAME: usize = 8;
    let body = verified(db, segment).as_deref()?;
    let (mut interface, top) = (Interface::for_body(body), body.ops(body.entry()));
    let imports = body.arguments(body.entry());
    interface.text.reserve(BYTES_PER_NAME * (imports.len() + top.len()));
    interface.exports.reserve(top.len());
    interface.imports = imports.iter().map(|&value| interface.typed(body, value)).collect();
    interface.is_terminated =
        top.last().is_some_and(|&op| body.kind(op).family() == Family::Terminator);
    let mut seen = FxHashSet::default();
    for &op in top {
        for value in body.results(op).filter(|&value| is_written(body, value)) {
            // Nothing imports what the last segment gives.
            let named = match interface.is_terminated {
                true => interface.named(body, value),
                false => interface.typed(body, value),
            };
            interface.exports.push(named);
        }
        if body.twin(op) == op && !body.regions(op).is_empty() {
            interface.add_nested(body, op, &mut seen);
        }
    }
    Some(interface)
}

/// An interface that gives the arguments of a function.
#[salsa::tracked]
pub(super) fn arguments(db: &dyn salsa::Database, function: Function) -> Option<Interface> {
    let header = parse_header(db, function).as_ref()?;
    let entry = header.function().entry.map_or(&[][..], |entry| header.body.arguments(entry));
    let mut interface = Interface::for_body(&header.body);
    interface.exports = entry.iter().map(|&value| interface.typed(&header.body, value)).collect();
    Some(interface)
}

/// Works out the interface of a segment, or else of the head, so that pieces can do that in parallel.
pub(crate) fn prepare(db: &dyn salsa::Database, function: Function, segment: Option<Piece>) {
    segment.map_or_else(|| arguments(db, function), |segment| interface(db, segment));
}
