//! Development tasks: `cargo xtask --help`.

mod bench;
mod fuzz;
mod interpret;
mod mpi_scaling;
mod plans;
mod tidy;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Development tasks. Any other subcommand runs as that of `shardwright` does.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct CommandLine {
    /// Hand a task that measures or runs for long to a release build.
    #[arg(long, hide = true)]
    release_if_needed: bool,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    Bench(bench::Arguments),
    Fuzz(fuzz::Arguments),
    Interpret(interpret::Arguments),
    Plans(plans::Arguments),
    Soak(bench::soak::Arguments),
    MpiScaling(mpi_scaling::Arguments),
    /// Check that crates, and the modules inside each, depend on one another one way.
    Tidy,
    #[command(external_subcommand)]
    Shardwright(Vec<OsString>),
}

fn main() -> anyhow::Result<ExitCode> {
    let CommandLine { release_if_needed, task } = CommandLine::parse();
    if release_if_needed && !matches!(task, Task::Interpret(_) | Task::Tidy | Task::Shardwright(_))
    {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--release", "--package", "xtask", "--"]);
        let status = cargo.args(std::env::args_os().skip(2)).status()?;
        return Ok(status.code().map_or(ExitCode::FAILURE, |code| (code as u8).into()));
    }
    match task {
        Task::Bench(arguments) => bench::run(&arguments)?,
        Task::Fuzz(arguments) => fuzz::run(&arguments)?,
        Task::Interpret(arguments) => interpret::run(&arguments)?,
        Task::Plans(arguments) => plans::run(&arguments)?,
        Task::Soak(arguments) => bench::soak::run(&arguments)?,
        Task::MpiScaling(arguments) => mpi_scaling::run(&arguments)?,
        Task::Tidy => tidy::run()?,
        Task::Shardwright(arguments) => {
            return Ok(shardwright::run(["shardwright".into()].into_iter().chain(arguments)).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
