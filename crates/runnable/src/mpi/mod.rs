//! The partitioned module as an MPI program.
//!
//! Each shard op becomes a call to a small C runtime, which the user's `mpicc` compiles. Nothing here
//! links an MPI or runs a tool.

mod program;

use shardwright_diagnostics::{Diagnostic, Error};
use shardwright_ir::{Body, Severity};
use shardwright_queries::form::form;
use shardwright_queries::{Form, Reader, Revision};
use shardwright_syntax::{Names, PrintOptions, Release, print_file};

use crate::Module;
pub use program::Program;

/// What a reader of a lowered module needs to know first.
const PREAMBLE: &str = "\
// The functions @shardwright_mpi_* are in shardwright_mpi.c, which `shardwright build --keep DIR` writes.
// Compile it with mpicc, and call shardwright_mpi_start before any function of this module.
";

/// What is lowered.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The function that a [`Program`] runs. By default the plan's, `main`, or the only public one.
    pub entry: Option<String>,
    /// Whether to take the file as it is: the output of an earlier partitioning, or a module whose
    /// collectives were written by hand.
    pub is_partitioned: bool,
}

/// The partitioned module with calls to the runtime in place of its shard ops, as LLVM 22 spells
/// it. Its functions keep their names and types.
pub fn module(model: &Reader, options: &Options) -> Result<String, Error> {
    let module = device_module(model, options)?;
    let lowered = shardwright_mpi::lower(module.body()).map_err(|problem| module.error(problem))?;
    Ok(format!("{PREAMBLE}{}", print(&module, &lowered)?))
}

/// The sources of a program that runs the partitioned module from a file to a file.
pub fn program(model: &Reader, options: &Options) -> Result<Program, Error> {
    let module = device_module(model, options)?;
    let whole = (!options.is_partitioned).then(|| Module::of(model)).transpose()?;
    Program::new(&module, whole.as_ref(), options.entry.as_deref())
}

fn device_module(model: &Reader, options: &Options) -> Result<Module, Error> {
    model.ask(|Revision { db, index, .. }| {
        let message = "XLA runs StableHLO modules, and they cannot be compiled for MPI";
        let help = "hand the output of `shardwright partition` to JAX or PJRT, or try it with `shardwright check`";
        let refusal = Diagnostic::new(Severity::Error, message.into(), Some(help.into()), &index.name, None);
        if form(db, db.module()) == Form::Shard { Ok(()) } else { Err(Error::Invalid(vec![refusal])) }
    })?;
    match options.is_partitioned {
        true => Module::of(model),
        false => Module::of_output(model, &model.output()?)?.with_plan_of(model),
    }
}

/// The text of `lowered`, which is made from `module`.
fn print(module: &Module, lowered: &Body) -> Result<String, Error> {
    let options = PrintOptions {
        release: Release::Llvm22,
        generic: false,
        locations: true,
        names: Names::Upstream,
        aliases: &module.file.aliases,
    };
    print_file(&module.file, lowered, &options)
        .map_err(|problem| module.error(problem.at_origin(lowered)))
}
