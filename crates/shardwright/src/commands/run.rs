//! `shardwright run`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::build::ProgramArguments;
use crate::Context;
use crate::native::{CompileOptions, Compiler, Job, LaunchOptions, Launcher};

/// Build a native MPI program, and run it on this machine.
#[derive(Args)]
#[command(after_help = "\
Examples:
  shardwright run model.mlir --inputs in.safetensors -o out.safetensors
  shardwright run model.mlir --inputs in.safetensors -o out.safetensors -- -bind-to core")]
pub(super) struct Arguments {
    #[command(flatten)]
    program: ProgramArguments,
    /// The whole arguments, by name or as argN: a safetensors file, a checkpoint's folder, or its index. May be
    /// repeated.
    #[arg(long, value_name = "FILE|FOLDER")]
    inputs: Vec<PathBuf>,
    /// Where the whole results go, called resultN.
    #[arg(short, long, value_name = "OUT.safetensors")]
    output: PathBuf,
    /// The shape of a grid that has dynamic sizes, such as 2x4.
    #[arg(long, value_name = "SHAPE", value_delimiter = 'x', value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    dynamic_grid: Option<Vec<usize>>,
    /// Have each rank print its times and its peak memory.
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    compile: CompileOptions,
    #[command(flatten)]
    launch: LaunchOptions,
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    let program = arguments.program.load(context)?;
    let compiler = Compiler::find(context, &arguments.compile)?;
    let launcher = Launcher::find(&arguments.launch, &compiler)?;

    // What is wrong already need not wait for the build.
    let inputs = Vec::from_iter(arguments.inputs.iter().map(|path| context.input(path)));
    for path in &inputs {
        fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    context.spare_inputs(&arguments.output)?;
    ensure!(
        context.stream_to(&arguments.output).is_none(),
        "the results need a file of their own, and {} is a standard stream",
        arguments.output.display()
    );
    let grid = arguments.dynamic_grid.as_deref();
    ensure!(
        grid.is_none() || program.ranks().is_none(),
        "--dynamic-grid is for a grid with dynamic sizes, and this module's has none"
    );
    let devices =
        |shape: &[usize]| shape.iter().map(|&size| size as u64).fold(1, u64::saturating_mul);
    let ranks = program.ranks().or(grid.map(devices));
    ensure!(
        ranks.is_some() || launcher.has_rank_count(),
        "the grid has a dynamic size: give its shape, as in --dynamic-grid 2x4"
    );

    let executable = compiler.compile(context, &program)?;
    let job = Job {
        executable: &executable.path,
        ranks,
        grid,
        inputs: &inputs,
        output: &context.resolve(&arguments.output),
        stats: arguments.stats,
    };
    launcher.run(context, &job)
}
