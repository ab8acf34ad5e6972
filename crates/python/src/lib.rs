//! `shardwright._native`, on which the Python package in `python/` is built. `_native.pyi` has its types.
#![cfg(feature = "extension")]

mod engine;
mod errors;
mod plan;
mod report;
mod waiting;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        engine::{Engine, File},
        errors::Diagnostic,
        plan::{Machine, Plan},
        report::Report,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs a command line, and returns its exit status.
    #[pyfunction]
    fn run(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| shardwright::run(arguments))
    }
}
