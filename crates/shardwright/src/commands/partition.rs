//! `shardwright partition`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use shardwright_engine::{Form, mpi};

use super::model::{ModelArguments, Release};
use super::{explain, watch};
use crate::Context;
use crate::workspace::Model;

/// Write the program that each device runs.
#[derive(Args)]
#[command(after_help = "\
Examples:
  shardwright partition model.mlir -o model.spmd.mlir
  shardwright partition model.mlir --plan plan.toml --grid 4x16 -o model.spmd.mlir
  shardwright partition model.mlir -o model.spmd.mlir --deny-fallback --max-bytes 4000000
  shardwright partition model.mlir -o model.spmd.mlir --watch")]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Write to this file instead of standard output.
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Spell the sharding dialect as this LLVM release does [default: as the input does].
    #[arg(long, value_name = "RELEASE")]
    llvm: Option<Release>,
    /// What the program is written as [default: manual for StableHLO, and else shard].
    #[arg(long, value_name = "FORM", conflicts_with = "llvm")]
    emit: Option<Emit>,
    /// Fail if an op has no sharding rule.
    #[arg(long)]
    deny_fallback: bool,
    /// Fail if a device sends more than this many bytes, as `explain` counts them.
    #[arg(long, value_name = "N")]
    max_bytes: Option<u64>,
    /// Write again whenever an input is saved, and say what was recomputed.
    #[arg(long, requires = "output")]
    watch: bool,
}

/// A value of `--emit`.
#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// Ops of the shard dialect.
    Shard,
    /// Calls to the MPI runtime, for LLVM 22.
    Mpi,
    /// StableHLO in one `sdy.manual_computation`, which XLA runs as it is.
    Manual,
    /// Per-device StableHLO without sdy ops, with the layouts as attributes.
    Local,
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    if arguments.watch {
        return watch::run(
            context,
            |context| arguments.model.files(context),
            arguments.output.as_deref(),
            |context| partition(context, arguments),
        );
    }
    // Where the system gives huge pages unasked, they add up to three quarters to the memory of a short run.
    #[cfg(target_os = "linux")]
    if !context.sees_edits {
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
    partition(context, arguments).map(drop)
}

fn partition(context: &mut Context, arguments: &Arguments) -> Result<Model> {
    let llvm = arguments.llvm.map(Into::into);
    let form = match arguments.emit {
        None | Some(Emit::Mpi) => None,
        Some(Emit::Shard) => Some(Form::Shard),
        Some(Emit::Manual) => Some(Form::Manual),
        Some(Emit::Local) => Some(Form::Local),
    };
    let model = arguments.model.load_as(context, llvm, form)?;
    let output = model.snapshot.output()?;
    context.report(output.warnings());
    let fallbacks = output.fallbacks();
    ensure!(
        !arguments.deny_fallback || fallbacks == 0,
        "--deny-fallback: ops without a sharding rule: {fallbacks}"
    );
    if let Some(most) = arguments.max_bytes {
        explain::limit_bytes(context, &model.snapshot, most)?;
    }
    let path = arguments.output.as_deref();
    match arguments.emit {
        Some(Emit::Mpi) => {
            let text = model.snapshot.mpi_module(&mpi::Options::default())?;
            context.write(path, |out| out.write_all(text.as_bytes()))?;
        }
        _ => context.write(path, |mut out| output.write_to(&mut out))?,
    }
    Ok(model)
}
