//! The sources of a program that runs one function from a file to a file.

use rustc_hash::FxHashMap;
use shardwright_interpreter::Settings;
use shardwright_ir::ValueId;
use shardwright_ir::views::Function;
use shardwright_mpi::{
    C_MAIN, PASS_PIPELINE, PortNames, ProgramError, SIGNATURE_FILE, SUPPORT_FILES,
};

use super::Module;
use crate::Error;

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
}

impl Module {
    /// The program that runs the function `entry`: by default `main`, or else the only public one.
    pub fn program(&self, entry: Option<&str>) -> Result<Program, Error> {
        let body = &self.file.parsed.body;
        let settings = Settings { entry, ..Settings::default() };
        let entry = shardwright_interpreter::Program::new(body, settings)
            .map_err(|error| Error::Request(error.to_string()))?;
        let block = Function::of(body, entry.entry_op()).and_then(|function| function.entry);
        let arguments = self.argument_names(block.map_or(&[], |block| body.arguments(block)));
        let names = PortNames {
            argument: &|index| arguments[index].clone(),
            result: &|index| format!("result{index}"),
        };
        let program = shardwright_mpi::program(body, entry.entry_name(), &names);
        let program = program.map_err(|error| match error {
            ProgramError::Op(problem) => self.error(problem),
            ProgramError::NoEntry(_) => Error::Request(error.to_string()),
        })?;
        let module = self.print(&program.module)?;
        Ok(Program { module, signature: program.signature, ranks: program.ranks })
    }

    /// Each argument goes by the name in its location, by that of its value, and by `argN`. So that
    /// no two read one tensor, a name that several bear is left to the value that has it.
    fn argument_names(&self, arguments: &[ValueId]) -> Vec<Vec<String>> {
        let body = &self.file.parsed.body;
        let written = |argument: ValueId| &body.table()[body.name(argument).base];
        let all_names = |(index, &argument): (usize, &ValueId)| {
            let located = body.argument_location(argument).and_then(|it| self.file.location_name(it));
            let mut names = Vec::from_iter(located);
            for name in [written(argument).to_owned(), format!("arg{index}")] {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
            names
        };
        let mut lists: Vec<Vec<String>> = arguments.iter().enumerate().map(all_names).collect();
        let mut bearers = FxHashMap::<String, usize>::default();
        lists.iter().flatten().for_each(|name| *bearers.entry(name.clone()).or_default() += 1);
        for (names, &argument) in lists.iter_mut().zip(arguments) {
            names.retain(|name| bearers[name] == 1 || name == written(argument));
        }
        lists
    }
}
