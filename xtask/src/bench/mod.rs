//! `cargo xtask bench`: speed, as ratios, on modules that are generated here.

mod edits;
mod modules;
mod scale;
pub(crate) mod soak;
mod stages;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use shardwright_engine::{Engine, Options, Output};

/// Measure the stages, the cost of an edit, and how a run grows with its input.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run only this part.
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Each stage in nanoseconds per op, beside mlir-opt if it is installed.
    Stages,
    /// An edit as a share of a cold run.
    Edits,
    /// Time and memory for ten times the input.
    Scale,
    /// Partitions a file, and prints the seconds and bytes that this process has needed.
    #[command(hide = true)]
    Once { input: std::path::PathBuf },
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let holds = match &arguments.part {
        Some(Part::Stages) => return stages::run(),
        Some(Part::Once { input }) => return scale::once(input),
        Some(Part::Edits) => edits::run()?,
        Some(Part::Scale) => scale::run()?,
        None => stages::run().and_then(|()| Ok(edits::run()? & scale::run()?))?,
    };
    ensure!(holds, "a figure is over its limit");
    Ok(())
}

/// Partitions `text` in a new engine, with one thread per core if `threads` is 0.
fn cold_run(text: &str, threads: usize) -> Result<(Output, Duration)> {
    let mut options = Options::default();
    options.threads = threads;
    let (mut engine, text) = (Engine::with_options(options), text.to_owned());
    let (output, time) = timed(|| {
        let file = engine.open("module.mlir", text);
        engine.snapshot(file)?.output()
    });
    Ok((output?, time))
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// What ends a line of a table.
fn verdict(holds: bool) -> &'static str {
    if holds { "" } else { "  OVER" }
}

/// The bytes that Linux reports for this process under `field`, such as `VmRSS`.
fn memory(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("memory needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let kilobytes = line.and_then(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok());
    Ok(1024.0 * kilobytes.with_context(|| format!("the system reports no {field}"))?)
}
