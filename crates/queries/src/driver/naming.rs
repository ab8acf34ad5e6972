//! Merging equal copies of a function, and naming those that are left.

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{Attr, SharedText, Table};
use shardwright_syntax::attr_text;

use super::build::Copy;
use crate::Function;
use crate::call_order::callees_first;
use crate::printing::{Stretch, Template};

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
        if copies.iter().all(|copy| copy.callees.is_empty()) {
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

        let has_entry: FxHashSet<Function> =
            copies.iter().filter(|copy| copy.is_entry).map(|copy| copy.function).collect();
        let (mut table, mut given, mut suffixes) =
            (Table::default(), FxHashSet::default(), FxHashMap::default());
        for (number, copy) in
            copies.iter().enumerate().filter(|&(number, _)| representative[number] == number)
        {
            let mut name = copy.built.name.as_deref().unwrap_or_default().to_owned();
            if !copy.is_entry {
                let siblings = naming.inner.entry(copy.function).or_default();
                siblings.push(number);
                if siblings.len() > 1 || has_entry.contains(&copy.function) {
                    let mut candidates = suffixes
                        .entry(copy.function)
                        .or_insert(1..)
                        .map(|suffix: u32| format!("{name}_{suffix}"));
                    name = candidates
                        .find(|candidate| !is_taken(candidate) && given.insert(candidate.clone()))
                        .unwrap_or_default();
                }
            }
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
