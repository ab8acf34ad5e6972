//! Patterns that outlive their text.
//!
//! A short function has few statements of each form, so learning their patterns is much of its cost,
//! and the next function has the same forms. Each thread keeps a small library of them.
//!
//! A pattern from the library leaves the table exactly as reading the statement would, so a body never
//! shows what its thread has read before. Nor does an error, which is found again without the library.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use shardwright_ir::{Attr, AttrId, Builder, DenseMap, SharedText, Table, TypeId, copy_few};

use super::template::{Ending, Hole, NewTypes, Template};
use super::{CANDIDATES, Novel, Pattern};
use crate::parse::Parser;
use crate::{Aliases, Releases};

/// A longer text makes enough use of its own patterns.
const LONGEST_TEXT: usize = 1 << 15;
/// Together with the next three, this bounds the memory of a library, and the work of filling it.
const MOST_ENTRIES: usize = 192;
const MOST_ATTRS: usize = 24;
const LONGEST_STATEMENT: usize = 512;
const LONGEST_ALIAS: usize = 256;
/// How often an outline is learned before it is worth an entry.
const SIGHTINGS: u8 = 3;
const TALLIES: usize = 512;

thread_local! {
    static LIBRARY: Cell<Option<Box<Library>>> = const { Cell::new(None) };
}

pub(in crate::parse) struct Library {
    /// The [identity](Aliases::identity) of the aliases for which the entries hold.
    aliases: u64,
    entries: Vec<Entry>,
    /// The newest entry for each outline.
    by_outline: DenseMap<u64, u32>,
    /// A part of an outline, and how often it was learned. Outlines may displace each other.
    tallies: [(u16, u8); TALLIES],
}

struct Entry {
    /// All its types are common ones.
    template: Rc<Template>,
    recipe: Recipe,
    /// An older entry with the same outline.
    rival: Option<u32>,
}

/// What reading a statement does, apart from what its template says.
struct Recipe {
    /// What it adds to an empty table, in that order.
    attrs: Vec<Attr>,
    /// The attributes of the op, in that table.
    dictionary: AttrId,
    releases: Releases,
}

/// The attributes that an empty table has, each at its index.
const COMMON_ATTRS: [AttrId; 2] = [AttrId::EMPTY, AttrId::UNIT];

impl Library {
    /// Takes the library of this thread, if it is of use for `text`.
    pub(in crate::parse) fn take(text: &str, aliases: &Aliases) -> Option<Box<Library>> {
        (text.len() <= LONGEST_TEXT && aliases.longest_text() <= LONGEST_ALIAS).then_some(())?;
        let kept = LIBRARY.try_with(Cell::take).ok()?;
        // A full library starts again, because the program may have moved on to other forms.
        let is_usable =
            |it: &Library| it.aliases == aliases.identity() && it.entries.len() < MOST_ENTRIES;
        Some(kept.filter(|it| is_usable(it)).unwrap_or_else(|| {
            Box::new(Library {
                aliases: aliases.identity(),
                entries: Vec::new(),
                by_outline: DenseMap::default(),
                tallies: [(0, 0); _],
            })
        }))
    }

    /// Leaves the library for the next text of this thread.
    pub(in crate::parse) fn put_back(self: Box<Self>) {
        // A thread that is ending has no more use for it.
        _ = LIBRARY.try_with(|library| library.set(Some(self)));
    }

    /// Notes that a pattern with `outline` was learned, and returns whether that is now common.
    fn tally(&mut self, outline: u64) -> bool {
        let (tally, part) = (&mut self.tallies[outline as usize % TALLIES], (outline >> 48) as u16);
        *tally = (part, if tally.0 == part { tally.1.wrapping_add(1) } else { 1 });
        // An outline may have other templates, or none that can be kept, so it is tried ever less often.
        tally.1 >= SIGHTINGS && (tally.1 - SIGHTINGS + 1).is_power_of_two()
    }
}

impl Recipe {
    /// Adds the attributes to `table`, and returns those of the op.
    fn follow(&self, table: &mut Table) -> AttrId {
        let mut ids = [AttrId::EMPTY; MOST_ATTRS];
        ids[..COMMON_ATTRS.len()].copy_from_slice(&COMMON_ATTRS);
        for (index, attr) in (COMMON_ATTRS.len()..).zip(&self.attrs) {
            ids[index] = match attr {
                Attr::List(items) => {
                    let mut items = copy_few::<_, 6>(items);
                    items.iter_mut().for_each(|item| *item = ids[item.index()]);
                    table.list(&items)
                }
                Attr::Dictionary(entries) => {
                    let mut entries = copy_few::<_, 6>(entries);
                    entries.iter_mut().for_each(|entry| entry.1 = ids[entry.1.index()]);
                    table.dictionary(&entries)
                }
                Attr::Array(ty, values) => table.array(*ty, values),
                _ => table.intern_attr(attr.clone()),
            };
        }
        ids[self.dictionary.index()]
    }
}

/// How many variables `template` has, if all its other types are common ones.
fn variable_count(template: &Template) -> Option<usize> {
    let mut elements = template.steps.iter().filter_map(|step| match step.hole {
        Hole::Tensor { element, .. } => Some(element),
        _ => None,
    });
    template.types.iter().all(|ty| ty.is_common()).then_some(())?;
    elements.try_fold(0, |count, element| element.is_common().then_some(count + 1))
}

impl Parser<'_> {
    /// A pattern from the library that fits the statement at `start`.
    #[inline]
    pub(super) fn borrow_pattern(&mut self, outline: u64, start: usize) -> Option<Pattern> {
        let library = self.patterns.library.take()?;
        let entry = |index: Option<u32>| Some(&library.entries[index? as usize]);
        let newest = entry(library.by_outline.get(&outline).copied());
        // The encoding of a tensor would come before the attributes of the op.
        let found = std::iter::successors(newest, |newer| entry(newer.rival))
            .take(CANDIDATES)
            .find(|entry| self.fit(&entry.template, start, NewTypes::Plain).is_some())
            .map(|Entry { template, recipe, .. }| {
                self.releases &= recipe.releases;
                Pattern { template: template.clone(), attrs: recipe.follow(self.out.table_mut()) }
            });
        self.patterns.library = Some(library);
        found
    }

    /// Offers the library `template`, which was made of the text at `range`.
    #[inline]
    pub(super) fn lend_pattern(
        &mut self,
        outline: u64,
        template: &Rc<Template>,
        range: Range<usize>,
    ) {
        let Some(library) = &mut self.patterns.library else { return };
        if library.tally(outline)
            && library.entries.len() < MOST_ENTRIES
            && range.len() <= LONGEST_STATEMENT
            && let Some(recipe) = recipe(template, &self.text[range], &self.aliases)
        {
            let rival = library.by_outline.insert(outline, library.entries.len() as u32);
            library.entries.push(Entry { template: template.clone(), recipe, rival });
        }
    }
}

/// Reads `statement`, of which `template` was made, into an empty table. `None` if it adds more than
/// its variables and attributes without types.
#[cold]
fn recipe(template: &Template, statement: &str, aliases: &Aliases) -> Option<Recipe> {
    let variables = variable_count(template)?;
    let region = if template.ending == Ending::Region { "{}" } else { "" };
    let (text, mut out) = (SharedText::from([statement, region].concat()), Builder::default());
    let mut parser = Parser::new(&text, Cow::Borrowed(aliases), &mut out);
    (parser.depth, parser.scope.is_open) = (template.depth, true);
    let op = parser.novel_statement(Novel::default(), &[]).ok()?;
    let releases = parser.at_end().then_some(parser.releases)?;

    let table = out.table();
    let is_plain = |ty: TypeId| table.tensor(ty).is_some_and(|tensor| tensor.encoding.is_none());
    let mut types = table.type_ids().filter(|ty| !ty.is_common());
    let attrs =
        Vec::from_iter(table.attr_ids().skip(COMMON_ATTRS.len()).map(|id| table[id].clone()));
    let is_portable = types.try_fold(0, |count, ty| is_plain(ty).then_some(count + 1))
        == Some(variables)
        && table.attr_count() <= MOST_ATTRS
        && !attrs.iter().any(Attr::may_hold_type)
        && !table.has_own_keys();
    is_portable.then(|| Recipe { attrs, dictionary: out[op].attrs, releases })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_ops;

    /// Statements for which `~` is a tensor type, and whether the library can keep their patterns.
    #[rustfmt::skip]
    const STATEMENTS: [(&str, bool); 12] = [
        ("linalg.fill ins(%x : f32) outs(%t : ~) -> ~", true),
        ("linalg.generic {indexing_maps = [#m], iterator_types = [\"parallel\"]} outs(%t : ~) \
          {\n^bb0(%o: f32):\n%k = arith.constant 2.0 : f32\nlinalg.yield %k : f32\n} -> ~", true),
        ("mesh.all_reduce %t on @g mesh_axes = [0] : ~ -> ~", true),
        ("tosa.reduce_sum %t {axis = 0 : i32} : (~) -> ~ // why", true),
        ("tensor.extract_slice %t[0] [%i] [1] : ~ to tensor<?xf32> loc(\"here\")", true),
        ("arith.addf %t, %t fastmath<nnan> : ~", true),
        ("arith.constant dense<1.0> : ~", false),
        ("arith.cmpf olt, %t, %t : ~", false),
        ("arith.negf %t {mine} : ~", false),
        ("arith.negf %t {value = #my.own : ~} : ~", false),
        ("arith.negf %t {value = 1 : ui8} : ~", false),
        ("tensor.extract %u[] : tensor<ui8>", false),
    ];

    fn text(statements: &[&str], ty: &str) -> SharedText {
        let lines = statements.iter().enumerate().map(|(n, it)| format!("%r{n} = {it}\n"));
        let last = "%last = \"my.op\"() {so_that_no_statement_is_near_the_end} : () -> i1";
        (String::from_iter(lines).replace('~', ty) + last).into()
    }

    fn aliases(map: &str) -> Aliases {
        crate::parse_aliases(&format!("#m = affine_map<(i) -> ({map})>").into()).unwrap()
    }

    fn entry_count(aliases: &Aliases) -> usize {
        Library::take("", aliases).unwrap().entries.len()
    }

    #[test]
    fn only_what_no_table_has_a_part_in_is_kept() {
        for (statement, is_kept) in STATEMENTS {
            let aliases = aliases("i");
            for _ in 0..SIGHTINGS {
                parse_ops(&text(&[statement], "tensor<4xf32>"), &aliases).unwrap();
            }
            assert_eq!(entry_count(&aliases) > 0, is_kept, "{statement}");
        }
    }

    #[test]
    fn a_text_reads_the_same_whatever_was_read_before() {
        let types = [
            "tensor<4xf32>",
            "tensor<2x9xf32>",
            "tensor<?xf32>",
            "tensor<4xf32, 7>",
            "tensor<4xi1>",
            "tensor<4xf32",
        ];
        let (mut random, aliases) = (fastrand::Rng::with_seed(3), [aliases("i"), aliases("0")]);
        for round in 0..600 {
            let statements = [(); 3].map(|()| random.choice(STATEMENTS).unwrap().0);
            let (text, aliases) =
                (text(&statements, random.choice(types).unwrap()), &aliases[round / 200 % 2]);
            let afresh = crate::parse::parse_ops_with(&text, aliases, &mut None);
            assert_eq!(parse_ops(&text, aliases), afresh, "{text:?}");
        }
    }

    #[test]
    fn a_library_stays_small() {
        let aliases = Aliases::default();
        let statements = Vec::from_iter((0..400).map(|n| format!("arith.constant {n} : i32")));
        let statements = Vec::from_iter(statements.iter().map(String::as_str));
        for _ in 0..10 {
            parse_ops(&text(&statements, ""), &aliases).unwrap();
            let library = LIBRARY.take().unwrap();
            assert!(library.entries.len() <= MOST_ENTRIES);
            library.put_back();
        }
    }
}
