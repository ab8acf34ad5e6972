//! An open file, and changes to it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::ThreadPool;
use salsa::Setter;
use shardwright_diagnostics::Error;
use shardwright_dialects::CustomRules;
use shardwright_ir::SharedText;
use shardwright_plan::Plan;
use shardwright_sharding::{Machine, Thrift};
use shardwright_syntax::scan::Cuts;

use crate::cap::Gauge;
use crate::llvm::Llvm;
use crate::reader::{Reader, lock};
use crate::source::{Source, one_run_cuts};
use crate::{Database, Form, Module, Policy};

/// A module that can be edited. Each change cancels its readers.
pub struct File {
    source: Arc<Mutex<Source>>,
    reader: Reader,
    gauge: Gauge,
    pool: Arc<ThreadPool>,
}

impl File {
    /// Diagnostics call it `name`. Questions about it run on `pool`, and `gauge` measures its memory.
    pub fn open(
        name: &str,
        text: SharedText,
        segment_size: usize,
        rules: Arc<CustomRules>,
        policy: Policy,
        (pool, gauge): (Arc<ThreadPool>, Gauge),
    ) -> File {
        let cuts = match policy {
            Policy::OneRun => one_run_cuts(text.len(), pool.current_num_threads()),
            _ => Cuts::Steady(segment_size),
        };
        let mut source = Source::new(name, cuts, rules, policy);
        source.fill(text);
        let source = Arc::new(Mutex::new(source));
        File { reader: Reader::new(&source, gauge, pool.clone()), source, gauge, pool }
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
        if !lock(&self.source).index.is_range(&range) {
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
        self.set(target, |it, db| it.target(db), |it, db, new| _ = it.set_target(db).to(new));
    }

    /// Chooses the form of the output.
    pub fn set_form(&mut self, form: Option<Form>) {
        self.set(
            form,
            |it, db| it.wanted_form(db),
            |it, db, new| _ = it.set_wanted_form(db).to(new),
        );
    }

    /// Gives it a plan, or none.
    pub fn set_plan(&mut self, plan: Option<Plan>) {
        self.set(plan, |it, db| it.plan(db).clone(), |it, db, new| _ = it.set_plan(db).to(new));
    }

    /// Gives it a machine, or else that of its plan.
    pub fn set_machine(&mut self, machine: Option<Machine>) {
        let get = |it: Module, db: &Database| it.given_machine(db).clone();
        self.set(machine, get, |it, db, new| _ = it.set_given_machine(db).to(new));
    }

    /// Gives it a cap on memory, or else that of its plan or its machine.
    pub fn set_memory(&mut self, bytes: Option<u64>) {
        self.set(
            bytes,
            |it, db| it.given_memory(db),
            |it, db, new| _ = it.set_given_memory(db).to(new),
        );
    }

    /// Gives it the rules of the user's own ops.
    pub fn set_rules(&mut self, rules: Arc<CustomRules>) {
        self.change(|it| it.set_module(|module, db| _ = module.set_rules(db).to(rules)));
    }

    /// Changes a setting, unless it has this value already.
    fn set<T: PartialEq>(
        &mut self,
        new: T,
        get: impl FnOnce(Module, &Database) -> T,
        set: impl FnOnce(Module, &mut Database, T),
    ) {
        let source = lock(&self.source);
        let old = get(source.module, &source.db);
        drop(source);
        if old != new {
            self.change(|source| source.set_module(|module, db| set(module, db, new)));
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Source)) {
        self.retract();
        let mut source = lock(&self.source);
        // What an earlier state needed must not decide anything.
        source.set_thrift(Thrift::default());
        change(&mut source);
        drop(source);
        self.reader = Reader::new(&self.source, self.gauge, self.pool.clone());
    }

    /// Cancels the readers, and waits for those that are computing to stop.
    fn retract(&mut self) {
        self.reader.retract();
        lock(&self.source).cancel();
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.retract();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    const TEXT: &str = "func.func @main() {\n  return\n}\n";

    fn open() -> File {
        let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
        File::open(
            "model.mlir",
            TEXT.into(),
            256,
            Arc::default(),
            Policy::Daemon,
            (pool.into(), |_| None),
        )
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
