//! The subcommands, one module each, and how a command line becomes an exit status.

mod build;
mod check;
mod completions;
mod explain;
mod model;
mod opt;
mod partition;
mod plan;
mod run;
mod watch;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::{Parser, Subcommand};

use crate::Context;

/// An incremental SPMD partitioner for MLIR.
#[derive(Parser)]
#[command(
    name = "shardwright",
    version,
    after_help = "\
Examples:
  shardwright plan model.mlir --machine h100 --devices 8 -o plan.toml
  shardwright partition model.mlir -o model.spmd.mlir
  shardwright check model.mlir

`@FILE` stands for the arguments in FILE, one a line.
With --persistent_worker, commands are read as Bazel's JSON work requests."
)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Plan(plan::Arguments),
    Partition(partition::Arguments),
    Check(check::Arguments),
    Explain(explain::Arguments),
    Opt(opt::Arguments),
    Build(build::Arguments),
    Run(run::Arguments),
    Completions(completions::Arguments),
}

/// Runs a command line without the program's name.
pub(crate) fn run(context: &mut Context, arguments: Vec<OsString>) -> u8 {
    let parsed = match expand_flag_files(context, arguments) {
        Ok(arguments) => CommandLine::try_parse_from(
            [OsString::from("shardwright")].into_iter().chain(opt::respell(arguments)),
        ),
        Err(error) => return context.conclude(Err(error)),
    };
    let command = match parsed {
        Ok(line) => line.command,
        Err(error) => {
            let stream = if error.use_stderr() { &mut context.err } else { &mut context.out };
            let _ = write!(stream, "{}", error.render());
            return error.exit_code() as u8;
        }
    };
    let result = catch_unwind(AssertUnwindSafe(|| match command {
        Command::Plan(arguments) => plan::run(context, &arguments),
        Command::Partition(arguments) => partition::run(context, &arguments),
        Command::Check(arguments) => check::run(context, &arguments),
        Command::Explain(arguments) => explain::run(context, &arguments),
        Command::Opt(arguments) => opt::run(context, &arguments),
        Command::Build(arguments) => build::run(context, &arguments),
        Command::Run(arguments) => run::run(context, &arguments),
        Command::Completions(arguments) => completions::run(context, &arguments),
    }));
    let bug = |_| {
        Err(anyhow!("internal error; please report it, with the output under RUST_BACKTRACE=1"))
    };
    context.conclude(result.unwrap_or_else(bug))
}

/// Replaces each `@FILE` and `--flagfile=FILE` by the lines of that file. `@@word` is `@word`.
fn expand_flag_files(context: &Context, arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        match argument
            .to_str()
            .and_then(|text| text.strip_prefix('@').or(text.strip_prefix("--flagfile=")))
        {
            Some(escaped) if escaped.starts_with('@') => expanded.push(escaped.into()),
            Some(path) => {
                let text = context.read(Path::new(path))?;
                expanded.extend(
                    text.trim_start_matches('\u{feff}')
                        .lines()
                        .filter(|line| !line.is_empty())
                        .map(OsString::from),
                );
            }
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}
