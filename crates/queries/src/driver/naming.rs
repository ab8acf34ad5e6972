//! Merging equal copies of a function, and naming those that are left.

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{Attr, SharedText, Table};
use shardwright_syntax::attr_text;

use super::copies::Copy;
use crate::Function;
use crate::call_order::callees_first;
use crate::template::{Stretch, Template};

/// What each copy is called in the output.
#[derive(Default)]
pub(super) struct Naming {
    /// With `@`, for each copy that is called or is no entry.
    symbols: FxHashMap<usize, SharedText>,
    /// The copies of each function that are no entries and equal to no earlier one.
    pub(super) inner: FxHashMap<Function, Vec<usize>>,
}

impl Naming {
    /// `is_taken` says whether the module has a symbol of some name.
    pub(super) fn new(copies: &[Copy], is_taken: impl Fn(&str) -> bool) -> Naming {
        let mut naming = Naming::default();
        if copies.iter().all(|copy| copy.callees.is_empty() && copy.built.head.0.len() <= 1) {
            return naming;
        }
        let calls: Vec<Vec<usize>> =
            copies.iter().map(|copy| copy.callees.iter().flatten().copied().collect()).collect();
        let mut representative: Vec<usize> = (0..copies.len()).collect();
        let mut seen = FxHashMap::default();
        for number in
            callees_first(&calls).into_iter().flatten().filter(|&number| !copies[number].is_entry)
        {
            let Copy { function, built, .. } = &copies[number];
            let callees: Vec<usize> =
                calls[number].iter().map(|&callee| representative[callee]).collect();
            let code: Vec<_> = built.segments.iter().map(|segment| &segment.text).collect();
            representative[number] =
                *seen.entry((function, &built.head, code, callees)).or_insert(number);
        }

        let (mut table, mut namer) = (Table::default(), Namer::new(copies, is_taken));
        for (number, copy) in
            copies.iter().enumerate().filter(|&(number, _)| representative[number] == number)
        {
            if !copy.is_entry {
                naming.inner.entry(copy.function).or_default().push(number);
            }
            let name = namer.next(copy, copy.built.name.as_deref().unwrap_or_default());
            let symbol = table.intern_attr(Attr::Symbol(name.into()));
            naming.symbols.insert(number, attr_text(&table, symbol).into());
        }
        for (number, first) in representative.into_iter().enumerate() {
            let symbol = naming.symbols[&first].clone();
            naming.symbols.insert(number, symbol);
        }
        naming
    }

    /// Appends the text of one copy.
    pub(super) fn write(&self, copies: &[Copy], number: usize, parts: &mut Vec<SharedText>) {
        let Copy { built, callees, .. } = &copies[number];
        let mut fill = |template: &Template, copy_in: &dyn Fn(usize) -> Option<usize>| {
            parts.extend(template.0.iter().filter_map(|stretch| match stretch {
                Stretch::Text(text) => Some(text.clone()),
                &Stretch::Hole(hole) => self.symbols.get(&copy_in(hole)?).cloned(),
            }));
        };
        fill(&built.head, &|_| Some(number));
        let mut first_site = 0;
        for segment in &built.segments {
            fill(&segment.text, &|site| *callees.get(first_site + site)?);
            first_site += segment.call_sites;
        }
        parts.push(built.tail.clone());
    }
}

/// Gives a function's name to its entry, or else to its first copy. The others are `name_1`, `name_2` and so on.
pub(super) struct Namer<F> {
    is_taken: F,
    /// The last suffix of each function whose own name is given.
    suffixes: FxHashMap<Function, u32>,
    given: FxHashSet<String>,
}

impl<F: Fn(&str) -> bool> Namer<F> {
    pub(super) fn new<T>(copies: &[Copy<T>], is_taken: F) -> Self {
        let entries = copies.iter().filter(|copy| copy.is_entry).map(|copy| (copy.function, 0));
        Namer { is_taken, suffixes: entries.collect(), given: FxHashSet::default() }
    }

    /// The name of `copy`, whose function is called `name`.
    pub(super) fn next<T>(&mut self, copy: &Copy<T>, name: &str) -> String {
        let Some(suffix) = self.suffixes.get_mut(&copy.function).filter(|_| !copy.is_entry) else {
            self.suffixes.entry(copy.function).or_insert(0);
            return name.to_owned();
        };
        loop {
            *suffix += 1;
            let candidate = format!("{name}_{suffix}");
            if !(self.is_taken)(&candidate) && self.given.insert(candidate.clone()) {
                return candidate;
            }
        }
    }
}
