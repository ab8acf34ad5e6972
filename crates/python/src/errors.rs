//! Diagnostics, and the exceptions that carry them.

use pyo3::prelude::*;
use shardwright_engine::{self as engine, Error, Severity};

pyo3::import_exception!(shardwright._errors, Cancelled);
pyo3::import_exception!(shardwright._errors, InvalidInput);
pyo3::import_exception!(shardwright._errors, Mismatch);
pyo3::import_exception!(shardwright._errors, RequestError);

/// A message about a module or a plan. `str` shows it with its source line.
#[pyclass(frozen, get_all, module = "shardwright")]
pub(crate) struct Diagnostic {
    /// `"error"` or `"warning"`.
    severity: &'static str,
    /// The cause.
    message: String,
    /// The way out.
    help: Option<String>,
    /// The name of the module or the plan.
    file: String,
    /// The line in it, from 1.
    line: Option<usize>,
    /// The column, in characters from 1.
    column: Option<usize>,
    /// The file and the line of the Python code that the op was traced from.
    traced_from: Option<(String, u32)>,
    /// All of it, as the command line shows it.
    text: String,
}

#[pymethods]
impl Diagnostic {
    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        format!("<{}: {}>", self.severity, self.message)
    }
}

pub(crate) fn diagnostics(all: &[engine::Diagnostic]) -> Vec<Diagnostic> {
    let convert = |own: &engine::Diagnostic| Diagnostic {
        severity: if own.severity == Severity::Warning { "warning" } else { "error" },
        message: own.message.clone(),
        help: own.help.clone(),
        file: own.file.clone(),
        line: own.place.as_ref().map(|place| place.line),
        column: own.place.as_ref().map(|place| place.column),
        traced_from: own.traced_from.as_ref().and_then(|it| it.file.clone().zip(it.line)),
        text: shardwright::show::diagnostic(own),
    };
    all.iter().map(convert).collect()
}

/// The exception for a check that has found `difference`.
pub(crate) fn mismatch(difference: engine::Diagnostic) -> PyErr {
    let all = diagnostics(&[difference]);
    Mismatch::new_err((all[0].text.clone(), all))
}

pub(crate) fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(all) => {
            let all = diagnostics(&all);
            InvalidInput::new_err((Vec::from_iter(all.iter().map(|it| &*it.text)).join("\n"), all))
        }
        Error::Cancelled => Cancelled::new_err(error.to_string()),
        _ => RequestError::new_err(error.to_string()),
    }
}
