//! Questions about one state of one file.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::ThreadPool;
use salsa::Database as _;

use crate::driver;
use crate::queries::note::Anchor;
use crate::source::Revision;
use crate::{Diagnostic, Error, OpOption, Output, ValueLayout, inspect};

/// Empty once the file has changed.
pub(crate) type Slot = Arc<Mutex<Option<Revision>>>;

/// A file as it was when [`Engine::snapshot`](crate::Engine::snapshot) was called.
///
/// It can be sent to other threads. Once the file changes, each question fails with
/// [`Error::Cancelled`], those that are running included.
///
/// Functions are named without `@`, and values without `%`. An answer about a function is that for
/// its entry instance, as if it were called from outside.
#[derive(Clone)]
pub struct Snapshot {
    slot: Slot,
    pool: Arc<ThreadPool>,
}

impl Snapshot {
    pub(crate) fn new(slot: Slot, pool: Arc<ThreadPool>) -> Snapshot {
        Snapshot { slot, pool }
    }

    /// The partitioned module.
    pub fn output(&self) -> Result<Output, Error> {
        self.ask(driver::module_output)
    }

    /// The same as [`Snapshot::output`], for a caller that asks nothing else. A module of many functions
    /// takes much less memory and time this way, because less is remembered for later questions.
    pub fn output_once(&self) -> Result<Output, Error> {
        self.ask(|revision| {
            revision.db.module().is_asked_once(&revision.db).store(true, Ordering::Relaxed);
            driver::build_apart(revision);
            driver::module_output(revision)
        })
    }

    /// The errors and warnings of partitioning the module.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostic>, Error> {
        match self.output() {
            Ok(output) => Ok(output.warnings),
            Err(Error::Invalid(diagnostics)) => Ok(diagnostics),
            Err(error) => Err(error),
        }
    }

    /// The per-device text of one function.
    pub fn function(&self, function: &str) -> Result<Output, Error> {
        self.ask(|revision| {
            driver::function_output(revision, inspect::find_function(revision, function)?)
        })
    }

    /// The layout that propagation gives each tensor of a function, the arguments first.
    pub fn annotations(&self, function: &str) -> Result<Vec<ValueLayout>, Error> {
        self.ask(|revision| Ok(inspect::Solved::new(revision, function)?.annotations()))
    }

    /// The layout of one tensor.
    pub fn layout(&self, function: &str, value: &str) -> Result<ValueLayout, Error> {
        self.ask(|revision| inspect::Solved::new(revision, function)?.layout(value))
    }

    /// The type of each device's shard of one tensor.
    pub fn shard_type(&self, function: &str, value: &str) -> Result<String, Error> {
        self.layout(function, value).map(|layout| layout.shard_type)
    }

    /// The sharding option of the op that defines `value`.
    pub fn sharding_option(&self, function: &str, value: &str) -> Result<OpOption, Error> {
        self.ask(|revision| inspect::Solved::new(revision, function)?.option(value))
    }

    /// The text of the file.
    pub fn text(&self) -> Result<String, Error> {
        self.ask(|revision| Ok(revision.text()))
    }

    /// The name of each query that has run since the file last changed, and how often. The names are for
    /// people to read, and may change in any release.
    pub fn recomputed(&self) -> Result<Vec<(String, usize)>, Error> {
        self.ask(|revision| Ok(revision.db.executed()))
    }

    /// Runs `question` on the engine's threads. A panic in it becomes a diagnostic.
    pub(crate) fn ask<R: Send>(
        &self,
        question: impl FnOnce(&Revision) -> Result<R, Error> + Send,
    ) -> Result<R, Error> {
        self.pool.install(|| {
            let revision = self
                .slot
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone()
                .ok_or(Error::Cancelled)?;
            let answer = || {
                let answer = driver::guarded(Anchor::File, || question(&revision));
                // To a thread that was waiting for it, a cancelled query looks like one that panicked.
                revision.db.unwind_if_revision_cancelled();
                answer.unwrap_or_else(|note| {
                    Err(Error::Invalid(driver::diagnostics(&revision, vec![note])))
                })
            };
            salsa::Cancelled::catch(AssertUnwindSafe(answer)).unwrap_or(Err(Error::Cancelled))
        })
    }
}

impl Revision {
    pub(crate) fn text(&self) -> String {
        self.index.parts(0..self.index.len()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use crate::queries::Module;
    use crate::{Engine, Error};

    const TEXT: &str = "func.func @main() {\n  return\n}\n";

    #[salsa::tracked(returns(copy))]
    fn faulty(db: &dyn salsa::Database, module: Module) -> usize {
        panic!("only {} function", module.functions(db).len())
    }

    #[salsa::tracked(returns(copy))]
    fn endless(db: &dyn salsa::Database, _module: Module) -> usize {
        loop {
            db.unwind_if_revision_cancelled();
            std::thread::yield_now();
        }
    }

    #[test]
    fn a_panic_in_a_query_becomes_a_diagnostic() {
        let mut engine = Engine::new();
        let file = engine.open("model.mlir", TEXT);
        let snapshot = engine.snapshot(file).unwrap();
        let failure = snapshot.ask(|revision| Ok(faulty(&revision.db, revision.db.module())));
        let message = "model.mlir: error: internal error: only 1 function";
        assert_eq!(failure.unwrap_err().to_string(), message);

        assert!(snapshot.output().unwrap().to_string().contains("@main"));
        engine.replace(file, TEXT.replace("main", "next")).unwrap();
        assert!(engine.snapshot(file).unwrap().output().unwrap().to_string().contains("@next"));
    }

    #[test]
    fn an_edit_stops_a_running_query() {
        let mut engine = Engine::new();
        let file = engine.open("model.mlir", TEXT);
        let (snapshot, started) = (engine.snapshot(file).unwrap(), Barrier::new(2));
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| {
                snapshot.ask(|revision| {
                    started.wait();
                    Ok(endless(&revision.db, revision.db.module()))
                })
            });
            started.wait();
            engine.edit(file, 0..0, "\n").unwrap();
            assert_eq!(reader.join().unwrap(), Err(Error::Cancelled));
        });
    }
}
