//! The partitioned module as an MPI program.
//!
//! Each shard op becomes a call to a small C runtime, which the user's `mpicc` compiles. Nothing here
//! links an MPI or runs a tool.
//!
//! ```
//! use shardwright_engine::{Engine, mpi};
//!
//! let text = "
//!     shard.grid @grid(shape = 2)
//!     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!       %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
//!       %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
//!       %a = shard.shard %x to %halves : tensor<8xf32>
//!       %b = shard.shard %a to %whole annotate_for_users : tensor<8xf32>
//!       return %b : tensor<8xf32>
//!     }";
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", text);
//! let module = mpi::Module::partition(&engine.snapshot(file)?)?;
//! assert!(module.lowered()?.contains("@shardwright_mpi_allgather"));
//! assert_eq!(module.program(None)?.ranks(), Some(2));
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

mod program;

use std::ops::Range;

use shardwright_ir::verify::{self, Strictness};
use shardwright_ir::{Body, Problem, Severity, SharedText};
use shardwright_syntax::{File, Names, PrintOptions, Release, parse_file, print_file};

use crate::{Diagnostic, Error, Place, Snapshot};
pub use program::Program;

/// What a reader of a lowered module needs to know first.
const PREAMBLE: &str = "\
// The functions @shardwright_mpi_* are in shardwright_mpi.c, which `shardwright build --keep DIR` writes.
// Compile it with mpicc, and call shardwright_mpi_start before any function of this module.
";

/// A module that each device runs.
#[derive(Debug)]
pub struct Module {
    text: Text,
    file: File,
    warnings: Vec<Diagnostic>,
}

/// What diagnostics point into.
#[derive(Debug)]
struct Text {
    name: String,
    contents: SharedText,
}

impl Module {
    /// Partitions the file of `snapshot`.
    pub fn partition(snapshot: &Snapshot) -> Result<Module, Error> {
        let output = snapshot.output()?;
        let name = format!("{} (partitioned)", file_name(snapshot)?);
        Module::read(Text { name, contents: output.to_string().into() }, output.warnings)
    }

    /// Takes the file of `snapshot` as it is: the output of an earlier partitioning, or a module whose
    /// collectives were written by hand.
    pub fn already_partitioned(snapshot: &Snapshot) -> Result<Module, Error> {
        let text = Text { name: file_name(snapshot)?, contents: snapshot.text()?.into() };
        Module::read(text, Vec::new())
    }

    /// The warnings of partitioning.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The module with calls to the runtime in place of its shard ops, as LLVM 22 spells it. Its
    /// functions keep their names and types.
    pub fn lowered(&self) -> Result<String, Error> {
        let body = shardwright_mpi::lower(&self.file.parsed.body);
        let text = self.print(&body.map_err(|problem| self.error(problem))?)?;
        Ok(format!("{PREAMBLE}{text}"))
    }

    fn read(text: Text, warnings: Vec<Diagnostic>) -> Result<Module, Error> {
        let file = parse_file(&text.contents)
            .map_err(|error| text.error(error.span, error.message, error.help))?;
        let module = Module { text, file, warnings };
        let mut problems = verify::module(&module.file.parsed.body, Strictness::Strict).into_iter();
        match problems.find(|problem| problem.severity == Severity::Error) {
            Some(problem) => Err(module.error(problem)),
            None => Ok(module),
        }
    }

    /// `body` is made from this module's.
    fn print(&self, body: &Body) -> Result<String, Error> {
        let options = PrintOptions {
            release: Release::Llvm22,
            generic: false,
            locations: true,
            names: Names::Upstream,
            aliases: &self.file.aliases,
        };
        print_file(&self.file, body, &options)
            .map_err(|problem| self.error(Problem { op: body.origin(problem.op), ..problem }))
    }

    fn error(&self, problem: Problem) -> Error {
        self.text.error(self.file.parsed.map.op(problem.op), problem.message, problem.help)
    }
}

impl Text {
    fn error(&self, span: Range<usize>, message: String, help: Option<String>) -> Error {
        let place = Some(Place::new(&self.contents, 1, span));
        Error::Invalid(vec![Diagnostic::new(Severity::Error, message, help, &self.name, place)])
    }
}

fn file_name(snapshot: &Snapshot) -> Result<String, Error> {
    snapshot.ask(|revision| Ok(revision.index.name.to_string()))
}
