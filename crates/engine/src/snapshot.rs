//! Questions about one state of one file.

use shardwright_queries::{Reader, driver, questions};

use crate::{Diagnostic, Error, OpOption, Output, ValueLayout, check, explain, mpi, opt, planning};

/// A file as it was when [`Engine::snapshot`](crate::Engine::snapshot) was called.
///
/// It can be sent to other threads. Once the file changes, each question fails with
/// [`Error::Cancelled`], those that are running included.
///
/// Functions are named without `@`, and values without `%`. An answer about a function is that for
/// its entry instance, as if it were called from outside.
#[derive(Clone)]
pub struct Snapshot(pub(crate) Reader);

impl Snapshot {
    /// The partitioned module.
    pub fn output(&self) -> Result<Output, Error> {
        self.0.output()
    }

    /// The errors and warnings of partitioning the module.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostic>, Error> {
        match self.output() {
            Ok(output) => Ok(output.warnings().to_vec()),
            Err(Error::Invalid(diagnostics)) => Ok(diagnostics),
            Err(error) => Err(error),
        }
    }

    /// The per-device text of one function.
    pub fn function(&self, function: &str) -> Result<Output, Error> {
        self.0.ask_under_cap(|revision| {
            driver::function_output(revision, questions::find_function(revision, function)?)
        })
    }

    /// The layout that propagation gives each tensor of a function, the arguments first.
    pub fn annotations(&self, function: &str) -> Result<Vec<ValueLayout>, Error> {
        self.0.ask(|revision| questions::layouts(revision, function))
    }

    /// The layout of one tensor.
    pub fn layout(&self, function: &str, value: &str) -> Result<ValueLayout, Error> {
        self.0.ask(|revision| questions::layout(revision, function, value))
    }

    /// The type of each device's shard of one tensor.
    pub fn shard_type(&self, function: &str, value: &str) -> Result<String, Error> {
        self.layout(function, value).map(|layout| layout.shard_type)
    }

    /// The sharding option of the op that defines `value`.
    pub fn sharding_option(&self, function: &str, value: &str) -> Result<OpOption, Error> {
        self.0.ask(|revision| questions::option(revision, function, value))
    }

    /// The text of the file.
    pub fn text(&self) -> Result<String, Error> {
        self.0.ask_source(|revision| Ok(revision.text()))
    }

    /// The name of each query that has run since the file last changed, and how often. The names are for
    /// people to read, and may change in any release.
    pub fn recomputed(&self) -> Result<Vec<(String, usize)>, Error> {
        self.0.ask_source(|revision| Ok(revision.db.executed()))
    }

    /// What one call of `function` costs once the module is partitioned.
    pub fn explain(
        &self,
        function: &str,
        settings: &explain::Settings,
    ) -> Result<explain::Report, Error> {
        self.0.ask(|revision| shardwright_explain::explain(revision, function, settings))
    }

    /// The functions that the module is run through: that of the plan, or else `main`, or else each
    /// public one.
    pub fn entry_points(&self) -> Result<Vec<String>, Error> {
        self.0.ask(shardwright_explain::entry_points)
    }

    /// Finds the quickest plan that fits. It completes the file's plan and keeps its annotations.
    ///
    /// `progress` is called now and then, from any thread. The same input gives the same plan.
    pub fn find_plan(
        &self,
        goal: &planning::Goal,
        progress: &(dyn Fn(planning::Progress) + Sync),
    ) -> Result<planning::Found, Error> {
        self.0.ask_source(|revision| shardwright_planner::find(revision, goal, progress))
    }

    /// The same for each of several `counts` of devices, in the place of those of `goal`.
    pub fn find_plans(
        &self,
        goal: &planning::Goal,
        counts: &[u64],
        progress: &(dyn Fn(planning::Progress) + Sync),
    ) -> Result<Vec<planning::Outcome>, Error> {
        self.0.ask_source(|revision| shardwright_planner::scale(revision, goal, counts, progress))
    }

    /// Partitions the module, and checks the result on simulated devices.
    pub fn check(&self, options: check::Options) -> Result<check::Verdict, Error> {
        check::Check::new(self, options)?.simulate()
    }

    /// Runs passes on the file, and prints it as `mlir-opt` would. Nothing of this is remembered.
    pub fn opt(&self, options: &opt::Options) -> Result<opt::Outcome, Error> {
        self.0.ask_source(|revision| Ok(shardwright_opt::run(revision, options)))
    }

    /// The partitioned module with calls to the runtime in place of its shard ops, as LLVM 22 spells
    /// it. Its functions keep their names and types.
    pub fn mpi_module(&self, options: &mpi::Options) -> Result<String, Error> {
        shardwright_runnable::mpi::module(&self.0, options)
    }

    /// The sources of a program that runs the partitioned module from a file to a file.
    pub fn mpi_program(&self, options: &mpi::Options) -> Result<mpi::Program, Error> {
        shardwright_runnable::mpi::program(&self.0, options)
    }
}

#[doc(hidden)]
impl AsRef<Reader> for Snapshot {
    fn as_ref(&self) -> &Reader {
        &self.0
    }
}
