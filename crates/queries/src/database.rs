//! The database of one file: its inputs, and the keys of its queries.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use salsa::{Database as _, EventKind, IngredientIndex};
use shardwright_dialects::CustomRules;
use shardwright_ir::{Body, SharedText};
use shardwright_plan::Plan;
use shardwright_propagation::Request;
use shardwright_sharding::{Machine, Thrift};
use shardwright_syntax::Release;

/// What a partitioned module is written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// Per-device functions with the collectives of the shard dialect.
    #[default]
    Shard,
    /// StableHLO that XLA runs as it is. Each public function keeps its types, and is one
    /// `sdy.manual_computation`.
    Manual,
    /// Per-device StableHLO without any sdy op. The layouts are attributes.
    Local,
}

/// A piece of the text, as the scan cuts it.
#[salsa::input(debug)]
pub struct Piece {
    pub text: SharedText,
    /// The function of a segment.
    #[returns(copy)]
    pub function: Option<Function>,
    /// What stands in the place of the parsed text under [`Policy::Upstream`].
    #[default]
    pub ops: Option<Arc<Body>>,
}

/// A function or a declaration.
#[salsa::input(debug)]
pub struct Function {
    #[returns(copy)]
    pub head: Piece,
    pub segments: Vec<Piece>,
    #[returns(copy)]
    pub tail: Option<Piece>,
    #[returns(copy)]
    pub scope: Scope,
}

/// The module that a function is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// Symbols are looked up among those with the same number.
    pub number: u32,
    /// How many modules are around it.
    pub depth: usize,
}

/// The runs of ops outside functions, each with the number of its scope.
pub(crate) type Items = Vec<(u32, Piece)>;

/// The file as a whole.
#[salsa::input(singleton)]
pub struct Module {
    pub aliases: Vec<Piece>,
    pub items: Items,
    pub functions: Vec<Function>,
    /// The functions that may have collectives of their own.
    pub explicit: Vec<Function>,
    pub rules: Arc<CustomRules>,
    /// The release to write, if not that of the input.
    #[returns(copy)]
    pub target: Option<Release>,
    /// The form to write, if not the usual one for the input.
    #[default]
    #[returns(copy)]
    pub wanted_form: Option<Form>,
    #[default]
    pub plan: Option<Plan>,
    /// The machine, if not that of the plan.
    #[default]
    pub given_machine: Option<Machine>,
    /// The cap on memory, if not that of the plan or the machine.
    #[default]
    #[returns(copy)]
    pub given_memory: Option<u64>,
    /// What it takes to meet the cap. The first question after a change finds it.
    #[default]
    #[returns(copy)]
    pub thrift: Thrift,
    /// It is never set again.
    #[returns(copy)]
    pub policy: Policy,
}

/// What a database is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// A file that is asked about again after edits.
    Daemon,
    /// A file that stays as it is, so that less is kept.
    OneRun,
    /// Verified ops that are partitioned by the conventions of `mlir-opt`.
    Upstream,
}

/// A function with the boundary that is asked of it.
///
/// Interned values are only freed if a query made them, so the driver gets each from one.
#[salsa::interned]
pub struct Instance<'db> {
    #[returns(copy)]
    pub function: Function,
    pub request: Request,
}

/// One segment of an [`Instance`], or the head of its function, which has the arguments.
#[salsa::interned]
pub struct Part<'db> {
    #[returns(copy)]
    pub instance: Instance<'db>,
    #[returns(copy)]
    pub segment: Piece,
}

/// What a query is given.
pub type Db<'db> = &'db dyn salsa::Database;

#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    /// How often each query has run since the last change.
    executed: Arc<Mutex<Vec<(IngredientIndex, usize)>>>,
    interned_slots: Arc<AtomicUsize>,
}

#[salsa::db]
impl salsa::Database for Database {}

impl Database {
    pub(crate) fn new(rules: Arc<CustomRules>, policy: Policy) -> Database {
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
        Database { storage, executed, interned_slots }.with_module(rules, policy)
    }

    /// One for a single run, which counts nothing.
    pub(crate) fn for_batch(rules: Arc<CustomRules>) -> Database {
        let (executed, interned_slots) = Default::default();
        Database { storage: salsa::Storage::new(None), executed, interned_slots }
            .with_module(rules, Policy::OneRun)
    }

    fn with_module(self, rules: Arc<CustomRules>, policy: Policy) -> Database {
        Module::new(&self, Vec::new(), Vec::new(), Vec::new(), Vec::new(), rules, None, policy);
        self
    }

    pub fn module(&self) -> Module {
        Module::get(self)
    }

    /// Unwinds if the file is about to change.
    pub fn poll(&self) {
        self.unwind_if_revision_cancelled();
    }

    /// The name of each query that has run since the last change, and how often, sorted by name.
    pub fn executed(&self) -> Vec<(String, usize)> {
        let counts = self.executed.lock().unwrap_or_else(PoisonError::into_inner);
        let mut named: Vec<_> = counts
            .iter()
            .map(|&(query, count)| (self.ingredient_debug_name(query).into_owned(), count))
            .collect();
        named.sort();
        named
    }

    /// How many interned values there are, in use or not.
    pub fn interned_slots(&self) -> usize {
        self.interned_slots.load(Ordering::Relaxed)
    }

    pub fn forget_executed(&self) {
        self.executed.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
