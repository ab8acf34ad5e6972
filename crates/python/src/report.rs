//! The report of `explain`, in its three forms.

use pyo3::prelude::*;
use shardwright::show;
use shardwright_engine::explain;

#[pyclass(frozen)]
pub(crate) struct Report(pub(crate) explain::Report);

#[pymethods]
impl Report {
    fn text(&self, py: Python<'_>, width: usize, is_full: bool) -> String {
        py.detach(|| show::text(&self.0, width, is_full))
    }

    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| show::page(&self.0))
    }

    fn json(&self, py: Python<'_>) -> String {
        py.detach(|| serde_json::to_string(&self.0).expect("every key of a report is a string"))
    }
}
