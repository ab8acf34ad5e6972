//! Plans and machines.

use pyo3::prelude::*;
use shardwright_engine as engine;

use crate::errors::{Diagnostic, diagnostics, exception};

#[pyclass(frozen)]
pub(crate) struct Machine(pub(crate) engine::Machine);

#[pymethods]
impl Machine {
    #[classattr]
    const NAMES: [&str; engine::Machine::NAMES.len()] = engine::Machine::NAMES;

    #[staticmethod]
    fn named(name: &str) -> PyResult<Machine> {
        engine::machine_named(name).map(Machine).map_err(exception)
    }

    #[staticmethod]
    fn read(name: &str, text: String) -> PyResult<Machine> {
        engine::read_machine(name, text).map(Machine).map_err(exception)
    }
}

type Split = Vec<Vec<i64>>;

#[pyclass(frozen)]
pub(crate) struct Plan(pub(crate) engine::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(name: &str, text: String) -> PyResult<Plan> {
        engine::Plan::parse(name, text).map(Plan).map_err(exception)
    }

    fn names_file(&self) -> Option<&str> {
        self.0.names_file()
    }

    fn machine_file(&self) -> Option<&str> {
        self.0.machine_file()
    }

    /// The axes on each dimension of tensors with these names and ranks, and the patterns that match none.
    fn splits(
        &self,
        tensors: Vec<(Vec<String>, usize)>,
    ) -> PyResult<(Vec<Split>, Vec<Diagnostic>)> {
        let (splits, unmatched) = self.0.splits_by_name(&tensors).map_err(exception)?;
        Ok((splits, diagnostics(&unmatched)))
    }

    fn machine(&self) -> Option<Machine> {
        self.0.machine().cloned().map(Machine)
    }

    fn with_names(&self, text: &str) -> Plan {
        Plan(self.0.clone().with_names(text))
    }

    fn with_machine(&self, machine: &Machine) -> Plan {
        Plan(self.0.clone().with_machine(machine.0.clone()))
    }
}
