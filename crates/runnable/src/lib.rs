//! Internal to Shardwright, with no stable interface: a file as `check` and `mpi` take it,
//! parsed in one piece and verified, with its plan.

pub mod mpi;
mod names;
mod namesakes;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use shardwright_diagnostics::{Diagnostic, Error, Place, Provenance};
use shardwright_interpreter::{Contract, Dims, Program, RunError, Settings};
use shardwright_ir::verify::{self, Strictness};
use shardwright_ir::{Body, Problem, Severity, SharedText, ValueId};
use shardwright_queries::PlannedBoundary;
use shardwright_queries::{Output, Reader, Revision};
use shardwright_syntax::{File, parse_file};

/// A valid module, and its plan.
pub struct Module {
    /// What diagnostics call it.
    pub name: String,
    /// Its text.
    pub text: SharedText,
    /// What it was parsed to.
    pub file: File,
    /// Ends the runs of its programs.
    pub cancelled: AtomicBool,
    plan: Option<PlannedBoundary>,
}

impl Module {
    /// The file of `model` as it is written.
    pub fn of(model: &Reader) -> Result<Module, Error> {
        let read =
            |revision: &Revision| Module::read(revision.index.name.to_string(), revision.text());
        model.ask(read)?.with_plan_of(model)
    }

    fn with_plan_of(self, model: &Reader) -> Result<Module, Error> {
        Ok(Module { plan: model.planned_boundary()?, ..self })
    }

    /// What partitioning has made of `model`.
    pub fn of_output(model: &Reader, output: &Output) -> Result<Module, Error> {
        let name = model.ask(|revision| Ok(format!("{} (partitioned)", revision.index.name)))?;
        Module::read(name, output.to_string())
    }

    /// A module without a plan.
    pub fn read(name: String, text: String) -> Result<Module, Error> {
        let text = SharedText::from(text);
        let file = parse_file(&text).map_err(|error| {
            let place = Some(Place::new(&text, 1, error.span));
            Error::Invalid(vec![Diagnostic::new(
                Severity::Error,
                error.message,
                error.help,
                &name,
                place,
            )])
        })?;
        let module = Module { name, text, file, cancelled: AtomicBool::new(false), plan: None };
        let mut problems = verify::module(module.body(), Strictness::Strict).into_iter();
        match problems.find(|problem| problem.severity == Severity::Error) {
            Some(problem) => Err(module.error(problem)),
            None => Ok(module),
        }
    }

    /// The plan, if it is for the function that `program` runs.
    fn plan_of(&self, program: &Program<'_>) -> Option<&PlannedBoundary> {
        self.plan.as_ref().filter(|plan| plan.function == program.entry_name())
    }

    /// What `partitioned` owes to `whole`, a program of this module.
    pub fn contract<'a>(
        &self,
        whole: &'a Program<'a>,
        partitioned: &'a Program<'a>,
    ) -> Result<Contract<'a>, RunError> {
        let contract = Contract::new(whole, partitioned)?;
        match self.plan_of(whole) {
            Some(plan) => {
                contract.with_plan(&plan.grid, &plan.devices, &plan.arguments, &plan.results)
            }
            None => Ok(contract),
        }
    }

    /// Calls `job` with the module ready to run from `entry`, which by default is the plan's function.
    /// `grids` has the shapes of dynamic grids.
    pub fn with_program<R>(
        &self,
        entry: Option<&str>,
        grids: &[(String, Vec<usize>)],
        job: impl FnOnce(&Program<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let entry = entry.or(self.plan.as_ref().map(|plan| &*plan.function));
        let grids = grids.iter().map(|(name, shape)| (name.clone(), Dims::from_slice(shape)));
        let (grids, resources) = (Vec::from_iter(grids), |name: &str| self.file.resource(name));
        let program = Program::new(
            self.body(),
            Settings {
                entry,
                grids: &grids,
                resources: Some(&resources),
                cancelled: Some(&self.cancelled),
            },
        );
        job(&program.map_err(|error| self.error_at(None, error.to_string(), None))?)
    }

    /// The SSA name of `value`, without `%`.
    pub fn value_name(&self, value: ValueId) -> &str {
        &self.body().table()[self.body().name(value).base]
    }

    /// The name in the `loc("..")` of an argument.
    fn location_name(&self, argument: ValueId) -> Option<String> {
        self.file.location_name(self.body().argument_location(argument)?)
    }

    /// `problem` at the line of its op.
    pub fn diagnostic(&self, problem: Problem) -> Diagnostic {
        let place = Place::new(&self.text, 1, self.file.parsed.map.op(problem.op));
        let location = self.body().location(problem.op).map(|it| &self.body().table()[it]);
        let Problem { severity, message, help, .. } = problem;
        let mut diagnostic = Diagnostic::new(severity, message, help, &self.name, Some(place));
        diagnostic.traced_from = location.and_then(|location| {
            let line = self.file.line_in(location).map(|it| (it.file, it.line));
            Provenance::new(self.file.name_in(location), line)
        });
        diagnostic
    }

    /// The same, as the reason for a failure.
    pub fn error(&self, problem: impl Into<Problem>) -> Error {
        Error::Invalid(vec![self.diagnostic(problem.into())])
    }

    /// An error at some bytes, or about the whole file.
    pub fn error_at(
        &self,
        span: Option<Range<usize>>,
        message: String,
        help: Option<String>,
    ) -> Error {
        let place = span.map(|span| Place::new(&self.text, 1, span));
        Error::Invalid(vec![Diagnostic::new(Severity::Error, message, help, &self.name, place)])
    }

    /// Its ops.
    pub fn body(&self) -> &Body {
        &self.file.parsed.body
    }
}
