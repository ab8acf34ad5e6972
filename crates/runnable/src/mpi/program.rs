//! The sources of a program that runs one function from a file to a file.

use shardwright_diagnostics::Error;
use shardwright_mpi::{
    C_MAIN, PASS_PIPELINE, PortNames, ProgramError, SIGNATURE_FILE, SUPPORT_FILES,
};

use crate::Module;

/// The sources of a native program.
///
/// To build it, write its [files](Program::files) to one directory. There, run `mlir-opt` 22 with
/// [the passes](Program::pass_pipeline) on [the module](Program::module_file), and compile the result
/// with LLVM. Then link that with [the C file](Program::c_file), by `mpicc`.
#[derive(Clone, Debug)]
pub struct Program {
    module: String,
    signature: String,
    ranks: Option<u64>,
}

impl Program {
    /// The name and the text of each file.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = [(self.module_file(), &*self.module), (SIGNATURE_FILE, &*self.signature)];
        own.into_iter().chain(SUPPORT_FILES.iter().copied())
    }

    /// The name of the file for `mlir-opt`.
    pub fn module_file(&self) -> &str {
        "model.mlir"
    }

    /// The value of `--pass-pipeline` that takes the module to the LLVM dialect.
    pub fn pass_pipeline(&self) -> &str {
        PASS_PIPELINE
    }

    /// The name of the one C file to compile. It includes the others.
    pub fn c_file(&self) -> &str {
        C_MAIN
    }

    /// The number of ranks that it runs on, unless its grid has a dynamic size.
    pub fn ranks(&self) -> Option<u64> {
        self.ranks
    }

    #[doc(hidden)]
    pub fn new(module: &Module, entry: Option<&str>) -> Result<Program, Error> {
        let entry = entry.map(|name| name.trim_start_matches('@'));
        module.with_program(entry, &[], |function| {
            let (entry, arguments) = (function.entry_name(), module.argument_names(function));
            let names = PortNames {
                argument: &|index| arguments[index].clone(),
                result: &|index| format!("result{index}"),
            };
            let program = shardwright_mpi::program(module.body(), entry, &names);
            let program = program.map_err(|error| match error {
                ProgramError::Op(problem) => module.error(problem),
                ProgramError::NoEntry(_) => module.error_at(None, error.to_string(), None),
            })?;
            let module = super::print(module, &program.module)?;
            Ok(Program { module, signature: program.signature, ranks: program.ranks })
        })
    }
}
