//! An engine, and the files that are open in it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use shardwright_engine::check::{self, Values, Verdict};
use shardwright_engine::planning::Goal;
use shardwright_engine::{self as engine, Error, FileId, Form, Options, Snapshot, explain};

use crate::errors::{Diagnostic, diagnostics, exception, mismatch};
use crate::plan::{Machine, Plan};
use crate::report::Report;
use crate::waiting::interruptible;

#[pyclass(frozen)]
#[derive(Clone)]
pub(crate) struct Engine(Arc<Mutex<engine::Engine>>);

#[pymethods]
impl Engine {
    #[new]
    fn new(threads: usize, expects_edits: bool) -> Engine {
        let mut options = Options::default();
        (options.threads, options.expects_edits) = (threads, expects_edits);
        Engine(Arc::new(Mutex::new(engine::Engine::with_options(options))))
    }

    fn open(&self, py: Python<'_>, name: &str, text: String) -> File {
        File { engine: self.clone(), id: py.detach(|| self.lock().open(name, text)) }
    }

    fn register_rule(&self, py: Python<'_>, op: &str, rule: &str) -> PyResult<()> {
        py.detach(|| self.lock().register_rule(op, rule)).map_err(exception)
    }
}

impl Engine {
    fn lock(&self) -> MutexGuard<'_, engine::Engine> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pyclass(frozen)]
pub(crate) struct File {
    engine: Engine,
    id: FileId,
}

/// The fields of `shardwright.Layout`.
type Layout = (String, String, Option<Vec<Vec<i64>>>, bool, String);

/// The keyword arguments of `Module.check`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct CheckOptions {
    function: Option<String>,
    seed: u64,
    values: Vec<(String, String)>,
    inputs: Vec<PathBuf>,
    rtol: Option<f64>,
    atol: Option<f64>,
}

#[pymethods]
impl File {
    fn replace(&self, py: Python<'_>, text: String) -> PyResult<()> {
        self.change(py, |engine| engine.replace(self.id, text))
    }

    fn edit(&self, py: Python<'_>, start: usize, stop: usize, text: &str) -> PyResult<()> {
        self.change(py, |engine| engine.edit(self.id, start..stop, text))
    }

    fn configure(
        &self,
        py: Python<'_>,
        plan: Option<&Plan>,
        machine: Option<&Machine>,
        memory: Option<&str>,
        is_local: bool,
    ) -> PyResult<()> {
        let size = |text| {
            engine::parse_size(text)
                .map_err(|why| Error::Request(format!("`memory` is {text:?}: {why}")))
        };
        self.change(py, |engine| {
            engine.set_memory(self.id, memory.map(size).transpose()?)?;
            engine.set_form(self.id, is_local.then_some(Form::Local))?;
            engine.set_machine(self.id, machine.map(|it| it.0.clone()))?;
            engine.set_plan(self.id, plan.map(|it| it.0.clone()))
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, |engine| engine.close(self.id))
    }

    fn output(&self, py: Python<'_>) -> PyResult<(String, Vec<Diagnostic>, usize)> {
        self.ask(py, |model| {
            let output = model.output()?;
            Ok((output.to_string(), diagnostics(output.warnings()), output.fallbacks()))
        })
    }

    fn layout(&self, py: Python<'_>, function: String, value: String) -> PyResult<Layout> {
        let it = self.ask(py, move |model| model.layout(&function, &value))?;
        Ok((it.global_type, it.shard_type, it.split_axes, it.is_partial, it.description))
    }

    fn explain(
        &self,
        py: Python<'_>,
        function: Option<String>,
        value: Option<String>,
    ) -> PyResult<Report> {
        self.ask(py, move |model| {
            let mut settings = explain::Settings::default();
            (settings.value, settings.listing) = (value, true);
            let lacking = || Error::Request("the module has no public function; name one".into());
            let function = function.or(model.entry_points()?.into_iter().next());
            model.explain(&function.ok_or_else(lacking)?, &settings).map(Report)
        })
    }

    /// The text of the plan.
    fn find_plan(
        &self,
        py: Python<'_>,
        machine: &Machine,
        devices: Option<u64>,
        for_dtensor: bool,
    ) -> PyResult<String> {
        let mut goal = Goal::new(machine.0.clone());
        (goal.devices, goal.dtensor) = (devices, for_dtensor);
        self.ask(py, move |model| Ok(model.find_plan(&goal, &|_| {})?.text))
    }

    /// The bytes that the busiest device sends, the work over that of the whole program, and the warnings.
    fn check(
        &self,
        py: Python<'_>,
        given: CheckOptions,
    ) -> PyResult<(u64, Option<f64>, Vec<Diagnostic>)> {
        let mut options = check::Options::default();
        (options.entry, options.seed) = (given.function, given.seed);
        (options.relative_tolerance, options.absolute_tolerance) = (given.rtol, given.atol);
        options.inputs.extend(given.values.into_iter().map(|it| (it.0, Values::Random(it.1))));
        let check = self.ask(py, move |model| {
            for path in &given.inputs {
                let checkpoint = shardwright::read_checkpoint(path, &Path::to_owned);
                options
                    .files
                    .push(checkpoint.map_err(|error| Error::Request(format!("{error:#}")))?);
            }
            check::Check::new(model, options).map(Arc::new)
        })?;
        let (running, mut warnings) = (check.clone(), check.warnings().to_vec());
        match interruptible(py, move || running.simulate(), || check.cancel())?
            .map_err(exception)?
        {
            Verdict::Wrong(difference) => Err(mismatch(difference)),
            Verdict::Right(report) => {
                warnings.extend_from_slice(&report.warnings);
                Ok((report.bytes(), report.work(), diagnostics(&warnings)))
            }
        }
    }
}

impl File {
    fn change(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&mut engine::Engine) -> Result<(), Error> + Send,
    ) -> PyResult<()> {
        py.detach(|| change(&mut self.engine.lock())).map_err(exception)
    }

    fn ask<R: Send + 'static>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&Snapshot) -> Result<R, Error> + Send + 'static,
    ) -> PyResult<R> {
        let snapshot = py.detach(|| self.engine.lock().snapshot(self.id)).map_err(exception)?;
        let cancel = || _ = self.engine.lock().cancel(self.id);
        interruptible(py, move || question(&snapshot), cancel)?.map_err(exception)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // It may have been closed already.
        let _ = self.engine.lock().close(self.id);
    }
}
