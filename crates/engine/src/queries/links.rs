//! Which value each segment means by a name that it does not define.

use std::sync::Arc;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHashMap;
use shardwright_ir::ValueId;

use super::interface::{Interface, Named, arguments, interface};
use super::{Function, Piece};

/// Where an import comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Argument(u32),
    Segment(Piece, ValueId),
}

/// The values that the head and the segments so far define.
struct Definitions<'a> {
    /// That of the head, and then that of each segment.
    interfaces: Vec<&'a Interface>,
    /// The number of an interface and of one of its exports.
    table: HashTable<(u32, u32)>,
}

impl<'a> Definitions<'a> {
    #[inline]
    fn find(&self, own: &Interface, named: &Named) -> Option<(u32, u32)> {
        self.table.find(named.hash, |&at| is_same(&self.interfaces, at, own, named)).copied()
    }

    /// `None` if one of the exports of interface number `number` is defined already.
    fn add(&mut self, number: usize) -> Option<()> {
        let (interfaces, own) = (&self.interfaces, self.interfaces[number]);
        for (named, index) in own.exports.iter().zip(0..) {
            let is_same = |&at: &_| is_same(interfaces, at, own, named);
            let hash = |&at: &_| export(interfaces, at).1.hash;
            let Entry::Vacant(slot) = self.table.entry(named.hash, is_same, hash) else {
                return None;
            };
            slot.insert((number as u32, index));
        }
        Some(())
    }
}

#[inline]
fn export<'a>(interfaces: &[&'a Interface], at: (u32, u32)) -> (&'a Interface, &'a Named) {
    let interface = interfaces[at.0 as usize];
    (interface, &interface.exports[at.1 as usize])
}

#[inline]
fn is_same(interfaces: &[&Interface], at: (u32, u32), own: &Interface, named: &Named) -> bool {
    let (theirs, found) = export(interfaces, at);
    found.hash == named.hash && theirs.name(found) == own.name(named)
}

/// The origin of each import of each segment. `None` if the segments do not fit together.
#[salsa::tracked]
pub(crate) fn links(
    db: &dyn salsa::Database,
    function: Function,
) -> Option<FxHashMap<Piece, Arc<[Origin]>>> {
    let segments = function.segments(db);
    let of_segments = segments.iter().map(|&segment| interface(db, segment));
    let interfaces = [arguments(db, function)].into_iter().chain(of_segments);
    let interfaces: Vec<&Interface> = interfaces.map(Option::as_ref).collect::<Option<_>>()?;
    let count = interfaces[..segments.len()].iter().map(|it| it.exports.len()).sum();
    let mut known = Definitions { interfaces, table: HashTable::with_capacity(count) };
    let mut links = FxHashMap::default();
    known.add(0)?;
    for (&segment, number) in segments.iter().zip(1..) {
        let (own, is_last) = (known.interfaces[number], number == segments.len());
        let origin = |import: &Named| {
            let at = known.find(own, import)?;
            let (theirs, found) = export(&known.interfaces, at);
            (theirs.ty(found) == own.ty(import)).then(|| match at {
                (0, argument) => Origin::Argument(argument),
                (number, _) => Origin::Segment(segments[number as usize - 1], found.value),
            })
        };
        links.insert(segment, own.imports.iter().map(origin).collect::<Option<_>>()?);
        let are_new = |names: &[Named]| names.iter().all(|named| known.find(own, named).is_none());
        (own.is_terminated == is_last && are_new(&own.nested)).then_some(())?;
        if is_last { are_new(&own.exports).then_some(()) } else { known.add(number) }?;
    }
    Some(links)
}

/// One segment's part of the [`links`].
#[salsa::tracked]
pub(crate) fn origins(db: &dyn salsa::Database, segment: Piece) -> Option<Arc<[Origin]>> {
    links(db, segment.function(db)?).as_ref()?.get(&segment).cloned()
}
