//! Which instances the output has: the entries, and the copies of their callees that they need.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::limits;
use shardwright_propagation::Request;
use shardwright_sharding::Boundary;

use super::build::prepare;
use super::tasks::{guarded, par_map};
use crate::instances::{called_instances, entry};
use crate::note::{Anchor, Note};
use crate::parsing::parse_header;
use crate::recursion::callee_names;
use crate::retained::texts::Built;
use crate::spmd::{boundary, spmd_wrapper};
use crate::{Database, Function, Instance};

/// An instance in the output.
pub(super) struct Copy<T = Arc<Built>> {
    pub(super) function: Function,
    pub(super) is_entry: bool,
    pub(super) built: T,
    /// The copy that each call site needs.
    pub(super) callees: Vec<Option<usize>>,
}

/// The entry instance of each of `roots`, and all that they call. `known` has those of them that are
/// built already, which call nothing. `build` makes the others, and says whether each may call any.
pub(super) fn copies<'db, T: Clone + Default>(
    db: &'db Database,
    roots: &[Function],
    known: &FxHashMap<Function, T>,
    build: impl Fn(&'db Database, &[Instance<'db>]) -> Vec<(T, bool)>,
) -> Result<Vec<Copy<T>>, Note> {
    let unbuilt =
        |function, is_entry| Copy { function, is_entry, built: T::default(), callees: Vec::new() };
    let entry_copy = |&function: &Function| match known.get(&function) {
        Some(built) => Copy { function, is_entry: true, built: built.clone(), callees: Vec::new() },
        None => unbuilt(function, true),
    };
    let mut copies: Vec<_> = roots.iter().map(entry_copy).collect();
    let open = roots.iter().enumerate().filter(|(_, function)| !known.contains_key(function));
    let mut wave: Vec<(usize, Instance)> =
        open.map(|(number, &function)| (number, entry(db, function))).collect();
    let mut numbers = FxHashMap::<Instance, usize>::default();
    let mut counts = FxHashMap::<Function, usize>::default();
    let mut root_numbers = None;
    while !wave.is_empty() {
        let built = build(db, &wave.iter().map(|entry| entry.1).collect::<Vec<_>>());
        for ((number, instance), (built, calls)) in std::mem::take(&mut wave).into_iter().zip(built)
        {
            copies[number].built = built;
            for &callee in if calls { &called_instances(db, instance)[..] } else { &[] } {
                let found = callee.map(|callee| {
                    *numbers.entry(callee).or_insert_with(|| {
                        let function = callee.function(db);
                        let root_numbers = root_numbers.get_or_insert_with(|| {
                            roots.iter().copied().zip(0..).collect::<FxHashMap<_, usize>>()
                        });
                        root_numbers
                            .get(&function)
                            .copied()
                            .filter(|_| fits_entry(db, callee))
                            .unwrap_or_else(|| {
                                *counts.entry(function).or_default() += 1;
                                wave.push((copies.len(), callee));
                                copies.push(unbuilt(function, false));
                                copies.len() - 1
                            })
                    })
                });
                copies[number].callees.push(found);
            }
        }
        if let Some((_, instance)) =
            wave.iter().find(|entry| counts[&entry.1.function(db)] > limits::SPECIALISATIONS)
        {
            let message = format!(
                "this function is called with more than {} different layouts",
                limits::SPECIALISATIONS
            );
            return Err(Note::error(Anchor::Function(instance.function(db)), message)
                .with_help("annotate its arguments, so that its callers agree"));
        }
    }
    Ok(copies)
}

/// Whether the function as it is called from outside has the boundary that `callee` asks for.
pub fn fits_entry(db: &Database, callee: Instance) -> bool {
    let own: &Boundary = &boundary(db, entry(db, callee.function(db))).0;
    matches!(callee.request(db), Request::Exact(wanted) if wanted == own)
        && spmd_wrapper(db, entry(db, callee.function(db))).is_none()
}

/// The functions that have an entry instance: all but the private ones with a body that are called.
pub(super) fn roots(
    db: &Database,
    functions: &[Function],
    known: &FxHashMap<Function, Arc<Built>>,
) -> Vec<Function> {
    let open: Vec<Function> =
        functions.iter().copied().filter(|function| !known.contains_key(function)).collect();
    prepare(db, &open);
    let is_private = |db: &Database, function: Function| match known.get(&function) {
        Some(built) => !built.is_public,
        None => {
            parse_header(db, function).as_ref().is_some_and(|header| !header.function().is_public)
        }
    };
    // Without a private function, nothing needs to be parsed before it is built.
    let has_private = par_map(db, &open, |db, &function| {
        guarded(Anchor::File, || is_private(db, function)) == Ok(true)
    })
    .contains(&true)
        || known.values().any(|built| !built.is_public);
    if !has_private {
        return functions.to_vec();
    }
    let names = par_map(db, &open, |db, &function| {
        guarded(Anchor::File, || callee_names(db, function).clone()).unwrap_or_default()
    });
    let called: rustc_hash::FxHashSet<(u32, &str)> = open
        .iter()
        .zip(&names)
        .flat_map(|(function, names)| names.iter().map(|name| (function.scope(db).number, &**name)))
        .collect();
    let is_inner = |function: Function| {
        let is_called = |name: &str| called.contains(&(function.scope(db).number, name));
        !called.is_empty()
            && is_private(db, function)
            && !function.segments(db).is_empty()
            && !crate::module::pinned_functions(db, db.module()).contains(&function)
            && crate::module::name(db, function).as_deref().is_some_and(is_called)
    };
    functions
        .iter()
        .copied()
        .filter(|&function| guarded(Anchor::File, || is_inner(function)) != Ok(true))
        .collect()
}
