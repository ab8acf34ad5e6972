//! `shardwright check --backend mpi`.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use shardwright_engine::check::{Check, Report, TensorFile, Verdict};

use super::with_progress;
use crate::Context;
use crate::native::{CompileOptions, Compiler, Job, LaunchOptions, Launcher};

#[derive(Args, Default, PartialEq)]
#[group(skip)]
pub(super) struct Arguments {
    #[command(flatten)]
    compile: CompileOptions,
    #[command(flatten)]
    launch: LaunchOptions,
}

impl Arguments {
    /// So that nobody takes a simulated run for a real one.
    pub(super) fn ensure_unused(&self) -> Result<()> {
        ensure!(
            *self == Arguments::default(),
            "the flags for native code and for launching need --backend mpi"
        );
        Ok(())
    }
}

/// Builds the partitioned program, and runs it on the inputs of each trial until one is wrong.
pub(super) fn check(
    context: &mut Context,
    check: &Check,
    arguments: &Arguments,
) -> Result<Verdict> {
    let program = check.mpi_program()?;
    let compiler = Compiler::find(context, &arguments.compile)?;
    let launcher = Launcher::find(&arguments.launch, &compiler)?;
    let executable = compiler.compile(context, &program)?;
    let [inputs, output] =
        ["in.safetensors", "out.safetensors"].map(|name| executable.scratch.path().join(name));
    let job = Job {
        executable: &executable.path,
        ranks: Some(check.grid().iter().product::<usize>() as u64),
        grid: program.ranks().is_none().then(|| check.grid()),
        inputs: std::slice::from_ref(&inputs),
        output: &output,
        stats: false,
    };

    let (mut report, mut trials) = (Report::default(), check.trials());
    while let Some(trial) = with_progress(context, check, || trials.next()).transpose()? {
        fs::write(&inputs, trial.inputs()?).context("cannot write the inputs")?;
        launcher.run(context, &job)?;
        let results = fs::read(&output).context("the job wrote no results")?;
        fs::remove_file(&output)?;
        match trial.compare(&TensorFile::new("the job's output", results))? {
            Verdict::Right(later) => report = report.followed_by(later),
            wrong => return Ok(wrong),
        }
    }
    Ok(Verdict::Right(report))
}
