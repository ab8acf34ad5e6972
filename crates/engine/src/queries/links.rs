//! Which value each segment means by a name that it does not define.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{Body, Definition, Family, Pooled, ValueId, id_at, index_of};
use shardwright_syntax::type_text;

use super::parsing::{parse_header, verified};
use super::{Function, Piece};

/// Where an import comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Argument(u32),
    Segment(Piece, ValueId),
}

/// The names that a segment takes and gives. Most edits leave it equal.
#[derive(Debug, Default, PartialEq, Eq)]
struct Interface {
    text: String,
    /// The text of each type, by its id.
    types: Vec<Option<String>>,
    imports: Vec<Named>,
    exports: Vec<Named>,
    /// The distinct names inside regions, which must not hide an earlier one.
    nested: Vec<Pooled>,
    is_terminated: bool,
}

#[derive(Debug, PartialEq, Eq)]
struct Named {
    base: Pooled,
    member: u32,
    ty: u32,
    value: ValueId,
}

impl Interface {
    fn store(&mut self, text: &str) -> Pooled {
        self.text.push_str(text);
        Pooled::between(self.text.len() - text.len(), self.text.len())
    }

    fn named(&mut self, body: &Body, value: ValueId) -> Named {
        let (name, ty) = (body.name(value), body.ty(value));
        self.types.resize(self.types.len().max(ty.index() + 1), None);
        // Nothing imports what the last segment gives.
        if !self.is_terminated {
            self.types[ty.index()].get_or_insert_with(|| type_text(body.table(), ty));
        }
        Named {
            base: self.store(&body.table()[name.base]),
            member: name.member,
            ty: ty.index() as u32,
            value,
        }
    }

    fn key(&self, named: &Named) -> (&str, u32) {
        (&self.text[named.base.range()], named.member)
    }

    fn ty(&self, named: &Named) -> &str {
        self.types[named.ty as usize].as_deref().unwrap_or_default()
    }
}

#[salsa::tracked]
fn interface(db: &dyn salsa::Database, segment: Piece) -> Option<Interface> {
    let body = verified(db, segment).as_deref()?;
    let (mut interface, top) = (Interface::default(), body.ops(body.entry()));
    interface.imports =
        body.arguments(body.entry()).iter().map(|&value| interface.named(body, value)).collect();
    interface.is_terminated =
        top.last().is_some_and(|&op| body.kind(op).family() == Family::Terminator);
    let is_written = |&value: &ValueId| {
        let name = body.name(value);
        !body.table()[name.base].is_empty() && name.step == 0 && name.version == 0
    };
    let mut is_top = vec![false; body.value_count()];
    for value in top.iter().flat_map(|&op| body.results(op)).filter(is_written) {
        is_top[index_of(value)] = true;
        let named = interface.named(body, value);
        interface.exports.push(named);
    }
    let is_nested = |&value: &ValueId| {
        !is_top[index_of(value)]
            && ![Definition::Argument(body.entry()), Definition::Forward]
                .contains(&body[value].definition)
    };
    let mut seen = FxHashSet::default();
    for value in (0..body.value_count()).map(id_at).filter(is_nested).filter(is_written) {
        let text = &body.table()[body.name(value).base];
        if seen.insert(text) {
            let stored = interface.store(text);
            interface.nested.push(stored);
        }
    }

    Some(interface)
}

/// Works out what [`links`] needs of one segment, so that segments can do that in parallel.
pub(crate) fn prepare(db: &dyn salsa::Database, segment: Piece) {
    interface(db, segment);
}

/// The origin of each import of each segment. `None` if the segments do not fit together.
#[salsa::tracked]
pub(crate) fn links(
    db: &dyn salsa::Database,
    function: Function,
) -> Option<FxHashMap<Piece, Arc<[Origin]>>> {
    let (header, segments) = (parse_header(db, function).as_ref()?, function.segments(db));
    let interfaces: Vec<&Interface> =
        segments.iter().map(|&segment| interface(db, segment).as_ref()).collect::<Option<_>>()?;
    let mut arguments = Interface::default();
    let entry = header.function().entry.map_or(&[][..], |entry| header.body.arguments(entry));
    let named: Vec<Named> =
        entry.iter().map(|&value| arguments.named(&header.body, value)).collect();

    let mut known = FxHashMap::<(&str, u32), (Origin, &str)>::default();
    known.reserve(
        named.len() + interfaces.iter().map(|interface| interface.exports.len()).sum::<usize>(),
    );
    known.extend(named.iter().zip(0..).map(|(named, number)| {
        (arguments.key(named), (Origin::Argument(number), arguments.ty(named)))
    }));
    let mut links = FxHashMap::default();
    for (number, (&segment, interface)) in segments.iter().zip(interfaces).enumerate() {
        let origin = |import: &Named| {
            known
                .get(&interface.key(import))
                .filter(|found| found.1 == interface.ty(import))
                .map(|found| found.0)
        };
        links.insert(segment, interface.imports.iter().map(origin).collect::<Option<_>>()?);
        let hides = |name: &Pooled| known.contains_key(&(&interface.text[name.range()], 0));
        (!interface.nested.iter().any(hides)
            && interface.is_terminated == (number + 1 == segments.len()))
        .then_some(())?;
        for export in &interface.exports {
            let Entry::Vacant(slot) = known.entry(interface.key(export)) else { return None };
            slot.insert((Origin::Segment(segment, export.value), interface.ty(export)));
        }
    }
    Some(links)
}

/// One segment's part of the [`links`].
#[salsa::tracked]
pub(crate) fn origins(db: &dyn salsa::Database, segment: Piece) -> Option<Arc<[Origin]>> {
    links(db, segment.function(db)?).as_ref()?.get(&segment).cloned()
}
