//! Development tasks: `cargo xtask --help`.

mod bench;
mod fuzz;
mod mpi_scaling;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Development tasks. Any other subcommand runs as that of `shardwright` does.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Bench(bench::Arguments),
    Fuzz(fuzz::Arguments),
    Soak(bench::soak::Arguments),
    MpiScaling(mpi_scaling::Arguments),
    #[command(external_subcommand)]
    Shardwright(Vec<OsString>),
}

fn main() -> anyhow::Result<ExitCode> {
    match Task::parse() {
        Task::Bench(arguments) => bench::run(&arguments)?,
        Task::Fuzz(arguments) => fuzz::run(&arguments)?,
        Task::Soak(arguments) => bench::soak::run(&arguments)?,
        Task::MpiScaling(arguments) => mpi_scaling::run(&arguments)?,
        Task::Shardwright(arguments) => {
            return Ok(shardwright::run(["shardwright".into()].into_iter().chain(arguments)).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
