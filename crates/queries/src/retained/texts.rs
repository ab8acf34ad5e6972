//! The text of finished functions, which is kept until an edit touches them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::SharedText;
use shardwright_ir::shard::Grid;
use shardwright_syntax::Release;

use crate::note::Note;
use crate::template::{Printed, Template};
use crate::{Form, Function};

/// The text of one instance, or why it has none.
#[derive(Default)]
pub(crate) struct Built {
    pub(crate) name: Option<Box<str>>,
    pub(crate) is_public: bool,
    pub(crate) grid: Option<Arc<Grid>>,
    pub(crate) head: Template,
    pub(crate) segments: Vec<Printed>,
    pub(crate) tail: SharedText,
    pub(crate) notes: Vec<Note>,
}

/// The finished entry instances of the functions that call nothing, and that no edit has touched since.
///
/// Asking salsa whether a function's answers still hold costs a tenth of working them out, which is too
/// much with a thousand functions.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Cached>);

/// What the functions were built with that an edit to another function can change: the release,
/// the form, the function and the grid of the plan, and the pinned functions.
type Basis = (Release, Form, Option<(Function, Arc<Grid>)>, FxHashSet<Function>);

#[derive(Default)]
pub(crate) struct Cached {
    pub(crate) basis: Basis,
    pub(crate) functions: FxHashMap<Function, Arc<Built>>,
    /// Whether batches of functions have been built already.
    pub(crate) has_batches: bool,
}

impl Cache {
    pub(crate) fn clear(&self) {
        self.lock().functions.clear();
    }

    pub(crate) fn forget(&self, function: Function) {
        self.lock().functions.remove(&function);
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Cached> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
