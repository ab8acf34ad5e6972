//! `shardwright check`.

mod inputs;
mod mpi;
mod summary;

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use shardwright_engine::Error;
use shardwright_engine::check::{Check, Verdict};

use super::model::ModelArguments;
use crate::Context;
use inputs::InputArguments;
use summary::Format;

/// How long a check runs before it first says how far it is. Each later wait is a little longer.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Run the whole program and the partitioned one, and compare them.
#[derive(Args)]
#[command(after_help = "\
Examples:
  shardwright check model.mlir
  shardwright check model.mlir --input '0=int 0 50257' --inputs weights.safetensors
  shardwright check model.mlir --against other.spmd.mlir
  shardwright check model.mlir --backend mpi")]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Check this partitioned module, which any tool may have written.
    #[arg(long, value_name = "OTHER.mlir")]
    against: Option<PathBuf>,
    /// Where the partitioned program runs.
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// How to print what the run cost.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    mpi: mpi::Arguments,
}

/// A value of `--backend`.
#[derive(Clone, Copy, Default, ValueEnum)]
enum Backend {
    /// On simulated devices.
    #[default]
    Interpreter,
    /// As a native program, on MPI ranks of this machine.
    Mpi,
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    let model = arguments.model.load(context)?;
    let options = arguments.inputs.options(context)?;
    let check = match &arguments.against {
        Some(path) => {
            Check::against(&model.snapshot, &Context::name(path), context.read(path)?, options)?
        }
        None => Check::new(&model.snapshot, options)?,
    };
    context.report(check.warnings());
    let verdict = match arguments.backend {
        Backend::Interpreter => {
            arguments.mpi.ensure_unused()?;
            with_progress(context, &check, || check.simulate())?
        }
        Backend::Mpi => mpi::check(context, &check, &arguments.mpi)?,
    };
    match verdict {
        Verdict::Wrong(diagnostic) => Err(Error::Invalid(vec![diagnostic]).into()),
        Verdict::Right(report) => {
            context.report(&report.warnings);
            context.write(None, |out| summary::write(out, &report, arguments.format))
        }
    }
}

/// Does `work`, and says now and then how far `check` is.
fn with_progress<R: Send>(
    context: &mut Context,
    check: &Check,
    work: impl FnOnce() -> R + Send,
) -> R {
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let _until_finished = running;
            work()
        });
        let mut wait = FIRST_WAIT;
        while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            context.say(&format!("checking: {:.0}%", 100.0 * check.progress()));
            wait = wait.mul_f64(1.25).min(LONGEST_WAIT);
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
