//! The salsa queries, from the pieces of a file to the text of each per-device segment.
//!
//! Each query is as fine as an edit is local. A small query often only projects a part of a larger one,
//! so that its users are spared when that part stays equal.

pub(crate) mod errors;
pub(crate) mod graphs;
pub(crate) mod instances;
pub(crate) mod interface;
pub(crate) mod links;
mod memory;
pub(crate) mod module;
pub(crate) mod note;
pub(crate) mod parsing;
pub(crate) mod plan;
pub(crate) mod printing;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use salsa::{Database as _, EventKind, IngredientIndex};
use shardwright_ir::SharedText;
use shardwright_sharding::rules::CustomRules;
use shardwright_syntax::Release;

use plan::Plan;

/// A piece of the text, as the scan cuts it.
#[salsa::input(debug)]
pub(crate) struct Piece {
    pub(crate) text: SharedText,
    /// The function of a segment.
    #[returns(copy)]
    pub(crate) function: Option<Function>,
}

/// A function or a declaration.
#[salsa::input(debug)]
pub(crate) struct Function {
    #[returns(copy)]
    pub(crate) head: Piece,
    pub(crate) segments: Vec<Piece>,
    #[returns(copy)]
    pub(crate) tail: Option<Piece>,
    #[returns(copy)]
    pub(crate) scope: Scope,
}

/// The module that a function is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    /// Symbols are looked up among those with the same number.
    pub(crate) number: u32,
    /// How many modules are around it.
    pub(crate) depth: usize,
}

/// The runs of ops outside functions, each with the number of its scope.
pub(crate) type Items = Vec<(u32, Piece)>;

/// The file as a whole.
#[salsa::input(singleton)]
pub(crate) struct Module {
    pub(crate) aliases: Vec<Piece>,
    pub(crate) items: Items,
    pub(crate) functions: Vec<Function>,
    /// The functions that may have collectives of their own.
    pub(crate) explicit: Vec<Function>,
    pub(crate) rules: Arc<CustomRules>,
    /// The release to write, if not that of the input.
    #[returns(copy)]
    pub(crate) target: Option<Release>,
    #[default]
    pub(crate) plan: Option<Plan>,
    /// Whether no edit is expected. It changes no answer, so it is set behind salsa's back.
    #[default]
    pub(crate) is_asked_once: AtomicBool,
}

/// What a query is given.
pub(crate) type Db<'db> = &'db dyn salsa::Database;

#[salsa::db]
#[derive(Clone)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    /// How often each query has run since the last change.
    executed: Arc<Mutex<Vec<(IngredientIndex, usize)>>>,
    interned_slots: Arc<AtomicUsize>,
}

#[salsa::db]
impl salsa::Database for Database {}

impl Database {
    pub(crate) fn new(rules: Arc<CustomRules>) -> Database {
        let executed = Arc::<Mutex<Vec<(IngredientIndex, usize)>>>::default();
        let interned_slots = Arc::<AtomicUsize>::default();
        let (counts, slots) = (executed.clone(), interned_slots.clone());
        let count = move |event: salsa::Event| {
            if let EventKind::DidInternValue { .. } = event.kind {
                slots.fetch_add(1, Ordering::Relaxed);
            }
            let EventKind::WillExecute { database_key } = event.kind else { return };
            let mut counts = counts.lock().unwrap_or_else(PoisonError::into_inner);
            match counts.iter_mut().find(|entry| entry.0 == database_key.ingredient_index()) {
                Some(entry) => entry.1 += 1,
                None => counts.push((database_key.ingredient_index(), 1)),
            }
        };
        let storage = salsa::Storage::new(Some(Box::new(count)));
        let db = Database { storage, executed, interned_slots };
        Module::new(&db, Vec::new(), Vec::new(), Vec::new(), Vec::new(), rules, None);
        db
    }

    pub(crate) fn module(&self) -> Module {
        Module::get(self)
    }

    /// The name of each query that has run since the last change, and how often, sorted by name.
    pub(crate) fn executed(&self) -> Vec<(String, usize)> {
        let counts = self.executed.lock().unwrap_or_else(PoisonError::into_inner);
        let mut named: Vec<_> = counts
            .iter()
            .map(|&(query, count)| (self.ingredient_debug_name(query).into_owned(), count))
            .collect();
        named.sort();
        named
    }

    /// How many interned values there are, in use or not.
    pub(crate) fn interned_slots(&self) -> usize {
        self.interned_slots.load(Ordering::Relaxed)
    }

    pub(crate) fn forget_executed(&self) {
        self.executed.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
