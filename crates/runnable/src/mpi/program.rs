//! The sources of a program that runs one function from a file to a file.

use shardwright_diagnostics::{Error, Lines, Note, Place};
use shardwright_ir::{Attr, Body, Builder, Copier, OpId, Problem, SharedText};
use shardwright_mpi::{
    C_MAIN, PASS_PIPELINE, PortNames, ProgramError, SIGNATURE_FILE, SIGNATURE_MARK, SUPPORT_FILES,
};

use crate::Module;

/// What the locations in a program's module call the user's file.
const SOURCE: &str = "<source>";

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
    /// The name and the text of the user's file.
    source: (String, SharedText),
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

    /// The error in the user's file that a tool of MLIR means by `printed`, if that names an op.
    pub fn refusal(&self, printed: &str) -> Option<Error> {
        let ((name, text), lines) = (&self.source, Lines::new(&*self.source.1));
        let located = |line: &str| {
            let (place, cause) = line.split_once(SOURCE)?.1.split_once(": error: ")?;
            let (line, column) = place.strip_prefix(':')?.split_once(':')?;
            let line =
                line.parse::<usize>().ok()?.checked_sub(1).filter(|&it| it < lines.count())?;
            let start = lines.range(line).start;
            let start = start
                + text[start..]
                    .char_indices()
                    .nth(column.parse::<usize>().ok()?.checked_sub(1)?)?
                    .0;
            let end = start + text[start..].find(char::is_whitespace).unwrap_or(0);
            let note = Note::error((), "this op cannot be compiled to native code");
            Some(
                note.with_help(format!("MLIR says: {cause}"))
                    .at(name, Some(Place::new(text, 1, start..end))),
            )
        };
        Some(Error::Invalid(vec![printed.lines().find_map(located)?]))
    }

    /// Whether the files of some program have been written to the folder that `read` reads from.
    #[doc(hidden)]
    pub fn has_been_kept(&self, read: impl FnOnce(&str) -> Option<String>) -> bool {
        read(SIGNATURE_FILE).is_some_and(|text| text.starts_with(SIGNATURE_MARK))
    }

    /// The program of `module`, which is the partitioned form of `whole` unless the user has written it.
    #[doc(hidden)]
    pub fn new(
        module: &Module,
        whole: Option<&Module>,
        entry: Option<&str>,
    ) -> Result<Program, Error> {
        let entry = entry.map(|name| name.trim_start_matches('@'));
        let (source, namesakes) = (whole.unwrap_or(module), whole.map(|it| it.namesakes(module)));
        let source_op = |op| namesakes.as_ref().map_or(Some(op), |it| it.get(&op).copied());
        module.with_program(entry, &[], |function| {
            let (entry, arguments) = (function.entry_name(), module.argument_names(function));
            let names = PortNames {
                argument: &|index| arguments[index].clone(),
                result: &|index| format!("result{index}"),
            };
            let program = shardwright_mpi::program(module.body(), entry, &names);
            let program = program.map_err(|error| match error {
                ProgramError::Op(problem) => match source_op(problem.op) {
                    Some(op) => source.error(Problem { op, ..problem }),
                    None => module.error(problem),
                },
                ProgramError::NoEntry(_) => source.error_at(None, error.to_string(), None),
            })?;
            Ok(Program {
                module: super::print(module, &located(&program.module, source, source_op))?,
                signature: program.signature,
                ranks: program.ranks,
                source: (source.name.clone(), source.text.clone()),
            })
        })
    }
}

/// `body`, in which each op has the line and column of the op in `source` that it comes from.
fn located(body: &Body, source: &Module, source_op: impl Fn(OpId) -> Option<OpId>) -> Body {
    let (mut out, mut copier) = (Builder::extending(body), Copier::new(body));
    body.ops(body.entry()).iter().for_each(|&op| _ = copier.op(&mut out, op));
    let lines = Lines::new(&*source.text);
    for op in out.all_ops() {
        let Some(origin) = source_op(out.origin(op)) else { continue };
        let (line, column) = lines.position(source.file.parsed.map.op(origin).start);
        let text = format!("loc(\"{SOURCE}\":{line}:{column})");
        let location = out.table_mut().intern_attr(Attr::Opaque(text.as_str().into()));
        out.set_location(op, location);
    }
    out.finish()
}
