//! Which value each segment means by a name that it does not define.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHashMap;
use shardwright_ir::ValueId;

use super::bodies::verified;
use super::interface::{
    Interface, Named, Names, arguments, interface, is_terminated, name_hash, spread,
};
use super::{Function, Piece};

/// Where an import comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Argument(u32),
    Segment(Piece, ValueId),
}

/// The imports of a segment that earlier segments define, each with its number.
type Crossings = Vec<(usize, Origin)>;

/// The origin of each import of a segment. `None` if it does not fit into its function.
#[salsa::tracked]
pub(crate) fn origins(db: &dyn salsa::Database, segment: Piece) -> Option<Vec<Origin>> {
    let (function, body) = (segment.function(db)?, verified(db, segment).as_deref()?);
    if segment.ops(db).is_some() {
        let count = body.arguments(body.entry()).len() as u32;
        return Some((0..count).map(Origin::Argument).collect());
    }
    let crossings = match function.segments(db).len() {
        1 => is_terminated(body).then_some(&[][..])?,
        _ => crossings(db, segment).as_deref()?,
    };
    let mut crossings = crossings.iter().peekable();
    let arguments = arguments(db, function).as_ref().filter(|it| !it.clash_with(body))?;
    let imports = body.arguments(body.entry());
    let mut origins = Vec::with_capacity(imports.len());
    for (number, &import) in imports.iter().enumerate() {
        origins.push(match crossings.next_if(|crossing| crossing.0 == number) {
            Some(crossing) => crossing.1,
            None => Origin::Argument(arguments.find(body, import)?),
        });
    }
    Some(origins)
}

/// One segment's part of the [`links`].
#[salsa::tracked]
fn crossings(db: &dyn salsa::Database, segment: Piece) -> Option<Crossings> {
    links(db, segment.function(db)?).as_ref()?.get(&segment).cloned()
}

/// The values that cross from segment to segment. `None` if the segments do not fit together.
#[salsa::tracked]
fn links(db: &dyn salsa::Database, function: Function) -> Option<FxHashMap<Piece, Crossings>> {
    let segments = function.segments(db);
    let interfaces = segments.iter().map(|&segment| interface(db, segment).as_ref());
    let interfaces: Vec<&Interface> = interfaces.collect::<Option<_>>()?;
    let mut known = Definitions::new(&interfaces);
    let mut links = FxHashMap::default();
    for (number, (&segment, &own)) in segments.iter().zip(&interfaces).enumerate() {
        let mut crossings = Crossings::new();
        for (index, import, (source, found)) in known.matches(own, &own.imports) {
            (interfaces[source].ty(found) == own.ty(import)).then_some(())?;
            crossings.push((index, Origin::Segment(segments[source], found.value)));
        }
        links.insert(segment, crossings);
        let hides_a_name = known.matches(own, &own.nested).next().is_some();
        (own.is_terminated == (number + 1 == segments.len()) && !hides_a_name).then_some(())?;
        known.add(number)?;
    }
    Some(links)
}

/// The values that the segments so far define.
///
/// Most names occur in one segment only. Their hashes show that, so they never enter the table.
struct Definitions<'a> {
    interfaces: &'a [&'a Interface],
    /// The hashes of the exports that may have the name of another export, an import or a nested value.
    shared: HashFilter,
    /// The number of an interface, and one of its exports.
    table: HashTable<(usize, &'a Named)>,
}

impl<'a> Definitions<'a> {
    fn new(interfaces: &'a [&'a Interface]) -> Self {
        let count = interfaces.iter().map(|it| it.exports.hashes.len()).sum();
        let (mut defined, mut shared) = (HashFilter::new(count), HashFilter::new(count));
        for own in interfaces {
            for names in [&own.imports, &own.nested] {
                names
                    .hashes
                    .iter()
                    .filter(|&&it| defined.may_have(it))
                    .for_each(|&it| shared.add(it));
            }
            for &hash in &own.exports.hashes {
                if defined.may_have(hash) {
                    shared.add(hash);
                }
                defined.add(hash);
            }
        }
        let room = shared.0.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        Definitions { interfaces, shared, table: HashTable::with_capacity(room + room / 2) }
    }

    /// Each of `names` that is defined, with its number and its definition.
    fn matches(
        &self,
        own: &'a Interface,
        names: &'a Names,
    ) -> impl Iterator<Item = (usize, &'a Named, (usize, &'a Named))> {
        self.shared.select(&names.hashes).filter_map(move |(index, hash)| {
            let named = &names.values[index];
            let is_same = |&(number, found): &(usize, &Named)| {
                self.interfaces[number].name(found) == own.name(named)
            };
            Some((index, named, *self.table.find(spread(hash), is_same)?))
        })
    }

    /// `None` if one of the exports of interface number `number` is defined already.
    fn add(&mut self, number: usize) -> Option<()> {
        let (interfaces, own) = (self.interfaces, self.interfaces[number]);
        let name = |&(number, named): &(usize, &Named)| interfaces[number].name(named);
        for (index, hash) in self.shared.select(&own.exports.hashes) {
            let entry = (number, &own.exports.values[index]);
            let rehash = |it: &_| spread(name_hash(name(it)));
            match self.table.entry(spread(hash), |it| name(it) == name(&entry), rehash) {
                Entry::Vacant(slot) => drop(slot.insert(entry)),
                Entry::Occupied(_) => return None,
            }
        }
        Some(())
    }
}

/// A set of hashes that may seem to have a few more.
struct HashFilter(Vec<u64>);

impl HashFilter {
    /// About one in twenty other hashes will seem to be among `count`.
    fn new(count: usize) -> HashFilter {
        HashFilter(vec![0; (count / 4).next_power_of_two()])
    }

    #[inline]
    fn place(&self, hash: u32) -> (usize, u64) {
        ((hash as usize / 64) & (self.0.len() - 1), 1 << (hash % 64))
    }

    #[inline]
    fn add(&mut self, hash: u32) {
        let (word, bit) = self.place(hash);
        self.0[word] |= bit;
    }

    #[inline]
    fn may_have(&self, hash: u32) -> bool {
        let (word, bit) = self.place(hash);
        self.0[word] & bit != 0
    }

    /// Those of `hashes` that it may have, with their positions.
    fn select(&self, hashes: &[u32]) -> impl Iterator<Item = (usize, u32)> {
        hashes.iter().copied().enumerate().filter(|entry| self.may_have(entry.1))
    }
}
