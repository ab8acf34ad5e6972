//! An open file, and the readers that ask about it from other threads.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::ThreadPool;
use salsa::Setter;
use shardwright_diagnostics::Error;
use shardwright_dialects::CustomRules;
use shardwright_ir::SharedText;
use shardwright_plan::Plan;
use shardwright_sharding::Machine;

use crate::answers::Output;
use crate::llvm::Llvm;
use crate::note::{Anchor, Note};
use crate::plan::{self, PlannedBoundary};
use crate::source::{Revision, Source};
use crate::{Form, Policy, driver};

/// A module that can be edited. Each change cancels its readers.
pub struct File {
    source: Source,
    reader: Reader,
}

/// Asks about one state of a [`File`], and never delays a change to it.
#[derive(Clone)]
pub struct Reader {
    /// Empty once the file has changed.
    slot: Arc<Mutex<Option<Revision>>>,
    pool: Arc<ThreadPool>,
}

impl File {
    /// Diagnostics call it `name`. Questions about it run on `pool`.
    pub fn open(
        name: &str,
        text: SharedText,
        segment_size: usize,
        rules: Arc<CustomRules>,
        policy: Policy,
        pool: Arc<ThreadPool>,
    ) -> File {
        let mut source = Source::new(name, segment_size, rules, policy);
        source.fill(text);
        File { reader: Reader::new(&source, pool), source }
    }

    /// A reader of the file as it is now.
    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    /// Gives it a new text.
    pub fn replace(&mut self, text: String) {
        self.change(|source| source.replace(text));
    }

    /// Replaces the bytes at `range` with `text`.
    pub fn edit(&mut self, range: Range<usize>, text: &str) -> Result<(), Error> {
        if !self.source.index.is_range(&range) {
            let message = format!("{range:?} is no range of whole characters in the file");
            return Err(Error::Request(message));
        }
        self.change(|source| source.edit(range, text));
        Ok(())
    }

    /// Cancels its readers, as a change would.
    pub fn cancel(&mut self) {
        self.change(|_| {});
    }

    /// Chooses the spelling of the output.
    pub fn set_llvm(&mut self, llvm: Option<Llvm>) {
        let target = llvm.map(Llvm::release);
        if self.source.module.target(&self.source.db) != target {
            self.change(|it| it.set_module(|module, db| _ = module.set_target(db).to(target)));
        }
    }

    /// Chooses the form of the output.
    pub fn set_form(&mut self, form: Option<Form>) {
        if self.source.module.wanted_form(&self.source.db) != form {
            self.change(|it| it.set_module(|module, db| _ = module.set_wanted_form(db).to(form)));
        }
    }

    /// Gives it a plan, or none.
    pub fn set_plan(&mut self, plan: Option<Plan>) {
        if *self.source.module.plan(&self.source.db) != plan {
            self.change(|it| it.set_module(|module, db| _ = module.set_plan(db).to(plan)));
        }
    }

    /// Gives it a machine, or else that of its plan.
    pub fn set_machine(&mut self, machine: Option<Machine>) {
        if *self.source.module.given_machine(&self.source.db) != machine {
            self.change(|it| it.set_module(|it, db| _ = it.set_given_machine(db).to(machine)));
        }
    }

    /// Gives it the rules of the user's own ops.
    pub fn set_rules(&mut self, rules: Arc<CustomRules>) {
        self.change(|it| it.set_module(|module, db| _ = module.set_rules(db).to(rules)));
    }

    fn change(&mut self, change: impl FnOnce(&mut Source)) {
        self.retract();
        change(&mut self.source);
        self.reader = Reader::new(&self.source, self.reader.pool.clone());
    }

    /// Cancels the readers, and waits for those that are computing to stop.
    fn retract(&mut self) {
        self.reader.slot.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.source.cancel();
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.retract();
    }
}

impl Reader {
    fn new(source: &Source, pool: Arc<ThreadPool>) -> Reader {
        let Source { db, index, cache, .. } = source;
        let revision = Revision { db: db.clone(), index: index.clone(), cache: cache.clone() };
        Reader { slot: Arc::new(Mutex::new(Some(revision))), pool }
    }

    /// The partitioned module.
    pub fn output(&self) -> Result<Output, Error> {
        self.ask(driver::module_output)
    }

    /// What the plan says of its function: nothing without a plan, and an error if the plan has one.
    pub fn planned_boundary(&self) -> Result<Option<PlannedBoundary>, Error> {
        self.ask(|revision| {
            let db = &revision.db;
            driver::prepare(db, plan::target(db).as_slice());
            let notes: Vec<Note> = plan::notes(db).collect();
            match notes.iter().any(Note::is_error) {
                true => Err(Error::Invalid(driver::diagnostics(revision, notes))),
                false => Ok(PlannedBoundary::of(db)),
            }
        })
    }

    /// Runs `question` on the engine's threads. A panic in it becomes a diagnostic.
    pub fn ask<R: Send>(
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
                revision.db.poll();
                answer.unwrap_or_else(|note| {
                    Err(Error::Invalid(driver::diagnostics(&revision, vec![note])))
                })
            };
            salsa::Cancelled::catch(AssertUnwindSafe(answer)).unwrap_or(Err(Error::Cancelled))
        })
    }
}

impl AsRef<Reader> for Reader {
    fn as_ref(&self) -> &Reader {
        self
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::Module;

    const TEXT: &str = "func.func @main() {\n  return\n}\n";

    fn open() -> File {
        let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
        File::open("model.mlir", TEXT.into(), 256, Arc::default(), Policy::Daemon, pool.into())
    }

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
        let mut file = open();
        let snapshot = file.reader();
        let failure = snapshot.ask(|revision| Ok(faulty(&revision.db, revision.db.module())));
        let message = "model.mlir: error: internal error: only 1 function";
        assert_eq!(failure.unwrap_err().to_string(), message);

        assert!(snapshot.output().unwrap().to_string().contains("@main"));
        file.replace(TEXT.replace("main", "next"));
        assert!(file.reader().output().unwrap().to_string().contains("@next"));
    }

    #[test]
    fn an_edit_stops_a_running_query() {
        let mut file = open();
        let (snapshot, started) = (file.reader(), Barrier::new(2));
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| {
                snapshot.ask(|revision| {
                    started.wait();
                    Ok(endless(&revision.db, revision.db.module()))
                })
            });
            started.wait();
            file.edit(0..0, "\n").unwrap();
            assert_eq!(reader.join().unwrap(), Err(Error::Cancelled));
        });
    }
}
