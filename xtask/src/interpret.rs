//! `cargo xtask interpret`: holds the interpreter to test files that state their own expected values.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shardwright_interpreter::{Fault, Program, Settings};
use shardwright_ir::Severity;
use shardwright_ir::verify::{self, Strictness};
use shardwright_ir::views::Function;
use shardwright_syntax::parse_file;

/// Run the tests of StableHLO's reference interpreter, and count those that pass.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Folders of .mlir files, such as stablehlo/testdata and stablehlo/tests/interpret.
    #[arg(required = true)]
    folders: Vec<PathBuf>,
}

/// Why a program does not pass.
enum Miss {
    /// It uses what the interpreter is known to lack.
    LeftOut(String),
    Failed(String),
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let mut all_failed = 0;
    for folder in &arguments.folders {
        let (mut passed, mut failed, mut left_out) = (0, 0, BTreeMap::<String, usize>::new());
        for path in files(folder)? {
            for (number, program) in fs::read_to_string(&path)?.split("// -----").enumerate() {
                match run_program(program) {
                    Ok(()) => passed += 1,
                    Err(Miss::LeftOut(what)) => *left_out.entry(what).or_default() += 1,
                    Err(Miss::Failed(why)) => {
                        println!("{}, program {number}: {why}", path.display());
                        failed += 1;
                    }
                }
            }
        }
        left_out.iter().for_each(|(what, count)| println!("{count:6} left out: {what}"));
        let left_out: usize = left_out.values().sum();
        println!("{}: {passed} pass, {failed} fail, {left_out} are left out", folder.display());
        all_failed += failed;
    }
    ensure!(all_failed == 0, "{all_failed} programs fail");
    Ok(())
}

/// The modules in `folder`, at any depth, in order.
fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
    {
        match entry?.path() {
            path if path.is_dir() => paths.extend(files(&path)?),
            path => paths.extend(path.extension().is_some_and(|it| it == "mlir").then_some(path)),
        }
    }
    paths.sort();
    Ok(paths)
}

/// Runs `@main`, or without one every function that takes no arguments.
fn run_program(text: &str) -> Result<(), Miss> {
    let file = parse_file(&text.into()).map_err(|error| Miss::Failed(error.message))?;
    let body = &file.parsed.body;
    if let Some(problem) = verify::module(body, Strictness::Strict)
        .into_iter()
        .find(|it| it.severity == Severity::Error)
    {
        return Err(Miss::Failed(problem.message));
    }
    let functions = body.all_ops().filter_map(|op| Function::of(body, op));
    let names = Vec::from_iter(functions.filter(|it| it.inputs.is_empty()).map(|it| it.name));
    if names.is_empty() {
        return Err(Miss::Failed("it has no function to run".into()));
    }
    for &name in names.iter().filter(|&&name| name == "main" || !names.contains(&"main")) {
        let program = Program::new(body, Settings { entry: Some(name), ..Settings::default() });
        let outcome =
            program.map_err(|error| Miss::Failed(error.to_string()))?.run(Vec::new(), &|_| {});
        outcome.map_err(|error| match error.fault {
            Fault::Unsupported(what) => Miss::LeftOut(what),
            _ => Miss::Failed(format!("@{name}: {error}")),
        })?;
    }
    Ok(())
}
