//! `shardwright build`.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use shardwright_engine::mpi::{Options, Program};

use super::model::ModelArguments;
use crate::Context;
use crate::native::{CompileOptions, Compiler};

/// Compile a native MPI program, with MLIR 22 and mpicc.
#[derive(Args)]
#[command(after_help = "\
Examples:
  shardwright build model.mlir -o model
  mpirun -n 4 ./model --inputs in.safetensors -o out.safetensors

  shardwright build model.mlir -o model --mpicc mpicc.openmpi --cpu x86-64-v3")]
pub(super) struct Arguments {
    #[command(flatten)]
    program: ProgramArguments,
    /// The program to write.
    #[arg(short, long, value_name = "EXE")]
    output: PathBuf,
    #[command(flatten)]
    compile: CompileOptions,
}

/// The arguments that say what a native program computes.
#[derive(Args)]
pub(super) struct ProgramArguments {
    #[command(flatten)]
    model: ModelArguments,
    /// The function to run [default: the plan's, main, or the only public one].
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The module is what each device runs already, such as the output of `partition`.
    #[arg(long, conflicts_with = "plan")]
    partitioned: bool,
}

impl ProgramArguments {
    pub(super) fn load(&self, context: &mut Context) -> Result<Program> {
        let model = self.model.load(context)?;
        if !self.partitioned {
            context.report(model.snapshot.output()?.warnings());
        }
        let mut options = Options::default();
        (options.entry, options.is_partitioned) = (self.entry.clone(), self.partitioned);
        Ok(model.snapshot.mpi_program(&options)?)
    }
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    let program = arguments.program.load(context)?;
    let compiler = Compiler::find(context, &arguments.compile)?;
    context.spare_inputs(&arguments.output)?;
    let executable = compiler.compile(context, &program)?;
    let mut built = File::open(&executable.path).context("mpicc wrote no program")?;
    context.write(Some(&arguments.output), |out| io::copy(&mut built, out).map(drop))?;
    let written = context.resolve(&arguments.output);
    if written.is_file() && context.stream_to(&arguments.output).is_none() {
        fs::set_permissions(written, built.metadata()?.permissions())
            .with_context(|| format!("cannot make {} executable", arguments.output.display()))?;
    }
    Ok(())
}
